"""Days on which placeholders are of no use, and what they then waste, by the model's own nodes and pods."""

from dataclasses import replace
from functools import partial
from math import inf
from random import Random

from benchmarks.ordinary import draw

from . import DAY, HOUR, MINUTE, ordinary
from .cloud import ON_DEMAND, ON_DEMAND_GROUP, START_TIME, Failure, Instance, Outage
from .cluster import Reclaim, Resize, Run, Scenario, simulate
from .moving import RECOMMENDED, ZONES
from .pods import Needs, Pod
from .replicas import Replicas, Troubles
from .settings import V1_36, Timings
from .truth import wasted_nodes


def late_capacity(rng: Random, length: int) -> Scenario:
    """Each burst's nodes come just after they were hedged. Between the bursts, nodes boot as they should."""
    starts, size = range(30 * MINUTE, length, 45 * MINUTE), rng.randint(15, 40)
    bursts = [Pod(f"pod-{at}-{n}", at, 3 * MINUTE, Needs(3)) for at in starts for n in range(size)]
    quick = [
        Pod(f"quick-{at}-{n}", at - 9 * MINUTE + 40 * n, 20 * MINUTE, Needs(3))
        for at in starts
        for n in range(9)
    ]
    outages = [Outage(ZONES, Failure.SILENT, at, at + rng.randint(260, 320)) for at in starts]
    groups = (*ZONES, replace(ON_DEMAND_GROUP, boot_time=5 * MINUTE))
    return Scenario(groups, sorted(bursts + quick, key=lambda pod: pod.arrives), outages)


def vanishing_capacity(rng: Random, length: int) -> Scenario:
    """Spot comes back for long enough to fill the room, and goes before a pod has moved."""
    pods = [Pod(f"pod-{n}", 0, inf, Needs(3)) for n in range(rng.randint(10, 40))]
    outages, at = [], 0
    while at < length:
        outages.append(Outage(ZONES, Failure.REPORTED, at, at + rng.randint(3, 8) * MINUTE))
        at = int(outages[-1].end) + rng.randint(32, 42) * MINUTE
    reclaims = [Reclaim(int(each.start), group.name, is_total=True) for each in outages for group in ZONES]
    return Scenario(
        (*ZONES, replace(ON_DEMAND_GROUP, scale_down_threshold=1)),
        pods,
        outages,
        reclaims=reclaims,
        timings=Timings(scale_down_unneeded_time=30 * MINUTE),
    )


def false_capacity(rng: Random, length: int) -> Scenario:
    """Nodes come and are never ready, or come for pods that leave by themselves or cannot move."""
    starts = range(0, length, 80 * MINUTE)
    pods = [
        Pod(f"pod-{at}-{n}", at, rng.randint(35, 75) * MINUTE, Needs(3), evictable=n % 4 == 0)
        for at in starts
        for n in range(rng.randint(5, 30))
    ]
    failures = (Failure.REPORTED, Failure.REPORTED, Failure.NEVER_READY)
    outages = [Outage(ZONES, rng.choice(failures), at, at + 10 * MINUTE) for at in starts]
    return Scenario((*ZONES, replace(ON_DEMAND_GROUP, scale_down_threshold=1)), pods, outages)


def growing_groups(rng: Random, length: int) -> Scenario:
    """As `late_capacity`. But while a hedge's nodes stand empty, the autoscaler adds one to their group."""
    resizes = [Resize(at, ON_DEMAND, 1, by_autoscaler=True) for at in range(40 * MINUTE, length, 45 * MINUTE)]
    # Growth restarts their clocks, and the promise needs them gone within 20 minutes.
    return replace(
        late_capacity(rng, length), resizes=resizes, timings=Timings(scale_down_unneeded_time=4 * MINUTE)
    )


def ordinary_cluster(rng: Random, length: int) -> Scenario:
    """Spot is taken away again and again, often in the middle of a move, and every group grows meanwhile."""
    seed = rng.getrandbits(16)
    scenario = ordinary.growing(replace(ordinary.scenario_of(draw(seed), seed), length=length), HOUR)
    outages, at = list(scenario.outages), ordinary.SPOT_RETURNS
    while (at := at + rng.randint(25, 70) * MINUTE) < length:
        outages.append(Outage(ordinary.SPOT_GROUPS, Failure.REPORTED, at, at := at + 10 * MINUTE))
    reclaims = [
        Reclaim(int(each.start), group.name, is_total=True) for each in outages[1:] for group in each.groups
    ]
    return replace(scenario, outages=outages, reclaims=reclaims)


CLOUDS = {
    "late": late_capacity,
    "vanishing": vanishing_capacity,
    "false": false_capacity,
    "growing": growing_groups,
    "ordinary": ordinary_cluster,
}


def bad_day(cloud: str, seed: int, hours: int, *, scales_down: bool = True, can_store: bool = True) -> Run:
    """On any day, the state cannot be written for a while."""
    rng = Random(f"{cloud} {seed}")
    scenario = CLOUDS[cloud](rng, hours * HOUR)
    timings = replace(scenario.timings, scan_interval=30, scale_down_delay_is_local=rng.random() < 0.7)
    timings = replace(timings, scale_down_enabled=scales_down)
    scenario = replace(scenario, nodes_go_with_pods=False, length=hours * HOUR, timings=timings)
    troubles = Troubles(
        (0, rng.choice([0, 1, -30, 240])), restarts=0.005, false_calls=rng.choice([0.01, 0.04])
    )
    since = rng.uniform(0, hours * HOUR)
    troubles = troubles._replace(unwritable=(since, since + HOUR) if can_store else (0, inf))
    return simulate(scenario, partial(Replicas, RECOMMENDED, troubles, seed), seed, V1_36)


def worst_share_of_the_bound(run: Run) -> float:
    """Over every day that ends as a wasted node does. The cluster's size is without those nodes."""
    wasted = wasted_nodes(run)
    others = [each for each in set(run.cloud.history).difference(wasted) if run.life_of(each)]

    def life(node: Instance) -> tuple[float, float]:
        return node.registers_at + START_TIME - node.group.boot_time, min(node.deleted_at, run.ended)

    def seconds(nodes: list[Instance], end: float) -> float:
        return sum(max(0, min(until, end) - max(since, end - DAY)) for since, until in map(life, nodes))

    def bound_at(time: float) -> float:
        present = sum(each.registers_at <= time < each.deleted_at for each in others)
        return 0.05 * max(present * DAY, seconds(others, time)) + 6 * HOUR

    # A node cannot be given back when the cluster shrinks later, so the bound is that at which it was bought.
    bounds = {time: bound_at(time) for time in {each.ordered_at for each in wasted}}
    return max(
        (
            seconds(wasted, end)
            / max(bound for time, bound in bounds.items() if end - DAY - HOUR <= time <= end)
            for end in {life(each)[1] for each in wasted}
        ),
        default=0,
    )
