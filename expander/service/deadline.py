"""Giving up on a decision that would overrun the call's deadline. The core reads no clock, so it is done here."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from itertools import islice
from typing import NamedTuple, TypeVar

from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.decide.tie_breakers.context import Context, StepFunction
from expander.core.model.request import Option

T = TypeVar("T")

_MOST_AT_ONCE = 8  # work that was given up on may take a while to end
_SECONDS_FOR_A_PLUGIN = 5  # no autoscaler waits longer


class Deadline(NamedTuple):
    at: float
    """By `time.monotonic`."""
    request_bytes: int
    abandon: Callable[[], None]
    """Makes the request's pods unreadable, which ends the work on them."""

    @property
    def seconds_left(self) -> float:
        return min(self.at - time.monotonic(), threading.TIMEOUT_MAX)


class Timekeeper:
    def __init__(self) -> None:
        self._threads = threading.Semaphore(_MOST_AT_ONCE)

    def within(self, deadline: Deadline, work: Callable[[], T], quick_work: Callable[[], T]) -> T:
        """The result of `quick_work` if that of `work` does not come in time."""
        if deadline.seconds_left <= 0 or not self._threads.acquire(blocking=False):
            return quick_work()
        result = _in_a_thread(work, "decision")
        result.add_done_callback(lambda _: self._threads.release())
        if wait([result], deadline.seconds_left * 2 / 3).done:
            return result.result()
        spare = quick_work()  # early, since on a starved node even this takes a second
        if wait([result], deadline.seconds_left).done:
            return result.result()
        deadline.abandon()
        return spare


def with_time_limits(tie_breakers: Mapping[str, StepFunction]) -> Mapping[str, StepFunction]:
    return {name: BUILT_IN_TIE_BREAKERS.get(name) or _Plugin(each) for name, each in tie_breakers.items()}


class _Plugin:
    """A thread cannot be killed. So a plugin that hangs is left behind, and skipped until it has returned."""

    def __init__(self, function: StepFunction) -> None:
        self._function = function
        self._overdue: set[Future[list[Option]]] = set()

    def __call__(self, options: list[Option], context: Context) -> Iterable[Option]:
        if self._overdue:
            raise TimeoutError("it has still not returned from an earlier call")
        most = 2 * len(options)  # a generator may never end
        result = _in_a_thread(lambda: list(islice(self._function(options, context) or (), most)), "plugin")
        if wait([result], _SECONDS_FOR_A_PLUGIN).done:
            return result.result()
        self._overdue.add(result)
        result.add_done_callback(self._overdue.discard)
        raise TimeoutError(f"it did not return within {_SECONDS_FOR_A_PLUGIN} s")


def _in_a_thread(work: Callable[[], T], name: str) -> Future[T]:
    """Not in a pool, whose threads would hold up the exit."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return result
