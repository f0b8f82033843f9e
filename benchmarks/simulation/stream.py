"""Pods keep arriving before, during and after an outage. How long do they wait, and how many get spot?"""

from collections.abc import Iterator
from random import Random
from statistics import fmean
from typing import NamedTuple

from . import HOUR, MINUTE
from .autoscaler import Timings
from .cloud import ON_DEMAND, Outage, spot_groups
from .cluster import Scenario, simulate
from .expanders import expander_for

ZONES = spot_groups(3)
MEAN_GAP = 3 * MINUTE
ARRIVALS_END = 3 * HOUR
OUTAGE_START = 30 * MINUTE
OUTAGE_END = 90 * MINUTE
SEEDS = range(10)

OUTAGES = {
    "all spot, silent": Outage(ZONES, False, OUTAGE_START, OUTAGE_END),
    "all spot, reported": Outage(ZONES, True, OUTAGE_START, OUTAGE_END),
    "one zone, silent": Outage(ZONES[:1], False, OUTAGE_START, OUTAGE_END),
    "one zone, reported": Outage(ZONES[:1], True, OUTAGE_START, OUTAGE_END),
}
SETTINGS = (
    None,
    "failover: {}",
    "failover: {after: 5m}",
    "failover: {after: 5m, groups: 2}",
    "failover: {after: 5m, for: 10m}",
)


class Summary(NamedTuple):
    mean_wait: float
    """Of the pods that arrived between OUTAGE_START and OUTAGE_END."""
    longest_wait: float
    """Each run's longest, averaged."""
    spot_share: float
    """Of all pods. They run equally long, so it is also the share of node time."""


def summarize(outage: Outage, failover: str | None, seeds: range = SEEDS) -> Summary:
    summaries = [_run(outage, failover, seed) for seed in seeds]
    return Summary(*map(fmean, zip(*summaries, strict=True)))


def _run(outage: Outage, failover: str | None, seed: int) -> Summary:
    arrivals = list(_arrivals(Random(f"arrivals {seed}")))
    scenario = Scenario(ZONES, outage, arrivals, 2 * ARRIVALS_END, Timings())
    placements = simulate(scenario, expander_for(failover), seed).placements
    if len(placements) < len(arrivals):
        raise RuntimeError("some pods never got a node, so the waits would look shorter than they were")
    waits = [pod.started - pod.arrived for pod in placements if OUTAGE_START <= pod.arrived < OUTAGE_END]
    return Summary(fmean(waits), max(waits), fmean(pod.group != ON_DEMAND for pod in placements))


def _arrivals(rng: Random) -> Iterator[int]:
    now = 0.0
    while (now := now + rng.expovariate(1 / MEAN_GAP)) < ARRIVALS_END:
        yield int(now)
