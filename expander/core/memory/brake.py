"""How much placeholders may still put at risk. docs/approving-placeholders.md states the promise that this keeps."""

from math import inf
from typing import NamedTuple

from expander.core.memory.accounts import Purchase
from expander.core.memory.history import Span
from expander.core.memory.memory import Memory
from expander.core.memory.timing import DAY, FIRST_BRAKE, HOUR, UNUSED_NODE_GOES_IN, UNUSED_NODE_LIVES
from expander.core.policy.policy import DEFAULT_WITHIN
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import quote

_SHARE_OF_THE_CLUSTER = 0.05
_FOR_ANY_CLUSTER = 6 * HOUR
_SHARE_FOR_ROOM = 0.75  # the rest is left for hedges


class Brake(NamedTuple):
    allowance: float
    wasted: float
    """In the last day."""
    reserved: float
    """The worst case of the nodes that are not known to be used."""
    overstayed: Purchase | None
    """One whose nodes scale-down should have removed by now."""
    paused_until: float

    @property
    def is_spent(self) -> bool:
        return self.overstayed is not None or self.allowance - self.wasted < UNUSED_NODE_LIVES

    def is_on(self, now: float) -> bool:
        return self.is_spent or now < self.paused_until

    def why_none_is_left(self, now: float) -> str:
        if self.overstayed:
            return (
                f"Scale-down has not removed unused nodes that {self.overstayed.name} bought in"
                f" {quote(self.overstayed.groups[0])}, so placeholders buy no more. Check the autoscaler's scale-down."
            )
        wasted = (
            f"Placeholders have wasted {self.wasted / HOUR:.1f} of the {self.allowance / HOUR:.1f} node-hours"
        )
        if self.is_on(now):
            until = f" before {time_text(self.paused_until)}" if now < self.paused_until else " for now"
            return f"{wasted} that they may in a day, so they buy no node{until}. Failover goes on."
        return (
            f"{wasted} that they may in a day, and {self.reserved / HOUR:.1f} are reserved for nodes that are not"
            " yet known to be used. The rest is for hedges."
        )

    def left(self, now: float, *, for_room: bool) -> float:
        share = _SHARE_FOR_ROOM if for_room else 1
        return 0 if self.is_on(now) else max(0, share * self.allowance - self.wasted - self.reserved)


def brake_of(memory: Memory, now: float) -> Brake:
    accounts = memory.accounts
    purchases = [each for each in accounts.purchases if each.closed_at == inf]
    hours = [each for each in accounts.hours if each.start + HOUR > now - DAY]
    # Our own nodes must not raise our allowance.
    present = cluster_size(memory) - sum(each.in_doubt for each in purchases)
    past = sum(
        each.fewest_nodes * max(0, min(now, each.start + HOUR) - max(each.start, now - DAY)) for each in hours
    )
    reserved = sum(
        each.to_come * each.reserve
        + each.in_doubt * max(each.reserve, now - each.since + UNUSED_NODE_GOES_IN)
        for each in purchases
    )
    return Brake(
        _SHARE_OF_THE_CLUSTER * max(present * DAY, past) + _FOR_ANY_CLUSTER,
        sum(each.wasted for each in hours),
        reserved,
        next((each for each in purchases if _has_overstayed(each, memory, now)), None),
        accounts.pause.end if accounts.pause else -inf,
    )


def next_pause(last: Span | None, now: float) -> Span:
    """Twice as long as the last one, unless a day has passed without."""
    if last and now < last.end:
        return last
    length = 2 * (last.end - last.start) if last and now < last.end + DAY else FIRST_BRAKE
    return Span(now, now + min(DAY, length))


def cluster_size(memory: Memory) -> int:
    return sum(each.registered for each in memory.status.groups.values()) if memory.status else 0


def candidates_in(memory: Memory, groups: tuple[str, ...]) -> int:
    listed = memory.status.groups if memory.status else {}
    return sum(listed[group].candidates for group in groups if group in listed)


def released_at(memory: Memory, groups: tuple[str, ...]) -> float:
    """When the last placeholder left these groups. Infinite while one is there."""
    return max((each.ended for each in memory.placeholders if each.group in groups), default=-inf)


def _has_overstayed(purchase: Purchase, memory: Memory, now: float) -> bool:
    if not (purchase.in_doubt and candidates_in(memory, purchase.groups)):
        return False
    longest = purchase.reserve if purchase.is_room else DEFAULT_WITHIN + UNUSED_NODE_GOES_IN
    return now > max(purchase.since + longest, released_at(memory, purchase.groups) + UNUSED_NODE_LIVES)
