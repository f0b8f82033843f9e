"""One cache of slim nodes and their indexes, true to the cluster whatever order events arrive in."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from expander.core.cluster import reclaims
from expander.core.cluster.reclaims import Pool
from expander.core.model.request import Node
from expander.core.syntax.text import suggest

IndexFunction = Callable[[Node], Iterable[str]]


class Sighting(NamedTuple):
    node: Node
    uid: str
    version: int


@dataclass(frozen=True)
class Nodes:
    """The cluster's nodes at one moment: an immutable copy, for tie-breakers."""

    nodes: tuple[Node, ...]
    indexes: Mapping[str, Mapping[str, tuple[Node, ...]]]
    losses: tuple[tuple[float, Pool], ...]

    def all(self) -> tuple[Node, ...]:
        return self.nodes

    def by_index(self, name: str, key: str) -> tuple[Node, ...]:
        if name not in self.indexes:
            raise LookupError(f"there is no node index {name!r}. {suggest(name, self.indexes)}")
        return self.indexes[name].get(key, ())

    def reclaimed(self, now: float) -> Mapping[Pool, int]:
        return Counter(pool for time, pool in self.losses if now - time < reclaims.WINDOW)


class NodeCache:
    """Has one writer. Everyone else reads the views that it hands out."""

    def __init__(self, indexes: Mapping[str, IndexFunction]) -> None:
        self._index_functions = indexes
        self._nodes: dict[str, Sighting] = {}
        self._keys: dict[str, dict[str, frozenset[str]]] = {}
        self._listed_at = 0
        self._deleted_at: dict[str, int] = {}
        self._losses: dict[str, tuple[float, Pool]] = {}  # by uid, so that a node counts once

    def listed(self, sightings: Iterable[Sighting], version: int, now: float) -> None:
        """A list is the whole truth at its version: what it lacks was deleted while we were not looking."""
        listed = {sighting.node.name: sighting for sighting in sightings}
        for name in self._nodes.keys() - listed.keys():
            self._remove(self._nodes[name], now)
        for sighting in listed.values():
            self._put(sighting, now)
        self._listed_at = version
        self._deleted_at.clear()

    def changed(self, sighting: Sighting, now: float) -> None:
        if self._is_news(sighting):
            self._put(sighting, now)

    def deleted(self, sighting: Sighting, now: float) -> None:
        if self._is_news(sighting):
            self._put(sighting, now)  # its last state shows who deleted it
            self._remove(sighting, now)
            self._deleted_at[sighting.node.name] = sighting.version

    def view(self, now: float) -> Nodes:
        self._losses = {
            uid: loss
            for uid, loss in self._losses.items()
            if now - loss[0] < 24 * reclaims.WINDOW  # a tainted node can linger, and must not count again
        }
        members: dict[str, dict[str, list[Node]]] = {index: {} for index in self._index_functions}
        for name, keys_by_index in self._keys.items():
            for index, keys in keys_by_index.items():
                for key in keys:
                    members[index].setdefault(key, []).append(self._nodes[name].node)
        return Nodes(
            tuple(sighting.node for sighting in self._nodes.values()),
            {
                index: {key: tuple(nodes) for key, nodes in by_key.items()}
                for index, by_key in members.items()
            },
            tuple(loss for loss in self._losses.values() if now - loss[0] < reclaims.WINDOW),
        )

    def _is_news(self, sighting: Sighting) -> bool:
        name = sighting.node.name
        known = self._nodes[name].version if name in self._nodes else self._deleted_at.get(name, 0)
        return sighting.version > max(known, self._listed_at)

    def _put(self, sighting: Sighting, now: float) -> None:
        node = sighting.node
        known = self._nodes.get(node.name)
        if known and known.uid != sighting.uid:
            self._remove(known, now)
        self._nodes[node.name] = sighting
        self._keys[node.name] = {
            index: frozenset(keys(node)) for index, keys in self._index_functions.items()
        }
        if reclaims.is_being_reclaimed(node):
            self._count_loss(sighting, now)

    def _remove(self, sighting: Sighting, now: float) -> None:
        del self._nodes[sighting.node.name], self._keys[sighting.node.name]
        if reclaims.vanished_by_reclaim(sighting.node):
            self._count_loss(sighting, now)

    def _count_loss(self, sighting: Sighting, now: float) -> None:
        if pool := reclaims.pool_of(sighting.node):
            self._losses.setdefault(sighting.uid, (now, pool))
