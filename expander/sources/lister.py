"""The latest snapshot of each ConfigMap that we follow, fed by a watch and by periodic reads."""

import logging
import threading
from collections.abc import Callable, Mapping

from expander.core.model.snapshot import Snapshot

log = logging.getLogger(__name__)

Consumer = Callable[[Snapshot | None], None]


class Lister:
    """Tells each consumer of its ConfigMap's changes in order, and never of an older revision."""

    def __init__(self, consumers: Mapping[str, Consumer]) -> None:
        """Nobody hears anything until `start_telling`, and then in the order of `consumers`."""
        self.names = tuple(consumers)
        self._consumers = consumers
        self._snapshots: dict[str, Snapshot | None] = {}
        self._versions = dict.fromkeys(consumers, 0)
        self._is_telling = False
        self._lock = threading.Lock()

    def version(self, name: str) -> int:
        """The resourceVersion as of which we know the ConfigMap, or its absence."""
        return self._versions[name]

    def observe(self, name: str, snapshot: Snapshot | None, version: int) -> None:
        with self._lock:
            if version <= self._versions[name]:
                return
            self._versions[name] = version
            if name in self._snapshots and self._snapshots[name] == snapshot:
                return
            self._snapshots[name] = snapshot
            if self._is_telling:
                self._tell(name)

    def start_telling(self) -> None:
        with self._lock:
            if not self._is_telling:
                self._is_telling = True
                for name in filter(self._snapshots.__contains__, self.names):
                    self._tell(name)

    def forget_versions(self) -> None:
        """For a cluster restored from a backup, whose versions start again from lower numbers."""
        with self._lock:
            self._versions = dict.fromkeys(self.names, 0)

    def _tell(self, name: str) -> None:
        try:
            self._consumers[name](self._snapshots[name])
        except Exception:
            log.exception("handling a change of ConfigMap %s failed", name)


def logged(name: str, consumer: Consumer) -> Consumer:
    """For the ConfigMap with the configuration, whose every change is news."""

    def log_and_consume(snapshot: Snapshot | None) -> None:
        if snapshot:
            log.info("read revision %s of ConfigMap %s", snapshot.revision, name)
        else:
            log.warning("ConfigMap %s does not exist: all options pass until it does", name)
        consumer(snapshot)

    return log_and_consume
