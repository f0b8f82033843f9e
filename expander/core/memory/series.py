"""The one series of node-time and money. It has minutes for an hour, ten minutes for a day, and then days in UTC."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from expander.core.memory.timing import DAY, HOUR, MINUTE, REPORT_DAYS
from expander.core.syntax.shapes import Count, Shape, Time

Amount = Annotated[float, Meta(gt=-1e100, lt=1e100)]

_TEN_MINUTES = 10 * MINUTE
_LENGTH_UNTIL_AGE = ((MINUTE, HOUR), (_TEN_MINUTES, DAY + HOUR), (DAY, REPORT_DAYS * DAY))
_MOST_TIERS = 12
_OTHER_TIERS = "(other tiers)"


class Usage(NamedTuple):
    seconds: Amount = 0
    """Of nodes."""
    priced_seconds: Amount = 0
    """Those that `money` is for."""
    money: Amount = 0

    def plus(self, other: "Usage", times: float = 1) -> "Usage":
        if not any(other):
            return self
        return Usage(
            round(self.seconds + other.seconds * times, 3),
            round(self.priced_seconds + other.priced_seconds * times, 3),
            round(self.money + other.money * times, 10),
        )

    def times(self, factor: float) -> "Usage":
        return Usage().plus(self, factor)


class Period(Shape, frozen=True, omit_defaults=True):
    start: Time
    end: Time
    seen: Time = 0
    """For how long a replica had a current status."""
    tiers: Mapping[str, Usage] = {}
    """By name, best first. Groups in no tier are under ""."""
    held: tuple[str, ...] = ()
    """The tiers in which a class or a group was held."""
    spot_seconds: Amount = 0
    unlabelled_seconds: Amount = 0
    """Of groups that are not known to be spot, or not to be."""
    fallback: Usage = Usage()
    fallback_extra: Usage = Usage()
    """The same nodes. Like the next two, its money is the difference to the better tier."""
    below_an_open_tier: Usage = Usage()
    moved: Usage = Usage()
    wasted: Amount = 0
    restarted: Count = 0
    """Both are the tally's totals at `end`, so that two replicas cannot count one thing in two periods."""

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValueError("a period cannot end before its start")

    def plus(self, later: "Period", times: float = 1) -> "Period":
        """With the amounts of `later` added that many times, and up to its end."""
        tiers = dict(self.tiers)
        for name, usage in later.tiers.items():
            key = name if name in tiers or len(tiers) < _MOST_TIERS else _OTHER_TIERS
            tiers[key] = tiers.get(key, Usage()).plus(usage, times)
        return Period(
            self.start,
            max(self.end, later.end),
            round(self.seen + later.seen * times, 3),
            tiers,
            tuple(name for name in tiers if name in self.held or name in later.held),
            round(self.spot_seconds + later.spot_seconds * times, 3),
            round(self.unlabelled_seconds + later.unlabelled_seconds * times, 3),
            self.fallback.plus(later.fallback, times),
            self.fallback_extra.plus(later.fallback_extra, times),
            self.below_an_open_tier.plus(later.below_an_open_tier, times),
            self.moved.plus(later.moved, times),
            max(self.wasted, later.wasted),
            max(self.restarted, later.restarted),
        )


Series = tuple[Period, ...]
"""Oldest first. All that is older than the report is one period, so that totals never fall."""


def extended(series: Series, each_second: Period, since: float, until: float) -> Series:
    """Adds that time, as far as the series does not have it."""
    since = max(since, series[-1].end) if series else since
    while since < until:
        end = min(until, since // MINUTE * MINUTE + MINUTE)
        more = Period(since, end).plus(each_second, end - since)
        if series and series[-1].start // MINUTE == since // MINUTE:
            series = (*series[:-1], series[-1].plus(more))
        elif series and series[-1].start // _TEN_MINUTES == since // _TEN_MINUTES:
            series = (*series, more)
        else:
            series = tuple(_by_slot((*series, more), since).values())
        since = end
    return series


def between(series: Sequence[Period], since: float, until: float) -> Period:
    """The sum of that time, with `wasted` and `restarted` for that time alone."""
    total, before = Period(since, until), Period(since, since)
    for each in series:
        if each.end <= since:
            before = each
        elif (overlap := min(until, each.end) - max(since, each.start)) > 0:
            total = total.plus(each, overlap / (each.end - each.start))
    wasted, restarted = max(0, total.wasted - before.wasted), max(0, total.restarted - before.restarted)
    return replace(total, end=until, wasted=wasted, restarted=restarted)


def joined_series(one: Series, other: Series) -> Series:
    """Of two accounts of one time, the one that saw more of it counts. They are never added."""
    if one == other or not (one and other):
        return one or other
    now = max(one[-1].start, other[-1].start)
    slots = _by_slot(one, now)
    for slot, theirs in _by_slot(other, now).items():
        if (ours := slots.setdefault(slot, theirs)) != theirs:
            slots[slot] = max(ours, theirs, key=lambda each: (each.seen, each.end, repr(each)))
    return tuple(sorted(slots.values(), key=lambda each: each.start))


def needs_saving(ours: Series, stored: Series, *, is_last_chance: bool) -> bool:
    """Whether to write the state for the series alone. `ours` has all that `stored` has."""
    if not (ours and stored):
        return bool(ours)
    unsaved = ours[-1].end - stored[-1].end
    more_seen = sum(each.seen for each in ours) - sum(each.seen for each in stored)
    # A replica with a gap shows it at once, so that another can fill it while it still runs.
    has_gap = more_seen > 0 and abs(more_seen - unsaved) > MINUTE
    return has_gap or unsaved >= HOUR or (is_last_chance and unsaved > 0)


def _by_slot(periods: Iterable[Period], now: float) -> dict[tuple[float, float], Period]:
    """Sums the periods of each minute, ten minutes or day, by their age. A slot is a length and its number."""
    slots: dict[tuple[float, float], Period] = {}
    now = now // _TEN_MINUTES * _TEN_MINUTES
    for each in periods:
        length = next((length for length, age in _LENGTH_UNTIL_AGE if now - each.start <= age), 0)
        slot = length, each.start // length if length else 0
        slots[slot] = slots[slot].plus(each) if slot in slots else each
    return slots
