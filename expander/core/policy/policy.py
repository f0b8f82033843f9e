"""A valid configuration, from either key of the ConfigMap or both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from expander.core.model.decision import Placement
from expander.core.model.request import Pod
from expander.core.policy.classes import Classifier, GroupClass
from expander.core.policy.ladder import NODES, Ladder, Tier
from expander.core.policy.pod_rules import PodRule, PodTraits
from expander.core.policy.prices import Price
from expander.core.policy.windows import Window
from expander.core.syntax.durations import format_duration
from expander.core.syntax.patterns import PatternSet
from expander.core.syntax.shapes import Positive, Shape, Time

DEFAULT_PROVISION_TIMEOUT = 15 * 60
DEFAULT_BOOT_TIME = 3 * 60
DEFAULT_WITHIN = 40 * 60


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    pods: tuple[PodRule, ...]
    tiers: tuple[Tier, ...]
    waits: bool = False
    max_wait: float | None = None
    line: int | None = None

    @cached_property
    def overdue(self) -> "Workload | None":
        """What its pods belong to once they are `max_wait` old: the same tiers, without the waiting."""
        if self.max_wait is None:
            return None
        return Workload(f"{self.name} (after {format_duration(self.max_wait)})", self.pods, self.tiers)

    def selects(self, pod: Pod) -> bool:
        return any(rule.selects(pod) for rule in self.pods)


class Failover(Shape, frozen=True, rename={"hold": "for", "boot_time": "bootTime"}):
    hold: Time = 30 * 60
    groups: Positive = 1
    after: Time | None = None
    boot_time: Time | None = None
    """How long a node is expected to take. Set if, and only if, failover is `auto`."""


class MoveBack(NamedTuple):
    sources: tuple[GroupClass, ...]
    """The `from` key."""
    at_once: int | Fraction = 5
    """Nodes of room, or a share of the nodes that are left to move."""
    within: float = DEFAULT_WITHIN
    settle: float = 5 * 60
    windows: tuple[Window, ...] = ()
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Policy:
    patterns: PatternSet = field(default_factory=PatternSet)
    priorities: tuple[Tier, ...] = ()
    """From the key `priorities`, highest first."""
    classes: tuple[GroupClass, ...] = ()
    never: tuple[GroupClass, ...] = ()
    tiers: tuple[Tier, ...] = ()
    workloads: tuple[Workload, ...] = ()
    failover: Failover | None = None
    provision_timeout: float = DEFAULT_PROVISION_TIMEOUT
    """The autoscaler's timeout for a scale-up, in seconds."""
    boot_times: tuple[tuple[GroupClass, float], ...] = ()
    """The expected boot time by class, in seconds. Both describe the cluster, so an edit of them ends no hold."""
    tie_breakers: tuple[str, ...] = ()
    tie_breakers_line: int | None = None
    prices: tuple[Price, ...] = ()
    move_back: MoveBack | None = None

    def bars(self, group: str, classifier: Classifier) -> Placement | None:
        """The class of `never` that holds the group."""
        for group_class in self.never:
            membership = classifier.membership(group_class, group)
            if membership.member and membership.certain:  # a guess must not stop a scale-up
                return Placement(group_class.name, membership.because, membership.line, group_class.key)
        return None

    @cached_property
    def priorities_ladder(self) -> Ladder:
        return Ladder(tier for tier in self.priorities if tier.can_win)

    @cached_property
    def turns(self) -> tuple[Workload, ...]:
        """The workloads in order, each after its own overdue pods."""
        return tuple(each for workload in self.workloads for each in (workload.overdue, workload) if each)

    @cached_property
    def ladders(self) -> Mapping[Workload | None, Ladder]:
        """For each workload, and under None for all other pods."""
        top = Ladder(self.tiers) if self.tiers else self.priorities_ladder
        ladders: dict[Workload | None, Ladder] = {None: top}
        alike: dict[object, Ladder] = {}  # many workloads have the same tiers, and then share the work
        for workload in self.turns:
            key = (workload.waits, *((t.classes, repr(t.up_to), repr(t.split)) for t in workload.tiers))
            if key not in alike:
                alike[key] = Ladder(workload.tiers if workload.waits else workload.tiers + top.tiers)
            ladders[workload] = alike[key]
        return ladders

    @cached_property
    def pod_traits(self) -> PodTraits:
        return PodTraits([rule for workload in self.workloads for rule in workload.pods])

    @cached_property
    def reads_labels(self) -> bool:
        """Or anything else of nodes. `auto` reads their zone, live prices their type, and `upTo` their capacity."""
        classes = (*self.classes, *(price.applies_to for price in self.prices))
        return (
            (self.failover is not None and self.failover.boot_time is not None)
            or not {"cheapest", "least-reclaimed", "preferred-affinity", "zone-balance"}.isdisjoint(
                self.tie_breakers
            )
            or any(rule.labels or rule.capacity_type for each in classes for rule in each.rules)
            or any(resource != NODES for tier in self.all_tiers for resource in tier.up_to or ())
        )

    @property
    def all_tiers(self) -> list[Tier]:
        return [*self.tiers, *(tier for workload in self.workloads for tier in workload.tiers)]

    @cached_property
    def mentioned(self) -> Ladder:
        """Every class and priority in force. A group on none of them is one that the author overlooked."""
        numbered = () if self.tiers else tuple(tier.classes[0] for tier in self.priorities)
        return Ladder([Tier(numbered + self.classes)])

    @cached_property
    def needs_status(self) -> bool:
        return self.failover is not None or any(tier.up_to or tier.split for tier in self.all_tiers)

    @property
    def ranks_groups(self) -> bool:
        """Without top-level tiers of either kind, a group that nothing matches is at no disadvantage."""
        return bool(self.priorities or self.tiers)

    @property
    def is_priorities_alone(self) -> bool:
        return not (self.tiers or self.never or self.workloads or self.tie_breakers or self.failover)
