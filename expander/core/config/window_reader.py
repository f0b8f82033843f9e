"""The `windows` of `moveBack`."""

import re
from datetime import timedelta
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

from expander.core.config.fields import Fields
from expander.core.policy.windows import DAYS, Window
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Tree

WINDOW_KEYS = ("days", "from", "to", "timeZone")
_A_TIME = 'a time of day such as "09:00"'
_WHOLE_DAY = timedelta(days=1)


def read_window(tree: Tree, fields: Fields) -> Window:
    written = fields.record(tree, "a window", WINDOW_KEYS)
    items = fields.some_items(written.get("days"), "days")
    days = frozenset(day for item in items for day in fields.parsed(item, "days", "a day", _days) or ())
    opens, closes = (
        fields.parsed(written[key], key, _A_TIME, _time_of_day) if key in written else default
        for key, default in (("from", timedelta()), ("to", _WHOLE_DAY))
    )
    zone = fields.parsed(written.get("timeZone"), "timeZone", "a name", _zone)
    if opens is not None and opens in (closes, _WHOLE_DAY):
        fields.problems.error(
            tree.line, 'this window is never open. For a whole day, leave out "from" and "to".'
        )
    opens, closes = opens or timedelta(), closes or timedelta()
    closes += _WHOLE_DAY if closes < opens else timedelta()
    return Window(days or frozenset(range(len(DAYS))), opens, closes, zone or ZoneInfo("UTC"))


def _days(text: str) -> list[int]:
    """One day, or a range such as Mon-Fri."""
    first, *last = (_day(each.strip()) for each in text.split("-", 1))
    return [(first + n) % len(DAYS) for n in range(((last or [first])[0] - first) % len(DAYS) + 1)]


def _day(text: str) -> int:
    for number, name in enumerate(DAYS):
        if len(text) >= 3 and name.lower().startswith(text.lower()):
            return number
    raise InputError(f"{quote(text)} is not a day. Write {', '.join(name[:3] for name in DAYS)}, or Mon-Fri.")


def _time_of_day(text: str) -> timedelta:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", text):
        raise InputError(f"{quote(text)} is not {_A_TIME}, on the 24-hour clock.")
    hours, minutes = text.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))


def _zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        nearest = get_close_matches(text[:100], available_timezones(), n=1)
        guess = f"Did you mean {quote(nearest[0])}?" if nearest else "Write one such as Europe/Berlin or UTC."
        raise InputError(f"there is no time zone {quote(text)}. {guess}") from None
