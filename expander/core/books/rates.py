"""What the cluster costs in one second, as a view shows it."""

from collections.abc import Mapping
from functools import cache, reduce
from math import inf

from expander.core.holds.view import View
from expander.core.memory.series import Period, Usage
from expander.core.memory.timing import HOUR
from expander.core.model.kinds import NodeKind
from expander.core.model.marks import fingerprint
from expander.core.policy.ladder import Tier

_LONGEST_NAME = 100

Counts = Mapping[str, float]
"""Nodes by group."""


def each_second(view: View) -> Period:
    """A period with the amounts of one second, and with no time of its own."""
    tiers, status, memory = view.top, view.status or {}, view.memory
    running = {group: each.registered for group, each in status.items() if each.registered}
    by_rank: dict[int, dict[str, float]] = {rank: {} for rank in tiers.groups_by_rank}
    for group, count in running.items():
        by_rank.setdefault(tiers.rank(group), {})[group] = count
    by_tier, held = dict[str, Usage](), []
    for rank, counts in sorted(by_rank.items()):
        name = _tier_name(tiers.ladder.tier_at(rank))
        is_held = bool(view.holds) and any(map(tiers.hold_on, tiers.groups_by_rank.get(rank, ())))
        if counts or is_held:
            by_tier[name] = by_tier.get(name, Usage()).plus(_cost_of(view, counts))
        if is_held:
            held.append(name)

    fallback = {
        group: min(count, running.get(group, 0)) for group, count in memory.books.fallback.running.items()
    }
    return Period(
        0,
        0,
        seen=1,
        tiers=by_tier,
        held=tuple(held),
        spot_seconds=sum(
            n for group, n in running.items() if group in memory.trusted and view.ranking.is_spot(group)
        ),
        unlabelled_seconds=sum(n for group, n in running.items() if group not in memory.trusted),
        fallback=_cost_of(view, fallback),
        fallback_extra=_fallback_extra(view, fallback),
        below_an_open_tier=_could_be_saved(view, running),
        moved=_saved(view, running),
        wasted=memory.books.tally.wasted,
        restarted=memory.books.tally.restarted,
    )


def _tier_name(tier: Tier | None) -> str:
    """Short enough for the state, and still unlike every other."""
    name = tier.name if tier else ""
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}...{fingerprint(name)[:6]}"


def _cost_of(view: View, counts: Counts) -> Usage:
    priced = [
        (count, float(price))
        for group, count in counts.items()
        if (price := view.price_of(group)) is not None
    ]
    return Usage(
        sum(counts.values()), sum(n for n, _ in priced), sum(n * price for n, price in priced) / HOUR
    )


class BetterTier:
    """The groups of one tier as a home for other groups' pods. Where labels are unknown, any could take them."""

    def __init__(self, view: View, rank: int | None) -> None:
        self._view = view
        self._by_kind: dict[NodeKind | None, list[str]] = {}
        for group in view.top.groups_by_rank.get(-1 if rank is None else rank, ()):
            self._by_kind.setdefault(self._kind(group), []).append(group)
        self._cheapest = cache(self._cheapest_of)

    def could_take(self, group: str) -> list[NodeKind | None]:
        """The kinds of its nodes that could take that group's pods."""
        old = self._kind(group)
        return [new for new in self._by_kind if not (old and new) or new.could_take(old)]

    def extra(self, group: str, nodes: float) -> Usage:
        """What those nodes cost above as many CPUs of the cheapest group that could take their pods."""
        price, cpus = self._view.price_of(group), _cpus(self._view, group)
        prices_there = [
            cpus * of_a_cpu if cpus and of_a_cpu < inf else of_a_node
            for of_a_cpu, of_a_node in map(self._cheapest, self.could_take(group))
        ]
        if price is None or (there := min(prices_there, default=inf)) == inf:
            return Usage(nodes)
        return Usage(nodes, nodes, nodes * (float(price) - there) / HOUR)

    def _kind(self, group: str) -> NodeKind | None:
        return NodeKind.of(node) if (node := self._view.node_of(group)) else None

    def _cheapest_of(self, kind: NodeKind | None) -> tuple[float, float]:
        """The lowest price of a CPU, and that of a node."""
        of_a_cpu = of_a_node = inf
        for group in self._by_kind[kind]:
            if (price := self._view.price_of(group)) is not None:
                of_a_node = min(of_a_node, float(price))
                if cpus := _cpus(self._view, group):
                    of_a_cpu = min(of_a_cpu, float(price) / cpus)
        return of_a_cpu, of_a_node


def _fallback_extra(view: View, fallback: Counts) -> Usage:
    best = BetterTier(view, view.top.best_rank if fallback else None)
    return reduce(Usage.plus, (best.extra(group, nodes) for group, nodes in fallback.items()), Usage())


def _could_be_saved(view: View, running: Counts) -> Usage:
    """Only nodes that could move to the open tier, and would be no dearer there."""
    tiers, status, staying = view.top, view.status or {}, view.memory.findings.staying
    movable = {
        group: count - max(status[group].min_size, staying.get(group, 0))
        for group, count in running.items()
        if tiers.open_rank is not None and tiers.open_rank < tiers.rank(group) < len(tiers.ladder.tiers)
    }
    better = BetterTier(view, tiers.open_rank if movable else None)
    extras = (
        better.extra(group, nodes)
        for group, nodes in movable.items()
        if nodes > 0 and better.could_take(group)
    )
    return reduce(Usage.plus, (each for each in extras if each.money >= 0), Usage())


def _saved(view: View, running: Counts) -> Usage:
    """What the drained nodes would cost, less their room. Work that has ended or is Pending saves nothing."""
    tally, tiers = view.memory.books.tally, view.top
    if sum(tally.room.values()) <= 0:
        return Usage()
    classes = set(map(tiers.class_of, tally.room))
    in_those_classes = sum(nodes for group, nodes in running.items() if tiers.class_of(group) in classes)
    present = min(
        1, in_those_classes / sum(tally.room.values())
    )  # the share of the room that can still be there
    room = {group: nodes * present for group, nodes in tally.room.items()}
    needed = sum(each.cpus for each in tally.drained.values())
    capacity = sum(nodes * _cpus(view, group) for group, nodes in room.items())
    share = min(1, capacity / needed) if needed and capacity else present
    spared = _cost_of(view, {group: each.nodes * share for group, each in tally.drained.items()})
    bought = _cost_of(view, room)
    if spared.priced_seconds < spared.seconds or bought.priced_seconds < bought.seconds:
        return Usage(spared.seconds)
    return Usage(spared.seconds, spared.seconds, spared.money - bought.money)


def _cpus(view: View, group: str) -> float:
    return float(node.capacity.get("cpu", 0)) if (node := view.node_of(group)) else 0
