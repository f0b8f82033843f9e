"""The state's second key. Release 252417f erases what it does not know in the first, and leaves this one alone."""

from collections.abc import Iterable, Mapping

from expander.core.memory.accounts import Accounts
from expander.core.syntax.json_values import expect, parse_json
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import Unknown, compact_json, read_known, with_unknown

ACCOUNTS_KEY = "accounts.json"


def accounts_text(accounts: Accounts, unknown: Iterable[Unknown]) -> str:
    ours = (each._replace(place=each.place[1:]) for each in unknown if each.place[0] == ACCOUNTS_KEY)
    return compact_json(with_unknown(accounts, (each for each in ours if each.place))) + "\n"


def read_accounts(data: Mapping[str, str]) -> tuple[Accounts, list[Unknown]]:
    """Whatever is wrong here must not cost the manual holds in the other key."""
    text = data.get(ACCOUNTS_KEY, "").strip() or "{}"
    try:
        written = expect(parse_json(text.encode(errors="replace"), ACCOUNTS_KEY), dict, ACCOUNTS_KEY)
        accounts, unknown = read_known(written, Accounts)
    except InputError as error:
        return Accounts(), [Unknown((ACCOUNTS_KEY,), None, str(error))]
    return accounts, [each._replace(place=(ACCOUNTS_KEY, *each.place)) for each in unknown]
