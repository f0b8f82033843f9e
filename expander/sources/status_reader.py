"""Parses the status ConfigMap in a thread of its own, since a large one takes a while."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from expander.core.cluster.status import Status, StatusParser
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.problems import InputError
from expander.service.running import Worker
from expander.sources.rival_writers import RivalWriters

log = logging.getLogger(__name__)

_MOST_WAITING = 8


class StatusReader(Worker):
    def __init__(self, on_status: Callable[[Status | None], None]) -> None:
        super().__init__("status")
        self._on_status = on_status
        self._waiting: deque[Snapshot | None] = deque(maxlen=_MOST_WAITING)
        self._arrived = threading.Event()
        self._parser, self._rivals = StatusParser(), RivalWriters()
        self._last_text: str | None = None
        self._was_readable = True
        self._is_first = True
        self._is_reading = False

    def offer(self, snapshot: Snapshot | None) -> None:
        if self._is_first:  # readiness waits for this one, so that a replica's first call knows of an outage
            self._is_first = False
            self._read(snapshot)
        else:
            self._waiting.append(snapshot)
            self._arrived.set()

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting) or self._is_reading

    def wake(self) -> None:
        self._arrived.set()

    def run(self) -> None:
        while self._arrived.wait() and not self.stopped.is_set():
            self._arrived.clear()
            while self._waiting:
                try:
                    self._is_reading = True
                    self._read(self._waiting.popleft())
                except Exception:
                    log.exception("reading the autoscaler's status failed")
            self._is_reading = False

    def _read(self, snapshot: Snapshot | None) -> None:
        text = snapshot.data.get("status", "") if snapshot else None
        if text is not None and text == self._last_text:
            return  # only its metadata changed, which is no sign of life
        self._last_text = text
        try:
            status = None if text is None else self._parser.parse(text)
            self._was_readable = True
        except InputError as error:
            if self._was_readable:
                log.warning("the autoscaler's status cannot be read, and counts as missing: %s", error)
            status, self._was_readable = None, False
        if status:
            self._rivals.see(status.groups, time.monotonic())
        self._on_status(status)
