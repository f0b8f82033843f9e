"""Where a pod fits. The scheduler asks of real nodes, and the autoscaler of those that it imagines."""

from collections import Counter
from collections.abc import Hashable, Iterable

from .cloud import Group
from .pods import Needs, Pod
from .provider import ZONE, Labels


class Room:
    """What is left of a node."""

    __slots__ = ("apart", "cores", "group", "labels", "mebibytes", "node", "pods", "utilization")

    def __init__(self, node: Hashable, group: Group, labels: Labels) -> None:
        self.node, self.group, self.labels = node, group, labels
        self.cores, self.mebibytes = group.allocatable
        self.pods = 0
        """Without the DaemonSet's."""
        self.apart: frozenset[str] = frozenset()
        self._take(*group.daemon)

    def copy(self) -> "Room":
        other = Room.__new__(Room)
        other.node, other.group, other.labels = self.node, self.group, self.labels
        other.cores, other.mebibytes, other.utilization = self.cores, self.mebibytes, self.utilization
        other.pods, other.apart = self.pods, self.apart
        return other

    @property
    def zone(self) -> str:
        return self.labels.get(ZONE, "")

    @property
    def emptiness(self) -> float:
        """The scheduler's score: the free shares of CPU and of memory."""
        cores, mebibytes = self.group.allocatable
        return self.cores / cores + self.mebibytes / mebibytes

    def fits(self, needs: Needs) -> bool:
        cores, group, selector, alone, mebibytes, apart, _ = needs
        return (
            (not self.pods if alone else cores <= self.cores and mebibytes <= self.mebibytes)
            and (group is None or group == self.group.name)
            and (not selector or selector <= self.labels.items())
            and apart not in self.apart
        )

    def add(self, needs: Needs, pods: int = 1) -> None:
        """With -1, take a pod off. One that is alone overfills the node, so that scale-down passes it over."""
        self.pods += pods
        self._take(pods * (2 * self.group.cores if needs.alone else needs.cores), pods * needs.mebibytes)
        if needs.apart:
            self.apart ^= {needs.apart}

    def _take(self, cores: float, mebibytes: int) -> None:
        all_cores, all_mebibytes = self.group.allocatable
        self.cores -= cores
        self.mebibytes -= mebibytes
        self.utilization = 1 - min(self.cores / all_cores, self.mebibytes / all_mebibytes)


class Spreads:
    """The pods of each app that must be spread, by zone. As for the scheduler, a zone counts once it has a node."""

    def __init__(self) -> None:
        self.nodes: Counter[str] = Counter()
        self._pods: Counter[tuple[str, str]] = Counter()

    def copy(self, new_rooms: Iterable[Room] = ()) -> "Spreads":
        other = Spreads()
        other.nodes, other._pods = self.nodes + Counter(room.zone for room in new_rooms), self._pods.copy()
        return other

    def allow(self, needs: Needs, room: Room) -> bool:
        if not needs.spread:
            return True
        here = self._pods[needs.spread, room.zone]
        return all(here <= self._pods[needs.spread, zone] for zone, nodes in self.nodes.items() if nodes)

    def add(self, needs: Needs, room: Room, pods: int = 1) -> None:
        if needs.spread:
            self._pods[needs.spread, room.zone] += pods


class Trial:
    """The autoscaler's try at placing pods. It fills the rooms and the spreads that it is given.

    A pod goes where it went in the last try, or else to the first room that fits after the one last taken.
    """

    def __init__(self, rooms: Iterable[Room], spreads: Spreads, hints: dict[Pod, Hashable]) -> None:
        self.open = {room.node: room for room in rooms}
        self.spreads = spreads
        self.hints: dict[Pod, Hashable] = {}
        """For the next try."""
        self._old_hints = hints
        self._rooms = list(self.open.values())
        self._next = 0
        self._without_room: set[Needs] = set()

    def place(self, pod: Pod) -> Room | None:
        needs, room = pod.needs, self.open.get(self._old_hints.get(pod))
        if not (room and room.fits(needs) and self.spreads.allow(needs, room)):
            room = None if needs in self._without_room else self._search(needs)
        if room:
            room.add(needs)
            self.spreads.add(needs, room)
            self.hints[pod] = room.node
        return room

    def take_off(self, pod: Pod, room: Room) -> None:
        room.add(pod.needs, -1)
        self.spreads.add(pod.needs, room, -1)
        self._without_room.clear()

    def reopen(self, room: Room) -> None:
        self.open[room.node] = room
        self._without_room.clear()

    def _search(self, needs: Needs) -> Room | None:
        rooms = self._rooms
        for index in range(self._next - len(rooms), self._next):
            room = rooms[index]
            if room.fits(needs) and room.node in self.open and self.spreads.allow(needs, room):
                self._next = (index + 1) % len(rooms)
                return room
        if not needs.spread:
            self._without_room.add(needs)
        return None
