"""How many new nodes some pods need: first fit, largest first, on existing nodes before new ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from expander.core.survey.fit import Mover, Room, empty_rooms
from expander.core.survey.objects import BetterGroup, ClusterNode, RunningPod, Volumes

NodeWithPods = tuple[ClusterNode, Iterable[RunningPod]]
Bought = Counter[tuple[str, str]]
"""New nodes, by group and zone. An unknown zone is empty."""
Preference = Callable[[Room, Bought], float | tuple[float, ...]]
"""Ranks an empty node that could be bought next. The lowest wins, and the earlier group among equals."""

_SMALL = 0.1
"""Smaller pods keep their order. Sorted, the smallest would fill nodes by their number or memory, with CPUs idle."""


@dataclass
class _Kind:
    """What is known of all pods that suit the same nodes."""

    example: RunningPod
    buyable: Sequence[Room]
    size: float
    """The largest share that it takes of any resource of its node."""
    first: int = 0
    """No room before this one takes them, since rooms only fill."""
    suits: dict[int, bool] = field(default_factory=dict)


class Packing:
    """Rooms that fill as pods are added. By default it buys in the first group that suits, evenly over its zones."""

    def __init__(
        self,
        groups: Sequence[BetterGroup],
        existing: Iterable[NodeWithPods] = (),
        volumes: Volumes | None = None,
        prefer: Preference | None = None,
    ) -> None:
        self.rooms = [
            Room(node, [pod for pod in pods if pod.is_load])
            for node, pods in existing
            if node.is_ready and not node.is_cordoned
        ]
        self.bought: Bought = Counter()
        self._existing = len(self.rooms)
        self._empty = [room for group in groups for room in empty_rooms(group)]
        self._may_add = {
            group.id: float("inf") if group.may_add is None else group.may_add for group in groups
        }
        order = {group.id: place for place, group in enumerate(groups)}
        self._prefer = prefer or (lambda room, bought: (order[room.group], bought[pool_of(room)]))
        self._volumes = volumes or {}
        self._kinds: dict[object, _Kind] = {}

    def add(self, sources: Iterable[NodeWithPods], most: float = float("inf")) -> RunningPod | None:
        """Places all these pods, each given with the node that it leaves, within `most` new nodes in all.

        If one does not fit, it is returned and none is placed.
        """
        movers = [Mover(pod, node, self._volumes) for node, pods in sources for pod in pods]
        queue = sorted(zip(map(self._kind, movers), movers, strict=True), key=_size, reverse=True)
        rooms_before = len(self.rooms)
        filled: list[Room] = []
        starts = [(kind, kind.first) for kind, _ in queue]
        for kind, mover in queue:
            if (room := self._with_space(kind, mover) or self._buy(kind, most)) is None:
                self._undo(filled, rooms_before)
                for each, first in starts:
                    each.first = first
                return mover.pod
            room.take(mover.pod)
            filled.append(room)
        return None

    def _kind(self, mover: Mover) -> _Kind:
        if (kind := self._kinds.get(key := mover.kind)) is None:
            rooms, misfit = mover.narrow(self._empty)
            whole = mover.home.allocatable
            shares = [
                float(amount / whole[name]) for name, amount in mover.pod.requests.items() if whole.get(name)
            ]
            size = max([_SMALL, *shares])
            kind = self._kinds[key] = _Kind(mover.pod, () if misfit else rooms, size)
        return kind

    def _with_space(self, kind: _Kind, mover: Mover) -> Room | None:
        cpu = mover.pod.requests.get("cpu", 0)
        for index in range(kind.first, len(self.rooms)):
            room = self.rooms[index]
            if room.free.get("cpu", 0) < cpu or not room.holds(mover.pod):  # the first test is only quicker
                continue
            if id(room.node) not in kind.suits:
                kind.suits[id(room.node)] = mover.suits(room)
            if kind.suits[id(room.node)]:
                kind.first = index
                return room
        kind.first = len(self.rooms)
        return None

    def _buy(self, kind: _Kind, most: float) -> Room | None:
        offered = [room for room in kind.buyable if self._may_add[room.group] > 0]
        if not offered or len(self.rooms) - self._existing >= most:
            return None
        chosen = min(offered, key=lambda room: self._prefer(room, self.bought))
        self._count(chosen, 1)
        self.rooms.append(Room(chosen.node, chosen.residents, chosen.group))
        return self.rooms[-1]

    def _undo(self, filled: list[Room], rooms_before: int) -> None:
        for room in reversed(filled):
            room.give_back_last()
        while len(self.rooms) > rooms_before:
            self._count(self.rooms.pop(), -1)
        self.bought = +self.bought

    def _count(self, room: Room, more: int) -> None:
        self.bought[pool_of(room)] += more
        self._may_add[room.group] -= more


def pool_of(room: Room) -> tuple[str, str]:
    """A new node's key in `Bought`."""
    return room.group, room.node.zone or ""


def _size(queued: tuple[_Kind, Mover]) -> float:
    return queued[0].size
