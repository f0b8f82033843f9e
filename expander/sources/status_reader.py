"""Follows the autoscaler's status ConfigMap."""

import logging
import time
from collections.abc import Callable

from expander.core.cluster.status import Status, StatusParser
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.problems import InputError
from expander.once import Once
from expander.sources.rival_writers import RivalWriters
from expander.sources.snapshot_reader import SnapshotReader

log = logging.getLogger(__name__)


class StatusReader(SnapshotReader):
    def __init__(self, on_status: Callable[[Status | None], None]) -> None:
        super().__init__("status", most_waiting=8)
        self._on_status = on_status
        self._parser, self._rivals = StatusParser(), RivalWriters()
        self._last_text: str | None = None
        self._warning = Once()

    def read(self, snapshot: Snapshot | None) -> None:
        text = snapshot.data.get("status", "") if snapshot else None
        if text is not None and text == self._last_text:
            return  # only its metadata changed, which is no sign of life
        self._last_text = text
        try:
            status = None if text is None else self._parser.parse(text)
            self._warning.forget()
        except InputError as error:
            if self._warning.is_new():
                log.warning("the autoscaler's status cannot be read, and counts as missing: %s", error)
            status = None
        if status:
            self._rivals.see(status.groups, time.monotonic())
        self._on_status(status)
