"""Ready nodes, and which pod runs where."""

from bisect import insort
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from .cloud import Instance
from .pods import Needs, Pod
from .rooms import Room, Spreads


@dataclass(eq=False)
class Placement:
    """One pod's time on one node."""

    pod: Pod
    pending_since: int
    started: int
    ends: float
    node: Instance
    restarts: int = 0
    """How many placements the pod had before."""
    was_stopped: bool = False
    """Its node was drained or lost."""

    @property
    def wait(self) -> int:
        return self.started - self.pending_since


class _Pending(NamedTuple):
    since: int
    ends: float | None = None
    """Known once the pod has run, unless it starts over."""
    restarts: int = 0


class Scheduler:
    def __init__(self) -> None:
        self.pending: dict[Pod, _Pending] = {}
        self.running: dict[Pod, Placement] = {}
        self.nodes: dict[Instance, list[Placement]] = {}
        """Those that take pods. One that is being drained is not among them."""
        self.rooms: dict[Instance, Room] = {}
        self.spreads = Spreads()
        self.placements: list[Placement] = []
        """Of real pods."""
        self.avoided: dict[Instance, int] = {}
        """The candidates for scale-down, which have a PreferNoSchedule taint, and since when."""
        self.version = 0
        """Rises with every change, so that nobody repeats work on an unchanged cluster."""
        self._scheduled_version = 0
        self._ends: list[tuple[float, int, Pod]] = []
        self._tie_breaks = count()
        self._waited_in_vain = 0

    def waits_without_a_node(self, now: int) -> int:
        """In seconds, of the real pods that are still pending, or were deleted while they were."""
        waits = (now - each.since for pod, each in self.pending.items() if not pod.is_ours)
        return self._waited_in_vain + sum(waits)

    def add_pod(self, pod: Pod) -> None:
        self.pending[pod] = _Pending(pod.arrives)
        self._look_again(pod, pod.until)
        self.version += 1

    def remove_pod(self, pod: Pod) -> None:
        self.pending.pop(pod, None)
        if placement := self.running.pop(pod, None):
            room = self.rooms[placement.node]
            self.nodes[placement.node].remove(placement)
            room.add(pod.needs, -1)
            self.spreads.add(pod.needs, room, -1)
        self.version += 1

    def add_node(self, node: Instance) -> None:
        self.nodes[node] = []
        self.rooms[node] = Room(node, node.group, node.labels)
        self.spreads.nodes[self.rooms[node].zone] += 1
        self.version += 1

    def remove_node(self, node: Instance, now: int) -> None:
        """Its real pods become pending again."""
        for placement in list(self.nodes.get(node, ())):
            pod = placement.pod
            self.remove_pod(pod)
            if not pod.is_ours:
                ends = None if pod.starts_over else placement.ends
                self.pending[pod] = _Pending(now, ends, placement.restarts + 1)
            placement.ends, placement.was_stopped = now, True
        if room := self.rooms.pop(node, None):
            del self.nodes[node]
            self.spreads.nodes[room.zone] -= 1
        self.version += 1

    def finish_pods(self, now: int) -> list[Instance]:
        """Return the nodes that this leaves empty."""
        emptied = []
        while self._ends and self._ends[0][0] <= now:
            pod = heappop(self._ends)[-1]
            if (placement := self.running.get(pod)) and placement.ends <= now:
                self.remove_pod(pod)
                emptied += [] if self.nodes[placement.node] else [placement.node]
            elif pod in self.pending and pod.until <= now:
                self._waited_in_vain += now - self.pending[pod].since
                self.remove_pod(pod)
        return emptied

    def queue(self) -> list[Pod]:
        """The pending pods: placeholders first, and then those that have waited longest."""
        return sorted(self.pending, key=lambda pod: not pod.is_ours)

    def schedule(self, now: int) -> None:
        """Score nodes by affinity and emptiness, with the scheduler's weights. A candidate for scale-down is last."""
        if not self.pending or self._scheduled_version == self.version:
            return

        pulls = {each.node: pod.pull for pod, each in self.running.items() if pod.pull}
        strongest = max(pulls.values(), default=1)

        def rank(room: Room) -> tuple[bool, float, int]:
            score = 200 * pulls.get(room.node, 0) / strongest + 50 * room.emptiness
            return room.node in self.avoided, -score, room.node.number

        least = min(pod.needs.cores or inf for pod in self.pending)
        rooms = sorted(
            [room for room in self.rooms.values() if room.cores >= least or not room.pods], key=rank
        )
        without_room: set[Needs] = set()
        for pod in self.queue() if rooms else ():
            if (needs := pod.needs) in without_room:
                continue
            room = next(
                (each for each in rooms if each.fits(needs) and self.spreads.allow(needs, each)), None
            )
            if room is None:
                without_room.add(needs)
                continue
            rooms.remove(room)
            self.bind(pod, room.node, now)
            if room.cores >= least:
                insort(rooms, room, key=rank)
        self._scheduled_version = self.version

    def bind(self, pod: Pod, node: Instance, now: int) -> None:
        since, ends, restarts = self.pending.pop(pod)
        ends = min(pod.until, now + pod.run_time if ends is None else max(now, ends))
        placement = self.running[pod] = Placement(pod, since, now, ends, node, restarts)
        self.nodes[node].append(placement)
        self.rooms[node].add(pod.needs)
        self.spreads.add(pod.needs, self.rooms[node])
        if not pod.is_ours:
            self.placements.append(placement)
        self._look_again(pod, ends)
        self.version += 1

    def _look_again(self, pod: Pod, at: float) -> None:
        if at < inf:
            heappush(self._ends, (at, next(self._tie_breaks), pod))
