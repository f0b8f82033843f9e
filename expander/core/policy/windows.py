"""The times of the week at which moving back may run."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Window(NamedTuple):
    days: frozenset[int]
    """On which it opens. Monday is 0."""
    opens: timedelta
    closes: timedelta
    """Both by the wall clock, from the midnight before it opens."""
    zone: ZoneInfo

    def spans_around(self, now: float) -> Iterator[tuple[float, float]]:
        today = datetime.combine(datetime.fromtimestamp(now, self.zone).date(), time(), self.zone)
        for midnight in (today + timedelta(days) for days in range(-1, 8)):
            if midnight.weekday() in self.days:
                yield (midnight + self.opens).timestamp(), (midnight + self.closes).timestamp()


def next_opening(windows: Sequence[Window], now: float) -> float:
    """Now, if one is open or there are none."""
    spans = (span for window in windows for span in window.spans_around(now))
    return min((max(now, opens) for opens, closes in spans if now < closes), default=now)
