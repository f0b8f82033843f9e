"""All that we remember, as one immutable value.

It holds no automatic hold: those follow from its facts. So an idle replica agrees with a busy one, replicas can
merge what they know, and a recorded decision can be replayed under any policy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus, Status
from expander.core.memory.books import Books
from expander.core.memory.history import NO_HISTORY, History
from expander.core.memory.look import NO_LOOK, Look
from expander.core.memory.manual import ManualHold
from expander.core.memory.placeholders import Kind, Loss, PastCall, Placeholder
from expander.core.memory.round import Findings, Round
from expander.core.memory.templates import Claim, Template
from expander.core.memory.timing import STALE_AFTER
from expander.core.policy.policy import Failover
from expander.core.policy.prices import NO_PRICES, PriceList
from expander.core.syntax.shapes import Shape, Time

MOST_VANISHED_GROUPS = 1_000


class Edit(Shape, frozen=True):
    """The `failover` settings of the newest valid revision, and when they came."""

    at: Time
    failover: Failover | None = None


class Offer(NamedTuple):
    """A call in which a group was offered, and whose scale-up a status may yet show."""

    called_at: float
    chosen: frozenset[str]
    has_waited: bool = False
    """One status has come since."""


@dataclass(frozen=True)
class Memory:
    status: Status | None = None
    """The latest that listed groups."""
    written_at: float = 0.0
    """When that was written, by our clock."""
    is_current: bool = False
    """False once it has been deleted, or replaced by one that lists nothing."""
    histories: Mapping[str, History] = field(default_factory=dict)

    placeholders: tuple[Placeholder, ...] = ()
    """Oldest first, like the next two."""
    calls: tuple[PastCall, ...] = ()
    losses: tuple[Loss, ...] = ()
    books: Books = field(default_factory=Books)
    round: Round = field(default_factory=Round)
    findings: Findings = field(default_factory=Findings)

    edit: Edit | None = None
    cleared_at: float | None = None
    """When `failover` was last changed, which ends every automatic hold."""
    manual_holds: tuple[ManualHold, ...] = ()

    templates: Mapping[str, Template] = field(default_factory=dict)
    prices: PriceList = NO_PRICES
    """The live ones. Each replica reads them for itself."""
    claim: Claim | None = None
    templates_read_at: float | None = None
    replies: tuple[Mapping[str, frozenset[int]], ...] = ()
    """Newest first: the pods for which each group was chosen."""
    unseen_replies: int = 0
    """How many of those came after the latest status, which cannot show their orders."""
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """By group."""
    suspects: Mapping[str, float] = field(default_factory=dict)
    """Groups that a call showed to have failed, and when. The next status confirms that, or it lapses."""
    look: Look = NO_LOOK

    def groups_at(self, now: float) -> Mapping[str, GroupStatus] | None:
        """None when the status is missing or stale."""
        if self.status and self.is_current and now - self.written_at < STALE_AFTER:
            return self.status.groups
        return None

    @property
    def trusted(self) -> Mapping[str, Template]:
        return self.claim.trusted if self.claim else self.templates

    def past(self, group: str) -> History:
        return self.histories.get(group, NO_HISTORY)

    def instance_type(self, group: str) -> str | None:
        """Of the sample by which the autoscaler compares the group with others."""
        return template.node.instance_type if (template := self.templates.get(group)) else None

    def placeholders_of(self, *kinds: Kind) -> list[Placeholder]:
        return [each for each in self.placeholders if each.kind in kinds]

    @property
    def open_placeholders(self) -> list[Placeholder]:
        return [each for each in self.placeholders if each.result is None]


def with_edit(memory: Memory, failover: Failover | None, at: float) -> Memory:
    known = memory.edit
    if known and (known.failover == failover or known.at > at):  # another replica may have seen a later one
        return memory
    return replace(
        memory, edit=Edit(at, failover), cleared_at=at if known and known.failover else memory.cleared_at
    )
