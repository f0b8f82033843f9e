"""The second half of a step of moving back: it keeps the new nodes, since empty nodes are removed first."""

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.move_causes import likely_cause
from expander.core.placeholders.move_pauses import wait_when_stuck, why_paused
from expander.core.placeholders.move_sources import fallback_count, listed, sources_of
from expander.core.placeholders.move_steps import (
    Step,
    Verdict,
    have_others_moved,
    last_step,
    move_of,
    room_to_keep,
    stuck_at,
    verdict_on,
)
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import plural, quote, some_of

_FELL_BEHIND = (
    "Fewer nodes became candidates than it has room for. The next step takes what is still free of it."
)


def plan(plan: Plan) -> None:
    view, settings = plan.view, plan.view.ranking.policy.move_back
    for room in room_to_keep(view, plan.now):
        if not settings or why_to_stop(view, room.group, plan.now):
            continue
        sources, pods, move = sources_of(view), len(room.nodes), move_of(room)
        plan.add(
            "move-back",
            "keep",
            room.group,
            pods,
            settings.within,
            why=f"{plural(pods, 'node')} of {quote(room.group)}, kept for up to {format_duration(settings.within)},"
            f" so that the autoscaler can drain {listed(sources.below(view.top, room.group))}.",
            target=view.top.target_of(sources),
            nodes=room.nodes,
            fallbacks=fallback_count(view),
            move=replace(
                move,
                worth=round(move.worth * pods / room.pods, 2),
                had_room=move.had_room
                or (move.is_retry and view.top.target_of([room.group]) - room.target < pods),
            ),
        )


def end(view: View, keep: Placeholder, job: Job, now: float) -> End:
    settings, step = view.ranking.policy.move_back, last_step(view)
    if (objection := why_to_stop(view, keep.group, now)) or not (settings and step):
        return _moved_or(objection or "", view, keep)
    if job.is_over and now < keep.until:
        return "lost", "A node that it kept was taken away."
    if job.pods and not job.nodes and now >= keep.made + view.timing().guess:
        return "lost", "Its pods could not run on the nodes that it was to keep."
    if now >= stuck_at(move_of(keep), view, settings):
        is_last = keep == view.memory.placeholders_of("keep")[-1]
        return (
            _stuck(view, settings, step, keep, now)
            if is_last
            else _moved_or("Its round is stuck.", view, keep)
        )
    verdict, is_latest = verdict_on(step, view, settings, now), keep in step.keeps
    if verdict is Verdict.FELL_BEHIND and is_latest:
        return "withdrawn", _FELL_BEHIND
    has_served = view.memory.accounts.moved_at > keep.made or not step.has_lost_candidates(view)
    if verdict is not Verdict.TOO_EARLY and has_served and not sources_of(view).candidates:
        return _moved_or("No node is a candidate for scale-down any more.", view, keep)
    return _moved_or("Its time is up.", view, keep) if now >= keep.until else None


def with_findings(view: View, ended: Placeholder, job: Job) -> Placeholder:
    """What the next step must know of this one."""
    settings, step, move, sources = (
        view.ranking.policy.move_back,
        last_step(view),
        move_of(ended),
        sources_of(view),
    )
    if not (settings and step):
        return ended
    could_go_on = not why_to_stop(view, ended.group, ended.ended) and ended.ended < stuck_at(
        move, view, settings
    )
    was_let_go = could_go_on and ended.result == "withdrawn" and move.step == step.move.step
    if was_let_go and verdict_on(step, view, settings, ended.ended) is Verdict.FELL_BEHIND:
        return replace(ended, move=replace(move, gain=step.gain(view)))
    if ended.result != "stuck":
        return ended
    could_move = sources.candidates or step.has_lost_candidates(view)
    others_moved = have_others_moved(move, view, settings) and not could_move
    cause = likely_cause(view, settings, step, ended.ended)
    return replace(ended, move=replace(move, unmovable=sources.nodes if others_moved else 0, cause=cause))


def why_to_stop(view: View, group: str, now: float) -> str | None:
    """What is against going on with a round in the group."""
    if (settings := view.ranking.policy.move_back) is None:
        return "The policy has no `moveBack` any more."
    if not (sources := sources_of(view)).nodes:
        return "No node is left to move."
    if not sources.below(view.top, group):
        return "The policy no longer puts its group above one in `from`."
    return why_paused(view, settings, now)


def _moved_or(otherwise: str, view: View, keep: Placeholder) -> End:
    sources = sources_of(view)
    removed, left = keep.target - view.top.target_of(sources), view.top.target_of(sources)
    if removed <= 0 or not sources:
        return "withdrawn", otherwise
    were, are = "was" if removed == 1 else "were", "is" if left == 1 else "are"
    return "moved", f"{plural(removed, f'{_name_of_from(view)} node')} {were} removed. {left} {are} left."


def _stuck(view: View, settings: MoveBack, step: Step, keep: Placeholder, now: float) -> End:
    earlier = [each for each in view.memory.placeholders if each.result == "stuck"]
    wait = wait_when_stuck(view, settings, [*earlier, keep])
    return "stuck", (
        f"No {_name_of_from(view)} node was removed in {format_duration(settings.within)}, so the new nodes may go."
        f" {likely_cause(view, settings, step, now)} The next try is at {time_text(now + wait)}."
    )


def _name_of_from(view: View) -> str:
    settings = view.ranking.policy.move_back
    classes = settings.sources if settings else ()
    return some_of(
        [f"priority-{each.name}" if each.key == "priorities" else each.name for each in classes], 3
    )
