"""Where moving back can make room."""

from collections.abc import Sequence
from typing import NamedTuple

from expander.core.holds.class_state import ClassState
from expander.core.holds.listing import keeps_growing
from expander.core.placeholders.groups import orders_of, preference, room_in
from expander.core.placeholders.labels import could_move, kind_of
from expander.core.placeholders.move_pauses import last_trouble, was_in_vain
from expander.core.placeholders.move_sources import Sources, sources_of
from expander.core.placeholders.planning import Plan
from expander.core.policy.policy import MoveBack
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import quote


class Targets(NamedTuple):
    groups: list[str]
    """Of one class, and able to take the same pods. The best is first."""
    sources: Sources
    """The groups whose pods could go there."""


def choose_targets(plan: Plan, settings: MoveBack) -> Targets | None:
    """If there are none, the plan says why."""
    view, tiers, sources = plan.view, plan.view.top, sources_of(plan.view)
    lowest = max(each.rank for each in sources.values() if each.nodes)
    better = [group for rank, groups in tiers.groups_by_rank.items() if rank < lowest for group in groups]
    by_kind = {
        kind: [each for each in sources.below(tiers, group) if could_move(view, each, group)]
        for kind, group in {kind_of(view, group): group for group in better}.items()
    }
    fitting = {group: its for group in sorted(better) if (its := by_kind[kind_of(view, group)])}
    objections = {group: _why_busy(plan, group) or _why_unsteady(plan, settings, group) for group in fitting}
    usable = _best_first(plan, [group for group in fitting if not objections[group]], list(sources))
    is_failing = {group: view.memory.past(group).is_failing for group in fitting}
    settling = [
        group for group in fitting if objections[group] and not (is_failing[group] or _why_busy(plan, group))
    ]
    if settling and all(map(is_failing.get, usable)):  # their failures could close the class again
        plan.move_back_waits = objections[settling[0]] or ""
        return None
    if first := plan.first_with_a_selector(usable):
        alike = [
            g for g in usable if (tiers.class_of(g), fitting[g]) == (tiers.class_of(first), fitting[first])
        ]
        return Targets(alike[alike.index(first) :], sources.among(fitting[first]))

    if not view.ranking.nodes:
        why = "The groups' labels are not known yet. They come with the autoscaler's next call."
    elif not fitting:
        why = (
            "Every better group has another architecture, or a taint that the groups in `from` lack. If the pods"
            " tolerate that taint, list its key in `tolerate`."
        )
    elif usable:
        why = plan.warnings[-1]
    else:
        why = objections[min(fitting, key=lambda g: (tiers.rank(g), bool(_why_busy(plan, g))))] or ""
    plan.move_back_waits = why
    return None


def _why_busy(plan: Plan, group: str) -> str | None:
    view, tiers = plan.view, plan.view.top
    if (standing := tiers.standing(group)).state is ClassState.ON_TRIAL:
        then = "Its node is on order" if standing.trial else "It needs one new node first"
        return f"Class {quote(tiers.class_of(group) or '')} is on trial. {then}."
    if hold := tiers.hold_on(group):
        at_least = "at least " * keeps_growing(hold, view)
        return f"{hold.kind.capitalize()} {quote(hold.name)} is held until {at_least}{time_text(hold.until)}."
    if orders_of(view, group) or any((each.group, each.stage) == (group, "order") for each in plan.current()):
        return f"Group {quote(group)} is waiting for nodes."
    return None if room_in(view, tiers, group) else f"Group {quote(group)} cannot grow."


def _why_unsteady(plan: Plan, settings: MoveBack, group: str) -> str | None:
    at, what = last_trouble(plan.view, group)
    if plan.now >= at + settings.settle:
        return None
    return (
        f"Group {quote(group)} {what} at {time_text(at)}. It must be steady for {format_duration(settings.settle)}"
        f" (`settle`), so the next try is at {time_text(at + settings.settle)}."
    )


def _best_first(plan: Plan, groups: Sequence[str], sources: Sequence[str]) -> list[str]:
    view, nodes = plan.view, plan.view.ranking.nodes
    parts = plan.memory.placeholders_of("move-back", "keep")
    failed_at = {each.group: each.made for each in parts if was_in_vain(each)}
    zones = {nodes[each].zone for each in sources if each in nodes}  # a pod cannot leave its volume's zone
    spare, within_a_tier = spare_nodes(plan), preference(view, view.top, plan.now)
    return sorted(
        groups,
        key=lambda group: (
            view.top.rank(group),
            view.memory.past(group).is_failing,
            group not in spare,
            failed_at.get(group, 0),
            nodes[group].zone not in zones,
            within_a_tier(group),
        ),
    )


def spare_nodes(plan: Plan) -> dict[str, int]:
    """By group: nodes that a probe or a step has just let go, and that may still be empty."""
    return {
        each.group: each.pods
        for each in plan.memory.placeholders_of("probe", "keep")
        if each.result in ("delivered", "withdrawn")
        and plan.now < each.ended + plan.view.timing(each.group).guess
    }
