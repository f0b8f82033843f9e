"""Gives memory back after large requests. glibc keeps what they used unless it is asked."""

import ctypes
import gc
import time

from expander.core import limits
from expander.observe.dispatcher import Observer
from expander.service.answer import Answer

_QUIET_SECONDS = 1.5  # in a run of calls the next one would only have to fault the pages in again
_BYTES_WORTH_A_TRIM = 4 * limits.MIB
_TRIM_ANYWAY_SECONDS = 10  # refused requests and lists of nodes leave garbage too


class HeapTrimmer(Observer):
    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)
        self._large_at: float | None = None
        self._trimmed_at = time.monotonic()

    def answered(self, answer: Answer, request_bytes: int) -> None:
        if request_bytes >= _BYTES_WORTH_A_TRIM:
            self._large_at = time.monotonic()

    def tick(self) -> None:
        now = time.monotonic()
        if self._large_at is None:
            if now - self._trimmed_at < _TRIM_ANYWAY_SECONDS:
                return
        elif now - self._large_at < _QUIET_SECONDS:
            return
        else:
            gc.collect()
        self._large_at, self._trimmed_at = None, now
        self._trim(0)
