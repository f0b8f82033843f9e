"""What a workload costs on recorded capacity, and what its pods go through."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from . import DAY, truth
from .autoscaler import Expander
from .baselines import BuiltIn
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, SPOT_PRICE, Cloud, Group
from .cluster import Limit, Run, Scenario, simulate
from .contenders import AUTO, BUILT_IN
from .contenders import CONTENDERS as FAILOVERS
from .moving import RECOMMENDED, TIMINGS
from .placeholders import Restful
from .settings import V1_36
from .traces import Trace
from .workloads import WORKLOADS

MOVE_BACK = "`moveBack`"
CONTENDERS: Mapping[str, Callable[[Cloud], Expander]] = {
    BUILT_IN: BuiltIn,
    AUTO: FAILOVERS[AUTO],
    MOVE_BACK: partial(Restful, RECOMMENDED),
}
USUAL_PODS, PODS_IN_LIMITED_POOLS = 60, 30
_ON_DEMAND = replace(ON_DEMAND_GROUP, scale_down_threshold=1)


class Load(NamedTuple):
    workload: str
    pods: int | None = None
    drains: int = 1
    """The autoscaler's --max-drain-parallelism."""

    def on(self, trace: Trace) -> "Load":
        usual = PODS_IN_LIMITED_POOLS if trace.is_limited else USUAL_PODS
        return self._replace(pods=self.pods or usual)


class Figures(NamedTuple):
    bill: float
    """As a share of what the same pods cost on on-demand alone."""
    pending: float
    """As a share of the pods' time."""
    restarts: float
    """For each pod and day."""


class Case(NamedTuple):
    trace: Trace
    load: Load
    expander: Callable[[Cloud], Expander]


def scenario_of(trace: Trace, load: Load) -> Scenario:
    pools = {Group(f"spot-{n}", zone=f"zone{n}"): steps for n, steps in enumerate(trace.sizes.values(), 1)}
    limits = sorted(Limit(at, group.name, size) for group, steps in pools.items() for at, size in steps)
    return replace(_without_spot(load.on(trace), trace.length), groups=(*pools, _ON_DEMAND), limits=limits)


def _without_spot(load: Load, length: int) -> Scenario:
    pods = WORKLOADS[load.workload].pods(load.pods, length)
    timings = replace(TIMINGS, max_drain_parallelism=load.drains)
    return Scenario((_ON_DEMAND,), pods, nodes_go_with_pods=False, length=length, timings=timings)


@lru_cache(8)
def _on_demand_alone(load: Load, length: int) -> Run:
    return simulate(_without_spot(load, length), BuiltIn, 0, V1_36)


def best_possible(trace: Trace, load: Load) -> float:
    """The nodes of a run on on-demand alone, at the price of spot as far as the pools had that many."""
    run = _on_demand_alone(load.on(trace), trace.length)
    nodes = list(filter(run.life_of, run.cloud.history))
    changes = [(at, pool, size) for pool, steps in trace.sizes.items() for at, size in steps]
    changes += [(node.ready_at, ON_DEMAND, 1) for node in nodes]
    changes += [(min(node.deleted_at, run.ended), ON_DEMAND, -1) for node in nodes]
    sizes, needed, on_spot, since = {}, 0, 0.0, 0.0
    for at, pool, number in sorted(changes):
        on_spot, since = on_spot + (at - since) * min(needed, sum(sizes.values())), at
        if pool == ON_DEMAND:
            needed += number
        else:
            sizes[pool] = number
    return 1 - on_spot * (_ON_DEMAND.price - SPOT_PRICE) / run.bill


def measure(case: Case) -> Figures:
    trace, load, expander = case
    run = simulate(scenario_of(trace, load), expander, 0, V1_36)
    pending = sum(each.wait for each in run.placements) + run.still_pending
    seconds = pending + sum(min(each.ends, run.ended) - each.started for each in run.placements)
    alone = _on_demand_alone(load.on(trace), trace.length)
    return Figures(run.bill / alone.bill, pending / seconds, truth.restarts(run) / (seconds / DAY))


def measure_all(cases: Iterable[Case]) -> list[Figures]:
    with ProcessPoolExecutor() as workers:
        return list(workers.map(measure, cases))
