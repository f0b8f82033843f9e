"""Waits for results that come eventually, in place of fixed sleeps."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(
    condition: Callable[[], T], what: str = "the condition", *, timeout: float = 60, interval: float = 0.05
) -> T:
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return value


def wait_for_value(
    read: Callable[[], T], expected: T, *, timeout: float = 60, interval: float = 0.05
) -> None:
    """Waits until `read() == expected`, and otherwise says what it was."""
    deadline = time.monotonic() + timeout
    while (value := read()) != expected:
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {expected!r}, but still got {value!r}")
        time.sleep(interval)
