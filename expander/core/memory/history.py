"""The facts that we keep about one group. No policy is needed to gather them, and none is a conclusion."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from expander.core.cluster.signs import Sign
from expander.core.syntax.shapes import Count, Positive, Time

MOST_DIVERSIONS = 8
SHORT = Meta(max_length=100)  # we write shorter lists, and a far longer one would slow every status


class Span(NamedTuple):
    """From the first to the last time that something was seen."""

    start: Time
    end: Time


class Failure(NamedTuple):
    start: Time
    end: Time
    sign: Sign
    cause: str = ""
    """Kept for the newest failure only, since the cloud's words are long."""


class Order(NamedTuple):
    """A rise in the group's target, as far as it has not been filled."""

    placed: Time
    nodes: Positive
    is_timed: bool = True
    """False if it was there when we began to look, so that it may be older than `placed`."""


class Boot(NamedTuple):
    as_of: Time
    """The time of the status that showed the node, which is the same on every replica."""
    seconds: Annotated[float, Meta(gt=0, lt=1e11)]


class Diversion(NamedTuple):
    """Nodes that the autoscaler ordered of a group, after a call in which we chose others."""

    called_at: Time
    nodes: Positive
    is_across_types: bool = False
    """None of the chosen groups had its instance type."""


class Seen(NamedTuple):
    """What the next status is compared with."""

    target: Count
    registered: Count
    ready: Count
    unready: Count
    long_unregistered: Count
    is_growing: bool
    sign: Sign | None


class Progress(NamedTuple):
    """What follows from the run of statuses as a whole. Of two replicas' versions, the later one counts."""

    as_of: Time = 0
    """The time of the status that last changed `seen`. 0 until one has."""
    seen: Seen | None = None
    orders: Annotated[tuple[Order, ...], SHORT] = ()
    unfilled: Annotated[tuple[Span, ...], SHORT] = ()
    """Orders that ended without a node."""
    stalls: Annotated[tuple[Span, ...], SHORT] = ()
    """Times of being InProgress with no new node. Whether one is a failure depends on `after`."""


class History(NamedTuple):
    failures: tuple[Failure, ...] = ()
    progress: Progress = Progress()
    boots: tuple[Boot, ...] = ()
    last_delivery: float | None = None
    released_at: float | None = None
    diversions: tuple[Diversion, ...] = ()

    @property
    def could_hold(self) -> bool:
        progress = self.progress
        return bool(self.failures or progress.orders or progress.unfilled or progress.stalls)

    @property
    def is_failing(self) -> bool:
        """It has delivered no node since its last failure."""
        return bool(self.failures) and self.failures[-1].end > (self.last_delivery or 0)

    def without_orders(self) -> "History":
        return self._replace(progress=self.progress._replace(seen=None, orders=()))

    def since(self, horizon: float) -> "History":
        failures, unfilled, stalls = self.failures, self.progress.unfilled, self.progress.stalls
        if not (
            (failures and failures[0].end <= horizon)
            or (unfilled and unfilled[0].end <= horizon)
            or (stalls and stalls[0].end <= horizon)
        ):
            return self
        return self._replace(
            failures=tuple(each for each in failures if each.end > horizon),
            progress=self.progress._replace(
                unfilled=tuple(each for each in unfilled if each.end > horizon),
                stalls=tuple(each for each in stalls if each.end > horizon),
            ),
        )


NO_HISTORY = History()
