"""Two runs of the same story, one with the built-in expander and one with ours, shown in step."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from benchmarks.simulation.baselines import BuiltIn
from benchmarks.simulation.cloud import Cloud
from benchmarks.simulation.cluster import simulate
from benchmarks.simulation.scheduler import Scheduler
from benchmarks.simulation.settings import V1_36

from .replica import Replica, Served
from .story import SEED, Reading, chapters_reached, reading_of, scenario


class Moment(NamedTuple):
    time: int
    built_in: Reading
    ours: Reading
    chapters: Mapping[str, int]
    """Those that ours has reached, and when."""


def race(replica: Replica, on_moment: Callable[[Moment], None]) -> None:
    """Calls `on_moment` after each of the autoscaler's loops. Simulated time stands still until it returns."""
    built_in: dict[int, Reading] = {}
    chapters: dict[str, int] = {}

    class Recorded(BuiltIn):
        def act(self, scheduler: Scheduler, now: int) -> None:
            built_in[now] = reading_of(self._cloud, scheduler, now)

    class Shown(Served):
        def __init__(self, cloud: Cloud) -> None:
            super().__init__(replica, cloud)

        def act(self, scheduler: Scheduler, now: int, clock_ahead: int = 0) -> None:
            super().act(scheduler, now, clock_ahead)
            for title in chapters_reached(scheduler, now):
                chapters.setdefault(title, now)
            on_moment(Moment(now, built_in[now], reading_of(self._cloud, scheduler, now), dict(chapters)))

    for expander in (Recorded, Shown):
        simulate(scenario(), expander, SEED, V1_36)
