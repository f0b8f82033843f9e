"""The node labels that confine a placeholder to one group, so that it is safe even while we are down."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.model.capacity import CAPACITY_LABELS, mixes_capacity_types, spot_label
from expander.core.model.request import Node, Taint
from expander.core.syntax.selectors import is_a_label
from expander.core.syntax.text import quote

NAMES_A_GROUP = (
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kops.k8s.io/instancegroup",
    "kubernetes.azure.com/agentpool",
    "cloud.google.com/gke-nodepool",
    "doks.digitalocean.com/node-pool",
    "node-group",
)
_ZONE = "topology.kubernetes.io/zone"
_PLATFORM = ("kubernetes.io/arch", "kubernetes.io/os")
_STEADY = (*_PLATFORM, "eks.amazonaws.com/capacityType")
# The autoscaler's sample is often a real node, and most labels under these domains may differ on the next.
_PROVIDERS = (
    *("kubernetes.io", "k8s.io", "k8s.aws", "aws.com", "eksctl.io", "azure.com", "google.com", "gke.io"),
    *("digitalocean.com", "oraclecloud.com", "cattle.io", "hetzner.cloud", "hcloud"),
)
# Cluster API copies only these from a Machine to its node.
_LEFT_TO_USERS = ("node-role.kubernetes.io", "node-restriction.kubernetes.io", "node.cluster.x-k8s.io")
# OKE gives each node its own.
_OF_ONE_NODE = re.compile(r"displayName|hostname|internal_addr|last-migration-failure|node\.info.*")


class NodeSelector(NamedTuple):
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    others: tuple[str, ...]
    """Groups of the same tier that no label tells from it."""


class NoSelector(NamedTuple):
    why: str
    """A sentence that says what is missing."""


def telling_labels(group: str, view: View) -> dict[str, str]:
    """Those that every new node will have, the most telling first. The zone comes last."""
    template = view.memory.trusted[group]
    labels = template.node.labels
    known = [*NAMES_A_GROUP, (spot_label(labels) or "").partition("=")[0]]
    own = sorted(key for key in labels if is_the_users(key) and key not in template.varying)
    keys = [*known, *own, *_STEADY, *([_ZONE] if template.only_zone(group) else [])]

    def will_have(key: str) -> bool:
        if _OF_ONE_NODE.fullmatch(key) or (
            key in CAPACITY_LABELS and (key in template.varying or mixes_capacity_types(template.node))
        ):
            return False
        # Azure and EKS add bare keys, such as tags, to a template alone. No tag of Azure can have a slash.
        is_declared = "/" in key or key in NAMES_A_GROUP
        witnesses = [template] if template.real_nodes else view.memory.trusted.values()
        return is_declared or any(each.is_proven(key) for each in witnesses)

    return {
        key: labels[key] for key in keys if key in labels and is_a_label(key, labels[key]) and will_have(key)
    }


def selector_for(group: str, view: View) -> NodeSelector | NoSelector:
    nodes = {name: template.node for name, template in view.memory.trusted.items()}
    if group not in nodes:
        return NoSelector(
            f"The labels of {quote(group)} are not known yet. They come with the autoscaler's next call."
        )
    others = sorted(each for each in view.groups if each != group and each in nodes)
    chosen: dict[str, str] = {}
    for key, value in telling_labels(group, view).items():
        # Three nodes can share a zone by chance, so the zone must not be all that keeps another tier out.
        if key == _ZONE and _must_not_grow(group, others, view):
            break
        alike = [each for each in others if nodes[each].labels.get(key) == value]
        if len(alike) < len(others) or key in NAMES_A_GROUP:
            chosen[key], others = value, alike
    # A group whose labels we lack could have any of these, but hardly this group's name.
    unknown = (
        None if chosen.keys() & NAMES_A_GROUP else next((g for g in view.groups if g not in nodes), None)
    )
    if (other := _must_not_grow(group, others, view) or unknown) or not chosen:
        return NoSelector(
            f"No placeholder is made for {quote(group)}: no label tells its nodes from those of"
            f" {quote(other) if other else 'other groups'}. Give each group the node label"
            ' "node-group", with a value of its own, and declare it to the autoscaler too.'
        )
    return NodeSelector(chosen, repelling_taints(nodes[group]), tuple(others))


def repelling_taints(node: Node) -> tuple[Taint, ...]:
    repelling = (taint for taint in node.taints if taint.effect in ("NoSchedule", "NoExecute"))
    return tuple(taint for taint in repelling if is_a_label(taint.key, taint.value))


def _must_not_grow(group: str, others: list[str], view: View) -> str | None:
    """One of `others` that must not grow in the group's place."""
    ladders = set(view.ladders.values())
    for other in others:
        hold = view.own_hold(other)
        if view.ranking.barred(other) or (hold and hold.is_manual):
            return other
        if any(tiers.rank(other) != tiers.rank(group) for tiers in ladders):
            return other
    return None


def is_the_users(key: str) -> bool:
    domain = key.rpartition("/")[0]
    return domain.endswith(_LEFT_TO_USERS) or not domain.endswith(_PROVIDERS)
