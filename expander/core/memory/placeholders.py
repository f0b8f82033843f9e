"""What we remember for placeholders: each one that was made, the calls behind orders, and lost nodes."""

from collections.abc import Iterable
from math import inf
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from expander.core.syntax.shapes import Count, Positive, Shape, Time

Purpose = Literal["hedge", "probe", "move-back"]
Stage = Literal["order", "cover", "keep"]
"""It makes the autoscaler order nodes; or waits for overdue nodes, so that no real pod does; or keeps new
nodes from being removed while they are empty."""
Kind = Literal["hedge", "probe", "move-back", "cover", "keep"]
Result = Literal[
    "ordered",
    "delivered",
    "covered",
    "moved",
    "withdrawn",
    "shadow",
    "failed",
    "not-ordered",
    "no-new-node",
    "stuck",
    "lost",
    "refused",
]

MOST_PODS = 100
"""Of all open placeholders that can cost a node. Covers cost none, and have as many again."""
_MOST_OF_A_KIND = 48  # a forgotten hedge would be made again
_MOST_PROBES = 10


class OrderPart(NamedTuple):
    """Some nodes of one order."""

    group: str
    placed: Time
    nodes: Count


Worth = Annotated[float, Meta(ge=0, lt=1e9)]


class Move(Shape, frozen=True, omit_defaults=True):
    """Where a placeholder stands in moving back. All counts are of the nodes in `from`."""

    round: Time
    step: Time
    """When each began."""
    wish: Positive
    """The pace: for how many nodes the step would make room if nothing limited it."""
    staying: Count
    """Those that were no candidates for scale-down when the step began."""
    worth: Worth
    """For how many this placeholder's nodes have the capacity."""
    unmovable: Count = 0
    """Those that an earlier round could not move, while it moved others."""
    is_retry: bool = False
    had_room: bool = False
    """The retry found some of the earlier room still free."""
    gain: Count | None = None
    """Set if its room was let go since too few became candidates: how many did."""
    did_not_fit: bool = False
    """A node came for it and stayed, and its pod did not get it."""
    cause: str = ""
    """Why its round is likely stuck."""


class Placeholder(Shape, frozen=True, omit_defaults=True, rename={"parts": "shares", "called_at": "asked"}):
    """One Job. It is written once when the Job is made, and once more when it ends."""

    purpose: Purpose
    stage: Stage
    number: Positive
    group: str
    pods: Annotated[int, Meta(ge=1, le=MOST_PODS)]
    made: Time
    until: Time
    why: str = ""
    """A sentence."""
    target: Count = 0
    """What its progress is measured from: the target of its group or, to keep nodes, of those in `from`."""
    parts: tuple[OrderPart, ...] = ()
    """Nodes on order that, thanks to it, no real pod needs."""
    called_at: Time = 0
    """The time of the call that a hedge repeats."""
    nodes: tuple[str, ...] = ()
    """The names of those that a move-back got, or keeps."""
    fallbacks: Count = 0
    """Of a move-back: how many fallback nodes the groups in `from` had ever been given."""
    move: Move | None = None
    ended: Time = inf
    result: Result | None = None
    detail: str = ""
    """A sentence about how it ended."""

    def __post_init__(self) -> None:
        if (self.result is None) != (self.ended == inf):
            raise ValueError("`ended` and `result` go together")

    @property
    def kind(self) -> Kind:
        return self.purpose if self.stage == "order" else self.stage

    @property
    def name(self) -> str:
        """Two replicas that want the same thing arrive at the same name, and only one can make the Job."""
        return f"{self.purpose}-{'' if self.stage == 'order' else self.stage + '-'}{self.number}"


class PastCall(NamedTuple):
    """A call for real pods, as far as a hedge must repeat it."""

    time: float
    workload: str
    """Empty for pods of no workload."""
    chosen: tuple[str, ...]
    nodes: tuple[tuple[str, int], ...]
    """The groups that those pods fit, with the nodes that each would need for them."""


class Loss(NamedTuple):
    """Nodes that went although the group still wanted them."""

    as_of: Time
    """By the autoscaler's clock, which is the same on every replica."""
    group: str
    nodes: Count


def newest_placeholders(placeholders: Iterable[Placeholder]) -> tuple[Placeholder, ...]:
    """Oldest first. Of two accounts of one placeholder, the one that saw it end first counts."""
    series: dict[tuple[Purpose, Stage], dict[int, Placeholder]] = {}
    for each in sorted(set(placeholders), key=lambda each: (each.number, each.ended, repr(each))):
        series.setdefault((each.purpose, each.stage), {}).setdefault(each.number, each)
    kept = []
    for (purpose, _), numbered in series.items():
        kept += list(numbered.values())[-(_MOST_PROBES if purpose == "probe" else _MOST_OF_A_KIND) :]
    return tuple(sorted(kept, key=lambda each: (each.made, each.purpose, each.stage, each.number)))
