"""What a run shows of moving back in an ordinary cluster, and the tables of many."""

import re
from collections.abc import Mapping, Sequence

from benchmarks.ordinary import ON_DEMAND_HOURLY, SPOT_HOURLY

from .cloud import ON_DEMAND, SPOT
from .report import Node, Result, markdown

KEY = """\
"Before" is when spot returns. The second table counts from the first node that a placeholder bought to move back.
A second restart is that of a pod which had replaced another, and its share is of all pods.
Each saving is the service's, and then the same sum over the rig's own nodes, by minute."""
_HOURLY = {SPOT: SPOT_HOURLY, ON_DEMAND: ON_DEMAND_HOURLY}


def nodes_at(result: Result, minute: float, tier: str | None = None) -> list[Node]:
    return [
        node for node in result.nodes if node.booted <= minute <= node.ended and tier in (None, node.tier)
    ]


def left_for_a_reason(result: Result) -> int:
    """The on-demand nodes at the end that have a pod which cannot move."""
    immovable = {app.name for app in result.apps if not app.can_move}
    kept = {pod.node for pod in result.pods if pod.app in immovable and pod.ended is None}
    return sum(node.name in kept for node in nodes_at(result, result.minutes, ON_DEMAND))


def restarts(result: Result, since: float) -> int:
    return sum(pod.was_evicted and pod.ended >= since for pod in result.pods)


def second_restarts(result: Result, since: float) -> int:
    """Of pods that were themselves made for one that was evicted since then."""
    return sum(pod.was_evicted and pod.replacement and pod.arrived >= since for pod in result.pods)


def never_used(result: Result, nodes: Sequence[Node]) -> int:
    used = {pod.node for pod in result.pods}
    return sum(node.name not in used for node in nodes)


def fate_of_the_job(result: Result) -> str:
    jobs = {app.name for app in result.apps if app.minutes is not None}
    pods = [pod for pod in result.pods if pod.app in jobs]
    if not pods:
        return "-"
    if evicted := [f"{pod.ended:.0f}" for pod in pods if pod.was_evicted]:
        return f"evicted at {', '.join(evicted)}"
    return "finished" if all(pod.finished for pod in pods) else "still runs"


def bought_to_move(result: Result) -> list[Node]:
    """A hedge is for pods that wait. A probe's node takes moved pods like any other."""
    return [node for node in result.nodes if node.bought_by not in (None, "hedge")]


def move_began(result: Result) -> float:
    return min((node.booted for node in bought_to_move(result)), default=result.minutes)


def saved_by(result: Result, minute: float) -> float:
    """What the drained nodes would have cost since, less every node that a placeholder bought for them.

    A drained node is one of on-demand that lost pods and went once there was room. A probe's node alone is none.
    Each node that its group gains later ends the saving of one.
    """
    began = min((node.booted for node in result.nodes if node.bought_by == "move-back"), default=minute)
    evicted_from = {pod.node for pod in result.pods if pod.was_evicted}
    on_demand = [node for node in result.nodes if node.tier == ON_DEMAND]
    gained = sorted(on_demand, key=lambda node: node.booted)
    spared = 0.0
    for node in sorted(on_demand, key=lambda node: node.ended):
        if node.name in evicted_from and began <= node.ended < minute:
            later = (each for each in gained if each.group == node.group and each.booted > node.ended)
            if successor := next(later, None):
                gained.remove(successor)
            spared += min(minute, successor.booted if successor else minute) - node.ended
    return spared / 60 * ON_DEMAND_HOURLY - cost(bought_to_move(result), minute)


def cost(nodes: Sequence[Node], until: float) -> float:
    return sum(max(0, min(node.ended, until) - node.booted) / 60 * _HOURLY[node.tier] for node in nodes)


def causes_named(result: Result) -> list[str]:
    """The workloads that cannot move, and that `status` names."""
    immovable = (app.name for app in result.apps if not app.can_move)
    return [name for name in immovable if re.search(rf"/{name}\b", result.status)]


def figures(result: Result) -> dict[str, str]:
    before, end = result.outage_ended, result.minutes
    return {
        "Pods": str(_pod_count(result)),
        "On-demand before": str(len(nodes_at(result, before, ON_DEMAND))),
        "Left": str(len(nodes_at(result, end, ON_DEMAND))),
        "Cannot move": str(left_for_a_reason(result)),
        "All before": str(len(nodes_at(result, before))),
        "At the end": str(len(nodes_at(result, end))),
        **_restart_figures(result, 0),
        "Never used": str(never_used(result, result.nodes)),
        "Long Job": fate_of_the_job(result),
        "Bill": f"{cost(result.nodes, end):.2f}",
        "Late": f"{result.late:.1f}{' spoilt' * result.spoilt}",
    }


def figures_of_the_move(result: Result) -> dict[str, str]:
    """Without what the autoscaler did by itself before, and with what the service says."""
    began, bought = move_began(result), bought_to_move(result)
    savings = (
        f"{each.minute:.0f}: {each.saved or 0:.2f}, {saved_by(result, each.minute):.2f}"
        for each in result.readings
    )
    restarted = result.readings[-1].restarted_pods
    return {
        "Began": f"{began:.0f}" if bought else "-",
        "Nodes then": str(sum(node not in bought for node in nodes_at(result, began))),
        "Bought": str(len(bought)),
        "Never used": str(never_used(result, bought)),
        **_restart_figures(result, began),
        "Saved": "; ".join(savings),
        "restartedPods": "-" if restarted is None else str(restarted),
        "`status` names": ", ".join(causes_named(result)) or "none",
    }


def tables(results: Mapping[tuple[str, str], Sequence[Result]]) -> str:
    """Markdown, with a row for each run."""
    runs = [({"Drill": names[0], "Expander": names[1]}, run) for names, row in results.items() for run in row]
    measured = [names | figures(run) for names, run in runs]
    claimed = [names | figures_of_the_move(run) for names, run in runs if run.readings]
    shown = (markdown([*rows[0]], [[*row.values()] for row in rows]) for rows in (measured, claimed) if rows)
    return "\n\n".join([*shown, KEY])


def _restart_figures(result: Result, since: float) -> dict[str, str]:
    again = second_restarts(result, since)
    return {"Restarts": str(restarts(result, since)), "Second": f"{again} ({again / _pod_count(result):.0%})"}


def _pod_count(result: Result) -> int:
    return sum(app.replicas for app in result.apps)
