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
    alone: bool = False
    """It shuns every other pod, and so takes a whole node of any size."""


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
    used: int = 0
    pods: int = 0

    @property
    def cores(self) -> int:
        return self.group.cores - self.used

    def fits(self, needs: Needs) -> bool:
        return (
            (not self.pods if needs.alone else needs.cores <= self.cores)
            and needs.group in (None, self.group.name)
            and needs.selector <= self.labels.items()
        )

    def add(self, needs: Needs, pods: int = 1) -> None:
        self.used += pods * (self.group.cores if needs.alone else needs.cores)
        self.pods += pods


def pack(pods: Iterable[Pod], rooms: list[Room]) -> list[Pod]:
    """Fill the rooms, and return the pods that are left over."""
    left_over = []
    for pod in pods:
        for room in rooms:
            if room.cores and room.fits(pod.needs):
                room.add(pod.needs)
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
        """Of real pods."""
        self.ours: dict[Pod, Placement] = {}
        self.avoided: set[Instance] = set()
        """The candidates for scale-down, which have a PreferNoSchedule taint."""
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
        if placement := self.ours.pop(pod, None):
            self.nodes[placement.node].remove(placement)
            self.rooms[placement.node].add(pod.needs, -1)
        self.version += 1

    def add_node(self, node: Instance) -> None:
        self.nodes[node] = []
        self.rooms[node] = Room(node.group, node.labels)
        self.version += 1

    def remove_node(self, node: Instance, now: int) -> None:
        """Its real pods become pending again."""
        self.rooms.pop(node, None)
        for placement in self.nodes.pop(node, ()):
            if not self.ours.pop(placement.pod, None):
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
            self.rooms[placement.node].add(placement.pod.needs, -1)
        self._next_end = min([each.ends for each in running if now < each.ends], default=inf)
        self.version += 1
        return [each.node for each in finished if not self.nodes[each.node]]

    def schedule(self, now: int) -> None:
        """The pod that has waited longest goes first, to the emptiest node that it fits."""
        if not self.pending or self._scheduled_version == self.version:
            return
        rooms = {node: room for node, room in self.rooms.items() if room.cores}
        without_room = set()
        for pod in list(self.pending) if rooms else ():
            if pod.needs in without_room:
                continue
            if fitting := [node for node, room in rooms.items() if room.fits(pod.needs)]:
                self.bind(
                    pod, max(fitting, key=lambda node: (node not in self.avoided, rooms[node].cores)), now
                )
            else:
                without_room.add(pod.needs)
        self._scheduled_version = self.version

    def bind(self, pod: Pod, node: Instance, now: int) -> None:
        since, ends = self.pending.pop(pod)
        placement = Placement(pod, since, now, now + pod.run_time if ends is None else max(now, ends), node)
        self.nodes[node].append(placement)
        self.rooms[node].add(pod.needs)
        if pod.is_ours:
            self.ours[pod] = placement
        else:
            self.placements.append(placement)
        self._next_end = min(self._next_end, placement.ends)
        self.version += 1
