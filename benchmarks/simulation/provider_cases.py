"""Outages as real providers have them, and what failover must achieve in each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from statistics import fmean
from typing import NamedTuple

from . import HOUR, MINUTE
from .autoscaler import Expander
from .baselines import BuiltIn
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, Cloud, Failure, Group, Outage
from .clouds import AWS_ZONES, AZURE_ZONES, GCE_ZONES, aws, azure, cluster_api, digital_ocean, gce, hetzner
from .cluster import Reclaim, Run, Scenario, simulate
from .moving import BURST, WITH, WITHOUT, first_waits
from .placeholders import WithPlaceholders
from .pods import Needs, Pod
from .settings import V1_36
from .truth import unused_nodes

SEEDS = range(3)
TRICKLE = range(0, 30 * MINUTE, 3 * MINUTE)
HEDGING = partial(WithPlaceholders, "failover: auto")

# In each layout the last group is on-demand.
AWS_BY_FAMILY = (
    replace(aws("spot-m6a", "m6a.xlarge", AWS_ZONES), is_favourite=True),
    aws("spot-m6i", "m6i.xlarge", AWS_ZONES),
    aws("spot-m5", "m5.xlarge", AWS_ZONES),
    aws(ON_DEMAND, "m6i.xlarge", AWS_ZONES),
)
AWS_BY_ZONE = (*(aws(f"spot-{zone}", "m6i.xlarge", (zone,)) for zone in AWS_ZONES), AWS_BY_FAMILY[-1])
AZURE = (
    *(azure(f"spot-v{series}", f"Standard_D4s_v{series}", AZURE_ZONES) for series in (3, 4, 5)),
    azure(ON_DEMAND, "Standard_D4s_v5", AZURE_ZONES),
)
GCE = (
    *(gce("spot", "n2-standard-4", zone) for zone in GCE_ZONES),
    gce(ON_DEMAND, "n2-standard-4", GCE_ZONES[0]),
)


def _by_zone(make: Callable[[str, str, str], Group], instance_type: str) -> tuple[Group, ...]:
    spot = (make(f"spot-{zone}", instance_type, f"zone-{zone}") for zone in "abc")
    return (*spot, make(ON_DEMAND, instance_type, "zone-a"))


CLUSTER_API = _by_zone(cluster_api, "m1.xlarge")
DIGITAL_OCEAN = (
    replace(digital_ocean("small", "s-4vcpu-8gb", "fra1"), min_size=1),  # so that its sample is a node
    digital_ocean(ON_DEMAND, "c-4", "fra1"),
)
HETZNER = _by_zone(hetzner, "cpx31")


def scenario(
    groups: Sequence[Group], arrivals: Iterable[int], *outages: Outage, minutes: int = 60
) -> Scenario:
    """As in the drills, a pod takes three quarters of a node, and stays."""
    pods = [Pod(f"pod-{number}", at, inf, Needs(3)) for number, at in enumerate(arrivals)]
    return Scenario(groups, pods, outages, nodes_go_with_pods=False, length=minutes * MINUTE)


def spot_is_out(groups: tuple[Group, ...], failure: Failure, arrivals: Iterable[int]) -> Scenario:
    return scenario(groups, arrivals, Outage(groups[:-1], failure))


def spot_returns(groups: tuple[Group, ...], failure: Failure) -> Scenario:
    """One on-demand node must stay. The pods that fit no node fall back until the outage ends."""
    *spot, on_demand = groups
    on_demand = replace(on_demand, min_size=1, scale_down_threshold=1)
    return scenario(
        (*spot, on_demand), (0, *BURST), Outage(tuple(spot), failure, end=20 * MINUTE), minutes=100
    )


def below_its_minimum() -> Scenario:
    """The only spot group loses all three of its nodes, and AWS cannot replace them."""
    spot, lost_at = replace(AWS_BY_ZONE[0], min_size=3), 5 * MINUTE
    outage = Outage((spot,), Failure.REPORTED)
    return replace(
        scenario((spot, AWS_BY_ZONE[-1]), BURST, outage, minutes=30), reclaims=[Reclaim(lost_at, spot.name)]
    )


def healthy(groups: tuple[Group, ...]) -> Scenario:
    """Pods come and go, so groups grow and shrink, and their samples change."""
    arrivals = sorted([*range(0, 2 * HOUR, 11 * MINUTE), *3 * list(range(0, 2 * HOUR, 50 * MINUTE))])
    pods = [Pod(f"pod-{number}", at, 15 * MINUTE) for number, at in enumerate(arrivals)]
    return Scenario(groups, pods, nodes_go_with_pods=False, length=2 * HOUR)


def mean_wait(run: Run) -> float:
    return fmean(first_waits(run))


def longest_wait(run: Run) -> float:
    have_run = {each.pod for each in run.placements}
    return max(first_waits(run)) if have_run.issuperset(run.scenario.pods) else inf


def failed_orders(run: Run) -> int:
    return len(run.failed_attempts)


def on_demand_bought(run: Run) -> int:
    return sum(each.ordered_at >= 0 for each in run.cloud.history if _is_on_demand(each.group))


def on_demand_above_minimum(run: Run) -> int:
    return sum(
        run.cloud.target(each.name) - each.min_size for each in run.scenario.groups if _is_on_demand(each)
    )


def interventions(run: Run) -> int:
    """Groups that were ever held, and placeholders that were made."""
    expander = run.expander
    return len(expander.ever_held) + len(expander.made) if isinstance(expander, WithPlaceholders) else 0


def _is_on_demand(group: Group) -> bool:
    return group.priority == ON_DEMAND_GROUP.priority


class Goal(NamedTuple):
    what: str
    measure: Callable[[Run], float]
    at_most: float | None
    """None for no more than the built-in's figure."""

    def worst(self, runs: Iterable[Run]) -> float:
        return round(max(map(self.measure, runs)), 1)


class Case(NamedTuple):
    scenario: Scenario
    ours: Callable[[Cloud], Expander]
    goals: Sequence[Goal]
    seeds: Sequence[int] = SEEDS

    def results(self) -> list[tuple[Goal, float, float]]:
        """Each goal, with the built-in's figure and ours."""
        built_in, ours = (
            [simulate(self.scenario, expander, seed, V1_36) for seed in self.seeds]
            for expander in (BuiltIn, self.ours)
        )
        return [(goal, goal.worst(built_in), goal.worst(ours)) for goal in self.goals]


_MEAN_WAIT = partial(Goal, "Mean wait, min", mean_wait)
_WITHIN_TEN_MINUTES = [Goal("Longest wait, min", longest_wait, 10)]
_NONE_TWICE = Goal("Nodes that never ran a pod", lambda run: len(unused_nodes(run)), 0)
_MOVED_BACK = [Goal("On-demand nodes above the minimum", on_demand_above_minimum, 0), _NONE_TWICE]
_HEALTHY = {"AWS": AWS_BY_FAMILY, "Azure": AZURE, "GCE": GCE, "Cluster API": CLUSTER_API}

CASES = {
    "AWS: the cheapest of three families is sold out": Case(
        scenario(AWS_BY_FAMILY, TRICKLE[:5], Outage(AWS_BY_FAMILY[:1], Failure.REPORTED)),
        WITHOUT,
        [Goal("On-demand nodes", on_demand_bought, 0), _MEAN_WAIT(None)],
    ),
    "AWS: all spot is out; a trickle": Case(
        spot_is_out(AWS_BY_ZONE, Failure.REPORTED, TRICKLE), WITHOUT, [_MEAN_WAIT(2.6)]
    ),
    "AWS: spot returns; `moveBack`": Case(
        spot_returns(AWS_BY_ZONE, Failure.REPORTED), WITH, _MOVED_BACK, [0]
    ),
    "AWS: a group falls below its minimum; placeholders": Case(
        below_its_minimum(), HEDGING, [_NONE_TWICE], [0]
    ),
    "Azure: orders are refused; a burst": Case(
        spot_is_out(AZURE, Failure.REFUSED, BURST), WITHOUT, [Goal("Failed orders", failed_orders, 2)]
    ),
    "Azure: orders are taken back; a burst": Case(
        spot_is_out(AZURE, Failure.TAKEN_BACK, BURST), WITHOUT, _WITHIN_TEN_MINUTES
    ),
    "Azure: the same, with one spot group": Case(
        spot_is_out(AZURE[-2:], Failure.TAKEN_BACK, BURST), WITHOUT, _WITHIN_TEN_MINUTES, [0]
    ),
    "GCE: all spot is out; a trickle": Case(
        spot_is_out(GCE, Failure.REPORTED, TRICKLE), WITHOUT, [_MEAN_WAIT(None)]
    ),
    "Cluster API: silence; a burst; placeholders": Case(
        spot_is_out(CLUSTER_API, Failure.SILENT, BURST), HEDGING, _WITHIN_TEN_MINUTES
    ),
    "DigitalOcean: a label of one node; `moveBack`": Case(
        spot_returns(DIGITAL_OCEAN, Failure.REFUSED), WITH, _MOVED_BACK, [0]
    ),
    "Hetzner: a label that no node has; `moveBack`": Case(
        spot_returns(HETZNER, Failure.REFUSED), WITH, _MOVED_BACK, [0]
    ),
    **{
        f"{name}: healthy for two hours": Case(
            healthy(groups), WITH, [Goal("Holds and placeholders", interventions, 0)], [0]
        )
        for name, groups in _HEALTHY.items()
    },
}
