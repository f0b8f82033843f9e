"""Classes: named sets of node groups, and whether a group is in one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from expander.core.model.capacity import CapacityType, spot_label
from expander.core.model.request import Node
from expander.core.syntax.patterns import Pattern, PatternSet
from expander.core.syntax.selectors import Selector
from expander.core.syntax.text import quote


@dataclass(frozen=True, eq=False)
class Rule:
    """Conditions that must all hold. One that is None is not asked for."""

    line: int
    patterns: Mapping[str, Pattern] | None = None
    labels: Selector | None = None
    capacity_type: CapacityType | None = None
    excepted: tuple["GroupClass", ...] = ()


@dataclass(frozen=True, eq=False)
class GroupClass:
    """The groups that meet any of its rules."""

    name: str
    rules: tuple[Rule, ...]
    line: int
    key: str = "policy"
    """The ConfigMap key in which it is written."""

    def patterns(self) -> Iterator[Pattern]:
        for rule in self.rules:
            yield from (rule.patterns or {}).values()


class Membership(NamedTuple):
    member: bool
    certain: bool = True
    """False if labels that we were not sent could change the answer."""
    because: str = ""
    line: int | None = None


_MOST_REMEMBERED = 60_000
_NO = Membership(False)
_UNKNOWN = Membership(False, certain=False)


def _strength(membership: Membership) -> int:
    """No, unknown, probably, yes."""
    return 2 + membership.certain if membership.member else 1 - membership.certain


class Classifier:
    """Remembers its answers, and looks at a node only when a rule asks about it."""

    def __init__(self, patterns: PatternSet, nodes: Mapping[str, Node]) -> None:
        self.matching_patterns = patterns.matching
        self.nodes = nodes
        self._memberships: dict[tuple[GroupClass, str], Membership] = {}

    def membership(self, group_class: GroupClass, group: str) -> Membership:
        known = self._memberships.get((group_class, group))
        if known is None:
            known = _NO
            for rule in group_class.rules:
                known = max(known, self._apply(rule, group), key=_strength)
                if known.member and known.certain:
                    break
            if len(self._memberships) >= _MOST_REMEMBERED:
                self._memberships.clear()
            self._memberships[group_class, group] = known
        return known

    def _apply(self, rule: Rule, group: str) -> Membership:
        reasons, line = [], rule.line
        if rule.patterns is not None:
            hits = [rule.patterns[text] for text in self.matching_patterns(group) if text in rule.patterns]
            if not hits:
                return _NO
            first = min(hits, key=lambda pattern: pattern.line)
            reasons.append(f"name {quote(first.text)}")
            line = first.line

        if rule.labels or rule.capacity_type:
            node = self.nodes.get(group)
            if node is None:
                return _UNKNOWN
            if rule.labels:
                if not any(map(rule.labels.matches, node.label_sets)):
                    return _NO
                reasons.append(f"labels {quote(rule.labels.text)}")
            if rule.capacity_type:
                label = spot_label(node.labels)
                if (rule.capacity_type == "spot") != (label is not None):
                    return _NO
                reasons.append(f"capacityType {rule.capacity_type} ({label or 'no spot label'})")

        certain = True
        for excepted in rule.excepted:
            membership = self.membership(excepted, group)
            if membership.member:
                return _NO if membership.certain else _UNKNOWN
            if not membership.certain:
                certain = False
                reasons.append(f"unless it is {excepted.name} (labels unknown)")
        return Membership(True, certain, ", ".join(reasons) or "any group", line)
