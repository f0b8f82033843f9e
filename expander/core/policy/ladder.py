"""Tiers in order of preference, and a group's position among them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from expander.core.model.request import Resources
from expander.core.policy.classes import Classifier, GroupClass, Membership, Rule

LOWEST_WINNING_PRIORITY = -1
NODES = "nodes"
"""In `upTo`, it stands beside the resources of a node."""


@dataclass(frozen=True, eq=False)
class Tier:
    classes: tuple[GroupClass, ...]
    up_to: Resources | None = None
    split: Mapping[str, float] | None = None
    """Weights by class name."""
    priority: int | None = None
    """Set when the tier comes from `priorities`."""

    @property
    def can_win(self) -> bool:
        return self.priority is None or self.priority >= LOWEST_WINNING_PRIORITY

    @property
    def name(self) -> str:
        return " + ".join(group_class.name for group_class in self.classes)

    def __str__(self) -> str:
        return f"tier {self.name}" if self.priority is None else f"priority {self.priority}"


class Position(NamedTuple):
    rank: int
    """The index of its class's first tier. Groups in no tier rank one past the last."""
    group_class: GroupClass | None = None
    membership: Membership | None = None
    unknown: tuple[str, ...] = ()
    """Higher classes that might hold the group, if we had its labels."""


class Ladder:
    def __init__(self, tiers: Iterable[Tier]) -> None:
        self.tiers = tuple(tiers)
        self.has_limits = any(tier.up_to for tier in self.tiers)
        self.ranks_of: dict[GroupClass, list[int]] = {}
        """A class comes again only after a tier with `upTo`."""
        for rank, tier in enumerate(self.tiers):
            for member in tier.classes:
                ranks = self.ranks_of.setdefault(member, [])
                if not ranks or self.tiers[ranks[-1]].up_to:
                    ranks.append(rank)
        self.classes = tuple(self.ranks_of)
        """Best first."""
        self._classes = [(ranks[0], member) for member, ranks in self.ranks_of.items()]
        # Indexed by pattern and by label, so that placing a group does not walk a thousand tiers.
        self._by_pattern: dict[str, list[int]] = {}
        self._by_label: dict[str, dict[str | None, list[int]]] = {}
        self._open_to_all: list[int] = []
        for index, (_, group_class) in enumerate(self._classes):
            for rule in group_class.rules:
                self._index(rule, index)

    def _index(self, rule: Rule, index: int) -> None:
        requirements = rule.labels.requirements if rule.labels else ()
        if rule.patterns is not None:
            for text in rule.patterns:
                self._by_pattern.setdefault(text, []).append(index)
        elif needed := next((each for each in requirements if each.operator == "In"), None):
            for value in (*needed.values, None):  # None stands for a group whose labels are unknown
                self._by_label.setdefault(needed.key, {}).setdefault(value, []).append(index)
        else:
            self._open_to_all.append(index)

    def tier_at(self, rank: int) -> Tier | None:
        return self.tiers[rank] if rank < len(self.tiers) else None

    def position(self, group: str, classifier: Classifier) -> Position:
        """A group belongs to the first class that holds it."""
        unknown: dict[str, None] = {}
        for rank, group_class in self._might_hold(group, classifier):
            membership = classifier.membership(group_class, group)
            if membership.member:
                return Position(rank, group_class, membership, tuple(unknown))
            if not membership.certain:
                unknown[group_class.name] = None
        return Position(len(self.tiers), unknown=tuple(unknown))

    def classes_of(self, group: str, classifier: Classifier) -> tuple[GroupClass, ...]:
        """All that hold the group."""
        candidates = self._might_hold(group, classifier)
        return tuple([each for _, each in candidates if classifier.membership(each, group).member])

    def _might_hold(self, group: str, classifier: Classifier) -> list[tuple[int, GroupClass]]:
        indexes = set(self._open_to_all)
        for text in classifier.matching_patterns(group):
            indexes.update(self._by_pattern.get(text, ()))
        for key, by_value in self._by_label.items():
            node = classifier.nodes.get(group)
            for value in [each[key] for each in node.label_sets if key in each] if node else [None]:
                indexes.update(by_value.get(value, ()))
        return [self._classes[index] for index in sorted(indexes)]
