"""What happens in the demo: the ordinary cluster settles on spot, loses all of it, and gets it back."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from benchmarks.ordinary import ON_DEMAND_HOURLY, OUTAGE_MINUTES, SPOT_HOURLY, WATCHED_MINUTES, draw
from benchmarks.simulation import HOUR, MINUTE, ordinary
from benchmarks.simulation.cloud import ON_DEMAND, SPOT, SPOT_PRIORITY, Cloud, Failure, Instance, Outage
from benchmarks.simulation.cluster import Reclaim, Scenario
from benchmarks.simulation.scheduler import Scheduler

SEED = 1
BEGINS = int(datetime(2026, 1, 5, 9, tzinfo=UTC).timestamp())
SPOT_RUNS_OUT = BEGINS + 10 * MINUTE
SPOT_RETURNS = SPOT_RUNS_OUT + OUTAGE_MINUTES * MINUTE
ENDS = SPOT_RETURNS + WATCHED_MINUTES * MINUTE

HOURLY = {SPOT: SPOT_HOURLY, ON_DEMAND: ON_DEMAND_HOURLY}
POLICY = f"""\
version: 1
classes:
  spot: {{name: ^{SPOT}-}}
  on-demand: {{name: ^{ON_DEMAND}-}}
tiers: [spot, on-demand]
failover: auto
moveBack: {{from: [on-demand], atOnce: 100%}}
prices:
  - {{name: ^{SPOT}-, hourly: {SPOT_HOURLY}}}
  - {{name: ^{ON_DEMAND}-, hourly: {ON_DEMAND_HOURLY}}}
"""

CHAPTERS = {
    "Pods start": "The pods arrive, and get spot nodes unless they select on-demand.",
    "Spot runs out": "The cloud takes back every spot node, and has no others.",
    "Work falls back": "The pods run again, on on-demand nodes at three times the price.",
    "Spot returns": "Ours finds out with a probe, and buys empty spot nodes. That costs more at first.",
    "Work moves back": "The autoscaler drains on-demand nodes onto the spot nodes, which restarts their pods.",
}


class Reading(NamedTuple):
    """How one run stands."""

    spot_nodes: int
    on_demand_nodes: int
    pending_pods: int
    restarts: int
    hourly: float
    bill: float


def scenario() -> Scenario:
    usual, spot = ordinary.scenario_of(draw(SEED), SEED), ordinary.SPOT_GROUPS
    return replace(
        usual,
        pods=[replace(pod, arrives=BEGINS) for pod in usual.pods],
        outages=[Outage(spot, Failure.REPORTED, SPOT_RUNS_OUT, SPOT_RETURNS)],
        reclaims=[Reclaim(SPOT_RUNS_OUT, group.name, is_total=True) for group in spot],
        begins=BEGINS,
        length=ENDS - BEGINS + usual.timings.scan_interval,
    )


def reading_of(cloud: Cloud, scheduler: Scheduler, now: int) -> Reading:
    """A node is paid for while it is registered, as in the service's books."""
    paid = [node for node in cloud.history if node.registers_at < min(now, node.deleted_at)]
    kinds = [_kind(node) for node in paid if now < node.deleted_at]
    seconds = {node: min(now, node.deleted_at) - node.registers_at for node in paid}
    return Reading(
        spot_nodes=kinds.count(SPOT),
        on_demand_nodes=kinds.count(ON_DEMAND),
        pending_pods=sum(not pod.is_ours for pod in scheduler.pending),
        restarts=sum(each.was_stopped for each in scheduler.placements),
        hourly=sum(HOURLY[kind] for kind in kinds),
        bill=sum(HOURLY[_kind(node)] * seconds[node] for node in paid) / HOUR,
    )


def chapters_reached(scheduler: Scheduler, now: int) -> Iterator[str]:
    """The cloud follows a script. Where the work goes is read from the pods."""
    on_new_nodes = Counter(
        _kind(each.node)
        for pod, each in scheduler.running.items()
        if not pod.is_ours and each.node.ordered_at >= SPOT_RUNS_OUT
    )
    fell_back = on_new_nodes[ON_DEMAND] > 0
    # A few pods land on a probe's node by chance, long before the drains begin.
    moved_back = on_new_nodes[SPOT] > on_new_nodes.total() / 5
    reached = True, now >= SPOT_RUNS_OUT, fell_back, now >= SPOT_RETURNS, moved_back
    return (title for title, is_reached in zip(CHAPTERS, reached, strict=True) if is_reached)


def _kind(node: Instance) -> str:
    return SPOT if node.group.priority == SPOT_PRIORITY else ON_DEMAND
