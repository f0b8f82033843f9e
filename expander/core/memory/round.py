"""How moving back stands: its round, and what the last survey found. Of two replicas' records, the later counts."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from expander.core.syntax.shapes import Count, Shape, Time


class Phase(StrEnum):
    IDLE = "idle"
    ORDERING = "ordering"
    """Room is on order."""
    READY = "ready"
    """Room is kept, and scale-down has no candidate."""
    DRAINING = "draining"
    """Scale-down has candidates, and removes them after its unneeded time."""


class Setback(Shape, frozen=True):
    """A round whose room was not used. The nodes that it left are tried again later, one at a time."""

    at: Time
    retry_at: Time
    tries: Count
    nodes: Count
    """How many it left. Once one of them has gone, it is over."""
    cause: str


class Round(Shape, frozen=True, omit_defaults=True):
    since: Time = 0
    """When the phase began."""
    phase: Phase = Phase.IDLE
    room_since: Time = 0
    """When this round first had room. 0 until then."""
    setback: Setback | None = None
    """The latest."""


class Stay(NamedTuple):
    """One thing that keeps a node."""

    node: str
    reason: str
    pod: str
    """Empty if it is about the node."""
    cause: str
    cure: str


class Findings(Shape, frozen=True, omit_defaults=True):
    changed_at: Time = 0
    staying: Mapping[str, Count] = {}
    """By group: the nodes that cannot move now."""
    stays: tuple[Stay, ...] = ()
    """Of the first few of those."""
    trouble: str = ""
    """Why the cluster could not be read, as a sentence."""
