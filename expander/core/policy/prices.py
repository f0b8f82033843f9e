"""Hourly prices of nodes: the policy's own, and the list that `priority-expander prices` keeps."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from expander.core.model.request import INSTANCE_TYPE_LABELS, Node
from expander.core.policy.classes import Classifier, GroupClass
from expander.core.syntax.patterns import PatternSet


class Price(NamedTuple):
    applies_to: GroupClass
    hourly: Decimal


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

    def hourly(self, group: str, node: Node | None) -> Decimal | None:
        of_its_type = self._by_type.get(node.labels.get(INSTANCE_TYPE_LABELS[0], ""), ()) if node else ()
        classifier = Classifier(self._patterns, {group: node} if node else {})
        positions: list[int] = sorted((*of_its_type, *self._by_type.get(None, ())))
        for position in positions:
            if classifier.verdict(self.prices[position].applies_to, group).member:
                return self.prices[position].hourly
        return self._by_group.get(group)

    def kinds(self) -> set[tuple[str | None, str | None]]:
        """The instance types that it names, each with spot or on-demand."""
        return {
            (name, each.applies_to.rules[0].capacity_type) for each in self.prices for name in _types_of(each)
        }


def _types_of(price: Price) -> Sequence[str | None]:
    labels = price.applies_to.rules[0].labels
    requirements = labels.requirements if labels else ()
    return next(
        (r.values for r in requirements if (r.key, r.operator) == (INSTANCE_TYPE_LABELS[0], "In")), (None,)
    )


NO_PRICES = PriceList()
