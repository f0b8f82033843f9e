"""A guard keeps scale-down away from a node of `from` until the Jobs that run there have finished."""

from expander.core.holds.view import View
from expander.core.memory.look import is_marked
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Phase
from expander.core.moving.demand import nodes_to_survey
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.text import some_of


def plan(plan: Plan) -> None:
    """During a round, and whenever the node becomes a candidate: the room outlasts the round that made it."""
    view, look, settings = plan.view, plan.memory.look, plan.view.ranking.policy.move_back
    with_jobs = [each.node for each in look.surveyed.values() if each.waits_for]
    if (
        not (settings and with_jobs)
        or plan.is_clearing_up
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
        for node in sorted(with_jobs, key=lambda node: not is_marked(node))
        if node.name in group_of
        and node.name not in guarded
        and (is_a_round or is_marked(node) or node.name in lately)
    ]
    by_group: dict[str, list[str]] = {}
    for name in at_risk[: plan.pods_left("guard")]:
        by_group.setdefault(group_of[name], []).append(name)
    for group, nodes in by_group.items():
        why = f"To keep {some_of(nodes, 3)} until {look.surveyed[nodes[0]].waits_for[0].full_name} has finished."
        plan.add("move-back", "guard", group, len(nodes), settings.within, why=why, nodes=tuple(nodes))


def end(view: View, guard: Placeholder, job: Job, now: float) -> End:
    """It ends when any of its nodes is free. The others get a new one."""
    look = view.memory.look
    if view.ranking.policy.move_back is None:
        return "withdrawn", "The policy has no `moveBack` any more."
    known = (name for name in guard.nodes if name in look.surveyed and look.read_at[name] > guard.made)
    if free := [name for name in known if not look.surveyed[name].waits_for]:
        return "finished", f"No Job runs on {some_of(free, 3)} any more."
    return ("withdrawn", "Its time is up.") if now >= guard.until else None
