"""Holds the simulated clock to the real one."""

import threading
import time

from .story import BEGINS, ENDS, SPOT_RETURNS

_SHARE_UNTIL_SPOT_RETURNS = 0.4  # of the real time: failing over takes minutes, and moving back an hour


class Pace:
    def __init__(self, seconds: float) -> None:
        """The whole story takes so many real seconds, on a machine that can keep up."""
        self._seconds = seconds
        self._began = time.monotonic()
        self._playing = threading.Event()
        self._playing.set()

    @property
    def is_paused(self) -> bool:
        return not self._playing.is_set()

    def pause(self) -> None:
        self._playing.clear()

    def play(self) -> None:
        self._playing.set()

    def wait_until(self, simulated: int) -> None:
        time.sleep(max(0, self._began + self._seconds * _share_at(simulated) - time.monotonic()))
        paused_at = time.monotonic()
        self._playing.wait()
        self._began += time.monotonic() - paused_at


def _share_at(simulated: int) -> float:
    before = min(1, (simulated - BEGINS) / (SPOT_RETURNS - BEGINS))
    after = max(0, (simulated - SPOT_RETURNS) / (ENDS - SPOT_RETURNS))
    return before * _SHARE_UNTIL_SPOT_RETURNS + after * (1 - _SHARE_UNTIL_SPOT_RETURNS)
