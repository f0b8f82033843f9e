"""The second half of a round of moving back: it keeps the new nodes, since empty nodes are removed first."""

from collections.abc import Sequence

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.groups import last_delivery
from expander.core.placeholders.move_pauses import room_to_keep, wait_when_stuck
from expander.core.placeholders.move_sources import (
    fallback_count,
    listed,
    nodes_above_minimum,
    sources_for,
    why_to_stop,
)
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import plural, quote, some_of

_THRESHOLD = "the nodes are fuller than their group's scale-down utilization threshold"
_PINNED = "the pods are pinned to those nodes, or do not fit the new one"
_BUDGET = "a disruption budget or a pod that may not be evicted blocks the drain"
_GROWING = "the cluster keeps growing, and each scale-up postpones scale-down"


def plan(plan: Plan) -> None:
    view, settings = plan.view, plan.view.ranking.policy.move_back
    if not (settings and (room := room_to_keep(view, plan.now))) or why_to_stop(view, room.group):
        return
    sources, pods = sources_for(view, room.group), len(room.nodes)
    plan.add(
        "move-back",
        "keep",
        room.group,
        pods,
        settings.within,
        why=f"It keeps {plural(pods, 'node')} of {quote(room.group)} for up to"
        f" {format_duration(settings.within)}, so that the autoscaler can drain {listed(sources)}.",
        target=view.top.target_of(sources),
        nodes=room.nodes,
        fallbacks=fallback_count(view),
    )


def end(view: View, keep: Placeholder, job: Job, now: float) -> End:
    settings, sources = view.ranking.policy.move_back, sources_for(view, keep.group)
    if not (settings and sources):
        return "withdrawn", why_to_stop(view, keep.group) or ""
    name, left = some_of([each.name for each in settings.sources], 3), view.top.target_of(sources)
    removed, is_done = keep.target - left, now >= keep.until or not nodes_above_minimum(view, sources)
    if removed >= keep.pods or (removed > 0 and is_done):
        were, are = "was" if removed == 1 else "were", "is" if left == 1 else "are"
        return "moved", f"{plural(removed, f'{name} node')} {were} removed. {left} {are} left."
    if objection := why_to_stop(view, keep.group):
        return "withdrawn", objection
    if now >= keep.until:
        likely, *others = _likely_causes(view, keep, sources)
        wait = wait_when_stuck(view, settings, [*view.memory.placeholders_of("keep")[:-1], keep])
        return "stuck", (
            f"No {name} node was removed in {format_duration(keep.until - keep.made)}, so the new nodes may go."
            f" Most likely {likely}. Else {', or '.join(others)}. The next try is in {format_duration(wait)}."
        )
    if job.is_over or (job.pods and not job.nodes and now >= keep.made + view.timing().guess):
        return "lost", "A node that it kept was taken away, or its pod could not run there."
    return None


def _likely_causes(view: View, keep: Placeholder, sources: Sequence[str]) -> list[str]:
    """The likeliest first. We see neither the pods nor the autoscaler's flags, so these are only signs."""
    memory = view.memory
    better = {group for group in view.groups if view.top.rank(group) <= view.top.rank(keep.group)}
    calls = [call for call in memory.calls if not set(call.chosen).isdisjoint(sources)]
    never_fitted = bool(calls) and all(better.isdisjoint(dict(call.nodes)) for call in calls)
    if last_delivery(view, view.groups) > keep.until - (keep.until - keep.made) / 4:
        likely = _GROWING
    elif never_fitted and not any(map(memory.ledger.fallback.get, sources)):
        likely = _PINNED
    else:
        likely = (
            _BUDGET if any(each.result == "moved" for each in memory.placeholders_of("keep")) else _THRESHOLD
        )
    return list(dict.fromkeys((likely, _THRESHOLD, _BUDGET, _PINNED)))
