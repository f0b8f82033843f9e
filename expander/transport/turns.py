"""Whose request is received next, and ending the calls that stall.

A request takes several times its size while it is received, and none is received before its turn.
So the number of turns bounds memory.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

import grpc

from expander.service.running import Worker

AT_ONCE = 2
MOST_WAITING = 16
"""Of calls in no hurry. Their number is bounded so that a thread is always left for the autoscaler."""
SECONDS_TO_SEND = 10
SECONDS_TO_SEND_IN_THE_WAY = 2
SECONDS_UNTIL_STUCK = 30
TICK = 0.25
_URGENT_SECONDS = 6  # the autoscaler gives us 5
_SHORTEST_PAUSE = 1
_SECONDS_TO_GIVE_WAY = 5  # a stream of calls must not stop other work for good

P = ParamSpec("P")
T = TypeVar("T")


class NoTurn(Exception):
    """Too many calls are waiting, or the caller left before its turn."""


@dataclass(eq=False)
class Turn:
    caller: grpc.ServicerContext
    deadline: float
    is_urgent: bool
    is_receiving: bool = True
    has_stalled: bool = False
    seconds: float = 0
    """Counted in ticks, so that a caller is not blamed for time in which we did not run."""


class Turns(Worker):
    def __init__(self) -> None:
        super().__init__("turns")
        self._changed = threading.Condition()
        self._waiting: list[Turn] = []
        self._taken: list[Turn] = []
        self._ticked_at = time.monotonic()
        self._last_pause = (0.0, 0.0)  # when it ended, and its length
        self._gives_way_from = 0.0

    def give_way(self) -> None:
        """For work in the background, which shares one interpreter with the calls."""

        def is_clear() -> bool:
            return not any(turn.is_urgent for turn in self._taken)

        with self._changed:
            if time.monotonic() >= self._gives_way_from and not self._changed.wait_for(
                is_clear, _SECONDS_TO_GIVE_WAY
            ):
                self._gives_way_from = time.monotonic() + _SECONDS_TO_GIVE_WAY

    def giving_way(self, work: Callable[P, T]) -> Callable[P, T]:
        def after_the_calls(*args: P.args, **kwargs: P.kwargs) -> T:
            self.give_way()
            return work(*args, **kwargs)

        return after_the_calls

    @contextmanager
    def take(self, caller: grpc.ServicerContext) -> Iterator[Turn]:
        """The call with the nearest deadline goes first. Raises NoTurn."""
        left = caller.time_remaining()
        turn = Turn(caller, time.monotonic() + left, is_urgent=left <= _URGENT_SECONDS)
        with self._changed:
            if len(self._waiting) >= MOST_WAITING and not turn.is_urgent:
                raise NoTurn(f"{len(self._waiting)} other calls were waiting")
            self._waiting.append(turn)
            try:
                while len(self._taken) >= AT_ONCE or turn is not min(self._waiting, key=lambda t: t.deadline):
                    if not caller.is_active():
                        raise NoTurn("its caller left while it waited for other calls")
                    self._changed.wait()
                self._taken.append(turn)
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
        try:
            yield turn
        finally:
            with self._changed:
                self._taken.remove(turn)
                self._changed.notify_all()

    def why_stuck(self) -> str | None:
        if sum(turn.seconds >= SECONDS_UNTIL_STUCK for turn in self._taken.copy()) < AT_ONCE:
            return None
        return f"every gRPC worker has been busy with one call for more than {SECONDS_UNTIL_STUCK} s"

    def recent_pause(self) -> float:
        """For how many seconds this process has just been kept from running. Usually 0."""
        now = time.monotonic()
        if (unnoticed := now - self._ticked_at) >= _SHORTEST_PAUSE:
            return unnoticed
        ended, seconds = self._last_pause
        return seconds if now - ended < _URGENT_SECONDS else 0

    def run(self) -> None:
        self._ticked_at = time.monotonic()
        while not self.stopped.wait(TICK):
            self.tick()

    def tick(self) -> None:
        now = time.monotonic()
        if now - self._ticked_at >= _SHORTEST_PAUSE:
            self._last_pause = (now, now - self._ticked_at)
        self._ticked_at = now
        with self._changed:
            for turn in self._taken:
                turn.seconds += TICK
            is_in_the_way = any(turn.is_urgent for turn in self._waiting)
            patience = SECONDS_TO_SEND_IN_THE_WAY if is_in_the_way else SECONDS_TO_SEND
            stalled = [turn for turn in self._taken if turn.is_receiving and turn.seconds >= patience]
            if stalled:
                turn = max(stalled, key=lambda each: each.deadline)
                turn.is_receiving, turn.has_stalled = False, True
                turn.caller.cancel()
            self._changed.notify_all()
