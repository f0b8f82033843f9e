"""What placeholders are for: a silent outage cut short, and on-demand nodes that go again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from statistics import fmean
from typing import NamedTuple

from . import HOUR, MINUTE
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, Failure, Outage, spot_groups
from .cluster import Run, Scenario, simulate
from .ours import Ours
from .placeholders import WithPlaceholders
from .pods import Needs, Pod
from .settings import Release, Timings
from .truth import unused_nodes

ZONES = spot_groups(3)
SEEDS = range(3)
POLICY = f"failover: auto\nmoveBack: {{from: [{ON_DEMAND_GROUP.priority}]}}"
WITH, WITHOUT = partial(WithPlaceholders, POLICY), partial(Ours, "failover: auto")
RECOMMENDED = f"failover: auto\nmoveBack: {{from: [{ON_DEMAND_GROUP.priority}], atOnce: 100%}}"
TIMINGS = Timings(scale_down_delay_is_local=True)
WARM_UP = 20 * MINUTE
BURST = (0, 0, 0)


def scenario(
    arrivals: Sequence[int], *outages: Outage, threshold: float = 1, hours: float = 1, **pod: object
) -> Scenario:
    """As in the drills, a pod takes three quarters of a node, and stays."""
    pods = [replace(Pod(f"pod-{n}", at, inf, Needs(3)), **pod) for n, at in enumerate(arrivals)]
    groups = (*ZONES, replace(ON_DEMAND_GROUP, scale_down_threshold=threshold))
    return Scenario(groups, pods, outages, nodes_go_with_pods=False, length=int(hours * HOUR))


def builds(every: int, until: float) -> list[Pod]:
    """Each needs a node as the other pods do, for a quarter of an hour."""
    return [Pod(f"build-{at}", at, 15 * MINUTE, Needs(3)) for at in range(every, int(until) - every, every)]


def silence(start: float = 0, end: float = HOUR) -> Outage:
    return Outage(ZONES, Failure.SILENT, start, end)


def first_waits(run: Run) -> list[float]:
    """In minutes, of the pods that arrive once the outage has begun."""
    first = {each.pod: each.wait for each in reversed(run.placements)}
    start = min(outage.start for outage in run.scenario.outages)
    return [
        first.get(pod, run.ended - pod.arrives) / MINUTE for pod in run.scenario.pods if pod.arrives >= start
    ]


def back_after(run: Run) -> float:
    """Minutes from the end of the outage until the last on-demand node has gone."""
    gone = max(each.deleted_at for each in run.cloud.history if each.group.name == ON_DEMAND)
    return (gone - run.scenario.outages[0].end) / MINUTE


def unused_node_hours(run: Run) -> float:
    return sum(map(run.life_of, unused_nodes(run))) / HOUR


class Row(NamedTuple):
    scenarios: Sequence[Scenario]
    measure: Callable[[Run], float]
    goal: float
    """In minutes, or in node-hours for unused nodes."""

    def runs(self, expander: Callable, release: Release) -> list[Run]:
        seeds = SEEDS if len(self.scenarios) == 1 else SEEDS[:1]
        return [simulate(each, expander, seed, release) for each in self.scenarios for seed in seeds]

    def worst(self, expander: Callable, release: Release) -> float:
        return max(map(self.measure, self.runs(expander, release)))


_LEARNING = [3 * MINUTE * (number // 3) + 20 * (number % 3) for number in range(9)]
_HALF_AN_HOUR = silence(end=30 * MINUTE)

ROWS = {
    "A burst runs after": Row([scenario(BURST, silence())], lambda run: max(first_waits(run)), 9),
    "The same, with boot times learned": Row(
        [scenario([*_LEARNING, *[WARM_UP] * 3], silence(WARM_UP))],
        lambda run: max(first_waits(run)),
        7,
    ),
    "A trickle's mean wait": Row(
        [scenario(range(0, 30 * MINUTE, 3 * MINUTE), silence())],
        lambda run: fmean(first_waits(run)),
        5,
    ),
    "Three on-demand nodes are gone after an outage ends": Row(
        [scenario(BURST, silence(end=end * MINUTE), hours=end / 60 + 1.2) for end in range(20, 140, 12)],
        back_after,
        60,
    ),
    "Unused nodes in six hours, if the pods cannot move": Row(
        [
            scenario(BURST, _HALF_AN_HOUR, threshold=0.5, hours=6),
            scenario(BURST, _HALF_AN_HOUR, evictable=False, hours=6),
            scenario(BURST, needs=Needs(3, ON_DEMAND), hours=6),
        ],
        unused_node_hours,
        3,
    ),
    "Unused nodes without an outage": Row([scenario(range(0, 10 * MINUTE, MINUTE))], unused_node_hours, 0),
}
