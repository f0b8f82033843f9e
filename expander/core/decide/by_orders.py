"""How `failover: auto` steers orders, so that one bad pool costs one attempt."""

from functools import cache

from expander.core.holds.balancing import Balancing
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.model.decision import Shortlist
from expander.core.model.request import group_ids
from expander.core.policy.roster import by_rank
from expander.core.syntax.text import some_of


def away_from_balancing(
    candidates: Shortlist, offered: Shortlist, tiers: Tiers, view: View, now: float
) -> Shortlist:
    """Without the groups whose whole order the autoscaler would give to look-alikes that are silently out."""
    if view.auto is None or not any(
        view.memory.past(each.node_group_id).diversions for each in offered.options
    ):
        return candidates
    options = {each.node_group_id: each for each in offered.options}
    groups_by_rank = by_rank(tuple(options), tiers.rank)
    balancing = cache(lambda rank: Balancing(view, groups_by_rank[rank], now))
    pods = cache(lambda group: frozenset(options[group].pods))

    def objection(group: str) -> str | None:
        taken = balancing(tiers.rank(group)).taken_from(group)
        # A look-alike counts only if all of the order's pods fit it.
        takers = [each for each in taken if pods(group) <= pods(each)]
        if not takers or sum(taken[each] for each in takers) < options[group].node_count:
            return None
        return f"the autoscaler's balancing would give its whole order to what is held: {some_of(takers, 3)}"

    return candidates.drop_any("failover", objection)


def away_from_failures(shortlist: Shortlist, tiers: Tiers, view: View) -> Shortlist:
    """The groups in a pool, a zone and a type where their class has not failed, else where it failed longest ago."""
    auto, groups = view.auto, group_ids(shortlist.options)
    if auto is None or not auto.groups or len(groups) < 2:
        return shortlist
    classes = {group: tiers.class_of(group) or "" for group in groups}
    places = {
        name: auto.failed_places(tiers.members.get(name, ()), view.now) for name in set(classes.values())
    }
    failed_at = {group: auto.last_failed(group, places[name]) for group, name in classes.items()}
    earliest = min(failed_at.values())

    def objection(group: str) -> str | None:
        later = (
            place for place, a, b in zip(auto.places[group], failed_at[group], earliest, strict=True) if a > b
        )
        return next((f"{place} failed more recently than another" for place in later), None)

    return shortlist.drop_any("failover", objection)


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
