"""One run: pods arrive, the autoscaler orders nodes, and each node runs the pod that has waited longest."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from . import MINUTE
from .autoscaler import Autoscaler, Expander, ScaleUp, Timings
from .cloud import ON_DEMAND, Cloud, Outage

POD_RUN_TIME = 30 * MINUTE


@dataclass(frozen=True)
class Scenario:
    spot_groups: tuple[str, ...]
    outage: Outage
    arrivals: Sequence[int]
    """When each pod becomes pending, in order."""
    length: int
    timings: Timings


class Placement(NamedTuple):
    arrived: int
    started: int
    group: str


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    scale_ups: Sequence[ScaleUp]
    placements: Sequence[Placement]

    @property
    def failed_attempts(self) -> list[ScaleUp]:
        return [each for each in self.scale_ups if self.scenario.outage.hits(each.group, each.at)]

    @property
    def on_demand_tried_at(self) -> int | None:
        return next((each.at for each in self.scale_ups if each.group == ON_DEMAND), None)


def simulate(scenario: Scenario, expander: Expander, seed: int) -> Run:
    """Run until every pod has a node, or for the scenario's length."""
    cloud = Cloud((*scenario.spot_groups, ON_DEMAND), scenario.outage)
    autoscaler = Autoscaler(cloud, expander, scenario.timings, Random(seed))
    future = deque((f"pod-{number}", at) for number, at in enumerate(scenario.arrivals))
    pending: dict[str, int] = {}
    running: deque[Placement] = deque()
    placements: list[Placement] = []

    for now in range(0, scenario.length, scenario.timings.scan_interval):
        while future and future[0][1] <= now:
            pod, arrived = future.popleft()
            pending[pod] = arrived
        while running and running[0].started + POD_RUN_TIME <= now:
            cloud.nodes[running.popleft().group] -= 1
        for group in cloud.deliver(now):
            placement = Placement(pending.pop(next(iter(pending))), now, group)
            running.append(placement)
            placements.append(placement)
        if not pending and not future:
            break
        autoscaler.run_once(list(pending), now)

    return Run(scenario, autoscaler.scale_ups, placements)
