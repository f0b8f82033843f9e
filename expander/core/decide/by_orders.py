"""How `failover: auto` chooses within a tier, so that one bad zone costs one attempt."""

from math import inf

from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.model.decision import Shortlist
from expander.core.model.request import group_ids


def away_from_failures(shortlist: Shortlist, tiers: Tiers, view: View) -> Shortlist:
    """The groups in a zone where their class has not failed, else where it failed longest ago."""
    auto, groups = view.auto, group_ids(shortlist.options)
    if auto is None or not auto.groups or len(groups) < 2:
        return shortlist
    classes = {group: tiers.class_of(group) or "" for group in groups}
    places = {
        name: auto.failed_places(tiers.members.get(name, ()), view.now) for name in set(classes.values())
    }
    failed_at = {group: places[name].get(auto.place_of(group), -inf) for group, name in classes.items()}
    earliest = min(failed_at.values())
    return shortlist.drop_any(
        "failover",
        lambda group: (
            f"{auto.place_of(group)} failed more recently than another"
            if failed_at[group] > earliest
            else None
        ),
    )


def idle_first(shortlist: Shortlist, view: View) -> Shortlist:
    """A group that owes us nodes may be failing without a sign of it yet."""
    if view.auto is None or view.status is None:
        return shortlist
    groups = set(group_ids(shortlist.options))
    busy = {group for group in groups if view.memory.past(group).progress.orders}
    if busy == groups:
        return shortlist
    reason = "its last order is not filled yet, and another group has none open"
    return shortlist.drop_any("failover", lambda group: reason if group in busy else None)
