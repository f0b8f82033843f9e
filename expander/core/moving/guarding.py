"""A guard keeps scale-down away from a node of `from` until its Jobs have finished, or its pods would restart only once."""

from expander.core.holds.view import View
from expander.core.memory.look import is_marked
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Phase
from expander.core.moving.demand import nodes_to_survey
from expander.core.moving.pauses import usable_groups, why_paused
from expander.core.moving.sources import sources_of
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.text import some_of


def plan(plan: Plan) -> None:
    view, look, settings = plan.view, plan.memory.look, plan.view.ranking.policy.move_back
    if not settings or plan.now >= look.good_until or plan.has_shadowed("guard"):
        return
    if not (waiting := _must_wait(view, plan.now)):
        return
    guarded_until = {name: each.ended for each in plan.memory.placeholders_of("guard") for name in each.nodes}

    def is_at_risk(name: str) -> bool:
        """A Job's node does not wait to become a candidate during a round, or when its last guard has run out."""
        node, unguarded_for = look.nodes[name], plan.now - guarded_until.get(name, 0)
        if unguarded_for < 0:
            return False
        if look.surveyed[name].waits_for:
            is_a_round = view.memory.round.phase is not Phase.IDLE
            return is_marked(node) or is_a_round or unguarded_for < view.timing().expected_boot
        # Each minute of this costs a node, so it does not last through a long outage or a long round.
        is_recent = plan.now < max(node.created, view.memory.round.room_since) + settings.within
        return is_marked(node) and is_recent

    group_of, by_group = nodes_to_survey(view, look), dict[str, list[str]]()
    at_risk = [name for name in waiting if name in group_of and is_at_risk(name)]
    for name in sorted(at_risk, key=lambda name: not is_marked(look.nodes[name]))[: plan.pods_left("guard")]:
        by_group.setdefault(group_of[name], []).append(name)
    for group, nodes in by_group.items():
        jobs = [pod.full_name for name in nodes for pod in look.surveyed[name].waits_for]
        until = f"{jobs[0]} has finished" if jobs else "its pods would restart only once"
        why = f"To keep {some_of(nodes, 3)} until {until}."
        plan.add("move-back", "guard", group, len(nodes), settings.within, why=why, nodes=tuple(nodes))


def end(view: View, guard: Placeholder, job: Job, now: float) -> End:
    """It ends when any of its nodes is free. The others get a new one."""
    look = view.memory.look
    if view.ranking.policy.move_back is None:
        return "withdrawn", "The policy has no `moveBack` any more."
    known = {name for name in guard.nodes if name in look.surveyed and look.read_at[name] > guard.made}
    if free := sorted(known.difference(_must_wait(view, now))):
        return "finished", f"Scale-down may now drain {some_of(free, 3)}."
    return ("withdrawn", "Its time is up.") if now >= guard.until else None


def _must_wait(view: View, now: float) -> list[str]:
    """The nodes with a Job, and those whose pods would go to nodes that are themselves about to move.

    That is every node until there can be room, and then those with a pod that cannot follow the others.
    """
    settings, look = view.ranking.policy.move_back, view.memory.look
    is_wanted = look.demand.covered or look.demand.needs_room
    if not (settings and is_wanted) or why_paused(view, settings, now):
        return [name for name, each in look.surveyed.items() if each.waits_for]
    has_room = view.memory.round.phase is not Phase.IDLE or usable_groups(
        view, settings, sources_of(view).better_groups(view.top), now
    )
    return [
        name
        for name, each in look.surveyed.items()
        if each.waits_for or (each.pods and (each.can_move is False or not has_room))
    ]
