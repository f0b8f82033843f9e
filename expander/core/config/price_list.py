"""Prices as they are written: in the policy, and in a ConfigMap of their own."""

from collections.abc import Mapping
from datetime import datetime

from expander.core.config.class_reader import CONDITION_KEYS, ClassReader
from expander.core.config.fields import Fields
from expander.core.config.yaml_mistakes import read_document
from expander.core.policy.classes import GroupClass
from expander.core.policy.policy import Policy
from expander.core.policy.prices import NO_PRICES, Price, PriceList
from expander.core.syntax import limits
from expander.core.syntax.patterns import PatternCompiler
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Tree

PRICES_KEY, FETCHED_KEY = "prices", "fetchedAt"
PRICE_KEYS = (*CONDITION_KEYS, "hourly")
_HIGHEST_PRICE = 10**9  # above any node's in any currency


def read_prices(tree: Tree | None, fields: Fields, classes: ClassReader) -> tuple[Price, ...]:
    prices = []
    for item in fields.items(tree):
        written = fields.record(item, "a price", PRICE_KEYS, required=("hourly",))
        applies_to = GroupClass("price", (classes.rule(written, item.line),), item.line)
        hourly = fields.number(written.get("hourly"), "hourly")
        if hourly is not None and hourly > _HIGHEST_PRICE:
            fields.wrong(
                written["hourly"], "hourly", f"one node's price for an hour, at most {_HIGHEST_PRICE:,}"
            )
        elif hourly is not None:
            prices.append(Price(applies_to, hourly))
    return tuple(prices)


def read_price_list(data: Mapping[str, str]) -> PriceList:
    """Reads a ConfigMap's data, which the chart leaves empty. Raises InputError at the first mistake."""
    if not data:
        return NO_PRICES
    if not (text := data.get(PRICES_KEY, "")).strip():
        raise InputError(f"its key {quote(PRICES_KEY)} is missing or empty")
    if len(text) > limits.CONFIG_VALUE_BYTES:
        raise InputError(
            f"the prices are larger than the limit of {limits.CONFIG_VALUE_BYTES // limits.MIB} MiB"
        )
    problems, compiler = Problems(PRICES_KEY), PatternCompiler()
    fields = Fields(problems)
    prices = read_prices(read_document(text, problems), fields, ClassReader(None, (), fields, compiler))
    if error := next((each for each in problems.in_order() if each.severity == "error"), None):
        raise InputError(error.message, error.line)
    try:
        fetched_at = (
            datetime.fromisoformat(data[FETCHED_KEY].strip()).timestamp() if FETCHED_KEY in data else None
        )
    except ValueError:
        raise InputError(f"its key {quote(FETCHED_KEY)} is no time such as 2026-01-31T12:00:00Z") from None
    return PriceList(prices, compiler.finish(), fetched_at)


def lack_of_prices(policy: Policy | None) -> Problem | None:
    """What is to be said of the policy where no list of prices is kept beside it."""
    if policy is None or policy.prices or "cheapest" not in policy.tie_breakers:
        return None
    message = (
        "cheapest does nothing, since there are no prices. Add `prices` to the policy, or set prices.cloud in the"
        " chart. If the service has live prices, tell check with --live-prices."
    )
    return Problem("warning", message, policy.tie_breakers_line, "policy")
