"""The migration of a state of version 1. What it shares with today's format is read as today's."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from msgspec.structs import asdict, replace

from expander.core.formats.history import StoredHistory
from expander.core.memory.books import Books, Fallback
from expander.core.memory.history import History, Span
from expander.core.memory.manual import MOVING_BACK, ManualHold
from expander.core.memory.outage import Outage
from expander.core.memory.series import Amount, Period, Usage, extended
from expander.core.memory.tally import Drained, Purchase, Tally
from expander.core.memory.timing import DAY, HOUR, REPORT_DAYS
from expander.core.syntax.json_values import Json
from expander.core.syntax.shapes import Count, Shape, Time

ACCOUNTS_KEY = "accounts.json"
HARMLESS_FLAWS = ("days", "outage", "move")
"""How the fields of that key start that say nothing of waste."""
_RENAMED = {"asks": "calls", "askedGroups": "calledGroups", "shares": "parts", "asked": "calledAt"}


class _Sample(NamedTuple):
    time: Time
    nodes: tuple[tuple[str, Count], ...]
    held: tuple[str, ...]
    fallback_nodes: Count
    unpriced_nodes: Count
    hourly: Amount
    extra_hourly: Amount

    def each_second(self) -> Period:
        priced = self.fallback_nodes - self.unpriced_nodes
        return Period(
            0,
            0,
            seen=1,
            tiers={name: Usage(nodes) for name, nodes in self.nodes},
            held=self.held,
            unlabelled_seconds=sum(nodes for _, nodes in self.nodes),
            fallback=Usage(self.fallback_nodes, priced, self.hourly / HOUR),
            fallback_extra=Usage(self.fallback_nodes, priced, self.extra_hourly / HOUR),
        )


class _Ledger(Shape, frozen=True):
    samples: tuple[_Sample, ...] = ()
    as_of: Time = 0
    fallback: Mapping[str, Count] = {}
    ordered: Mapping[str, Count] = {}


class _Group(Shape, frozen=True):
    history: StoredHistory | None = None


class _Placeholder(Shape, frozen=True):
    stage: str = ""
    group: str = ""


class OldState(Shape, frozen=True):
    saved_at: Time | None = None
    placeholders: tuple[_Placeholder, ...] = ()
    groups: Mapping[str, _Group] = {}
    ledger: _Ledger | None = None

    def histories(self) -> dict[str, History]:
        return {name: each.history.history() for name, each in self.groups.items() if each.history}


class _Purchase(Shape, frozen=True):
    name: str
    made: Time
    groups: tuple[str, ...]
    nodes: Count
    reserve: Time
    is_room: bool = False
    settled: Count = 0
    closed_at: Time = inf


class _Day(Shape, frozen=True):
    start: Time
    counted_until: Time
    seen: Time = 0
    tiers: Mapping[str, Usage] = {}
    spot_seconds: Amount = 0
    unlabelled_seconds: Amount = 0
    wasted: Amount = 0
    fallback: Usage = Usage()
    moved: Usage = Usage()
    below_an_open_tier: Usage = Usage()


class _Hold(Shape, frozen=True):
    since: Time
    until: Time
    reason: str = ""


class _Outage(Outage, frozen=True, kw_only=True):
    number: Count = 1


class OldAccounts(Shape, frozen=True):
    purchases: tuple[_Purchase, ...] = ()
    hours: tuple[tuple[Time, Count, Time], ...] = ()
    """Each with its start, its fewest nodes and its waste."""
    wasted: Amount = 0
    pause: Span | None = None
    move_hold: _Hold | None = None
    moved: Mapping[str, Count] = {}
    came_back: Mapping[str, Count] = {}
    moved_at: Time = 0
    days: tuple[_Day, ...] = ()
    saved: Amount = 0
    outage: _Outage | None = None

    def manual_holds(self) -> tuple[ManualHold, ...]:
        hold = self.move_hold
        return (ManualHold(MOVING_BACK, hold.since, hold.until, hold.reason),) if hold else ()


def renamed(written: Json) -> Json:
    """With today's names, also in its placeholders."""
    placeholders = written.get("placeholders")
    if isinstance(placeholders, list):
        written = written | {"placeholders": [renamed(p) if isinstance(p, dict) else p for p in placeholders]}
    return {_RENAMED.get(key, key): value for key, value in written.items()}


def books_of(state: OldState, accounts: OldAccounts) -> Books:
    ledger, outage = state.ledger or _Ledger(), accounts.outage
    return Books(
        accounts.pause.end if accounts.pause else 0,
        _tally(state, accounts),
        Fallback(ledger.as_of, ledger.fallback, ledger.ordered),
        (Outage(**asdict(outage)),) if outage else (),
        tuple(_with_totals(_series(ledger.samples, accounts, state.saved_at or 0), accounts)),
    )


def _tally(state: OldState, accounts: OldAccounts) -> Tally:
    """The next look finds the nodes of the open purchases. Each moved node is taken to have got one of room."""
    purchases = tuple(
        Purchase(each.name, each.made, each.groups, each.nodes - each.settled, each.reserve, each.is_room)
        for each in accounts.purchases
        if each.closed_at == inf and each.nodes > each.settled and each.groups
    )
    drained, room, saved_at = dict[str, Drained](), dict[str, float](), state.saved_at or 0
    if keeps := [each for each in state.placeholders if each.stage == "keep"]:
        for group, past in state.histories().items():
            nodes = accounts.moved.get(group, 0) - accounts.came_back.get(group, 0)
            if nodes > 0 and past.progress.seen:
                drained[group] = Drained(nodes, 0, past.progress.seen.target)
                room[keeps[-1].group] = sum(each.nodes for each in drained.values())
    return Tally(
        changed_at=saved_at,
        looked_at=saved_at,
        purchases=purchases,
        drained=drained,
        room=room,
        moved_at=accounts.moved_at,
        moved=accounts.moved,
        wasted=accounts.wasted,
    )


def _series(samples: Sequence[_Sample], accounts: OldAccounts, saved_at: float) -> list[Period]:
    """The days give the amounts, and the samples how they were spread over the last day."""
    end = max([saved_at, *(day.counted_until for day in accounts.days)])
    recent: tuple[Period, ...] = ()
    for sample, until in zip(samples, [*(each.time for each in samples[1:]), end], strict=False):
        recent = extended(recent, sample.each_second(), max(sample.time, end - DAY), min(until, end))
    by_day: dict[float, list[Period]] = {}
    for period in recent:
        by_day.setdefault(period.start // DAY * DAY, []).append(period)
    for day in accounts.days:
        if day.seen > 0 and day.start < day.counted_until:
            is_first = day is accounts.days[0]
            start = max(day.start, day.counted_until - day.seen) if is_first else day.start
            by_day[day.start] = list(_spread(day, start, by_day.get(day.start, [])))
    return [period for start in sorted(by_day) for period in by_day[start]]


def _spread(day: _Day, start: float, sampled: list[Period]) -> Iterator[Period]:
    """Divides a day's amounts among its periods, in proportion to their samples."""
    periods = [each for each in sampled if each.end > start]
    first = periods[0] if periods else Period(day.counted_until, day.counted_until)
    if (length := first.start - start) > 0:  # the time before the samples is taken to be like the first
        earlier = Period(start, start).plus(first, length / (first.seen or 1))
        periods.insert(0, replace(earlier, end=first.start, seen=length))

    def shares(weights: Sequence[float]) -> list[float]:
        weights = weights if sum(weights) else [each.seen for each in periods]
        return [weight / sum(weights) for weight in weights]

    of_time, of_fallback = shares([p.seen for p in periods]), shares([p.fallback.seconds for p in periods])
    of_nodes = shares([sum(usage.seconds for usage in p.tiers.values()) for p in periods])
    of_tiers = {name: shares([p.tiers.get(name, Usage()).seconds for p in periods]) for name in day.tiers}
    for n, period in enumerate(periods):
        # A day has only what fallback nodes cost extra. Their whole cost is at the sample's prices.
        extra, sample = day.fallback.times(of_fallback[n]), period.fallback
        yield Period(
            period.start,
            period.end,
            seen=day.seen * of_time[n],
            tiers={name: usage.times(of_tiers[name][n]) for name, usage in day.tiers.items()},
            held=tuple(name for name in period.held if name in day.tiers),
            spot_seconds=day.spot_seconds * of_nodes[n],
            unlabelled_seconds=day.unlabelled_seconds * of_nodes[n],
            fallback=sample.times(extra.seconds / sample.seconds) if sample.seconds else Usage(extra.seconds),
            fallback_extra=extra,
            below_an_open_tier=day.below_an_open_tier.times(of_time[n]),
            moved=day.moved.times(of_time[n]),
        )


def _with_totals(series: Sequence[Period], accounts: OldAccounts) -> Iterator[Period]:
    """Gives each period the waste until its end. What is older than the days gets a period of its own."""

    def wasted_until(time: float) -> float:
        in_later_hours = sum(wasted for start, _, wasted in accounts.hours if start + HOUR > time)
        in_later_days = sum(day.wasted for day in accounts.days if day.start >= time)
        return max(0, accounts.wasted - max(in_later_hours, in_later_days))

    if not series:
        return
    long_ago = series[-1].end - (REPORT_DAYS + 1) * DAY
    saved = max(0, accounts.saved - sum(day.moved.money for day in accounts.days))
    yield Period(long_ago - 1, long_ago, moved=Usage(money=saved), wasted=wasted_until(long_ago))
    yield from (replace(each, wasted=wasted_until(each.end)) for each in series[:-1])
    yield replace(series[-1], wasted=accounts.wasted)
