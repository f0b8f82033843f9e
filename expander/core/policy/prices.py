"""Hourly prices of nodes: the policy's own, and the list that `priority-expander prices` keeps."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import islice
from statistics import mean
from typing import NamedTuple

from expander.core.model.capacity import CAPACITY_LABELS, with_spot_label
from expander.core.model.request import INSTANCE_TYPE_LABELS, Node
from expander.core.policy.classes import Classifier, GroupClass
from expander.core.syntax.patterns import PatternSet

SAYS_SPOT = re.compile(r"(?<!no)(?<!non)(?<!no-)(?<!non-)spot|preempt", re.IGNORECASE)


class Price(NamedTuple):
    applies_to: GroupClass
    hourly: Decimal


def may_be_unlabelled_spot(group: str, node: Node | None, is_in_a_spot_class: bool) -> bool:
    """Whether no label says if it is spot, while its name, a taint or its class suggests so."""
    if node is None or not CAPACITY_LABELS.isdisjoint(node.labels):
        return False
    words = [group.rpartition("/")[2], *(taint.key + taint.value for taint in node.taints)]
    return is_in_a_spot_class or any(map(SAYS_SPOT.search, words))


def hourly_price(
    prices: Sequence[Price], patterns: PatternSet, group: str, node: Node | None, is_in_a_spot_class: bool
) -> Decimal | None:
    """From the first entry that matches. For a mixed group, the mean over its priced variants of this size."""
    if may_be_unlabelled_spot(group, node, is_in_a_spot_class):
        prices = [each for each in prices if each.applies_to.rules[0].capacity_type != "on-demand"]
    found: list[Decimal] = []
    for nodes in [{group: each} for each in _variants(node)] if node else [{}]:
        membership = Classifier(patterns, nodes).membership
        found += islice((each.hourly for each in prices if membership(each.applies_to, group).member), 1)
    return mean(found) if found else None


def _variants(node: Node) -> Sequence[Node]:
    nodes = zip(node.each_variant(), node.variants, strict=False)
    return [
        with_spot_label(n, each.spot_label) for n, each in nodes if each.cpus == node.variants[0].cpus
    ] or [node]


class PriceList:
    """The first match counts. It may have thousands, so they are indexed by instance type."""

    def __init__(
        self,
        prices: Sequence[Price] = (),
        patterns: PatternSet | None = None,
        fetched_at: float | None = None,
        by_group: Mapping[str, Decimal] | None = None,
    ) -> None:
        """`by_group` is for a recorded decision, which has only the prices that it used."""
        self.prices, self.fetched_at = prices, fetched_at
        self._patterns, self._by_group = patterns or PatternSet(), by_group or {}
        self._by_type: dict[str | None, list[int]] = {}
        for position, price in enumerate(prices):
            for name in _types_of(price):
                self._by_type.setdefault(name, []).append(position)

    def hourly(self, group: str, node: Node | None, is_in_a_spot_class: bool = False) -> Decimal | None:
        types = (
            {None, node.instance_type, *(each.instance_type for each in node.variants)} if node else {None}
        )
        positions = sorted(position for name in types for position in self._by_type.get(name, ()))
        hourly = hourly_price(
            [self.prices[n] for n in positions], self._patterns, group, node, is_in_a_spot_class
        )
        return self._by_group.get(group) if hourly is None else hourly


def _types_of(price: Price) -> Sequence[str | None]:
    labels = price.applies_to.rules[0].labels
    requirements = labels.requirements if labels else ()
    return next(
        (r.values for r in requirements if (r.key, r.operator) == (INSTANCE_TYPE_LABELS[0], "In")), (None,)
    )


NO_PRICES = PriceList()
