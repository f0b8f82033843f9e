"""Waits for results that come eventually, in place of fixed sleeps."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def pause(interval: float, since: float) -> float:
    """Looking often is a waste of CPU in a wait that has been long already."""
    return max(interval, min(0.5, (time.monotonic() - since) / 20))


def wait_until(
    condition: Callable[[], T], what: str = "the condition", *, timeout: float = 60, interval: float = 0.05
) -> T:
    """Returns the first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        if time.monotonic() > began + timeout:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(pause(interval, began))
    return value


def wait_for_value(
    read: Callable[[], T], expected: T, *, timeout: float = 60, interval: float = 0.05
) -> None:
    """Waits until `read() == expected`, and otherwise says what it was."""
    began = time.monotonic()
    while (value := read()) != expected:
        if time.monotonic() > began + timeout:
            raise AssertionError(f"waited {timeout:g} s for {expected!r}, but still got {value!r}")
        time.sleep(pause(interval, began))
