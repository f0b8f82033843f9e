"""Entering a status in the records of outages."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from operator import itemgetter

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.outage import MOST_GROUPS_NAMED, Outage, newest_outages
from expander.core.memory.timing import DAY, HOUR, SAME_MOMENT
from expander.core.syntax.text import shorten

_MOST_DESTINATIONS = 20


def outages_after(view: View, ordered: Mapping[str, int]) -> tuple[Outage, ...]:
    """`ordered` has the fallback nodes that this status shows for the first time."""
    outages, latest = view.memory.books.outages, _latest_after(view, ordered)
    return outages if latest is None or latest in outages else newest_outages((*outages, latest))


def latest_outage(view: View) -> Outage | None:
    return outages[-1] if (outages := view.memory.books.outages) else None


def _latest_after(view: View, ordered: Mapping[str, int]) -> Outage | None:
    """One failing zone is no outage, until the tier is closed or a scale-up has gone past it."""
    known, tiers = latest_outage(view), view.top
    if view.status is None or (tier := tiers.ladder.tier_at(tiers.best_rank)) is None:
        return known
    name, is_closed = shorten(str(tier), 100), tiers.open_rank != tiers.best_rank
    going_on = known if known and known.back_at is None and known.tier == name else None
    if not (is_closed or ordered or going_on):
        return known
    groups = tiers.groups_by_rank.get(tiers.best_rank, ())
    failing = {group: failure for group in groups if (failure := _latest_failure(view, group))}
    outage = going_on
    if failing and (is_closed or ordered):
        failed_at, cause = max(failing.values())
        goes_on_until = outage.failed_at + DAY if outage else -inf
        if outage is None or (failed_at > goes_on_until and _trouble_began(view, failing) > goes_on_until):
            since = _trouble_began(view, failing)
            since = max(since, known.back_at or 0) if known else since
            outage = Outage(known.number + 1 if known else 1, 0, name, since, failed_at, "", (), 0)
        names = sorted({*outage.groups, *failing})
        outage = replace(
            outage,
            failed_at=failed_at if failed_at > outage.failed_at + SAME_MOMENT else outage.failed_at,
            cause=shorten(cause, 300) if failed_at > outage.failed_at - SAME_MOMENT else outage.cause,
            groups=tuple(names[:MOST_GROUPS_NAMED]),
            group_count=max(outage.group_count, len(names)),
        )
    if outage is None:
        return known
    went_to = {group: outage.went_to.get(group, 0) + nodes for group, nodes in ordered.items()}
    went_to = dict(list({**outage.went_to, **went_to}.items())[:_MOST_DESTINATIONS])
    delivered = max((view.memory.past(group).last_delivery or 0 for group in groups), default=0)
    is_back = not (is_closed or ordered) and delivered > outage.failed_at
    outage = replace(outage, went_to=went_to, back_at=delivered if is_back else None)
    return known if outage == known else replace(outage, changed_at=view.now)


def failing_since(view: View, groups: Sequence[str], held_since: float) -> float:
    """A hold that follows another begins anew, but the trouble does not."""
    outage = latest_outage(view)
    if outage and outage.back_at is None and not set(outage.groups).isdisjoint(groups):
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
        if start < began:
            began = start
    return began


def _latest_failure(view: View, group: str) -> tuple[float, str] | None:
    """Its start and its cause, if the group is failing or is held for it."""
    failures, status = view.memory.past(group).failures, (view.status or {}).get(group)
    if failures and status and status.failure:
        return failures[-1].start, status.failure
    hold = view.failed.get(group)
    return (max([hold.since, *(each.start for each in failures[-1:])]), hold.cause) if hold else None
