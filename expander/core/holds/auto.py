"""`failover: auto`: which groups are held, and how each class stands."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from math import inf, nextafter
from typing import NamedTuple

from expander.core.cluster.signs import Sign
from expander.core.holds.class_state import OPEN_CLASS, TRANSITIONS, ClassEvent, ClassState, Standing, Trial
from expander.core.holds.hold import Hold, cause_of, evidence
from expander.core.holds.pools import Place, Places
from expander.core.holds.timelines import Timelines
from expander.core.memory.history import Failure, History
from expander.core.memory.memory import Memory
from expander.core.memory.timing import BOOT_TIMES_HELD, Timing, timing_of
from expander.core.policy.ranking import Ranking
from expander.core.syntax.durations import format_duration

_SIGNS_OF_A_SHORTAGE = frozenset((Sign.REPORTED, Sign.SILENT, Sign.OVERDUE))

_Class = tuple[str, tuple[str, ...]]
"""A name and its groups, which differ from ladder to ladder."""


class _Shortage(NamedTuple):
    """A failure that says that capacity is short."""

    start: float
    sign: Sign
    cause: str
    group: str


class AutoRules:
    def __init__(
        self, memory: Memory, ranking: Ranking, now: float, earlier: "AutoRules | None" = None
    ) -> None:
        """`earlier` only saves work."""
        self._memory = memory
        self.places: Places = earlier.places.under(memory.templates) if earlier else Places(memory.templates)
        is_known = earlier is not None and self.places == earlier.places
        # Without a status we would not see the nodes arrive, so the orders' clocks stop.
        self._clock = now if memory.groups_at(now) is not None else memory.written_at
        self._timings: dict[str, Timing] = {}  # of the groups that are in trouble or growing
        self._shortages: dict[str, list[_Shortage]] = {}
        self._timelines = Timelines(self._shortages)
        self._failures: dict[str, list[Failure]] = {}  # those behind the shortages
        self._overdue: list[tuple[Failure, str]] = []
        self._orders: list[Trial] = []
        self._deliveries: dict[str, float] = {}
        self.groups: dict[str, Hold] = {}
        for group, past in memory.histories.items():
            if past.last_delivery is not None:
                self._deliveries[group] = past.last_delivery
            if past.could_hold or group in memory.suspects:
                self._timings[group] = timing_of(group, past.boots, ranking)
                if not (earlier and self._took_over(group, past, earlier)):
                    self._judge(group, past, now, earlier)
        self.next_change = min((due for due, _ in self._orders if due > now), default=inf)
        # A failure that merely goes on changes no class, and most statuses bring nothing else.
        self._inputs = (self._shortages, self._deliveries, self._timings)
        self._standings: dict[_Class, Standing] = {}  # as far as they follow from those
        self._known = earlier._standings if earlier and is_known and earlier._inputs == self._inputs else {}

    def _took_over(self, group: str, past: History, earlier: "AutoRules") -> bool:
        """In a large cluster, most groups that have failed this week are quiet now, or fail as they did."""
        before, its = earlier._memory, self._timings[group]
        if (
            earlier._timings.get(group) is not its
            or past.progress.orders
            or past.progress.unfilled
            or group in self._memory.suspects
            or group in before.suspects
            or before.cleared_at != self._memory.cleared_at
        ):
            return False
        was, failures, hold = before.past(group), earlier._failures[group], earlier.groups.get(group)
        if was is not past:
            if not (hold and failures and _only_goes_on(failures[-1], was, past)):
                return False
            failures = [*failures[:-1], past.failures[-1]]
            last_failed = max(hold.last_failed, failures[-1].end)
            hold = hold._replace(
                until=max(hold.until, last_failed + its.after_last_sign), last_failed=last_failed
            )
        self._failures[group], self._shortages[group] = failures, earlier._shortages[group]
        if hold:
            self.groups[group] = hold
        return True

    def _judge(self, group: str, past: History, now: float, earlier: "AutoRules | None") -> None:
        delivered, progress = self._deliveries.get(group, -inf), past.progress
        overdue = list(self._overdue_orders(group, past)) if progress.orders or progress.unfilled else []
        failures = [f for f in evidence(self._memory, group, past, overdue, now) if f.start >= delivered]
        attempts = [f for f in failures if not self._repeats(group, f, overdue)] if overdue else failures
        counted = self._failures[group] = [each for each in attempts if each.sign in _SIGNS_OF_A_SHORTAGE]
        known = earlier._failures.get(group, [])[:-1] if earlier else []  # a status changes only the newest
        kept = earlier._shortages[group][:-1] if earlier and known and known == counted[: len(known)] else []
        fresh = (_Shortage(start, sign, cause, group) for start, _, sign, cause in counted[len(kept) :])
        self._shortages[group] = [*kept, *fresh]
        if overdue:
            self._overdue += [(each, group) for each in counted if each.sign is Sign.OVERDUE]
        if attempts:
            self.groups[group] = self._group_hold(group, attempts, failures)
        self._orders += [
            Trial(each.placed + self._timings[group].patience, group) for each in progress.orders
        ]

    def of_class(self, name: str, members: tuple[str, ...]) -> Standing:
        standing = self._known.get((name, members)) or self._follow_shortages(name, members)
        self._standings[name, members] = standing
        if standing.last_hold is None:
            return self._follow_silence(name, members)
        after, listed = max(standing.last_hold.until, self._clock), set(members)
        trial = min(
            (each for each in self._orders if each.due > after and each.group in listed), default=None
        )
        return standing.after(ClassEvent.ORDER)._replace(trial=trial) if trial else standing

    def is_silent(self, group: str) -> bool:
        """Whether its latest shortage since it last delivered came with no error."""
        return any(each.sign is not Sign.REPORTED for each in self._failures.get(group, [])[-1:])

    def failed_places(self, members: Sequence[str], now: float) -> dict[str, float]:
        """When each pool, zone and type of a class last failed, if that was lately or the class has had no node since.

        They are avoided for longer than they are held: while others deliver, that costs nothing.
        """
        delivered, latest = self._last_delivery(members), []
        for group in members:
            for start, end, sign, _ in reversed(self._failures.get(group, ())):
                if start >= delivered or now < end + BOOT_TIMES_HELD[sign, True] * self._timings[group].boot:
                    latest += [(start, place) for place in self.places[group] if place]
                    break
        return {place: start for start, place in sorted(latest)}

    def last_failed(self, group: str, failed_places: Mapping[str, float]) -> tuple[float, ...]:
        """Of its pool, its zone and its type. The lowest is the best to try."""
        return tuple(failed_places.get(place, -inf) for place in self.places[group])

    def _follow_shortages(self, name: str, members: Sequence[str]) -> Standing:
        shortages_since = self._timelines.reader(name, members)
        shortage = self._first_of_the_whole_class(shortages_since(self._last_delivery(members)), members)
        if shortage is None:
            return OPEN_CLASS
        state, again = TRANSITIONS[ClassState.OPEN, ClassEvent.SHORTAGE], False
        while True:
            start, sign, cause, group = shortage
            until = start + BOOT_TIMES_HELD[sign, again] * self._timings[group].boot
            if (shortage := next(shortages_since(max(until, nextafter(start, inf))), None)) is None:
                break
            state, again = (
                TRANSITIONS[TRANSITIONS[state, ClassEvent.TRIAL_IS_DUE], ClassEvent.TRIAL_FAILS],
                True,
            )
        ends = "It ends as soon as one of its groups gets a node. Until then, one order at a time tries it."
        hold = Hold(
            "class", name, start, until, start, group, cause_of(sign, cause, self._memory.past(group)), ends
        )
        return Standing(state, hold, ClassEvent.TRIAL_IS_DUE)

    def _first_of_the_whole_class(
        self, shortages: Iterator[_Shortage], members: Sequence[str]
    ) -> _Shortage | None:
        """While one pool, zone or type explains all failures, the groups outside it are worth a try."""
        common: Place | None = None
        for shortage in shortages:
            place = self.places[shortage.group]
            if common != (common := place.shared_with(common or place)) and self.places.are_all_in(
                members, common
            ):
                return shortage
        return None

    def _follow_silence(self, name: str, members: Sequence[str]) -> Standing:
        """Pods that have waited out one dead order are not made to wait out a second in another zone."""
        delivered, listed = self._last_delivery(members), set(members)
        late = [(each, group) for each, group in self._overdue if group in listed and each.start >= delivered]
        for failure, group in sorted(late, reverse=True):
            its = self._timings[group]
            since = failure.start - its.patience + its.long_silence
            if since <= failure.end:
                # An order that is never dropped must not keep the other zones from being tried.
                until = min(failure.end + its.after_last_sign, since + its.long_silence)
                ends = "It ends when one of its groups gets a node, or soon after the autoscaler drops that order."
                hold = Hold("class", name, since, until, failure.end, group, _late(its.long_silence), ends)
                return Standing(last_hold=hold).after(ClassEvent.LONG_SILENCE)
        return OPEN_CLASS

    def _last_delivery(self, members: Sequence[str]) -> float:
        return max(map(self._deliveries.get, members, repeat(-inf)), default=-inf)

    def _overdue_orders(self, group: str, past: History) -> Iterator[Failure]:
        patience = self._timings[group].patience
        for placed, ended in past.progress.unfilled:
            if placed + patience < ended:
                yield Failure(placed + patience, ended, Sign.OVERDUE, _late(patience))
        for order in past.progress.orders:
            if (due := order.placed + patience) <= self._clock:
                yield Failure(due, max(due, self._memory.written_at), Sign.OVERDUE, _late(patience))

    def _repeats(self, group: str, failure: Failure, overdue: Sequence[Failure]) -> bool:
        """Whether it is only the autoscaler giving up on an order that we have counted already."""
        boot = self._timings[group].boot
        return failure.sign is Sign.SILENT and any(f.start <= failure.start <= f.end + boot for f in overdue)

    def _group_hold(self, group: str, attempts: Sequence[Failure], failures: Sequence[Failure]) -> Hold:
        since, until, again, its = -inf, -inf, False, self._timings[group]
        for start, _, sign, _ in attempts:
            if start >= until:
                since, again = start, since > -inf
            if (end := start + BOOT_TIMES_HELD[sign, again] * its.boot) > until:
                until = end
        last_failed = max([failure.end for failure in failures])
        until = max(until, last_failed + its.after_last_sign)
        ends = "It ends as soon as the group gets a node, and lasts longer while the group keeps failing."
        cause = cause_of(attempts[-1].sign, attempts[-1].cause, self._memory.past(group))
        return Hold("group", group, since, until, last_failed, group, cause, ends)


def _only_goes_on(failure: Failure, was: History, past: History) -> bool:
    """Whether `past` is `was`, but for a later end of that failure, which was its newest."""
    if not (was.failures and past.failures and was.failures[-1] == failure and was[1:] == past[1:]):
        return False
    newest = past.failures[-1]
    is_alike = (newest.start, newest.sign, newest.cause) == (failure.start, failure.sign, failure.cause)
    return is_alike and newest.end >= failure.end and past.failures[:-1] == was.failures[:-1]


def _late(seconds: float) -> str:
    return f"nodes that were ordered were not ready after {format_duration(seconds)}"
