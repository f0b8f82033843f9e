"""Entering a status in the records of outages."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import inf
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from expander.core.cluster.signs import Sign
from expander.core.holds.view import View
from expander.core.memory.outage import MOST_GROUPS_NAMED, Outage, newest_outages
from expander.core.memory.timing import DAY, HOUR, LONGEST_LAG, SAME_MOMENT
from expander.core.syntax.text import shorten

_MOST_DESTINATIONS = 20


class _Failure(NamedTuple):
    """The greatest gives an outage its cause."""

    had_an_order: bool
    start: float
    cause: str


def outages_after(view: View, ordered: Mapping[str, int]) -> tuple[Outage, ...]:
    """`ordered` has the fallback nodes that this status shows for the first time."""
    outages, tiers = view.memory.books.outages, view.top
    outage, is_felt = going_on(view), bool(ordered) or tiers.open_rank != tiers.best_rank
    if not (outage or is_felt):
        return outages
    groups = tiers.best_groups
    failures = {group: failure for group in groups if (failure := _latest_failure(view, group))}
    # One failing zone is no outage, until the tier is closed or a scale-up has gone past it. Nor is a manual hold.
    failing = {g: failure for g, failure in failures.items() if is_felt and not view.is_held_by_hand(g)}
    if failing and (failed := _with_failures(view, outage, failing)):
        if outage is None or failed.number != outage.number:
            ordered = {**_ordered_since(view, failed.since - LONGEST_LAG), **ordered}
        outage = failed
    if outage is None:
        return outages
    if failures or any(tiers.class_of(group) in tiers.class_holds for group in groups):
        went_to = Counter(outage.went_to) + Counter(ordered)
        outage = replace(outage, went_to=dict(islice(went_to.items(), _MOST_DESTINATIONS)))
    delivered = max((view.memory.past(group).last_delivery or 0 for group in groups), default=0)
    if not failing and delivered > outage.failed_at:
        outage = replace(outage, back_at=delivered)
    now = max(view.now, outage.changed_at + 0.001)  # another replica's clock may be ahead
    return outages if outage in outages else newest_outages((*outages, replace(outage, changed_at=now)))


def latest_outage(view: View) -> Outage | None:
    """None if it is of a tier that is no longer the best."""
    outages = view.memory.books.outages
    return outages[-1] if outages and outages[-1].tier == best_tier(view) else None


def going_on(view: View) -> Outage | None:
    return outage if (outage := latest_outage(view)) and outage.back_at is None else None


def best_tier(view: View) -> str:
    return shorten(str(view.top.ladder.tier_at(view.top.best_rank) or ""), 100)


def _with_failures(view: View, outage: Outage | None, failing: Mapping[str, _Failure]) -> Outage | None:
    """They begin another if there is none, or a day has passed. Those from before the last one's end begin none."""
    _, failed_at, cause = max(failing.values())
    if outage is None or min(failed_at, _trouble_began(view, failing)) > outage.failed_at + DAY:
        earlier = view.memory.books.outages
        number, ended = (earlier[-1].number, earlier[-1].back_at or 0) if earlier else (0, 0)
        if not best_tier(view) or all(each.start <= ended for each in failing.values()):
            return None
        since = max(_trouble_began(view, failing), ended)
        outage = Outage(number + 1, 0, best_tier(view), since, failed_at, "", (), 0)
    names = sorted({*outage.groups, *failing})
    return replace(
        outage,
        failed_at=failed_at if failed_at > outage.failed_at + SAME_MOMENT else outage.failed_at,
        cause=shorten(cause, 300) if failed_at > outage.failed_at - SAME_MOMENT else outage.cause,
        groups=tuple(names[:MOST_GROUPS_NAMED]),
        group_count=max(outage.group_count, len(names)),
    )


def _ordered_since(view: View, since: float) -> dict[str, int]:
    """The fallback nodes on order. A status can show them before the failure that they were for."""
    since = max([since, *(each.back_at or 0 for each in view.memory.books.outages)])
    return {
        group: min(nodes, sum(o.nodes for o in view.memory.past(group).progress.orders if o.placed > since))
        for group, nodes in view.memory.books.fallback.running.items()
    }


def failing_since(view: View, groups: Sequence[str], held_since: float) -> float:
    """A hold that follows another begins anew, but the trouble does not."""
    if (outage := going_on(view)) and not set(outage.groups).isdisjoint(groups):
        return min(held_since, outage.since)
    return min(held_since, _trouble_began(view, groups))


def _trouble_began(view: View, groups: Iterable[str]) -> float:
    """The first of their failures that no node and no quiet hour has followed. Infinite if there is none."""
    pasts = [(group, view.memory.past(group)) for group in groups]
    spans = [(each.end, each.start) for _, past in pasts for each in past.failures]
    spans += [(hold.last_failed, hold.since) for group, _ in pasts if (hold := view.failed.get(group))]
    delivered, began = max((past.last_delivery or 0 for _, past in pasts), default=0), inf
    for end, start in sorted(spans, key=itemgetter(0), reverse=True):
        if began < inf and (end <= delivered or end <= began - HOUR):
            break
        began = min(began, start)
    return began


def _latest_failure(view: View, group: str) -> _Failure | None:
    """If the group is failing, or is held for it."""
    failures, status = view.memory.past(group).failures[-1:], (view.status or {}).get(group)
    had_an_order = all(each.sign is not Sign.UNHEALTHY for each in failures)
    if failures and status and status.failure:
        return _Failure(had_an_order, failures[-1].start, status.failure)
    hold = view.failed.get(group)
    return hold and _Failure(had_an_order, max([hold.since, *(each.start for each in failures)]), hold.cause)
