"""A guard keeps scale-down away from a node of `from` until its Jobs have finished, and its pods have room."""

from expander.core.holds.view import View
from expander.core.memory.look import is_marked
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Phase
from expander.core.memory.timing import cooldown
from expander.core.moving.demand import nodes_to_survey
from expander.core.moving.ordering import usable_groups
from expander.core.moving.pauses import why_paused
from expander.core.moving.sources import sources_of
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.survey.objects import ClusterNode
from expander.core.survey.rules import Surveyed
from expander.core.syntax.text import some_of


def plan(plan: Plan) -> None:
    """A Job's node is guarded during a round, and whenever it becomes a candidate, since the room outlasts the round."""
    view, look, settings = plan.view, plan.memory.look, plan.view.ranking.policy.move_back
    with_jobs = [each.node for each in look.surveyed.values() if each.waits_for]
    too_early = _too_early(view, plan.now)
    if (
        not (settings and (with_jobs or too_early))
        or plan.now >= look.good_until
        or plan.has_shadowed("guard")
    ):
        return
    guards = plan.memory.placeholders_of("guard")
    guarded = {name for each in guards if each.result is None for name in each.nodes}
    lately = {
        name for each in guards if plan.now < each.ended + view.timing().expected_boot for name in each.nodes
    }
    is_a_round, group_of = view.memory.round.phase is not Phase.IDLE, nodes_to_survey(view, look)
    at_risk = [
        node.name
        for node in sorted([*with_jobs, *filter(is_marked, too_early)], key=lambda node: not is_marked(node))
        if node.name in group_of
        and node.name not in guarded
        and (is_a_round or is_marked(node) or node.name in lately)
    ]
    by_group: dict[str, list[str]] = {}
    for name in at_risk[: plan.pods_left("guard")]:
        by_group.setdefault(group_of[name], []).append(name)
    for group, nodes in by_group.items():
        jobs = [pod.full_name for name in nodes for pod in look.surveyed[name].waits_for]
        until = f"{jobs[0]} has finished" if jobs else "there is room, so that its pods restart only once"
        why = f"To keep {some_of(nodes, 3)} until {until}."
        plan.add("move-back", "guard", group, len(nodes), settings.within, why=why, nodes=tuple(nodes))


def end(view: View, guard: Placeholder, job: Job, now: float) -> End:
    """It ends when any of its nodes is free. The others get a new one."""
    look = view.memory.look
    if view.ranking.policy.move_back is None:
        return "withdrawn", "The policy has no `moveBack` any more."
    known = (name for name in guard.nodes if name in look.surveyed and look.read_at[name] > guard.made)
    too_early = {node.name for node in _too_early(view, now)}
    if free := [name for name in known if not (look.surveyed[name].waits_for or name in too_early)]:
        return "finished", f"Scale-down may now drain {some_of(free, 3)}."
    return ("withdrawn", "Its time is up.") if now >= guard.until else None


def _too_early(view: View, now: float) -> list[ClusterNode]:
    """The nodes whose pods would now go to others of `from`, and restart again once there is room.

    That is all while the better groups settle. While they are out, it is the new nodes that only a raised threshold frees.
    """
    settings, look = view.ranking.policy.move_back, view.memory.look
    is_waiting = look.demand.needs_room and view.memory.round.phase is Phase.IDLE
    if not (settings and is_waiting) or why_paused(view, settings, now):
        return []
    better = [group for groups in sources_of(view).by_better_groups(view.top) for group in groups]
    if usable_groups(view, settings, better, now):
        return []
    is_settling = bool(usable_groups(view, settings, better, now + cooldown(settings.within)))

    def is_new_and_busy(each: Surveyed) -> bool:
        return now < each.node.created + settings.within and any(
            b.reason == "too-busy" for b in each.by_flags
        )

    movable = (each for each in look.surveyed.values() if each.pods and each.can_move)
    return [each.node for each in movable if is_settling or is_new_and_busy(each)]
