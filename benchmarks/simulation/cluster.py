"""One run: pods arrive, the autoscaler orders nodes, the cloud delivers them and the pods run."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from random import Random
from typing import NamedTuple

from . import HOUR
from .autoscaler import Autoscaler, Expander, ScaleUp
from .cloud import NODE_CORES, ON_DEMAND, SPOT_PRICE, START_TIME, Cloud, Group, Instance, Outage
from .pods import Pod
from .scheduler import Placement, Scheduler
from .settings import V1_31, Release, Timings

RESTART_TIME = 30


class Resize(NamedTuple):
    """Nodes are added for no pending pod."""

    at: int
    group: str
    added: int
    by_autoscaler: bool = False


class Reclaim(NamedTuple):
    """The cloud takes away all of a group's running nodes."""

    at: int
    group: str
    is_total: bool = False
    """Those that are booting go too, and the group keeps its target."""


class Limit(NamedTuple):
    """From now on a group's pool has so many instances. An order for more fails with an error."""

    at: float
    group: str
    size: float


@dataclass(frozen=True)
class Scenario:
    groups: Sequence[Group]
    pods: Sequence[Pod]
    """In the order of their arrival."""
    outages: Sequence[Outage] = ()
    resizes: Sequence[Resize] = ()
    restarts: Sequence[int] = ()
    """Of the autoscaler."""
    nodes_go_with_pods: bool = True
    """A node goes when its last pod ends, so every new pod needs a scale-up. Otherwise scale-down removes it."""
    length: int = 8 * HOUR
    timings: Timings = field(default_factory=Timings)
    reclaims: Sequence[Reclaim] = ()
    limits: Sequence[Limit] = ()
    begins: int = 0
    """The time of the first loop. All other times of the scenario are on the same clock."""


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    cloud: Cloud
    scale_ups: Sequence[ScaleUp]
    placements: Sequence[Placement]
    ended: int
    expander: Expander
    still_pending: float = 0
    """The seconds that the real pods waited which got no node before they, or the run, ended."""

    @property
    def failed_attempts(self) -> list[ScaleUp]:
        return [each for each in self.scale_ups if not self.cloud.fills(each.group, each.node_count, each.at)]

    @property
    def on_demand_orders(self) -> list[ScaleUp]:
        return [each for each in self.scale_ups if each.group == ON_DEMAND]

    @property
    def on_demand_tried_at(self) -> int | None:
        return next((each.at for each in self.on_demand_orders), None)

    @property
    def bill(self) -> float:
        """For all booted nodes: their prices, times seconds."""
        return sum(each.group.price * self.life_of(each) for each in self.cloud.history)

    def life_of(self, node: Instance, until: float = inf) -> float:
        return max(0, min(node.deleted_at, self.ended, until) - node.registers_at - START_TIME)

    @property
    def cost(self) -> float:
        """The bill, over what the pods' running time would cost on full spot nodes."""
        used = sum(
            (min(each.ends, self.ended) - each.started) * each.pod.needs.cores for each in self.placements
        )
        return self.bill / (SPOT_PRICE * used / NODE_CORES)


def simulate(
    scenario: Scenario, make_expander: Callable[[Cloud], Expander], seed: int, release: Release = V1_31
) -> Run:
    """Run until every pod has ended and every node has gone, or for the scenario's length."""
    cloud = Cloud(scenario.groups, scenario.outages, Random(f"cloud {seed}"))
    scheduler, expander, rng = Scheduler(), make_expander(cloud), Random(seed)
    start = partial(Autoscaler, cloud, scheduler, expander, scenario.timings, release, rng)
    autoscaler: Autoscaler | None = start()
    autoscaler.run_once(scenario.begins)  # It has written a status before the first pod comes.
    future_pods, resizes, restarts = deque(scenario.pods), deque(scenario.resizes), deque(scenario.restarts)
    reclaims, limits = deque(scenario.reclaims), deque(scenario.limits)
    act = getattr(expander, "act", None)
    scale_ups, now, starts_at = [], 0, 0

    for now in range(scenario.begins, scenario.begins + scenario.length, scenario.timings.scan_interval):
        while future_pods and future_pods[0].arrives <= now:
            scheduler.add_pod(future_pods.popleft())
        while resizes and resizes[0].at <= now:
            _, group, added, by_autoscaler = resizes.popleft()
            (autoscaler.grow if by_autoscaler else cloud.order)(group, added, now)
        while reclaims and reclaims[0].at <= now:
            _, group, is_total = reclaims.popleft()
            for node in cloud.reclaim(group, now, is_total=is_total):
                scheduler.remove_node(node, now)
        while limits and limits[0].at <= now:
            _, group, size = limits.popleft()
            for node in cloud.limit(group, size, now):
                scheduler.remove_node(node, now)
        _run_pods(cloud, scheduler, scenario.nodes_go_with_pods, now)
        if not (future_pods or scheduler.pending or scheduler.nodes):
            break

        if restarts and restarts[0] <= now:
            autoscaler, starts_at = None, restarts.popleft() + RESTART_TIME
            expander.see_status((), now)  # The status of an autoscaler that is starting lists no groups.
        if now >= starts_at:
            autoscaler = autoscaler or start()
            while ordered := autoscaler.run_once(now):
                scale_ups += ordered
                if not release.loops_again_after_a_scale_up or cloud.refuses(ordered[-1].group, now):
                    break
        if act:
            act(scheduler, now)

    waited = scheduler.waits_without_a_node(now)
    return Run(scenario, cloud, scale_ups, scheduler.placements, now, expander, waited)


def _run_pods(cloud: Cloud, scheduler: Scheduler, nodes_go_with_pods: bool, now: int) -> None:
    for node in scheduler.finish_pods(now):
        if nodes_go_with_pods:
            scheduler.remove_node(node, now)
            cloud.delete([node], now)
    for node in cloud.deliver(now):
        scheduler.add_node(node)
    scheduler.schedule(now)
