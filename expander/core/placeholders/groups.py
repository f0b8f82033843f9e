"""What several kinds of placeholder ask about a group."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from math import inf

from expander.core.holds.shares import amount_of
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.memory.history import Order
from expander.core.memory.placeholders import Placeholder


def orders_of(view: View, group: str) -> tuple[Order, ...]:
    return view.memory.past(group).progress.orders


def is_overdue(view: View, group: str, order: Order, now: float) -> bool:
    return order.placed + view.timing(group).patience <= now


def overdue_orders(view: View, now: float) -> Iterator[tuple[str, Order]]:
    for group, past in view.memory.histories.items():
        for order in past.progress.orders:
            if is_overdue(view, group, order, now):
                yield group, order


def expects_nodes(view: View, groups: Iterable[str], now: float) -> bool:
    return any(
        not is_overdue(view, group, order, now) for group in groups for order in orders_of(view, group)
    )


def last_delivery(view: View, groups: Iterable[str]) -> float:
    times = (view.memory.past(group).last_delivery for group in groups)
    return max((time for time in times if time is not None), default=-inf)


def part_in(view: View, placeholder: Placeholder, group: str, order: Order) -> int:
    """How many nodes of the order the placeholder stands for."""

    def is_meant(placed: float) -> bool:
        nearest = min(orders_of(view, group), key=lambda each: abs(each.placed - placed))
        return nearest == order and abs(order.placed - placed) <= view.timing(group).same_order

    return sum(each.nodes for each in placeholder.parts if each.group == group and is_meant(each.placed))


def classmates(tiers: Tiers, group: str) -> tuple[str, ...]:
    """With the group itself."""
    return tiers.members.get(tiers.class_of(group) or "", (group,))


def why_forbidden(view: View, group: str) -> str | None:
    """What rules out any placeholder in the group."""
    if view.ranking.barred(group):
        return "its group is in `never`"
    if (hold := view.own_hold(group)) and hold.is_manual:
        return "its group is held by hand"
    return None if group in (view.status or {}) else "its group is gone"


def room_in(view: View, tiers: Tiers, group: str) -> int:
    """How many nodes the autoscaler and the policy would let it add. Automatic holds are not looked at."""
    if not view.status or why_forbidden(view, group) or tiers.obstacle(group):
        return 0
    room = view.status[group].max_size - view.status[group].target
    tier = tiers.ladder.tier_at(tiers.rank(group))
    for resource, most in ((tier and tier.up_to) or {}).items():
        left = Fraction(most) - tiers.shares[tiers.rank(group)].reached[resource]
        if each := amount_of(resource, view.node_of(group)):
            room = min(room, left // each)
    if tier and tier.split and not tier.split.get(tiers.class_of(group) or ""):
        return 0
    return max(0, room)


def preference(view: View, tiers: Tiers, now: float) -> Callable[[str], tuple[object, ...]]:
    """Sorts the groups of a tier: behind their split, away from failed pools, with no order open, cheap."""

    @cache
    def failed_places(name: str) -> Mapping[str, float]:
        return view.auto.failed_places(tiers.members.get(name, ()), now) if view.auto else {}

    def key(group: str) -> tuple[object, ...]:
        tier, name = tiers.ladder.tier_at(tiers.rank(group)), tiers.class_of(group) or ""
        weight = tier.split.get(name) if tier and tier.split else None
        price = view.price_of(group)
        return (
            tiers.nodes_in(tiers.rank(group), name) / weight if weight else 0,
            view.auto.last_failed(group, failed_places(name)) if view.auto else (),
            bool(orders_of(view, group)),
            inf if price is None else float(price),
        )

    return key
