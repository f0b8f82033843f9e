"""Workloads for runs of days. Each pod takes three quarters of a node."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import inf
from random import Random
from typing import NamedTuple

from benchmarks.ordinary import App

from . import DAY, HOUR, MINUTE
from .moving import builds
from .pods import Needs, Pod

NEEDS = Needs(3)
REPLICAS, SURGE = 6, 2  # A rolling update adds a quarter of the replicas at a time, rounded up.
ROLLOUT_STEP = 3 * MINUTE
JOB_TIME = 2 * HOUR


def _staying(count: int, length: int, rng: Random) -> Iterator[Pod]:
    return (Pod(f"pod-{number}", 0, inf, NEEDS) for number in range(count))


def _with_builds(count: int, length: int, rng: Random) -> Iterator[Pod]:
    yield from _staying(count, length, rng)
    yield from builds(6 * MINUTE, length)


def _services(count: int, length: int, rng: Random) -> Iterator[Pod]:
    """Each Deployment is rolled out about once a day. Every other replica runs for twelve hours a day."""
    for first in range(0, count, REPLICAS):
        app = App(f"service-{first // REPLICAS}", min(REPLICAS, count - first), 1000 * NEEDS.cores, 0)
        rollouts, early = list(_random_times(DAY, length, rng)), rng.randrange(2 * HOUR)
        days = [(max(0, at), at + DAY // 2) for at in range(-early, length, DAY)]
        for replica in range(app.replicas):
            turns = [at + replica // SURGE * ROLLOUT_STEP for at in rollouts]
            for start, end in days if replica % 2 else [(0, inf)]:
                for since, until in pairwise([start, *(at for at in turns if start < at < end), end]):
                    name = f"{app.name}-{replica}-{since}"
                    yield Pod(name, since, inf, NEEDS, app=app, until=min(end, until + ROLLOUT_STEP))


def _jobs(count: int, length: int, rng: Random, *, has_checkpoints: bool = False) -> Iterator[Pod]:
    """They arrive at random, so that `count` run at a time on average."""
    for number, at in enumerate(_random_times(JOB_TIME / count, length, rng)):
        app = App(f"job-{number}", 1, 1000 * NEEDS.cores, 0, "Job", minutes=JOB_TIME / MINUTE)
        yield Pod(app.name, at, JOB_TIME, NEEDS, app=app, has_checkpoints=has_checkpoints)


def _jobs_that_resume(count: int, length: int, rng: Random) -> Iterator[Pod]:
    return _jobs(count, length, rng, has_checkpoints=True)


def _random_times(mean_gap: float, length: int, rng: Random) -> Iterator[int]:
    now = 0.0
    while (now := now + rng.expovariate(1 / mean_gap)) < length:
        yield int(now)


class Workload(NamedTuple):
    title: str
    draw: Callable[[int, int, Random], Iterator[Pod]]

    def pods(self, count: int, length: int) -> list[Pod]:
        """The same ones each time, in the order of their arrival."""
        drawn = (pod for pod in self.draw(count, length, Random("workload")) if pod.arrives < length)
        return sorted(drawn, key=lambda pod: pod.arrives)


WORKLOADS = {
    "services": Workload("Services, deployed daily", _services),
    "resuming-jobs": Workload("Jobs that resume", _jobs_that_resume),
    "jobs": Workload("Jobs that start over", _jobs),
    "staying": Workload("Pods that never end", _staying),
    "builds": Workload("Pods that never end, and builds", _with_builds),
}
