"""The node affinity that keeps pods on some classes. A policy only chooses which group grows, so it cannot."""

import json
from collections.abc import Iterable, Mapping, Sequence

from expander.core.model.capacity import spot_label
from expander.core.model.request import Node
from expander.core.policy.classes import Classifier, GroupClass
from expander.core.syntax.patterns import PatternSet
from expander.core.syntax.selectors import Requirement

Term = tuple[Requirement, ...]
"""All must hold. A pod may go to a node that meets any one of its terms."""

_EKS_CAPACITY = "eks.amazonaws.com/capacityType"
# These can differ between the nodes of one group, or tell groups apart only by accident.
_UNSTEADY = ("hostname", "zone", "region", "instance-type", "image", "version", "instance-id")


def affinity_advice(classes: Sequence[GroupClass], patterns: PatternSet, nodes: Mapping[str, Node]) -> str:
    """A sentence that ends in YAML for a pod's spec. `nodes` has each group's node, or is empty if they are unknown."""
    terms = _from_nodes(classes, patterns, nodes) if nodes else _from_selectors(classes)
    if terms:
        return f"Give the pods this: {_yaml(terms)}"
    rules = [rule for each in classes for rule in each.rules]
    types = {rule.capacity_type for rule in rules if not (rule.patterns or rule.labels or rule.excepted)} - {
        None
    }
    if not nodes and len(types) == 1:
        example = Requirement(_EKS_CAPACITY, "In" if types == {"spot"} else "NotIn", ("SPOT",))
        return f"Give the pods this, with your provider's label if you are not on EKS: {_yaml([(example,)])}"
    example = Requirement("node-class", "In", tuple(each.name for each in classes))
    return f'Label those groups\' nodes "node-class=<their class>", and give the pods this: {_yaml([(example,)])}'


def _from_selectors(classes: Sequence[GroupClass]) -> list[Term]:
    """Only of rules that say nothing but labels. Leaving out the others allows fewer nodes, never more."""
    return [
        rule.labels.requirements
        for each in classes
        for rule in each.rules
        if rule.labels and not (rule.patterns or rule.capacity_type or rule.excepted)
    ]


def _from_nodes(classes: Sequence[GroupClass], patterns: PatternSet, nodes: Mapping[str, Node]) -> list[Term]:
    """One label that tells the classes' groups from all others, with the fewest values."""
    classifier = Classifier(patterns, nodes)
    members = {group for group in nodes if any(classifier.membership(each, group).member for each in classes)}
    inside = [node.labels for group, node in nodes.items() if group in members]
    outside = [node.labels for group, node in nodes.items() if group not in members]
    if not (inside and outside):
        return _from_selectors(classes)
    named = {(spot_label(labels) or "").partition("=")[0] for labels in (*inside, *outside)}
    named |= {each.key for term in _from_selectors(classes) for each in term}

    found = []
    for key in sorted({key for labels in (*inside, *outside) for key in labels}):
        ours, others = _values(inside, key), _values(outside, key)
        if ours & others or (key not in named and any(word in key.lower() for word in _UNSTEADY)):
            continue
        operator, values = ("NotIn", others) if None in ours else ("In", ours)
        found.append(
            Requirement(key, operator, tuple(sorted(value for value in values if value is not None)))
        )
    best = min(found, key=lambda each: (each.key not in named, each.operator, len(each.values)), default=None)
    return [(best,)] if best else _from_selectors(classes)


def _values(labelled: Iterable[Mapping[str, str]], key: str) -> set[str | None]:
    return {labels.get(key) for labels in labelled}


def _yaml(terms: Iterable[Term]) -> str:
    def expression(requirement: Requirement) -> str:
        values = f", values: {json.dumps(requirement.values)}" if requirement.values else ""
        return f"{{key: {json.dumps(requirement.key)}, operator: {requirement.operator}{values}}}"

    listed = ", ".join(f"{{matchExpressions: [{', '.join(map(expression, term))}]}}" for term in terms)
    required = f"requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{listed}]}}"
    return f"affinity: {{nodeAffinity: {{{required}}}}}"
