"""The groups that `moveBack` is from."""

from collections.abc import Sequence

from expander.core.holds.view import View
from expander.core.syntax.text import quote, some_of


def from_groups(view: View) -> list[str]:
    """A class that is a tier holds only the groups that no better tier has taken."""
    settings, tiers = view.ranking.policy.move_back, view.top
    names = {each.name for each in settings.sources} if settings else set()
    untiered = names - {each.name for tier in tiers.ladder.tiers for each in tier.classes}
    return [
        group
        for group in view.status or ()
        if tiers.class_of(group) in names or any(view.ranking.is_in_class(group, name) for name in untiered)
    ]


def sources_for(view: View, group: str) -> list[str]:
    """Those in a lower tier than the group."""
    return [each for each in from_groups(view) if view.top.rank(each) > view.top.rank(group)]


def nodes_above_minimum(view: View, groups: Sequence[str]) -> int:
    status = view.status or {}
    return sum(max(0, status[each].target - status[each].min_size) for each in groups)


def movable(view: View, groups: Sequence[str]) -> int:
    """Not the nodes that are still to come, or being drained already."""
    status = view.status or {}
    return sum(max(0, min(status[g].target, status[g].ready) - status[g].min_size) for g in groups)


def fallback_count(view: View) -> int:
    return sum(view.memory.ledger.ordered.get(group, 0) for group in from_groups(view))


def why_to_stop(view: View, group: str) -> str | None:
    """What is against going on with a round in the group."""
    if view.ranking.policy.move_back is None:
        return "The policy has no `moveBack` any more."
    if not (sources := sources_for(view, group)):
        return "The policy no longer puts its group above one in `from`."
    if hold := view.top.hold_on(group):
        return f"Its {hold.kind} is held: {hold.cause[:300]}."
    return None if nodes_above_minimum(view, sources) else "No node is left to move from."


def listed(groups: Sequence[str]) -> str:
    return some_of([quote(group) for group in groups], 2)
