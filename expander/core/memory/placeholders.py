"""What we remember for placeholders: each one that was made, the calls behind orders, and lost nodes."""

from collections.abc import Iterable
from math import inf
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from expander.core.memory.timing import LONGEST_LAG
from expander.core.syntax.shapes import Count, Positive, Shape, Time

Purpose = Literal["hedge", "probe", "move-back"]
Stage = Literal["order", "cover", "keep", "guard"]
"""It makes the autoscaler order nodes; or waits for overdue nodes, so that no real pod does; or keeps new
nodes from being removed while they are empty; or keeps a node on which a Job runs."""
Kind = Literal["hedge", "probe", "move-back", "cover", "keep", "guard"]
Result = Literal[
    "ordered",
    "delivered",
    "covered",
    "moved",
    "finished",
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
"""Of all open orders. Covers and guards each have as many again, and keeps twice as many."""
_MOST_OF_A_KIND = 48  # a forgotten hedge would be made again
_MOST_PROBES = 10


class OrderPart(NamedTuple):
    """Some nodes of one order."""

    group: str
    placed: Time
    nodes: Count


class Placeholder(Shape, frozen=True, omit_defaults=True):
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
    """The names of those that it got, or is bound to."""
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
    def is_pinned(self) -> bool:
        """Its pods are bound to nodes by name, and may not be evicted. Other pods each need a new node."""
        return self.stage in ("keep", "guard")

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


def without_the_overdue(placeholders: tuple[Placeholder, ...], now: float) -> tuple[Placeholder, ...]:
    """Ends those that no replica has ended at their deadlines, as when placeholders were turned off."""
    overdue = [each for each in placeholders if each.result is None and now > each.until + LONGEST_LAG]
    ended = (
        replace(each, ended=each.until, result="withdrawn", detail="Its time is up.") for each in overdue
    )
    return newest_placeholders((*placeholders, *ended)) if overdue else placeholders


def newest_placeholders(placeholders: Iterable[Placeholder]) -> tuple[Placeholder, ...]:
    """Oldest first. Of two accounts of one placeholder, the one that saw it end first counts."""
    series: dict[tuple[Purpose, Stage], dict[int, Placeholder]] = {}
    for each in sorted(set(placeholders), key=lambda each: (each.number, each.ended, repr(each))):
        series.setdefault((each.purpose, each.stage), {}).setdefault(each.number, each)
    kept = []
    for (purpose, _), numbered in series.items():
        oldest = max(numbered) - (_MOST_PROBES if purpose == "probe" else _MOST_OF_A_KIND)
        kept += [each for number, each in numbered.items() if number > oldest or each.result is None]
    return tuple(sorted(kept, key=lambda each: (each.made, each.purpose, each.stage, each.number)))
