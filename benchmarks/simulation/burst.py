"""Two pods become pending at once in an outage, and no others follow. How soon do they run?"""

from dataclasses import dataclass

from . import HOUR, MINUTE
from .cloud import ON_DEMAND_GROUP, Failure, Outage, spot_groups
from .cluster import Run, Scenario, simulate
from .contenders import CONTENDERS
from .pods import Pod
from .settings import V1_31, Release, Timings

PODS = (Pod("pod-0", 0), Pod("pod-1", 0))
LENGTH = 2 * HOUR
SEEDS = range(9)
DEFAULT_TIMINGS = Timings()
SHORT_TIMEOUT = Timings(max_node_provision_time=5 * MINUTE)


@dataclass(frozen=True)
class Burst:
    spot_groups: int
    failure: Failure
    timings: Timings = DEFAULT_TIMINGS

    def run(self, contender: str, seed: int, release: Release = V1_31) -> Run:
        groups = spot_groups(self.spot_groups)
        outages = [Outage(groups, self.failure)]
        scenario = Scenario((*groups, ON_DEMAND_GROUP), PODS, outages, length=LENGTH, timings=self.timings)
        return simulate(scenario, CONTENDERS[contender], seed, release)

    def median_run(self, contender: str, release: Release = V1_31) -> Run:
        runs = [self.run(contender, seed, release) for seed in SEEDS]
        runs.sort(key=lambda run: LENGTH if run.on_demand_tried_at is None else run.on_demand_tried_at)
        return runs[len(runs) // 2]


BURSTS = {
    "3 groups, silent": Burst(3, Failure.SILENT),
    "3 groups, silent, 5 min timeout": Burst(3, Failure.SILENT, SHORT_TIMEOUT),
    "3 groups, reported": Burst(3, Failure.REPORTED),
    "9 groups, reported": Burst(9, Failure.REPORTED),
}
