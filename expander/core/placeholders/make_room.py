"""Moving back makes room in a better tier, so that the autoscaler's scale-down drains the nodes of `from`.

A round has two placeholders. This one gets new nodes, and that of `keep_room` keeps them.
"""

from collections.abc import Iterator, Sequence

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.groups import expects_nodes, last_delivery, orders_of, room_in
from expander.core.placeholders.move_pauses import pause_after, room_to_keep
from expander.core.placeholders.move_sources import from_groups, listed, movable, why_to_stop
from expander.core.placeholders.move_target import Target, choose_target
from expander.core.placeholders.own_order import failure_of, nodes_ordered_for
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import plural, quote, some_of


def plan(plan: Plan) -> None:
    view, now, rounds = plan.view, plan.now, plan.memory.placeholders_of("move-back", "keep")
    settings = view.ranking.policy.move_back
    if settings is None or any(each.result is None for each in rounds) or room_to_keep(view, now):
        return
    if not (sources := [group for group in from_groups(view) if movable(view, [group])]):
        return
    until, cause = pause_after(view, settings, rounds)
    if now < until:
        plan.move_back_waits = f"The next try is in {format_duration(until - now)}: {cause}."
    elif expects_nodes(view, sources, now) or any(each.kind == "hedge" for each in plan.current()):
        plan.move_back_waits = "The groups that it moves from are still growing."
    elif target := choose_target(plan, settings, sources):
        _make_room(plan, settings, target, rounds[-1] if rounds else None)


def end(view: View, order: Placeholder, job: Job, now: float) -> End:
    failure = failure_of(view, order, now)
    if objection := why_to_stop(view, order.group):
        return ("failed", failure) if failure else ("withdrawn", objection)
    if len(job.nodes) >= order.pods or (job.nodes and (failure or now >= order.until)):
        return "delivered", f"There is room on {some_of(job.nodes, 3)}."
    delivered = last_delivery(view, [order.group])
    has_had_its_chance = not orders_of(view, order.group) and now >= delivered + view.timing().pod_is_due
    if delivered > order.made and (
        now >= order.until or has_had_its_chance or nodes_ordered_for(view, order) > order.pods
    ):
        if job.nodes:
            return "delivered", f"There is room on {some_of(job.nodes, 3)}."
        return (
            "failed",
            "Nodes came, but other pods took them, or their labels or taints are not as the autoscaler says.",
        )
    return ("failed", failure) if failure else None


def _make_room(plan: Plan, settings: MoveBack, target: Target, last: Placeholder | None) -> None:
    view, (group, sources), wish = plan.view, target, 1
    if (
        last
        and last.result == "moved"
        and last.ended < last.until
        and plan.now < last.ended + settings.within
    ):
        wish = min(2 * last.pods, settings.at_once)
    pods = min(wish, movable(view, sources), room_in(view, view.top, group), plan.pods_left("order"))
    why = f"{plural(pods, 'new node')} of {quote(group)} will make room for the pods of {listed(sources)}."
    plan.add("move-back", "order", group, pods, view.timing(group).trial_lasts, why=why)
    plan.warnings += _workloads_at_risk(view, settings, sources)


def _workloads_at_risk(view: View, settings: MoveBack, sources: Sequence[str]) -> Iterator[str]:
    """Only the groups show that two classes overlap. If it is the same class, the policy's reader has warned."""
    policy = view.ranking.policy
    for workload in policy.workloads:
        first, tiers = workload.tiers[0].classes, view.ladders[workload]
        if set(first).isdisjoint(settings.sources) and any(tiers.rank(group) == 0 for group in sources):
            yield (
                f"Moving back can carry the pods of workload {quote(workload.name)} off the groups that it ranks"
                f" first, unless they have node affinity. {affinity_advice(first, policy.patterns, view.ranking.nodes)}"
            )
