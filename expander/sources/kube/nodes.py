"""The one watch of Nodes, which feeds the shared cache.

It lists and watches by itself, not through kopf: it must know where a list ends, to see what was
deleted while the watch was down, and it slims each page at once, so a list is never whole in memory.
"""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import MappingProxyType

from expander.core.cluster.node_cache import IndexFunction, NodeCache, Nodes, Sighting
from expander.core.formats.kube_json import read_node
from expander.core.syntax.json_values import Json
from expander.kube.api import ApiError, KubeApi, retrying
from expander.kube.complaints import Complaints
from expander.service.running import Sleeper, Worker

log = logging.getLogger(__name__)

_PATH = "/api/v1/nodes"
_PAGE_SIZE = 100
_WATCH_SECONDS = 20
_SHORTEST_PAUSE = 0.25


class NodeViews(Sleeper):
    """Hands out views of the cache. Each is a copy, so a burst of changes shares one."""

    def __init__(
        self,
        indexes: Mapping[str, IndexFunction],
        on_view: Callable[[Nodes], None],
        clock: Callable[[], float],
    ) -> None:
        super().__init__("node-views")
        self._on_view, self._clock = on_view, clock
        self._cache = NodeCache(indexes)
        self._writing = threading.Lock()

    @contextmanager
    def changing(self) -> Iterator[NodeCache]:
        with self._writing:
            yield self._cache
        self.wake()

    def work(self) -> None:
        with self._writing:
            view = self._cache.view(self._clock())
        self._on_view(view)
        self.stopped.wait(_SHORTEST_PAUSE)


class NodeSource(Worker):
    def __init__(self, api: KubeApi, views: NodeViews) -> None:
        super().__init__("nodes")
        self._api = api
        self._views = views
        self._version: str | None = None  # None: list first
        self._complaints = Complaints("watching Nodes", "list and watch on nodes, in a ClusterRole")

    def run(self) -> None:
        while not self.stopped.wait(_SHORTEST_PAUSE):
            with suppress(Exception):  # the retries end only when we stop
                retrying(self.stopped, self._complaints.failed)(self._follow)

    def _follow(self) -> None:
        try:
            self._watch(self._version or self._list())
        except ApiError as error:
            if error.status in (410, 504):  # our version is too old, or after a restore too new
                self._version = None
            raise
        self._complaints.succeeded()

    def _list(self) -> str:
        sightings: list[Sighting] = []
        query = {"limit": str(_PAGE_SIZE)}
        while True:
            page = self._api.call("GET", _PATH, query)
            sightings += map(_sighting, page.get("items") or [])
            if not (token := page["metadata"].get("continue")):
                break
            query["continue"] = token
        version = self._version = str(page["metadata"]["resourceVersion"])
        with self._views.changing() as cache:
            cache.listed(sightings, int(version), self._api.now())
        log.info("the node cache has synced: %d nodes", len(sightings))
        return version

    def _watch(self, version: str) -> None:
        for event in self._api.watch(_PATH, version, _WATCH_SECONDS):
            kind, written = event["type"], event["object"]
            if kind == "ERROR":
                raise ApiError(str(written.get("message")), written.get("code"))
            if kind != "BOOKMARK":
                with self._views.changing() as cache:
                    apply = cache.deleted if kind == "DELETED" else cache.changed
                    apply(_sighting(written), self._api.now())
            self._version = written["metadata"]["resourceVersion"]
        if self._version == version and self._current_version() < int(version):
            self._version = None  # after a restore, a watch from the future is silent rather than refused

    def _current_version(self) -> int:
        return int(self._api.call("GET", _PATH, {"limit": "1"})["metadata"]["resourceVersion"])


def _sighting(written: Json) -> Sighting:
    node = read_node(written | {"status": None})
    labels = {sys.intern(key): sys.intern(value) for key, value in node.labels.items()}
    metadata = written["metadata"]
    slim = replace(node, labels=MappingProxyType(labels), capacity=MappingProxyType({}))
    return Sighting(slim, metadata["uid"], int(metadata["resourceVersion"]))
