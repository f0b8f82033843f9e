"""Keeping the new nodes until pods have moved there, since scale-down removes empty nodes first."""

from expander.core.holds.view import View
from expander.core.memory.placeholders import MOST_PODS, Placeholder
from expander.core.moving.phases import is_of_the_round, room_to_keep, why_to_stop
from expander.core.moving.sources import name_of_from, sources_of
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import plural, quote

# The scheduler spreads pods over empty nodes, and leaves no gap for large ones. So earlier keeps draw pods more
# strongly, in steps that are too small to outweigh the spreading of one workload's replicas.
_STRONGEST_PULL = 10


def plan(plan: Plan) -> None:
    view, settings = plan.view, plan.view.ranking.policy.move_back
    for room in room_to_keep(view, plan.now):
        if settings and not why_to_stop(view, plan.now):
            pods, lasts, target = len(room.nodes), settings.within, view.top.target_of(sources_of(view))
            pull = max(1, _STRONGEST_PULL - sum(each.kind == "keep" for each in plan.current()))
            why = (
                f"{plural(pods, 'node')} of {quote(room.group)}, kept for up to {format_duration(lasts)},"
                f" so that the autoscaler can drain {name_of_from(view)} nodes."
            )
            plan.add(
                "move-back", "keep", room.group, pods, lasts, pull, why=why, target=target, nodes=room.nodes
            )


def end(view: View, keep: Placeholder, job: Job, now: float) -> End:
    look, setback = view.memory.look, view.memory.round.setback
    if not is_of_the_round(view, keep):
        if setback and setback.at >= keep.made and keep == view.memory.placeholders_of("keep")[-1]:
            next_try = f"The new nodes may go. The next try is at {time_text(setback.retry_at)}."
            return "stuck", f"{setback.cause} {next_try}"
        return _moved_or(why_to_stop(view, now) or "Its round has ended.", view, keep)
    if job.is_over and now < keep.until:
        return "lost", "A node that it kept was taken away."
    if job.pods and not job.nodes and now >= keep.made + view.timing().expected_boot:
        return "lost", "Its pods could not run on the nodes that it was to keep."
    # Otherwise a full node is kept too: its pod may be a short one, whose successor would take more of the room.
    if len(look.demand.room) > MOST_PODS and all(map(look.is_filled, keep.nodes)):
        return _moved_or("Other pods have filled its nodes.", view, keep)
    return _moved_or("Its time is up.", view, keep) if now >= keep.until else None


def _moved_or(otherwise: str, view: View, keep: Placeholder) -> End:
    sources = sources_of(view)
    left = view.top.target_of(sources)
    if (removed := keep.target - left) <= 0 or not sources:
        return "withdrawn", otherwise
    were, are = "was" if removed == 1 else "were", "is" if left == 1 else "are"
    return "moved", f"{plural(removed, f'{name_of_from(view)} node')} {were} removed. {left} {are} left."
