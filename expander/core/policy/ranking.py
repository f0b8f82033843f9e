"""Where a policy puts each group, given the groups' labels. It is kept for as long as neither changes."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache, partial

from expander.core.model.capacity import spot_label
from expander.core.model.decision import Placement
from expander.core.model.request import Node
from expander.core.policy.classes import Classifier, GroupClass
from expander.core.policy.ladder import Ladder, Position
from expander.core.policy.policy import DEFAULT_BOOT_TIME, Policy
from expander.core.policy.prices import NO_PRICES, SAYS_SPOT, PriceList, hourly_price
from expander.core.policy.roster import Roster

_MOST_GROUPS_CACHED = 4_096


class Ranking:
    def __init__(
        self,
        policy: Policy,
        nodes: Mapping[str, Node],
        earlier: "Ranking | None" = None,
        live_prices: PriceList = NO_PRICES,
    ) -> None:
        """`earlier` is of the same policy, and saves classifying the groups whose labels have not changed."""
        self.policy, self.nodes, self.live_prices = policy, nodes, live_prices
        self.classifier = Classifier(policy.patterns, nodes)
        self.selected: dict[object, tuple[tuple[str, ...], tuple[str, ...]]] = {}
        """For each selection of a manual hold: the groups that it was asked about, and those that it selects."""
        cached = lru_cache(_MOST_GROUPS_CACHED)
        self.barred: Callable[[str], Placement | None] = cached(
            partial(policy.bars, classifier=self.classifier)
        )
        self.positions: Mapping[Ladder, Callable[[str], Position]] = {
            ladder: cached(partial(ladder.position, classifier=self.classifier))
            for ladder in {*policy.ladders.values(), policy.mentioned}
        }
        self._all_tiers: Ladder = (
            earlier._all_tiers
            if earlier
            else Ladder(dict.fromkeys(tier for ladder in policy.ladders.values() for tier in ladder.tiers))
        )
        self.hourly_price: Callable[[str], Decimal | None] = cached(
            partial(price_of, policy, live_prices, self.classifier)
        )
        self.is_spot: Callable[[str], bool] = cached(lambda group: bool(spot_label(nodes[group].labels)))
        self._last_roster: tuple[tuple[str, ...], Roster] = ((), Roster({}))
        self._classified: Mapping[str, tuple[GroupClass, ...]] = {
            group: classes
            for group, classes in (earlier._classified.items() if earlier else ())
            if earlier and earlier.nodes.get(group) is nodes.get(group)
        }

    def roster(self, groups: tuple[str, ...]) -> Roster:
        """The same object while the groups stay the same."""
        listed, roster = self._last_roster
        if listed != groups:
            known, all_classes = self._classified, self._all_tiers
            classes_of = self._classified = {
                group: known[group] if group in known else all_classes.classes_of(group, self.classifier)
                for group in groups
                if not self.barred(group)
            }
            roster = Roster(classes_of)
            self._last_roster = (groups, roster)
        return roster

    def is_overlooked(self, group: str) -> bool:
        """Whether nothing in the configuration matches the group."""
        return self.positions[self.policy.mentioned](group).group_class is None

    def is_in_class(self, group: str, name: str) -> bool:
        """A priority holds only the groups that no higher one has taken."""
        for group_class in self.policy.classes:
            if group_class.name == name:
                return self.classifier.membership(group_class, group).member
        numbered = self.policy.priorities_ladder.position(group, self.classifier).group_class
        return numbered is not None and numbered.name == name

    def boot_time(self, group: str) -> float:
        """The first guess: from the first class of `bootTimes` that holds the group, else `bootTime`."""
        for group_class, seconds in self.policy.boot_times:
            if group and self.classifier.membership(group_class, group).member:
                return seconds
        return (self.policy.failover and self.policy.failover.boot_time) or DEFAULT_BOOT_TIME


def is_in_a_spot_class(policy: Policy, classifier: Classifier, group: str) -> bool:
    return any(
        SAYS_SPOT.match(each.name) and classifier.membership(each, group).member for each in policy.classes
    )


def price_of(policy: Policy, live: PriceList, classifier: Classifier, group: str) -> Decimal | None:
    """The policy's own come first."""
    node, is_called_spot = classifier.nodes.get(group), is_in_a_spot_class(policy, classifier, group)
    own = hourly_price(policy.prices, policy.patterns, group, node, is_called_spot)
    return live.hourly(group, node, is_called_spot) if own is None else own
