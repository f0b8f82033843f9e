"""Where moving back makes room."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from expander.core.holds.class_state import ClassState
from expander.core.holds.view import View
from expander.core.placeholders.groups import orders_of, preference, room_in
from expander.core.placeholders.labels import could_move, kind_of
from expander.core.placeholders.move_pauses import was_in_vain
from expander.core.placeholders.planning import Plan
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import quote

_LOSSES_THAT_STOP_IT = 2
_SHARE_OF_LOSSES_THAT_STOPS_IT = 0.1


class Target(NamedTuple):
    group: str
    sources: list[str]
    """The groups whose pods could go there."""


def choose_target(plan: Plan, settings: MoveBack, sources: Sequence[str]) -> Target | None:
    """If there is none, the plan says why."""
    view, tiers = plan.view, plan.view.top
    lowest = max(map(tiers.rank, sources))
    better = [group for rank, groups in tiers.groups_by_rank.items() if rank < lowest for group in groups]
    by_kind = {
        kind: [
            each for each in sources if tiers.rank(group) < tiers.rank(each) and could_move(view, each, group)
        ]
        for kind, group in {kind_of(view, group): group for group in better}.items()
    }
    fitting = {group: its for group in sorted(better) if (its := by_kind[kind_of(view, group)])}
    ordering = {each.group for each in plan.current() if each.stage == "order"}
    idle = [group for group in fitting if group not in ordering and not _why_busy(plan, group)]
    losing = {rank for rank in set(map(tiers.rank, idle)) if _keeps_losing(view, settings, rank)}
    steady = _best_first(plan, [group for group in idle if tiers.rank(group) not in losing], sources)
    if group := plan.first_with_a_selector(steady):
        return Target(group, fitting[group])

    if not better:
        why = "No tier is better than that of the groups in `from`."
    elif not view.ranking.nodes:
        why = "The groups' labels are not known yet. They come with the autoscaler's next call."
    elif not fitting:
        why = "Every better group has another architecture, or a taint that the groups in `from` lack."
    elif not idle:
        best = min(fitting, key=tiers.rank)
        why = _why_busy(plan, best) or f"A placeholder is ordering nodes of {quote(best)}."
    else:
        why = plan.warnings[-1] if steady else "The better tier keeps losing nodes."
    plan.move_back_waits = why
    return None


def _why_busy(plan: Plan, group: str) -> str | None:
    view, tiers = plan.view, plan.view.top
    if (standing := tiers.standing(group)).state is ClassState.ON_TRIAL:
        then = "Its node is on order" if standing.trial else "It needs one new node first"
        return f"Class {quote(tiers.class_of(group) or '')} is on trial. {then}."
    if hold := tiers.hold_on(group):
        return f"{hold.kind.capitalize()} {quote(hold.name)} is held for {format_duration(hold.until - plan.now)} more."
    if orders_of(view, group):
        return f"Group {quote(group)} is waiting for nodes."
    return None if room_in(view, tiers, group) else f"Group {quote(group)} cannot grow."


def _best_first(plan: Plan, groups: Sequence[str], sources: Sequence[str]) -> list[str]:
    view, nodes = plan.view, plan.view.ranking.nodes
    failed_at = {
        each.group: each.made
        for each in plan.memory.placeholders_of("move-back", "keep")
        if was_in_vain(each)
    }
    zones = {nodes[each].zone for each in sources if each in nodes}  # a pod cannot leave its volume's zone
    with_a_spare_node = {
        each.group
        for each in plan.memory.placeholders_of("probe")
        if each.result == "delivered" and plan.now < each.ended + view.timing(each.group).guess
    }
    within_a_tier = preference(view, view.top, plan.now)
    return sorted(
        groups,
        key=lambda group: (
            view.top.rank(group),
            failed_at.get(group, 0),
            nodes[group].zone not in zones,
            group not in with_a_spare_node,
            within_a_tier(group),
        ),
    )


def _keeps_losing(view: View, settings: MoveBack, rank: int) -> bool:
    """A large fleet always loses a few."""
    status, groups = view.memory.status, view.top.groups_by_rank[rank]
    since = (status.time if status and status.time is not None else view.memory.written_at) - settings.within
    lost = sum(each.nodes for each in view.memory.losses if each.as_of > since and each.group in groups)
    return lost >= max(
        _LOSSES_THAT_STOP_IT, ceil(_SHARE_OF_LOSSES_THAT_STOPS_IT * view.top.target_of(groups))
    )
