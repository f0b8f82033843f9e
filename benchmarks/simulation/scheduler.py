"""Pods, ready nodes, and which pod runs where."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from . import MINUTE
from .cloud import NODE_CORES, Group, Instance
from .provider import Labels


class Needs(NamedTuple):
    """Pods with equal needs can take each other's place."""

    cores: int = NODE_CORES
    group: str | None = None
    """The only group whose nodes will do."""
    selector: frozenset[tuple[str, str]] = frozenset()
    """The labels that its node must have."""


@dataclass(frozen=True, eq=False)
class Pod:
    name: str
    arrives: int
    run_time: float = 30 * MINUTE
    needs: Needs = field(default_factory=Needs)
    evictable: bool = True
    is_ours: bool = False
    """A placeholder. It has the highest priority, and its waits are not counted."""


@dataclass(eq=False)
class Room:
    """What is left of a node, be it a real one or one that the autoscaler imagines."""

    group: Group
    labels: Labels
    cores: int = NODE_CORES

    def fits(self, needs: Needs) -> bool:
        return (
            needs.cores <= self.cores
            and needs.group in (None, self.group.name)
            and needs.selector <= self.labels.items()
        )


def pack(pods: Iterable[Pod], rooms: list[Room]) -> list[Pod]:
    """Fill the rooms, and return the pods that are left over."""
    left_over = []
    for pod in pods:
        for room in rooms:
            if room.cores and room.fits(pod.needs):
                room.cores -= pod.needs.cores
                break
        else:
            left_over.append(pod)
    return left_over


@dataclass(eq=False)
class Placement:
    """One pod's time on one node. An evicted pod gets another."""

    pod: Pod
    pending_since: int
    started: int
    ends: float
    node: Instance

    @property
    def wait(self) -> int:
        return self.started - self.pending_since


class _Pending(NamedTuple):
    since: int
    ends: float | None = None
    """Known once the pod has run."""


class Scheduler:
    def __init__(self) -> None:
        self.pending: dict[Pod, _Pending] = {}
        self.nodes: dict[Instance, list[Placement]] = {}
        self.rooms: dict[Instance, Room] = {}
        self.placements: list[Placement] = []
        self.version = 0
        """Rises with every change, so that nobody repeats work on an unchanged cluster."""
        self._scheduled_version = 0
        self._next_end = inf

    def add_pod(self, pod: Pod) -> None:
        arrived = {pod: _Pending(pod.arrives)}
        if pod.is_ours:
            self.pending = arrived | self.pending
        else:
            self.pending |= arrived
        self.version += 1

    def remove_pod(self, pod: Pod) -> None:
        self.pending.pop(pod, None)
        for node, placements in self.nodes.items():
            for placement in [each for each in placements if each.pod is pod]:
                placements.remove(placement)
                self.rooms[node].cores += pod.needs.cores
        self.version += 1

    def add_node(self, node: Instance) -> None:
        self.nodes[node] = []
        self.rooms[node] = Room(node.group, node.labels)
        self.version += 1

    def remove_node(self, node: Instance, now: int) -> None:
        """Its pods become pending again."""
        self.rooms.pop(node, None)
        for placement in self.nodes.pop(node, ()):
            self.pending[placement.pod] = _Pending(now, placement.ends)
            placement.ends = now
        self.version += 1

    def finish_pods(self, now: int) -> list[Instance]:
        """Return the nodes that this leaves empty."""
        if now < self._next_end:
            return []
        running = [each for placements in self.nodes.values() for each in placements]
        finished = [each for each in running if each.ends <= now]
        for placement in finished:
            self.nodes[placement.node].remove(placement)
            self.rooms[placement.node].cores += placement.pod.needs.cores
        self._next_end = min([each.ends for each in running if now < each.ends], default=inf)
        self.version += 1
        return [each.node for each in finished if not self.nodes[each.node]]

    def schedule(self, now: int) -> None:
        """The pod that has waited longest goes first, to the emptiest node that it fits."""
        if not self.pending or self._scheduled_version == self.version:
            return
        rooms = {node: room for node, room in self.rooms.items() if room.cores}
        for pod in list(self.pending) if rooms else ():
            fitting = [node for node, room in rooms.items() if room.fits(pod.needs)]
            if fitting:
                self.bind(pod, max(fitting, key=lambda node: rooms[node].cores), now)
        self._scheduled_version = self.version

    def bind(self, pod: Pod, node: Instance, now: int) -> None:
        since, ends = self.pending.pop(pod)
        placement = Placement(pod, since, now, now + pod.run_time if ends is None else max(now, ends), node)
        self.nodes[node].append(placement)
        self.rooms[node].cores -= pod.needs.cores
        if not pod.is_ours:
            self.placements.append(placement)
        self._next_end = min(self._next_end, placement.ends)
        self.version += 1
