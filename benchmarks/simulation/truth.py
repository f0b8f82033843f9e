"""What really happened in a run, by the model's own nodes and pods. The service's books are held against it."""

from math import inf

from .cloud import SPOT_PRIORITY, Instance
from .cluster import Run


def unused_nodes(run: Run) -> list[Instance]:
    """They booted, and never ran a real pod."""
    used = {each.node for each in run.placements}
    return [node for node in run.cloud.history if node not in used and run.life_of(node)]


def bought_nodes(run: Run) -> dict[Instance, str]:
    """Those that booted for a placeholder, with its purpose. Of an order that was also for real pods, the unused."""
    unused, by_order = set(unused_nodes(run)), {}
    for node in sorted(filter(run.life_of, run.cloud.history), key=lambda node: node in unused):
        by_order.setdefault((node.group.name, node.ordered_at), []).append(node)
    bought = {}
    for order in run.scale_ups:
        nodes = by_order.get((order.group, order.at), [])
        bought |= {nodes.pop(): purpose for purpose in order.purposes[: len(nodes)]}
    return bought


def wasted_nodes(run: Run) -> list[Instance]:
    """A placeholder bought them, and no real pod used them."""
    unused = set(unused_nodes(run))
    return [node for node in bought_nodes(run) if node in unused]


def waste(run: Run, until: float = inf) -> float:
    """In node-seconds."""
    return sum(run.life_of(node, until) for node in wasted_nodes(run))


def bought_to_move(run: Run) -> list[Instance]:
    """A hedge is for pods that wait. A probe's node takes moved pods like any other."""
    return [node for node, purpose in bought_nodes(run).items() if purpose != "hedge"]


def moved_nodes(run: Run) -> list[Instance]:
    """Those below spot that scale-down drained while a node that was bought to move was there, in that order."""
    lives = [(node.ready_at, node.deleted_at) for node in bought_to_move(run)]
    drained = (node for node in run.cloud.history if node.group.priority < SPOT_PRIORITY)
    moved = [node for node in drained if any(since <= node.drained_at < until for since, until in lives)]
    return sorted(moved, key=lambda node: node.deleted_at)


def saved(run: Run, until: float = inf) -> float:
    """What the drained nodes would have cost since, less every node that was bought for them. In price times seconds.

    Each node that a group gains later ends the saving of one that it lost.
    """
    until, spared = min(until, run.ended), 0.0
    gained = {
        name: iter(sorted(each.ready_at for each in run.cloud.history if each.group is group))
        for name, group in run.cloud.groups.items()
    }
    for node in moved_nodes(run):
        replaced_at = next((at for at in gained[node.group.name] if at > node.deleted_at), inf)
        spared += node.group.price * max(0, min(until, replaced_at) - node.deleted_at)
    return spared - sum(node.group.price * run.life_of(node, until) for node in bought_to_move(run))


def restarts(run: Run) -> int:
    return sum(each.was_stopped for each in run.placements)


def second_restarts(run: Run) -> int:
    """Those of a pod that had restarted before."""
    return sum(each.was_stopped and each.restarts > 0 for each in run.placements)


def restarts_by_moving(run: Run) -> int:
    moved = set(moved_nodes(run))
    return sum(each.was_stopped and each.node in moved for each in run.placements)
