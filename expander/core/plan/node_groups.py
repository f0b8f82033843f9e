"""Telling a node's group. The autoscaler's status only counts nodes, so their labels must tell."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce

from expander.core.holds.view import View
from expander.core.memory.templates import Template, with_sample
from expander.core.model.capacity import mixes_capacity_types, spot_label
from expander.core.model.request import INSTANCE_TYPE_LABELS, ZONE_LABELS
from expander.core.placeholders.labels import NAMES_A_GROUP, is_the_users, telling_labels
from expander.core.survey.fit import lasting_taints
from expander.core.survey.objects import ClusterNode

_MOST_SAMPLES = 10


def by_group(view: View, nodes: Iterable[ClusterNode]) -> dict[str, list[ClusterNode]]:
    """A node is of the group whose labels it has. One that fits groups of different tiers equally well is of none."""
    telling = {group: telling_labels(group, view) for group in view.groups if group in view.memory.trusted}
    by_name: dict[tuple[str, str] | None, list[str]] = {}
    for group, labels in telling.items():
        by_name.setdefault(_name_in(labels), []).append(group)
    keys = (*{key for labels in telling.values() for key in labels}, *ZONE_LABELS, *INSTANCE_TYPE_LABELS)

    def group_of(node: ClusterNode) -> str | None:
        named = by_name.get(name, ()) if (name := _name_in(node.labels)) else ()
        fitting = named or [
            g for g in by_name.get(None, ()) if _fits(node, telling[g], view.memory.trusted[g])
        ]
        likeness = {group: _likeness(node, telling[group], view.memory.trusted[group]) for group in fitting}
        best = [group for group in fitting if likeness[group][0] == max(likeness.values())[0]]
        return max(best, key=likeness.__getitem__) if len(set(map(view.top.rank, best))) == 1 else None

    known: dict[object, str | None] = {}
    groups: dict[str, list[ClusterNode]] = {}
    for node in nodes:
        if (key := (spot_label(node.labels), *map(node.labels.get, keys))) not in known:
            known[key] = group_of(node)
        if its_group := known[key]:
            groups.setdefault(its_group, []).append(node)
    return groups


def templates_from(nodes: Iterable[ClusterNode], view: View, groups: Collection[str]) -> dict[str, Template]:
    """For groups that no call has shown: from the nodes whose labels name them, if the status counts as many."""

    @cache
    def named_by(value: str) -> frozenset[str]:
        word = rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])"
        return frozenset(group for group in view.groups if value in group and re.search(word, group))

    by_id: dict[str, list[ClusterNode]] = {}
    for node in nodes:
        names = [
            value
            for key, value in node.labels.items()
            if value and (key in NAMES_A_GROUP or is_the_users(key))
        ]
        ids = [each for value in sorted(names, key=len, reverse=True) if (each := named_by(value))]
        # The longest name goes first, and the others and the zone can only narrow it down.
        fitting = (
            reduce(lambda left, more: left & more or left, [*ids, named_by(node.zone or "\0")]) if ids else ()
        )
        if fitting and (group := _plainest(fitting)) in groups:
            by_id.setdefault(group, []).append(node)
    status = view.status or {}
    return {
        group: _template(its, view.now)
        for group, its in by_id.items()
        if status[group].ready <= len(its) <= max(status[group].registered, status[group].target)
    }


def _plainest(ids: Collection[str]) -> str:
    """Of "eks-web-ID" and "eks-web-spot-ID", the nodes named "web" are of the shorter. Empty at a tie."""
    shortest = [each for each in ids if len(each) == min(map(len, ids))]
    return shortest[0] if len(shortest) == 1 else ""


def _template(nodes: Sequence[ClusterNode], now: float) -> Template:
    samples = [
        replace(node, taints=lasting_taints(node), provider_id=node.provider_id or node.name)
        for node in nodes
    ]
    first = with_sample(None, samples[0], now)
    return reduce(lambda known, sample: with_sample(known, sample, now), samples[1:_MOST_SAMPLES], first)


def _name_in(labels: Mapping[str, str]) -> tuple[str, str] | None:
    return next(((key, labels[key]) for key in NAMES_A_GROUP if key in labels), None)


def _fits(node: ClusterNode, telling: Mapping[str, str], template: Template) -> bool:
    """The labels of on-demand nodes are often those of spot nodes too, less one."""
    is_on_demand = template.real_nodes and not (
        spot_label(template.node.labels) or mixes_capacity_types(template.node)
    )
    return telling.items() <= node.labels.items() and not (is_on_demand and spot_label(node.labels))


def _likeness(node: ClusterNode, telling: Mapping[str, str], template: Template) -> tuple[int, bool, bool]:
    sample = template.node
    return (
        len(telling.items() & node.labels.items()),
        node.zone == sample.zone,
        node.instance_type == sample.instance_type,
    )
