"""The interpreter's and the allocator's settings.

Memory goes back to the system after the last call of a run, and not between its calls, since most
of the time spent on a large request goes into faulting in fresh pages. Without glibc this does nothing.
"""

import ctypes
import gc
import sys
import time

from expander.core.syntax import limits
from expander.observe.dispatcher import Observer
from expander.service.answer import Answer

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
QUIET_SECONDS = 25  # the autoscaler calls every 10 s, plus the time that its loop takes
_IDLE_SHARE_OF_A_CORE = 0.2
_BYTES_WORTH_A_TRIM = 4 * limits.MIB
_TRIM_ANYWAY_SECONDS = 10  # refused requests and lists of nodes leave garbage too
_COLLECT_ALL_SECONDS = 300  # walking a large cluster's whole memory takes as long as reading its status
# A call gives up the interpreter lock many times, and each time waits this long behind a busy
# background thread, such as the one that parses the status. The default is 5 ms.
_SWITCH_INTERVAL = 0.0005
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # a large request makes many objects, and no cycles
_NEVER = 10**9  # HeapTrimmer collects the older objects, between calls


def tune_interpreter() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, _NEVER, _NEVER)


def freeze_start_up() -> None:
    """What start-up made lives on, and need not be walked by every collection."""
    gc.freeze()


class HeapTrimmer(Observer):
    def __init__(self) -> None:
        libc = ctypes.CDLL(None)
        self._trim = getattr(libc, "malloc_trim", lambda _: 0)
        if hasattr(libc, "malloc_trim"):
            # One heap for all threads and sizes, so that what one request frees the next can use.
            for setting, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1)):
                libc.mallopt(setting, value)
        self._large_at: float | None = None
        self._trimmed_at = self._collected_at = self._ticked_at = time.monotonic()
        self._cpu_seconds = time.process_time()

    def answered(self, answer: Answer, request_bytes: int) -> None:
        if request_bytes >= _BYTES_WORTH_A_TRIM:
            self._large_at = time.monotonic()
            self._collect(self._large_at)

    def tick(self) -> None:
        now, cpu_seconds = time.monotonic(), time.process_time()
        # A busy process may be receiving the next request.
        is_idle = cpu_seconds - self._cpu_seconds < _IDLE_SHARE_OF_A_CORE * (now - self._ticked_at)
        self._ticked_at, self._cpu_seconds = now, cpu_seconds
        if self._large_at is None:
            due = now - self._trimmed_at >= _TRIM_ANYWAY_SECONDS
        else:
            due = now - self._large_at >= (QUIET_SECONDS if is_idle else QUIET_SECONDS + 5)
        if due:
            self._collect(now, everything=self._large_at is not None)
            self._large_at, self._trimmed_at = None, now
            self._trim(0)

    def _collect(self, now: float, *, everything: bool = False) -> None:
        if everything or now - self._collected_at >= _COLLECT_ALL_SECONDS:
            self._collected_at = now
            gc.collect()
        else:
            gc.collect(generation=1)
