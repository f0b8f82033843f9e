"""How much placeholders may still put at risk. docs/approving-placeholders.md states the promise that this keeps."""

from typing import NamedTuple

from expander.core.memory.memory import Memory
from expander.core.memory.tally import Purchase
from expander.core.memory.timing import DAY, HOUR, UNUSED_NODE_GOES_IN, UNUSED_NODE_LIVES
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import quote

_SHARE_OF_THE_CLUSTER = 0.05
_FOR_ANY_CLUSTER = 6 * HOUR
_SHARE_FOR_ROOM = 0.75  # the rest is left for hedges


class Brake(NamedTuple):
    """In node-seconds."""

    allowance: float
    wasted: float
    """In the last day."""
    reserved: float
    """The worst case of the nodes on which no real pod has been seen."""
    why_on: str
    """A sentence, or empty while placeholders may buy."""

    def left(self, *, for_room: bool) -> float:
        share = _SHARE_FOR_ROOM if for_room else 1
        return 0 if self.why_on else max(0, share * self.allowance - self.wasted - self.reserved)

    @property
    def text(self) -> str:
        """Empty if no placeholder has bought a node lately."""
        if self.why_on or not (self.wasted or self.reserved):
            return self.why_on
        return (
            f"In the last 24 hours, placeholders wasted {self.wasted / HOUR:.1f} node-hours, of"
            f" {self.allowance / HOUR:.1f} that they may. {self.reserved / HOUR:.1f} more are reserved."
        )


def brake_of(memory: Memory, now: float) -> Brake:
    books, purchases = memory.books, memory.books.tally.purchases
    wasted_earlier = max((each.wasted for each in books.series if each.end <= now - DAY), default=0)
    wasted = max(0, books.tally.wasted - wasted_earlier)
    reserved = sum(_reserved(each, now) for each in purchases)
    # The cluster's size, now and over the day. Our own nodes must not raise our allowance.
    nodes = sum(each.registered for each in memory.status.groups.values()) if memory.status else 0
    nodes -= sum(each.nodes if each.is_open else len(each.unused) for each in purchases if each.came)
    recent = (each for each in books.series if each.start >= now - DAY)
    last_day = sum(usage.seconds for each in recent for usage in each.tiers.values()) - wasted - reserved
    allowance = _SHARE_OF_THE_CLUSTER * max(0, nodes * DAY, last_day) + _FOR_ANY_CLUSTER

    if overstayed := next((each for each in purchases if each.has_overstayed and each.unused), None):
        why_on = (
            f"Scale-down has not removed {overstayed.unused[0].name}, an unused node that {overstayed.name} bought in"
            f" {quote(overstayed.unused[0].group)}, so placeholders buy no more. Check the autoscaler's scale-down."
        )
    elif allowance - wasted < UNUSED_NODE_LIVES:
        why_on = (
            f"Placeholders have wasted {wasted / HOUR:.1f} of the {allowance / HOUR:.1f} node-hours that they may in"
            " a day, so they buy no node for now. Failover goes on."
        )
    elif now < books.paused_until:
        why_on = (
            f"Placeholders buy no node before {time_text(books.paused_until)}, since they may have wasted all that"
            " they may in a day. Failover goes on."
        )
    else:
        why_on = ""
    return Brake(allowance, wasted, reserved, why_on)


def _reserved(purchase: Purchase, now: float) -> float:
    lives = [max(purchase.reserve, now - each.since + UNUSED_NODE_GOES_IN) for each in purchase.unused]
    may_come = purchase.nodes - len(lives) if purchase.is_open else 0
    return sum(lives) + may_come * purchase.reserve
