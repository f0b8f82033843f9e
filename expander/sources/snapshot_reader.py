"""Parsing a ConfigMap in a thread of its own, since a large one takes a while."""

import logging
from abc import abstractmethod
from collections import deque

from expander.core.model.snapshot import Snapshot
from expander.service.running import Sleeper

log = logging.getLogger(__name__)


class SnapshotReader(Sleeper):
    def __init__(self, name: str, most_waiting: int) -> None:
        super().__init__(name)
        self._waiting: deque[Snapshot | None] = deque(maxlen=most_waiting)
        self._is_first, self._is_reading = True, False

    @abstractmethod
    def read(self, snapshot: Snapshot | None) -> None:
        """None stands for a ConfigMap that does not exist."""

    def offer(self, snapshot: Snapshot | None) -> None:
        if self._is_first:  # readiness waits for this one, so that a new replica chooses as the others do
            self._is_first = False
            self.read(snapshot)
        else:
            self._waiting.append(snapshot)
            self.wake()

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting) or self._is_reading

    def work(self) -> None:
        while self._waiting:
            try:
                self._is_reading = True
                self.read(self._waiting.popleft())
            except Exception:
                log.exception("reading the %s failed", self._thread.name)
        self._is_reading = False
