"""What placeholders have bought, wasted and moved. Every field moves one way only, so joining two is simple."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from expander.core.memory.days import Amount, Day, joined_days
from expander.core.memory.history import Span
from expander.core.memory.outage import Outage
from expander.core.memory.timing import DAY, HOLD_IS_KEPT_FOR, HOUR
from expander.core.syntax.shapes import Count, Shape, Time


class Purchase(Shape, frozen=True, omit_defaults=True):
    """The nodes of one placeholder, from its making until each was used or has gone."""

    name: str
    made: Time
    groups: tuple[str, ...]
    """All that its pods could make grow."""
    nodes: Count
    """It falls to `came` once no more can come."""
    reserve: Time
    """How long one of them may stay unused."""
    is_room: bool = False
    came: Count = 0
    since: Time = inf
    """When the first of them was started."""
    settled: Count = 0
    """Those that were used, or were counted as waste."""
    filled: Count = 0
    """Of room: as many as have gone from the groups of `from` since. They were likely used."""
    closed_at: Time = inf

    @property
    def in_doubt(self) -> int:
        return max(0, self.came - self.settled)

    @property
    def unfilled(self) -> int:
        return max(0, self.came - max(self.settled, self.filled))

    @property
    def to_come(self) -> int:
        return max(0, self.nodes - self.came)


class Hour(NamedTuple):
    start: Time
    fewest_nodes: Count
    """In the whole cluster."""
    wasted: Time = 0
    """In node-seconds, like all waste."""


class BestSoFar(NamedTuple):
    """Of the latest step of moving back. If more nodes stay now, other pods have taken some of its room."""

    step: Time
    staying: Count


class MoveHold(Shape, frozen=True):
    """The latest `hold --move-back`. A release is one that ends as it begins."""

    since: Time
    until: Time
    reason: str = ""


class Accounts(Shape, frozen=True):
    purchases: tuple[Purchase, ...] = ()
    hours: tuple[Hour, ...] = ()
    """Both oldest first."""
    wasted: Time = 0
    """Ever."""
    pause: Span | None = None
    """The brake's latest."""
    move_hold: MoveHold | None = None
    moved: Mapping[str, Count] = {}
    """By group: all nodes that ever went while we kept room for their pods."""
    came_back: Mapping[str, Count] = {}
    """By group: as many of those as it has grown by again."""
    moved_at: Time = 0
    best_so_far: BestSoFar | None = None
    days: tuple[Day, ...] = ()
    saved: Amount = 0
    """Ever, by moving back."""
    outage: Outage | None = None

    def without_the_report(self) -> "Accounts":
        """That changes with every status, so it is no news. It is written with the next hour."""
        return replace(self, days=(), saved=0)


def joined_accounts(one: Accounts, other: Accounts) -> Accounts:
    """The first object if the second has nothing new."""
    if one == other:
        return one
    purchases = {(each.made, each.name): each for each in one.purchases}
    for each in other.purchases:
        purchases[each.made, each.name] = _purchase(each, purchases.get((each.made, each.name), each))
    hours = {each.start: each for each in one.hours}
    for start, fewest, wasted in other.hours:
        known = hours.get(start, Hour(start, fewest))
        hours[start] = Hour(start, min(fewest, known.fewest_nodes), max(wasted, known.wasted))
    holds = [each for each in (one.move_hold, other.move_hold) if each]
    bests = [each for each in (one.best_so_far, other.best_so_far) if each]
    outages = [each for each in (one.outage, other.outage) if each]
    both = Accounts(
        purchases=tuple(purchases[key] for key in sorted(purchases)),
        hours=tuple(sorted(hours.values())),
        wasted=max(one.wasted, other.wasted),
        pause=max(filter(None, (one.pause, other.pause)), key=lambda each: each[::-1], default=None),
        move_hold=max(holds, key=lambda each: (each.since, each.until, each.reason), default=None),
        moved=_greater(one.moved, other.moved),
        came_back=_greater(one.came_back, other.came_back),
        days=joined_days(one.days, other.days) if other.days and other.days != one.days else one.days,
        saved=max(one.saved, other.saved),
        moved_at=max(one.moved_at, other.moved_at),
        best_so_far=max(bests, key=lambda each: (each.step, -each.staying), default=None),
        outage=max(outages, key=lambda each: (each.changed_at, repr(each)), default=None),
    )
    return one if both == one else both


def with_moves(accounts: Accounts, moved: Mapping[str, int], now: float) -> Accounts:
    """These nodes have gone while we kept room for their pods."""
    left, purchases = sum(moved.values()), []
    for each in accounts.purchases:
        nodes = min(left, each.unfilled) if each.is_room else 0
        purchases.append(replace(each, filled=each.came - each.unfilled + nodes) if nodes else each)
        left -= nodes
    totals = {group: accounts.moved.get(group, 0) + nodes for group, nodes in moved.items()}
    return replace(accounts, purchases=tuple(purchases), moved={**accounts.moved, **totals}, moved_at=now)


def without_old_entries(accounts: Accounts, now: float) -> Accounts:
    hold = accounts.move_hold
    return replace(
        accounts,
        purchases=tuple(each for each in accounts.purchases if now < each.closed_at + HOUR),
        hours=tuple(each for each in accounts.hours if now < each.start + HOUR + DAY),
        move_hold=hold if hold and now < hold.until + HOLD_IS_KEPT_FOR else None,
    )


def _greater(one: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    return {group: max(one.get(group, 0), other.get(group, 0)) for group in (*one, *other)}


def _purchase(one: Purchase, other: Purchase) -> Purchase:
    return replace(
        max(one, other, key=lambda each: (each.reserve, each.groups, each.is_room)),
        nodes=min(one.nodes, other.nodes),
        came=max(one.came, other.came),
        since=min(one.since, other.since),
        settled=max(one.settled, other.settled),
        filled=max(one.filled, other.filled),
        closed_at=min(one.closed_at, other.closed_at),
    )
