"""The holds and the failing groups of a view, as JSON."""

from collections.abc import Collection
from itertools import islice

from expander.core.books.outages import failing_since
from expander.core.holds.hold import Hold
from expander.core.holds.listing import ListedHold, keeps_growing, listed_holds
from expander.core.holds.view import View
from expander.transport.http.reply_types import HoldJson, ListedHoldJson, SomeGroupsJson, TroubleJson

_MOST_NAMED = 3
_MOST_NAMED_IN_A_HOLD = 20


def some_groups(groups: Collection[str], most: int = _MOST_NAMED) -> SomeGroupsJson:
    return {"ids": list(islice(groups, most)), "count": len(groups)}


def hold_json(hold: Hold, view: View) -> HoldJson:
    return {
        "atLeast": keeps_growing(hold, view),
        "since": hold.since,
        "until": hold.until,
        "group": hold.group,
        "cause": hold.cause,
        "manual": hold.is_manual,
        "ends": hold.ends,
    }


def trouble_json(view: View, limit: int | None) -> TroubleJson:
    is_barred = view.ranking.barred
    holds = [hold for hold in listed_holds(view) if hold.is_manual or not all(map(is_barred, hold.groups))]
    held_until: dict[str, float] = {}
    for hold in holds:
        for group in hold.groups:
            held_until[group] = max(held_until.get(group, 0), hold.until)
    failing = {
        group: failure
        for group, status in (view.status or {}).items()
        if group not in held_until and (failure := status.failure) and not is_barred(group)
    }
    ends = held_until.values()
    return {
        "holds": [_listed_json(hold, view) for hold in holds[:limit]],
        "holdCount": len(holds),
        "held": {**some_groups(held_until), "firstEnd": min(ends), "lastEnd": max(ends)} if ends else None,
        "failing": {**some_groups(failing), "failure": next(iter(failing.values()))} if failing else None,
    }


def _listed_json(listed: ListedHold, view: View) -> ListedHoldJson:
    hold = listed.automatic or (view.own_hold(listed.groups[0]) if listed.groups else None)
    return {
        "kind": listed.kind,
        "name": listed.name,
        "manual": listed.is_manual,
        "since": listed.since,
        "until": listed.until,
        "cause": listed.cause,
        "group": hold.group if hold and not listed.is_manual else None,
        "ends": hold.ends if hold else None,
        "groups": some_groups(listed.groups, _MOST_NAMED_IN_A_HOLD),
        "atLeast": listed.is_growing,
        "failingSince": None if listed.is_manual else failing_since(view, listed.groups, listed.since),
    }
