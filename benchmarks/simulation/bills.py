"""What pods that stay cost on recorded capacity, and what they go through."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from math import ceil, inf
from typing import NamedTuple

from . import HOUR, MINUTE
from .autoscaler import Expander
from .baselines import BuiltIn
from .cloud import ON_DEMAND_GROUP, SPOT_PRICE, Cloud, Failure, Group, Outage
from .cluster import Reclaim, Run, Scenario, simulate
from .contenders import AUTO, BUILT_IN
from .moving import RECOMMENDED, TIMINGS, WITHOUT, builds
from .placeholders import WithPlaceholders
from .scheduler import Needs, Pod
from .settings import V1_36
from .traces import Trace

MOVE_BACK = "`moveBack`"
CONTENDERS: Mapping[str, Callable[[Cloud], Expander]] = {
    BUILT_IN: BuiltIn,
    AUTO: WITHOUT,
    MOVE_BACK: partial(WithPlaceholders, RECOMMENDED),
}


class Load(NamedTuple):
    pods: int = 60
    has_builds: bool = False

    def __str__(self) -> str:
        return f"{self.pods} pods" + (" and builds" if self.has_builds else "")


class Figures(NamedTuple):
    bill: float
    """As a share of what the same pods cost on on-demand alone."""
    pending: float
    """As a share of the pods' time."""
    restarts: float
    """For each pod and day."""


def scenario_of(trace: Trace, load: Load) -> Scenario:
    pools = {Group(f"spot-{n}", zone=f"zone{n}"): spans for n, spans in enumerate(trace.outages.values(), 1)}
    outages = [Outage((group,), Failure.REPORTED, *span) for group, spans in pools.items() for span in spans]
    reclaims = [Reclaim(ceil(each.start), each.groups[0].name, is_total=True) for each in outages]
    pods = [Pod(f"pod-{n}", 0, inf, Needs(3)) for n in range(load.pods)]
    return Scenario(
        (*pools, replace(ON_DEMAND_GROUP, scale_down_threshold=1)),
        pods + (builds(6 * MINUTE, trace.length) if load.has_builds else []),
        outages,
        nodes_go_with_pods=False,
        length=trace.length,
        timings=TIMINGS,
        reclaims=sorted(reclaims),
    )


def best_possible(trace: Trace) -> float:
    without = trace.share_without_spot
    return without + (1 - without) * SPOT_PRICE / ON_DEMAND_GROUP.price


def figures_of(run: Run) -> Figures:
    pods = run.scenario.pods
    seconds = sum(min(pod.run_time, run.ended - pod.arrives) for pod in pods)
    pending = sum(each.wait for each in run.placements) + run.still_pending
    restarts = len(run.placements) - len({each.pod for each in run.placements})
    return Figures(
        run.bill / (ON_DEMAND_GROUP.price * seconds), pending / seconds, restarts / (seconds / (24 * HOUR))
    )


def measure(case: tuple[Trace, Load, Callable[[Cloud], Expander]]) -> Figures:
    trace, load, expander = case
    return figures_of(simulate(scenario_of(trace, load), expander, 0, V1_36))


def measure_all(cases: Iterable[tuple[Trace, Load, Callable[[Cloud], Expander]]]) -> Sequence[Figures]:
    with ProcessPoolExecutor() as workers:
        return list(workers.map(measure, cases))
