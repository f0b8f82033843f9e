"""Why no node is removed. The status shows neither pods nor the autoscaler's flags, so these are inferences."""

from expander.core.holds.view import View
from expander.core.memory.timing import cooldown
from expander.core.placeholders.move_sources import last_growth, sources_of
from expander.core.placeholders.move_steps import Step, have_others_moved
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, quote

_TAKEN = "Likely new pods keep taking the room. They run on the better tier, and the room is made again."


def likely_cause(view: View, settings: MoveBack, step: Step, now: float) -> str:
    sources, moved_at = sources_of(view), view.memory.accounts.moved_at
    grew_at, group = last_growth(view, view.groups if sources.candidates else sources)
    grew = f"{quote(group)} grew at {time_text(grew_at)}" if grew_at > 0 else ""
    is_cooling = now < grew_at + cooldown(settings.within)
    could_go = f"Scale-down could remove {plural(sources.candidates, 'node')}"
    if step.has_lost_candidates(view) and not is_cooling:
        return _TAKEN
    if sources.candidates and is_cooling:
        return (
            f"{could_go}, but is likely in its cooldown: {grew}. Give the autoscaler"
            " --scale-down-delay-type-local=true, so that only a group that grew has to wait."
        )
    if sources.candidates:
        return (
            f"{could_go}, but does not. Likely --scale-down-unneeded-time is too long for `within`, or a drain"
            " keeps failing."
        )
    if is_cooling:
        return f"{grew}, so it is likely in its cooldown, which --scale-down-delay-after-add sets."
    if step.move.is_retry and not step.had_room:
        return _TAKEN
    if have_others_moved(step.move, view, settings):
        return (
            f"{plural(sources.nodes, 'node')} never became a candidate for scale-down, as others did. Likely their"
            " pods are pinned there, or may not be evicted."
        )
    if _never_fitted_elsewhere(view):
        return (
            "Likely the pods are pinned to those nodes: the autoscaler never offered a better group for them."
        )
    if not moved_at:
        return (
            "No node has become a candidate for scale-down. Likely they are fuller than their group's utilization"
            " threshold: set its scaledownutilizationthreshold to 1, as `priority-expander doctor` shows."
        )
    return (
        "No node has become a candidate for scale-down, and nothing shows why. A disruption budget, a pod that may"
        " not be evicted or is pinned, and the group's utilization threshold can each be the cause."
    )


def _never_fitted_elsewhere(view: View) -> bool:
    sources, memory = sources_of(view), view.memory
    calls = [call for call in memory.calls if not sources.keys().isdisjoint(call.chosen)]
    offered = {group for call in calls for group, _ in call.nodes}
    was_a_fallback = any(map(memory.ledger.fallback.get, sources))
    return bool(calls) and not was_a_fallback and not any(sources.below(view.top, group) for group in offered)
