"""Holds of a set length: `failover` with `for`, `groups` and `after`."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from math import inf
from operator import attrgetter
from typing import Literal, NamedTuple

from expander.core.cluster.signs import Sign
from expander.core.holds.class_state import OPEN_CLASS, ClassEvent, Standing
from expander.core.holds.hold import Hold, cause_of, evidence
from expander.core.holds.timelines import Timelines
from expander.core.memory.history import NO_HISTORY, Failure, History
from expander.core.memory.memory import Memory
from expander.core.memory.timing import LONGEST_FIXED_HOLD
from expander.core.policy.policy import Failover
from expander.core.syntax.durations import format_duration


class _Period(NamedTuple):
    since: float
    last_failed: float
    length: float
    group: str
    failure: Failure

    @property
    def until(self) -> float:
        return self.last_failed + self.length


class FixedRules:
    next_change = inf

    def __init__(self, memory: Memory, settings: Failover, now: float) -> None:
        self._histories, self._settings = memory.histories, settings
        self._of_capacity: dict[str, list[_Period]] = {}
        self._timelines = Timelines(self._of_capacity)
        self.groups: dict[str, Hold] = {}
        local = Sign.LOCAL
        for group, past in memory.histories.items():
            if not (past.could_hold or group in memory.suspects):
                continue
            failures = evidence(memory, group, past, self._overlong(past), now)
            periods = self._of_capacity[group] = self._periods(group, failures)
            if len(of_capacity := [each for each in failures if each.sign is not local]) < len(failures):
                self._of_capacity[group] = self._periods(group, of_capacity)
            if periods:
                ends = f"It ends {format_duration(periods[-1].length)} after the group was last seen failing."
                self.groups[group] = self._hold("group", group, periods[-1], ends)

    def of_class(self, name: str, members: Sequence[str]) -> Standing:
        periods = self._timelines.of(name, members)
        if not periods:
            return OPEN_CLASS
        deliveries = (self._histories.get(group, NO_HISTORY).last_delivery for group in members)
        last_delivery = max((time for time in deliveries if time is not None), default=None)
        needed, latest = self._settings.groups, None
        held_until: list[float] = []  # of the members that are held longest
        at = 0
        # Only the start of a member's hold can start one, so a member that stays broken renews nothing.
        while at < len(periods):
            period, at = periods[at], at + 1
            held_until = sorted([*held_until, period.until])[-needed:]
            if len(held_until) == needed and min(held_until) > period.since:
                latest = period._replace(
                    last_failed=period.since, length=self._length_after(latest, last_delivery)
                )
                during, at = at, bisect_left(periods, latest.until, at, key=attrgetter("since"))
                if needed > 1:
                    held_until += [each.until for each in periods[during:at]]
        if latest is None:
            return OPEN_CLASS
        ends = "It ends when that time is up, even if the group keeps failing."
        return Standing(last_hold=self._hold("class", name, latest, ends)).after(ClassEvent.GROUPS_FAIL)

    def _hold(self, kind: Literal["group", "class"], name: str, period: _Period, ends: str) -> Hold:
        cause = cause_of(period.failure.sign, period.failure.cause, self._histories[period.group])
        return Hold(kind, name, period.since, period.until, period.last_failed, period.group, cause, ends)

    def _periods(self, group: str, failures: Iterable[Failure]) -> list[_Period]:
        periods: list[_Period] = []
        for failure in failures:
            last = periods[-1] if periods else None
            if last is None or failure.start >= last.until:
                length = self._length_after(last, self._histories[group].last_delivery)
                periods.append(_Period(failure.start, failure.end, length, group, failure))
            elif failure.end >= last.last_failed:
                periods[-1] = _Period(last.since, failure.end, last.length, group, failure)
        return periods

    def _overlong(self, past: History) -> list[Failure]:
        after = self._settings.after
        if after is None:
            return []
        cause = f"InProgress for {format_duration(after)} with no new node"
        return [Failure(a + after, b, Sign.SILENT, cause) for a, b in past.progress.stalls if b - a >= after]

    def _length_after(self, previous: _Period | None, last_delivery: float | None) -> float:
        if previous is None or (last_delivery is not None and last_delivery > previous.since):
            return self._settings.hold
        return min(2 * previous.length, LONGEST_FIXED_HOLD * self._settings.hold)
