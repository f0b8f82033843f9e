"""The drill's time."""

import re
import time
from typing import Any

from expander.core.syntax.durations import parse_duration

_DURATION = re.compile(r"(\d+[hms])+")


class Clock:
    """Stands at 0 until `start`, and then runs `speed` times faster than the wall's clock."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self._started: float | None = None

    def start(self) -> None:
        self._started = time.monotonic()

    def now(self) -> float:
        return 0 if self._started is None else (time.monotonic() - self._started) * self.speed / 60

    def seconds(self, minutes: float) -> float:
        """How long that takes on the wall's clock."""
        return minutes * 60 / self.speed

    def shorten(self, value: Any) -> Any:
        """A copy in which every duration, such as "15m", is `speed` times shorter, and an hour as much dearer."""
        if isinstance(value, dict):
            return {
                key: round(item * self.speed, 6) if key == "hourly" else self.shorten(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.shorten(item) for item in value]
        if isinstance(value, str) and _DURATION.fullmatch(value):
            return f"{round(parse_duration(value) / self.speed, 3):g}s"
        return value
