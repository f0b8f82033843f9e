"""A probe is the trial of a class whose hold runs out, so that no real pod has to be."""

from collections.abc import Sequence

from expander.core.holds.class_state import ClassState
from expander.core.holds.hold import Hold
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.model.kinds import NodeKind
from expander.core.placeholders.groups import (
    classmates,
    expects_nodes,
    last_delivery,
    orders_of,
    preference,
    room_in,
)
from expander.core.placeholders.own_order import failure_of, own_order
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.text import quote


def plan(plan: Plan) -> None:
    view = plan.view
    if view.auto is None or not view.auto.groups:
        return
    # Many ladders have the same class, and its hold is the same in all.
    classes: dict[tuple[str, tuple[str, ...]], list[Tiers]] = {}
    for tiers in dict.fromkeys(view.ladders.values()):
        for key in tiers.members.items():
            classes.setdefault(key, []).append(tiers)
    for (name, members), ladders in classes.items():
        state, hold, *_ = ladders[0].standings[name]
        if state is ClassState.OPEN or hold is None or not _is_time(plan, hold, members):
            continue
        left = ((tiers, _left_by_work(view, tiers, members)) for tiers in ladders)
        used = next((each for each in left if each[1]), None)
        if used and (group := _group_to_try(plan, *used)):
            why = f"One node of {quote(group)}, to show whether class {quote(name)} has capacity again."
            pods = min(1, plan.pods_left("order"), plan.affordable("probe"))
            plan.add("probe", "order", group, pods, view.timing(group).trial_lasts, why=why)
            return


def end(view: View, probe: Placeholder, job: Job, now: float) -> End:
    if last_delivery(view, classmates(view.top, probe.group)) > probe.made or (
        job.nodes and own_order(view, probe)
    ):
        return "delivered", "Its class has a new node, and is open again."
    if job.nodes:
        return "no-new-node", "It fitted a node that was there already, which says nothing about capacity."
    if failure := failure_of(view, probe, now):
        return "failed", failure
    return None if view.auto else ("withdrawn", "`failover` is no longer `auto`.")


def _is_time(plan: Plan, hold: Hold, members: Sequence[str]) -> bool:
    view, now, timing = plan.view, plan.now, plan.view.timing(hold.group)
    due = hold.until - timing.probe_ahead
    last = next((each for each in reversed(plan.earlier("probe")) if each.group in members), None)
    # Each minute of a long hold then costs money. Probed more often, all groups would be in backoff when capacity
    # returns, and one would get all the work.
    if view.ranking.policy.move_back:
        due = min(due, max(hold.since, last.ended if last else 0) + timing.pause)
    if last:
        due = max(
            due,
            last.ended + (timing.expected_boot if last.result in ("failed", "delivered") else timing.pause),
        )
    return now >= due and not expects_nodes(view, members, now)


def _left_by_work(view: View, tiers: Tiers, members: Sequence[str]) -> list[str]:
    """Those whose pods may be running in a lower tier. Calls show which groups fit the same pods."""
    status, rank = view.status or {}, tiers.rank(members[0])
    look = view.memory.look

    def has_work(group: str) -> bool:
        surveyed = (
            look.surveyed.get(node.name) for node in look.by_group.get(group, ()) if tiers is view.top
        )
        cannot_move = sum(each is not None and each.can_move is False for each in surveyed)
        return status[group].target > max(status[group].min_size, cannot_move)

    in_use = {name for name in status if tiers.rank(name) > rank and has_work(name)}
    offers = [dict(call.nodes).keys() for call in view.memory.calls]
    offered, left = set[str]().union(*offers), set[str]().union(*(each for each in offers if each & in_use))
    kinds = {NodeKind.of(node) for node in map(view.node_of, in_use) if node}

    def could_take_work(group: str) -> bool:
        return (node := view.node_of(group)) is not None and any(map(NodeKind.of(node).could_take, kinds))

    return [group for group in members if group in left or (group not in offered and could_take_work(group))]


def _group_to_try(plan: Plan, tiers: Tiers, members: Sequence[str]) -> str | None:
    view, tried_at = plan.view, {each.group: each.made for each in plan.memory.placeholders_of("probe")}
    within_a_tier = preference(view, tiers, plan.now)
    idle = [group for group in members if room_in(view, tiers, group) and not orders_of(view, group)]
    return plan.first_with_a_selector(sorted(idle, key=lambda g: (within_a_tier(g), tried_at.get(g, 0), g)))
