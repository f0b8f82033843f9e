"""What a run measured, and the table of many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

from benchmarks.ordinary import App

from .cloud import ON_DEMAND, SPOT
from .workload import Pod

TOO_LATE = 0.5
_SPOT_PRICE = 1 / 3
_COLUMNS = ("Drill", "Expander", "Runs", "Mean wait", "Longest wait", "Spot", "On-demand", "Late")


@dataclass(frozen=True)
class Node:
    name: str
    tier: str
    booted: float
    ended: float
    group: str = ""
    bought_by: str | None = None
    """The purpose of the placeholder for which it was ordered."""


@dataclass(frozen=True)
class Reading:
    """What the service's report said."""

    minute: float
    saved: float | None
    restarted_pods: int | None


@dataclass(frozen=True)
class Result:
    minutes: float
    """The drill's length. A run that settles sooner counts its nodes up to this."""
    late: float
    """The longest that the rig or the autoscaler's loop was held up."""
    pods: Sequence[Pod]
    nodes: Sequence[Node]
    orders: Sequence[tuple[float, str]] = ()
    events: Sequence[Mapping[str, object]] = ()
    """The autoscaler's and the expander's."""
    outage_ended: float = 0
    least_on_demand: int = 0
    pods_leave: bool = False
    apps: Sequence[App] = ()
    readings: Sequence[Reading] = ()
    status: str = ""
    """What `priority-expander status` printed at the end."""

    @property
    def spoilt(self) -> bool:
        return self.late > max(TOO_LATE, self.minutes / 180)  # a drill of hours measures nothing that short

    def waits(self) -> list[float]:
        """A pod that never ran has waited until the end."""
        arrivals = [pod for pod in self.pods if not pod.replacement]
        return [(self.minutes if pod.started is None else pod.started) - pod.arrived for pod in arrivals]

    def node_minutes(self, tier: str) -> float:
        return sum(node.ended - node.booted for node in self.nodes if node.tier == tier)

    def node_count(self, tier: str) -> int:
        return sum(node.tier == tier for node in self.nodes)

    def back_after(self) -> float | None:
        """From the end of the outage until on-demand was back at its minimum, if it left it and came back."""
        ends = sorted((node.ended for node in self.nodes if node.tier == ON_DEMAND), reverse=True)
        gone = max(ends[self.least_on_demand :], default=self.minutes)
        return gone - self.outage_ended if gone < self.minutes else None

    def on_demand_bought(self) -> int:
        return self.node_count(ON_DEMAND) - self.least_on_demand

    def on_demand_left(self) -> int:
        """How far above its minimum it ended."""
        left = sum(node.tier == ON_DEMAND and node.ended >= self.minutes for node in self.nodes)
        return left - self.least_on_demand

    def bought_twice(self) -> int | None:
        """A tier's nodes beyond the most that its pods filled at once. Pods that come and go excuse any number."""
        if self.pods_leave:
            return None
        return sum(self.node_count(tier) - self._most_pods_at_once(tier) for tier in (SPOT, ON_DEMAND))

    def _most_pods_at_once(self, tier: str) -> int:
        names = {node.name for node in self.nodes if node.tier == tier}
        stays = [(pod.started, pod.ended or inf) for pod in self.pods if pod.node in names]
        return max((sum(start <= moment < end for start, end in stays) for moment, _ in stays), default=0)

    def longest_move(self) -> float | None:
        """The longest that an evicted pod's replacement waited."""
        moved = [pod for pod in self.pods if pod.replacement]
        return max(((pod.started or self.minutes) - pod.arrived for pod in moved), default=None)

    def unused_node_hours(self) -> float:
        used = {pod.node for pod in self.pods}
        return sum(node.ended - node.booted for node in self.nodes if node.name not in used) / 60

    def largest_spot_share(self) -> float | None:
        """In percent, of the spot nodes at the end."""
        sizes = Counter(node.group for node in self.nodes if node.tier == SPOT and node.ended >= self.minutes)
        return 100 * max(sizes.values()) / sizes.total() if sizes else None

    def bill(self) -> float:
        """In percent of an on-demand node for each pod, from its arrival on."""
        needed = sum((self.minutes if pod.ended is None else pod.ended) - pod.arrived for pod in self.pods)
        return 100 * (self.node_minutes(ON_DEMAND) + _SPOT_PRICE * self.node_minutes(SPOT)) / needed

    def restarts(self) -> int:
        return sum(pod.replacement for pod in self.pods)

    def holds(self) -> int:
        """One whose error became known later counts twice."""
        return sum(event["count"] or 1 for event in self.events if event["reason"] == "NodeGroupFailover")

    def placeholders(self) -> int:
        return sum(event["reason"] == "PlaceholderMade" for event in self.events)


def figures(results: Sequence[Result]) -> list[str]:
    """The means over the runs, and the worst lateness."""
    cut_short = any(pod.started is None and not pod.replacement for result in results for pod in result.pods)
    over = "over " if cut_short else ""
    return [
        f"{over}{fmean(fmean(result.waits()) for result in results):.1f}",
        f"{over}{fmean(max(result.waits()) for result in results):.1f}",
        *(_cost(results, tier) for tier in (SPOT, ON_DEMAND)),
        f"{max(result.late for result in results):.1f}"
        + (" spoilt" if any(r.spoilt for r in results) else ""),
    ]


def table(results: Mapping[tuple[str, str], Sequence[Result]]) -> str:
    """Markdown, with a row for each drill and expander."""
    rows = [[*names, str(len(runs)), *figures(runs)] for names, runs in results.items() if runs]
    return markdown(_COLUMNS, rows)


def details_table(results: Mapping[tuple[str, str], Sequence[Result]]) -> str:
    """The worst of each row's runs."""

    def worst(values: list[float | None]) -> str:
        return "-" if None in values else f"{round(max(values), 1):g}"

    measures = {
        "Holds": Result.holds,
        "Placeholders": Result.placeholders,
        "On-demand bought": Result.on_demand_bought,
        "Left above minimum": Result.on_demand_left,
        "Back after": Result.back_after,
        "Bought twice": Result.bought_twice,
        "A moved pod waits": Result.longest_move,
        "Unused node-hours": Result.unused_node_hours,
        "Largest spot group, %": Result.largest_spot_share,
        "Bill, %": Result.bill,
        "Restarts": Result.restarts,
    }
    rows = [
        [*names, *(worst(list(map(measure, runs))) for measure in measures.values())]
        for names, runs in results.items()
        if runs
    ]
    return markdown(("Drill", "Expander", *measures), rows)


def markdown(columns: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    rows = [columns, ["---"] * len(columns), *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cost(results: Sequence[Result], tier: str) -> str:
    nodes = fmean(result.node_count(tier) for result in results)
    return f"{fmean(result.node_minutes(tier) for result in results):.0f} ({round(nodes, 1):g})"
