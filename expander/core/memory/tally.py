"""What placeholders have bought, wasted and moved, as the cluster's nodes and pods have shown it."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from expander.core.memory.series import Amount
from expander.core.memory.timing import PURCHASE_IS_KEPT_FOR
from expander.core.syntax.shapes import Count, Shape, Time


class NewNode(NamedTuple):
    name: str
    group: str
    since: Time
    """From when its life would be waste."""
    is_used: bool = False
    """A real pod has been seen on it."""


class Purchase(Shape, frozen=True, omit_defaults=True):
    """The nodes of one placeholder. It is stored before the placeholder is made, and reserves their worst case."""

    name: str
    made: Time
    groups: Annotated[tuple[str, ...], Meta(min_length=1)]
    """All that its pods could make grow."""
    nodes: Count
    """How many are ours, of those that came or may come. It falls as they go."""
    reserve: Time
    """How long one of them may stay unused."""
    is_room: bool = False
    came: tuple[NewNode, ...] = ()
    """There are more than `nodes` if the groups grew for real pods too."""
    closed_at: Time = inf
    """From when no more can come."""
    has_overstayed: bool = False
    """An unused node has stayed for longer than scale-down should have let it."""

    @property
    def ours(self) -> list[NewNode]:
        """New nodes look alike, so the unused ones count as ours."""
        return sorted(self.came, key=lambda each: (each.is_used, each.name))[: self.nodes]

    @property
    def missing(self) -> int:
        return max(0, self.nodes - len(self.came))

    @property
    def unused(self) -> list[NewNode]:
        return [each for each in self.ours if not each.is_used]

    @property
    def is_open(self) -> bool:
        return self.closed_at == inf

    @property
    def is_settled(self) -> bool:
        return not (self.is_open or self.unused)


class Leaving(NamedTuple):
    """A node that may be drained into our room."""

    group: str
    pods: Count
    cpus: Amount
    """That its pods request."""
    is_marked: bool
    """Scale-down has tainted it."""


class Drained(NamedTuple):
    """The nodes of a group that moving back has removed, until the group grows again."""

    nodes: Count
    cpus: Amount
    target: Count
    """The group's, as last seen."""


class Tally(Shape, frozen=True, omit_defaults=True):
    changed_at: Time = 0
    looked_at: Time = 0
    """When the nodes were listed that it was last compared with."""
    purchases: tuple[Purchase, ...] = ()
    """Oldest first."""
    leaving: Mapping[str, Leaving] = {}
    """By node."""
    drained: Mapping[str, Drained] = {}
    room: Mapping[str, Amount] = {}
    """By group: the nodes that were bought for the drained ones, used or not."""
    moved_at: Time = 0
    """When the last one was drained."""
    moved: Mapping[str, Count] = {}
    wasted: Amount = 0
    restarted: Count = 0
    """These three are totals: drained nodes by group, node-seconds, and pods."""


def with_purchases(tally: Tally, purchases: Iterable[Purchase]) -> Tally:
    """Adds those that it has not heard of. An old one may have been settled and forgotten."""
    known = {(each.name, each.made) for each in tally.purchases}
    since = tally.changed_at - PURCHASE_IS_KEPT_FOR
    new = [each for each in purchases if each.made > since and (each.name, each.made) not in known]
    if not new:
        return tally
    return replace(tally, purchases=tuple(sorted((*tally.purchases, *new), key=lambda p: (p.made, p.name))))


def joined_tallies(one: Tally, other: Tally) -> Tally:
    """The one that has counted more, whole. What only the other has seen, the next look counts once."""
    if one == other:
        return one
    behind, ahead = sorted((one, other), key=_progress_of)
    return with_purchases(ahead, behind.purchases)


def _progress_of(tally: Tally) -> tuple[object, ...]:
    text = repr(tally)  # at a tie, the shorter one was cut to fit the state
    return tally.wasted, tally.restarted, tally.changed_at, len(text), text
