"""A hedge orders the nodes of an overdue order again, from the group that its pods would get now."""

from collections.abc import Iterator
from math import ceil, inf, isclose
from typing import NamedTuple

from expander.core.holds.class_state import ClassState
from expander.core.holds.view import View
from expander.core.memory.history import Order
from expander.core.memory.placeholders import OrderPart, PastCall, Placeholder, Result
from expander.core.model.request import Node, is_gpu
from expander.core.placeholders.groups import (
    last_delivery,
    orders_of,
    overdue_orders,
    part_in,
    preference,
    room_in,
)
from expander.core.placeholders.own_order import nodes_ordered_for
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import plural, quote

_STILL_COUNTS: tuple[Result | None, ...] = (None, "ordered", "no-new-node", "shadow")
"""After any other result, the order's pods still need a hedge."""
_MOST_PARTS = 8
_SAME_SIZE = 0.1
_SLACK_ON_SMALLER_NODES = 1.25  # a pod cannot be cut to fill them


class _Need(NamedTuple):
    part: OrderPart
    call: PastCall
    group: str
    """Where it goes."""
    nodes: int
    room: int


def plan(plan: Plan) -> None:
    """One at a time, for all the overdue orders that the same pods could have caused."""
    view, now = plan.view, plan.now
    if view.auto is None or any(each.result is None for each in plan.memory.placeholders_of("hedge")):
        return
    overdue = sorted(_awaited_in_vain(view, now), key=lambda each: (each[1].placed, each[0]))
    needs = [need for group, order in overdue if (need := _need(plan, group, order))]
    if not needs:
        return
    first, pods, parts = needs[0], 0, []
    most = min(first.room, plan.pods_left("order"), plan.affordable("hedge"))
    for need in [each for each in needs if _are_alike(each, first)][:_MOST_PARTS]:
        if (taken := min(need.nodes, most - pods)) > 0:
            pods += taken
            parts.append(need.part._replace(nodes=ceil(need.part.nodes * taken / need.nodes)))
    late = first.part.group
    why = (
        f"{plural(pods, 'node')} of {quote(first.group)}, for pods that {quote(late)} had left waiting for over"
        f" {format_duration(view.timing(late).patience)}."
    )
    lasts = view.timing(first.group).hedge_lasts
    plan.add(
        "hedge", "order", first.group, pods, lasts, why=why, parts=tuple(parts), called_at=first.call.time
    )


def end(view: View, hedge: Placeholder, job: Job, now: float) -> End:
    ordered, is_late = nodes_ordered_for(view, hedge), job.is_over or now >= hedge.until
    if ordered + len(job.nodes) >= hedge.pods or (is_late and (ordered > 0 or job.nodes)):
        if ordered > 0:
            return (
                "ordered",
                f"The autoscaler ordered {plural(ordered, 'node')}, for the waiting pods to take.",
            )
        return "no-new-node", "Its pods fitted nodes that were there already, so nothing was ordered."
    if view.auto is None:
        return "withdrawn", "`failover` is no longer `auto`."
    if not any(part_in(view, hedge, group, order) for group, order in _awaited_in_vain(view, now)):
        return "withdrawn", "The overdue order was filled or dropped first."
    if failure := view.top.obstacle(hedge.group):
        return "failed", f"Its group cannot grow: {failure}."
    return None


def _awaited_in_vain(view: View, now: float) -> Iterator[tuple[str, Order]]:
    """A group at its minimum keeps an order that the autoscaler has given up. From 1.36 on, it then asks again."""
    last_call = view.memory.calls[-1].time if view.memory.calls else -inf
    for group, order in overdue_orders(view, now):
        progress = view.memory.past(group).progress
        was_given_up = progress.seen and not progress.seen.is_growing and progress.stalls
        if not (was_given_up and last_call > progress.stalls[-1].end):
            yield group, order


def _are_alike(one: _Need, other: _Need) -> bool:
    traits = [(each.group, each.call.workload, dict(each.call.nodes).keys()) for each in (one, other)]
    return traits[0] == traits[1]


def _need(plan: Plan, late: str, order: Order) -> _Need | None:
    view = plan.view
    if plan.now > order.placed + view.timing(late).oldest_to_hedge:
        return None
    earlier = {
        each: nodes
        for each in plan.earlier("hedge", "probe", "move-back")
        if (nodes := part_in(view, each, late, order))
    }
    standing = [each for each in earlier if each.purpose != "hedge" or each.result in _STILL_COUNTS]
    missing = order.nodes - sum(earlier[each] for each in standing)
    # The pods of a second wave would fit the nodes that are on their way for the first.
    if missing <= 0 or any(_awaits_nodes(view, each) for each in standing):
        return None
    if (call := _call_behind(plan, late, order)) is None:
        return None
    tried = {each.group for each in earlier if each not in standing and each.result != "refused"}
    rooms = _candidates(plan, call, late, order)
    if (group := plan.first_with_a_selector(each for each in rooms if each not in tried)) is None:
        return None
    counts = dict(call.nodes)
    nodes = min(ceil(counts[group] * min(1, missing / counts[late])), _nodes_like(view, missing, late, group))
    return _Need(OrderPart(late, order.placed, missing), call, group, nodes, rooms[group])


def _nodes_like(view: View, nodes: int, late: str, group: str) -> int:
    """The most that those nodes' pods could need of the group, whatever a call has said."""
    old, new = view.node_of(late), view.node_of(group)
    ratio = _size_ratio(new, old) if old and new else 1
    return ceil(nodes / ratio * (_SLACK_ON_SMALLER_NODES if ratio < 1 else 1))


def _size_ratio(new: Node, old: Node) -> float:
    """In the resource that fills the new node first."""
    shared = (
        key for key in old.capacity.keys() & new.capacity.keys() if key in ("cpu", "memory") or is_gpu(key)
    )
    ratio = min((float(new.capacity[key] / old.capacity[key]) for key in shared), default=1)
    return 1 if isclose(ratio, 1, rel_tol=_SAME_SIZE) else ratio


def _awaits_nodes(view: View, hedge: Placeholder) -> bool:
    return any(hedge.made <= order.placed <= hedge.ended for order in orders_of(view, hedge.group))


def _call_behind(plan: Plan, group: str, order: Order) -> PastCall | None:
    """None for an order that no pod caused, such as a resize by hand."""
    view, timing = plan.view, plan.view.timing(group)
    slack = timing.call_after_order
    calls = [each for each in reversed(plan.memory.calls) if group in dict(each.nodes)]
    recent = [each for each in calls if -slack <= order.placed - each.time <= timing.same_order]
    repeated = {
        each.called_at
        for each in plan.memory.placeholders_of("hedge")
        if each.group == group and each.made <= order.placed <= each.ended + slack
    }
    possible = (
        *(each for each in recent if group in each.chosen),
        *(each for each in calls if each.time in repeated),
        # --balance-similar-node-groups spreads a scale-up over groups that we did not choose.
        *(each for each in recent if view.top.rank(group) in map(view.top.rank, each.chosen)),
    )
    return possible[0] if possible else None


def _candidates(plan: Plan, call: PastCall, late: str, order: Order) -> dict[str, int]:
    """With the room in each. Best first, but a class in doubt comes last unless the group has delivered."""
    view = plan.view
    workload = next((each for each in view.ladders if each and each.name == call.workload), None)
    if call.workload and workload is None:
        return {}
    tiers = view.ladders[workload]

    def is_in_doubt(group: str) -> bool:
        is_on_trial = tiers.standing(group).state is ClassState.ON_TRIAL
        is_suspect = is_on_trial or tiers.class_of(group) == tiers.class_of(late)
        return is_suspect and last_delivery(view, [group]) < order.placed

    groups = [
        group
        for group, _ in call.nodes
        if group != late
        and not tiers.hold_on(group)
        and not (workload and workload.waits and tiers.class_of(group) is None)
    ]
    within_a_tier = preference(view, tiers, plan.now)
    groups.sort(key=lambda g: (is_in_doubt(g), tiers.rank(g), within_a_tier(g), g))
    return {group: room for group in groups if (room := room_in(view, tiers, group))}
