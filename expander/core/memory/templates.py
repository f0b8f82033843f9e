"""What a group's nodes look like. Each call shows one sample: a real node, else the provider's template."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf, isclose
from typing import NamedTuple

from expander.core.memory.timing import DAY
from expander.core.model.capacity import CAPACITY_LABELS, spot_label, with_spot_label
from expander.core.model.marks import fingerprint
from expander.core.model.request import (
    HOSTNAME_LABEL,
    INSTANCE_TYPE_LABELS,
    REGION_LABEL,
    ZONE_LABELS,
    Node,
    Resources,
    Variant,
)

_NODES_THAT_PROVE_A_ZONE = 3
_NOT_A_NODE = ""
_MOST_VARIANTS = 40
_TYPE_AND_PLACE = (*INSTANCE_TYPE_LABELS, *ZONE_LABELS, REGION_LABEL)


class Template(NamedTuple):
    as_of: float
    """When it last changed."""
    node: Node
    """The latest sample, with the group's variants. It has a spot label if any of them has."""
    samples: tuple[str, ...] = ()
    """Marks of a few different samples."""
    varying: tuple[str, ...] = ()
    """The keys of labels that not every sample has with this value."""

    @property
    def real_nodes(self) -> int:
        return len(self.samples) - (_NOT_A_NODE in self.samples)

    @property
    def instance_type(self) -> str | None:
        """None for a group of several."""
        return self.node.instance_type if self._agree_on(INSTANCE_TYPE_LABELS) else None

    def is_proven(self, key: str) -> bool:
        """Whether real nodes have shown this label, and all with the same value."""
        return bool(self.real_nodes) and key in self.node.labels and key not in self.varying

    def only_zone(self, group: str) -> str | None:
        """AWS shows a group of several zones in its first, and Azure in any. So one sample proves nothing."""
        zone = self.node.zone
        if not zone or zone.isdecimal() or not self._agree_on(ZONE_LABELS):  # a number is a fault domain
            return None
        is_named = zone in group and re.search(rf"(?<![a-z0-9]){re.escape(zone)}(?![a-z0-9])", group)
        return zone if is_named or self.real_nodes >= _NODES_THAT_PROVE_A_ZONE else None

    def _agree_on(self, keys: Iterable[str]) -> bool:
        return not self.varying or next(filter(self.node.labels.__contains__, keys), None) not in self.varying


class Claim(NamedTuple):
    """What calls have said that no status has borne out yet."""

    trusted: Mapping[str, Template]
    """The templates without it."""
    time: float = -inf
    """Of the latest call."""
    chosen: frozenset[str] = frozenset()
    news: Mapping[str, Template] = {}


def with_sample(known: Template | None, sample: Node, now: float) -> Template:
    """The same object if it teaches nothing."""
    labels = dict(sample.labels)
    labels.pop(HOSTNAME_LABEL, None)  # the autoscaler renames its sample at each call
    capacity = {resource: amount for resource, amount in sample.capacity.items() if amount > 0}
    if known and _are_alike(capacity, known.node.capacity):
        capacity = dict(known.node.capacity)
    node = Node(labels=labels, taints=sample.taints, capacity=capacity)
    mark = fingerprint(sample.provider_id)[:6] if sample.provider_id else _NOT_A_NODE
    if known is None:
        return Template(now, node, (mark,))
    samples = known.samples if mark in known.samples else _a_few((*known.samples, mark))
    is_real = mark != _NOT_A_NODE
    # A label that is new on a node may have been added to the group. If only some have it, it will be missed later.
    differing = (
        {key for key, _ in known.node.labels.items() - node.labels.items()} if known.samples else set()
    )
    if samples == (_NOT_A_NODE,):  # a template that changes was edited, unless it is Azure's and draws a zone
        differing &= set(ZONE_LABELS)
    else:
        differing |= set() if is_real else node.labels.keys() - known.node.labels.keys()
        node = _with_variants(node if is_real else _completed(node, known.node), known, now)
    template = Template(now, node, samples, tuple(sorted(differing.union(known.varying))))
    return known if template[1:] == known[1:] else template


def _completed(template: Node, known: Node) -> Node:
    """With the type, place and spot label that the group's nodes had, where the template is silent."""
    labels = {key: known.labels[key] for key in _TYPE_AND_PLACE if key in known.labels} | dict(
        template.labels
    )
    node = replace(template, labels=labels)
    return (
        with_spot_label(node, spot_label(known.labels) or "") if CAPACITY_LABELS.isdisjoint(labels) else node
    )


def _with_variants(node: Node, known: Template, now: float) -> Node:
    """Adds the kinds of node that the group has shown before. One that is missed for a day is forgotten."""
    latest, earlier = _variant_of(node), known.node.variants or (_variant_of(known.node),)
    if not known.real_nodes:  # of a template, only the type is to be believed
        earlier = (latest._replace(instance_type=known.node.instance_type or latest.instance_type),)
    missed = ((each.missed_since or now, each) for each in earlier if each[:-1] != latest[:-1])
    others = [each._replace(missed_since=since) for since, each in missed if now - since < DAY]
    if not others:
        return node
    variants = (latest, *others[: _MOST_VARIANTS - 1])
    return replace(with_spot_label(node, max(each.spot_label for each in variants)), variants=variants)


def _variant_of(node: Node) -> Variant:
    cpus = float(node.capacity.get("cpu", 0))
    return Variant(node.instance_type or "", node.zone or "", cpus, spot_label(node.labels) or "")


def joined(one: Template, other: Template) -> Template:
    """Of two replicas' versions, the later one. But one that has seen a real node comes first."""

    def how_late(each: Template) -> tuple[object, ...]:
        labels, capacity = each.node.labels, each.node.capacity
        content = len(labels), sorted(labels.items()), len(capacity), sorted(capacity.items())
        return bool(each.real_nodes), each.as_of, content, repr(each.node.variants)

    later = max(one, other, key=how_late)
    varying = tuple(sorted({*one.varying, *other.varying}))
    return later._replace(samples=_a_few((*one.samples, *other.samples)), varying=varying)


def _are_alike(one: Resources, other: Resources) -> bool:
    """Nodes of one type differ a little in their memory."""
    return one == other or (
        one.keys() == other.keys() and all(isclose(one[key], other[key], rel_tol=0.02) for key in one)
    )


def _a_few(samples: Iterable[str]) -> tuple[str, ...]:
    marks = sorted(set(samples))
    return tuple(marks[: _NODES_THAT_PROVE_A_ZONE + (_NOT_A_NODE in marks)])
