"""Writes events: repeats fold into a count, and a slow API server costs only events."""

import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from expander.core.model.marks import fingerprint
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.durations import time_text
from expander.core.syntax.json_values import Json
from expander.core.syntax.text import printable
from expander.observe.events.event import Event
from expander.service.running import Worker

log = logging.getLogger(__name__)

MOST_WAITING = 1_000
_MOST_REMEMBERED = 2_000
_MESSAGE_BYTES = 1_024
_SECONDS_BETWEEN_WRITES = 0.1
_SECONDS_BETWEEN_REPEATS = 2
_SECONDS_BETWEEN_LOOKS = 0.5  # for a ConfigMap to post on
_SECONDS_TO_DRAIN = 8


@dataclass
class _Series:
    body: Json
    suffix: str
    count: int = 0
    last_seen: float = 0
    was_written: bool = False
    due: float = 0


class EventRecorder(Worker):
    def __init__(
        self,
        write: Callable[[Json, bool], bool],
        subject: Callable[[], Snapshot | None],
        namespace: str,
        replica: str,
        *,
        shadow: bool,
        on_drop: Callable[[], None],
    ) -> None:
        super().__init__("events", _SECONDS_TO_DRAIN)
        self._write = write
        self._subject = subject
        self._namespace = namespace
        self._replica = replica
        self._signature = f" (replica {replica}{', shadow mode: no reply is narrowed' if shadow else ''})"
        self._on_drop = on_drop
        self._series: OrderedDict[tuple[str, Event], _Series] = OrderedDict()
        self._waiting: dict[tuple[str, Event], _Series] = {}
        self._changed = threading.Condition()

    def post(self, event: Event) -> None:
        """While no ConfigMap is known, the event waits for one."""
        configmap = self._subject()
        key = (configmap.uid if configmap else "", event)
        with self._changed:
            if key not in self._waiting and len(self._waiting) >= MOST_WAITING:
                self._on_drop()
                minor = next((k for k in reversed(self._waiting) if k[1].is_minor), None)
                if event.is_minor or minor is None:
                    return
                del self._waiting[minor]
            series = self._series.pop(key, None) or self._waiting.get(key) or self._new_series(event)
            self._address(series, configmap)
            series.count += 1
            series.last_seen = time.time()
            self._series[key] = self._waiting[key] = series
            if len(self._series) > _MOST_REMEMBERED:
                self._series.popitem(last=False)
            self._changed.notify()

    def run(self) -> None:
        """Once stopped, it writes what is left without pausing."""
        while taken := self._next():
            series, body = taken
            try:
                written = self._write(body, series.was_written)
            except Exception:
                log.exception("writing an event failed")
                written = False
            series.was_written |= written
            if not written:
                self._on_drop()
                if self.stopped.is_set():
                    return
            self.stopped.wait(_SECONDS_BETWEEN_WRITES)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _next(self) -> tuple[_Series, Json] | None:
        with self._changed:
            while True:
                now, is_stopped, configmap = time.monotonic(), self.stopped.is_set(), self._subject()
                ready = {key: each for key, each in self._waiting.items() if self._address(each, configmap)}
                if due := [key for key, each in ready.items() if each.due <= now or is_stopped]:
                    series = self._waiting.pop(min(due, key=lambda key: key[1].is_minor))
                    series.due = now + _SECONDS_BETWEEN_REPEATS
                    last = time_text(series.last_seen)
                    return series, series.body | {"count": series.count, "lastTimestamp": last}
                if is_stopped:
                    return None
                pause = _SECONDS_BETWEEN_LOOKS if self._waiting else None
                self._changed.wait(min((series.due - now for series in ready.values()), default=pause))

    def _address(self, series: _Series, configmap: Snapshot | None) -> bool:
        """To the first ConfigMap that it meets. False until then."""
        if configmap and "metadata" not in series.body:
            name = f"{configmap.name[:200].rstrip('.-')}.{series.suffix}"
            series.body["metadata"] = {"name": name, "namespace": self._namespace}
            series.body["involvedObject"] = {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "namespace": self._namespace,
                "name": configmap.name,
                "uid": configmap.uid,  # `kubectl describe` shows no event without it
            }
        return "metadata" in series.body

    def _new_series(self, event: Event) -> _Series:
        room = _MESSAGE_BYTES - len(self._signature.encode())
        message = printable(event.message).encode()[:room].decode(errors="ignore")
        body = {
            "apiVersion": "v1",
            "kind": "Event",
            "type": event.type,
            "reason": event.reason,
            "message": message + self._signature,
            "source": {"component": "priority-expander", "host": self._replica},
            "reportingComponent": "priority-expander",
            "reportingInstance": self._replica,
            "firstTimestamp": time_text(time.time()),
        }
        return _Series(body, fingerprint(event.identity) if event.identity else secrets.token_hex(8))
