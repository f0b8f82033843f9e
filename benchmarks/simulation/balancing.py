"""One spot zone of three is out, behind an autoscaler with --balance-similar-node-groups."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from statistics import fmean
from typing import NamedTuple

from . import HOUR, MINUTE
from .autoscaler import Expander
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, SPOT_PRIORITY, Cloud, Failure, Outage, spot_groups
from .cluster import Scenario, simulate
from .moving import first_waits
from .pods import Needs, Pod
from .settings import V1_36, Timings

SEEDS = range(9)
SPOT_ZONES = spot_groups(3)
ON_DEMAND_ZONES = tuple(replace(ON_DEMAND_GROUP, name=f"{ON_DEMAND}-{zone}", zone=zone) for zone in "abc")


class Waits(NamedTuple):
    """Each is a mean over the seeds. The waits are in minutes."""

    mean: float
    longest: float
    on_demand_nodes: float


def one_zone_out(failure: Failure | None, *, balances: bool = True) -> Scenario:
    """Three pods come every four minutes, five times. Each needs a node, and stays."""
    pods = [Pod(f"pod-{wave}-{n}", 4 * MINUTE * wave, inf, Needs(3)) for wave in range(5) for n in range(3)]
    outage = Outage(SPOT_ZONES[:1] if failure else (), failure or Failure.SILENT, end=HOUR)
    return Scenario(
        (*SPOT_ZONES, *ON_DEMAND_ZONES),
        pods,
        [outage],
        nodes_go_with_pods=False,
        length=70 * MINUTE,
        timings=Timings(balances=balances),
    )


def waits_in(scenario: Scenario, expander: Callable[[Cloud], Expander]) -> Waits:
    runs = [simulate(scenario, expander, seed, V1_36) for seed in SEEDS]
    return Waits(
        fmean(fmean(first_waits(run)) for run in runs),
        fmean(max(first_waits(run)) for run in runs),
        fmean(sum(node.group.priority < SPOT_PRIORITY for node in run.cloud.history) for run in runs),
    )
