"""Ordering packed room in the better groups, for the nodes that can move and lack it."""

from collections.abc import Iterator, Sequence

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Phase
from expander.core.moving.demand import kept_nodes, nodes_to_survey
from expander.core.moving.pauses import usable_groups, why_paused
from expander.core.moving.phases import is_of_the_round, room_to_keep, why_to_stop
from expander.core.moving.sizing import room_for
from expander.core.moving.sources import listed, sources_of
from expander.core.placeholders.groups import expects_nodes, last_delivery, orders_of
from expander.core.placeholders.own_order import failure_of, nodes_ordered_for
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack
from expander.core.syntax.text import plural, quote, some_of


def plan(plan: Plan) -> None:
    view, look, now, settings = plan.view, plan.memory.look, plan.now, plan.view.ranking.policy.move_back
    if view.memory.findings.trouble and now < look.good_until:
        plan.warnings.append(view.memory.findings.trouble)
    if not (settings and look.demand.needs_room) or why_paused(view, settings, now) or _is_under_way(plan):
        return
    group_of = nodes_to_survey(view, look)
    for better, sources in sources_of(view).by_better_groups(view.top).items():
        nodes = [each for each in look.demand.uncovered if group_of.get(each.node.name) in sources]
        usable = usable_groups(view, settings, better, now)
        if usable and (room := room_for(plan, settings, nodes, usable)):
            for group, share in room.items():
                # A group that has not delivered since it failed shows with one node whether it can. The rest of
                # its share waits for that, or the one pool that was probed would get all the work.
                pods = 1 if view.memory.past(group).is_failing else share
                why = f"{plural(pods, 'node')} of {quote(group)}, to make room for the pods of {listed(sources)}."
                plan.add("move-back", "order", group, pods, view.timing(group).trial_lasts, why=why)
            plan.warnings += _workloads_at_risk(view, settings, sources)
            return


def end(view: View, order: Placeholder, job: Job, now: float) -> End:
    group, failure = order.group, failure_of(view, order, now)
    if (objection := why_to_stop(view, now)) or not is_of_the_round(view, order):
        return "withdrawn", objection or "Its round has ended."
    if group not in sources_of(view).better_groups(view.top):
        return "withdrawn", "The policy no longer puts its group above one in `from`."
    hold, delivered = view.top.hold_on(group), last_delivery(view, [group])
    has_had_its_chance = not orders_of(view, group) and now >= delivered + view.timing().pod_is_due
    is_late = now >= order.until or (
        delivered > order.made and (has_had_its_chance or nodes_ordered_for(view, order) > order.pods)
    )
    if len(job.nodes) >= order.pods or (job.nodes and (failure or hold or is_late)):
        return "delivered", f"There is room on {some_of(job.nodes, 3)}."
    if hold and not (failure or orders_of(view, group)):
        return "withdrawn", f"Its {hold.kind} is held: {hold.cause[:300]}."
    if is_late and delivered > order.made:
        if (view.status or {})[group].ready <= order.target:
            return "failed", "Its nodes came, and were taken away again."
        return (
            "failed",
            "Nodes came, but other pods took them, or their labels or taints are not as the autoscaler says.",
        )
    return ("failed", failure) if failure else None


def _is_under_way(plan: Plan) -> bool:
    """Whether room, or nodes of `from`, are about to change."""
    view, now = plan.view, plan.now
    return (
        plan.is_clearing_up
        or view.memory.round.phase is Phase.ORDERING
        or now < view.memory.round.since
        or any(each.kind in ("move-back", "hedge") for each in plan.current())
        or any(each.kind == "keep" and not is_of_the_round(view, each) for each in plan.current())
        or bool(room_to_keep(view, now))
        or view.memory.look.demand.room.keys() != set(kept_nodes(view))  # the next look will count it
        or expects_nodes(view, sources_of(view), now)
        or plan.has_shadowed("move-back")
    )


def _workloads_at_risk(view: View, settings: MoveBack, sources: Sequence[str]) -> Iterator[str]:
    """Only the groups show that two classes overlap. If it is the same class, the policy's reader has warned."""
    policy = view.ranking.policy
    for workload in policy.workloads:
        first, tiers = workload.tiers[0].classes, view.ladders[workload]
        if workload.tiers[0].up_to or workload.tiers[0].split or not set(first).isdisjoint(settings.sources):
            continue
        if any(tiers.rank(group) == 0 for group in sources):
            yield (
                f"Moving back can carry the pods of workload {quote(workload.name)} off the groups that it ranks"
                f" first, unless they have node affinity. {affinity_advice(first, policy.patterns, view.ranking.nodes)}"
            )
