"""Moving back makes room in a better tier, so that the autoscaler's scale-down drains the nodes of `from`.

A step has two kinds of placeholder. This one gets new nodes, and that of `keep_room` keeps them.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import ceil, inf

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.placeholders import MOST_PODS, Move, Placeholder
from expander.core.placeholders.groups import expects_nodes, last_delivery, orders_of
from expander.core.placeholders.keep_room import why_to_stop
from expander.core.placeholders.move_causes import likely_cause
from expander.core.placeholders.move_pauses import pause_after_last_try, why_paused
from expander.core.placeholders.move_sources import listed, sources_of
from expander.core.placeholders.move_spread import spread
from expander.core.placeholders.move_steps import last_step, next_move, open_keeps, stuck_at
from expander.core.placeholders.move_target import Targets, choose_targets
from expander.core.placeholders.own_order import failure_of, nodes_ordered_for
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, quote, some_of

_PODS_LEFT_FOR_HEDGES = MOST_PODS // 4


def plan(plan: Plan) -> None:
    view, now, settings = plan.view, plan.now, plan.view.ranking.policy.move_back
    if settings is None or not (sources := sources_of(view)).nodes:
        return
    if paused := why_paused(view, settings, now):
        plan.move_back_waits = paused
        return
    step, move = last_step(view), next_move(view, settings, now)
    if step and open_keeps(view) and now >= stuck_at(step.move, view, settings) - settings.within / 2:
        plan.move_back_waits = likely_cause(view, settings, step, now)
    if move is None or not move.worth or plan.is_clearing_up:
        return
    if any(
        now < view.memory.candidates_fell_at.get(each, -inf) + view.timing().drain_shows_in
        for each in sources
    ):
        return
    until, cause = pause_after_last_try(view, settings)
    if now < until:
        plan.move_back_waits = f"{cause} The next try is at {time_text(until)}."
    elif expects_nodes(view, sources, now) or any(each.kind == "hedge" for each in plan.current()):
        plan.move_back_waits = "The groups that it moves from are still growing."
    elif targets := choose_targets(plan, settings):
        _make_room(plan, settings, targets, move)


def end(view: View, order: Placeholder, job: Job, now: float) -> End:
    failure = failure_of(view, order, now)
    if objection := why_to_stop(view, order.group, now):
        return "withdrawn", objection
    hold = view.top.hold_on(order.group)
    if len(job.nodes) >= order.pods or (job.nodes and (failure or hold or now >= order.until)):
        return "delivered", f"There is room on {some_of(job.nodes, 3)}."
    if hold and not (failure or orders_of(view, order.group)):
        return "withdrawn", f"Its {hold.kind} is held: {hold.cause[:300]}."
    delivered = last_delivery(view, [order.group])
    has_had_its_chance = not orders_of(view, order.group) and now >= delivered + view.timing().pod_is_due
    if delivered > order.made and (
        now >= order.until or has_had_its_chance or nodes_ordered_for(view, order) > order.pods
    ):
        if job.nodes:
            return "delivered", f"There is room on {some_of(job.nodes, 3)}."
        if _has_its_nodes(view, order):
            return (
                "failed",
                "Nodes came, but other pods took them, or their labels or taints are not as the autoscaler says.",
            )
        return "failed", "Its nodes came, and were taken away again."
    return ("failed", failure) if failure else None


def _has_its_nodes(view: View, order: Placeholder) -> bool:
    status = (view.status or {}).get(order.group)
    return (
        status is not None and status.ready > order.target and last_delivery(view, [order.group]) > order.made
    )


def _make_room(plan: Plan, settings: MoveBack, targets: Targets, move: Move) -> None:
    view, sources = plan.view, sources_of(plan.view)
    most = plan.pods_left("order") - _PODS_LEFT_FOR_HEDGES
    wanted = move.worth if len(targets.sources) == len(sources) else min(move.worth, targets.sources.nodes)
    if isinstance(settings.at_once, Fraction):
        if settings.at_once < 1 and not move.is_retry:
            wanted = min(wanted, ceil(settings.at_once * sources.nodes) - sources.candidates)
    else:
        most = min(most, settings.at_once - sum(each.pods for each in open_keeps(view)))
    if wanted <= 0 or most <= 0:
        return
    if not (affordable := plan.affordable("move-back")):
        plan.move_back_waits = plan.move_back_waits or plan.brake.why_none_is_left(plan.now)
        return
    for group, pods, worth in spread(plan, targets, wanted, min(most, affordable)):
        why = f"{plural(pods, 'node')} of {quote(group)}, to make room for the pods of {listed([*targets.sources])}."
        lasts = view.timing(group).trial_lasts
        plan.add("move-back", "order", group, pods, lasts, why=why, move=replace(move, worth=worth))
    plan.move_back_waits = ""
    plan.warnings += _workloads_at_risk(view, settings, list(targets.sources))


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
