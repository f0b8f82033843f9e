"""The last day's sizes and holds, and what falling back has cost."""

from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

from msgspec import Meta

from expander.core.memory.timing import DAY, HOUR, MINUTE
from expander.core.syntax.shapes import Count, Shape, Time

_EXACT_FOR = HOUR
_THEN_ONE_IN = 5 * MINUTE

Money = Annotated[float, Meta(gt=-1e300, lt=1e300)]


class Sample(NamedTuple):
    """How things stood from `time` until the next sample."""

    time: Time
    nodes: tuple[tuple[str, Count], ...]
    """Target nodes by the name of a top-level tier, best first. Groups in no tier are under ""."""
    held: tuple[str, ...]
    """The tiers in which a class or a group is held."""
    fallback_nodes: Count
    unpriced_nodes: Count
    """Fallback nodes that have no price."""
    hourly: Money
    """The price of the other fallback nodes."""
    extra_hourly: Money
    """What they cost above as many CPUs of the best tier, if that has a price."""


class Cost(NamedTuple):
    node_hours: float
    unpriced_node_hours: float
    money: float
    extra_money: float


class Ledger(Shape, frozen=True):
    samples: tuple[Sample, ...] = ()
    as_of: Time = 0
    """When `fallback` last changed."""
    fallback: Mapping[str, Count] = {}
    """By group: nodes that were ordered while a better tier could not grow, and that it has not given up since."""
    ordered: Mapping[str, Count] = {}
    """By group: all such nodes ever."""

    def cost(self, now: float, since: float = 0) -> Cost:
        """Of the fallback nodes, in the last day."""
        totals = [0.0] * len(Cost._fields)
        ends = [sample.time for sample in self.samples[1:]] + [now]
        for sample, end in zip(self.samples, ends, strict=False):
            hours = max(0.0, min(end, now) - max(sample.time, now - DAY, since)) / HOUR
            rates = (sample.fallback_nodes, sample.unpriced_nodes, sample.hourly, sample.extra_hourly)
            totals = [total + rate * hours for total, rate in zip(totals, rates, strict=True)]
        return Cost(*totals)


def thinned(samples: Iterable[Sample]) -> tuple[Sample, ...]:
    """The last one of each second for an hour, before that of each five minutes for a day, and one from earlier.

    Each span lies wholly within a longer one, so it does not matter when or how often this is done.
    """
    ordered = sorted(samples)

    def span(time: float) -> tuple[int, float]:
        age = ordered[-1].time - (time // _THEN_ONE_IN + 1) * _THEN_ONE_IN
        return (2, time // 1) if age < _EXACT_FOR else (1, time // _THEN_ONE_IN) if age < DAY else (0, 0)

    return tuple({span(sample.time): sample for sample in ordered}.values())
