"""The drills' ordinary cluster in the model: spot is out while its pods arrive, and then returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import inf
from random import Random
from typing import NamedTuple

from benchmarks import ordinary
from benchmarks.ordinary import ZONES, App

from . import HOUR, MINUTE, truth
from .autoscaler import Expander
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, SPOT, SPOT_PRICE, Cloud, Failure, Group, Outage, Size
from .cluster import Run, Scenario, simulate
from .pods import Needs, Pod
from .provider import INVENTED, ZONE
from .settings import V1_36, Timings

SEEDS = (1, 2, 3)
CAPACITY_TYPE = "eks.amazonaws.com/capacityType"
SPOT_RETURNS = ordinary.OUTAGE_MINUTES * MINUTE
LENGTH = SPOT_RETURNS + ordinary.WATCHED_MINUTES * MINUTE
TIMINGS = Timings(scale_down_delay_is_local=True, skips_nodes_with_local_storage=False, balances=True)


def _in_each_zone(like: Group, capacity_type: str) -> tuple[Group, ...]:
    like = replace(
        like,
        provider=replace(INVENTED, labels={**INVENTED.labels, CAPACITY_TYPE: capacity_type}),
        reserved=Size(
            (ordinary.NODE_MILLICPUS - ordinary.ALLOCATABLE_MILLICPUS) / 1000,
            ordinary.NODE_MEBIBYTES - ordinary.ALLOCATABLE_MEBIBYTES,
        ),
        daemon=Size(ordinary.DAEMON_MILLICPUS / 1000, ordinary.DAEMON_MEBIBYTES),
    )
    return tuple(replace(like, name=f"{like.name}-{zone}", zone=zone) for zone in ZONES)


SPOT_GROUPS = _in_each_zone(Group(SPOT), "SPOT")
ON_DEMAND_GROUPS = _in_each_zone(replace(ON_DEMAND_GROUP, scale_down_threshold=1), "ON_DEMAND")


def pods_of(app: App, arrives: int = 0) -> Iterator[Pod]:
    for replica in range(app.replicas):
        volume_zone = app.volume_zones[replica : replica + 1]
        selector = {ZONE: volume_zone or app.zone, CAPACITY_TYPE: "ON_DEMAND" * app.selects_on_demand}
        needs = Needs(
            app.millicpus / 1000,
            selector=frozenset((key, value) for key, value in selector.items() if value),
            mebibytes=app.mebibytes,
            apart=app.name * app.one_per_node,
            spread=app.name * app.spreads_over_zones,
        )
        run_time = inf if app.minutes is None else app.minutes * MINUTE
        name = f"{app.name}-{replica}"
        yield Pod(name, arrives, run_time, needs, not app.is_protected, app=app, volume_zone=volume_zone)


def scenario_of(apps: Iterable[App], seed: int = 0) -> Scenario:
    """The controllers make their pods side by side, so the seed shuffles them."""
    pods = [pod for app in apps for pod in pods_of(app)]
    Random(f"order {seed}").shuffle(pods)
    outages = [Outage(SPOT_GROUPS, Failure.REPORTED, end=SPOT_RETURNS)]
    groups = (*SPOT_GROUPS, *ON_DEMAND_GROUPS)
    return Scenario(groups, pods, outages, nodes_go_with_pods=False, length=LENGTH, timings=TIMINGS)


def growing(scenario: Scenario, every: int) -> Scenario:
    """Two more pods come so often, each of which needs a node. One selects on-demand, and one would run anywhere."""
    later = [
        pod
        for at in range(every, scenario.length, every)
        for name, is_pinned in (("pinned", True), ("free", False))
        for pod in pods_of(App(f"{name}-{at}", 1, 3000, 3000, selects_on_demand=is_pinned), at)
    ]
    return replace(scenario, pods=sorted([*scenario.pods, *later], key=lambda pod: pod.arrives))


def run_of(seed: int, expander: Callable[[Cloud], Expander]) -> Run:
    return simulate(scenario_of(ordinary.draw(seed), seed), expander, seed, V1_36)


class Measures(NamedTuple):
    """As the drills report them. "Before" is when spot returns."""

    pods: int
    on_demand_before: int
    on_demand_left: int
    cannot_move: int
    """Of the on-demand nodes that are left, those with a pod that cannot move."""
    nodes_before: int
    nodes_left: int
    restarts: int
    second_restarts: int
    never_used: int
    long_job: str
    bill: float
    """At the drills' hourly prices."""


def measures_of(run: Run) -> Measures:
    def nodes_at(time: float, prefix: str = "") -> set:
        nodes = (node for node in run.cloud.history if node.ready_at < time < node.deleted_at)
        return {node for node in nodes if node.group.name.startswith(prefix)}

    kept = {each.node for each in run.placements if not (each.pod.app.can_move or each.was_stopped)}
    return Measures(
        pods=len(run.scenario.pods),
        on_demand_before=len(nodes_at(SPOT_RETURNS, ON_DEMAND)),
        on_demand_left=len(nodes_at(run.ended, ON_DEMAND)),
        cannot_move=len(nodes_at(run.ended, ON_DEMAND) & kept),
        nodes_before=len(nodes_at(SPOT_RETURNS)),
        nodes_left=len(nodes_at(run.ended)),
        restarts=truth.restarts(run),
        second_restarts=truth.second_restarts(run),
        never_used=len(truth.unused_nodes(run)),
        long_job=_fate_of_the_job(run),
        bill=run.bill / HOUR * ordinary.SPOT_HOURLY / SPOT_PRICE,
    )


def _fate_of_the_job(run: Run) -> str:
    tries = [each for each in run.placements if each.pod.app.minutes is not None]
    if not tries:
        return "-"
    if any(each.was_stopped for each in tries):
        return "evicted"
    return "finished" if all(each.ends <= run.ended for each in tries) else "still runs"
