"""The node labels that confine a placeholder to one group, so that it is safe even while we are down."""

from collections.abc import Mapping
from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.model.capacity import spot_label
from expander.core.model.request import Node, Taint
from expander.core.syntax.text import quote

_NAMES_A_GROUP = (
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kops.k8s.io/instancegroup",
    "kubernetes.azure.com/agentpool",
    "cloud.google.com/gke-nodepool",
    "node-group",
)
_ZONE = "topology.kubernetes.io/zone"
PLATFORM = ("kubernetes.io/arch", "kubernetes.io/os")
_STEADY = (*PLATFORM, "eks.amazonaws.com/capacityType")
# The autoscaler's sample is often a real node, and most labels under these domains may differ on the next.
_PROVIDERS = (
    "kubernetes.io",
    "k8s.io",
    "k8s.aws",
    "aws.com",
    "eksctl.io",
    "azure.com",
    "google.com",
    "gke.io",
)


class NodeSelector(NamedTuple):
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    others: tuple[str, ...]
    """Groups of the same tier that no label tells from it."""


class NoSelector(NamedTuple):
    why: str
    """A sentence that says what is missing."""


def telling_labels(node: Node) -> dict[str, str]:
    """Those that a selector may use, the most telling first. The zone comes last."""
    labels = node.labels
    spot = (spot_label(labels) or "").partition("=")[0]
    own = sorted(key for key in labels if _is_the_users(key))
    return {key: labels[key] for key in (*_NAMES_A_GROUP, spot, *own, *_STEADY, _ZONE) if key in labels}


def selector_for(group: str, view: View) -> NodeSelector | NoSelector:
    nodes = view.ranking.nodes
    if group not in nodes:
        return NoSelector(
            f"The labels of {quote(group)} are not known yet. They come with the autoscaler's next call."
        )
    others = [each for each in view.groups if each != group and each in nodes]
    chosen: dict[str, str] = {}
    for key, value in telling_labels(nodes[group]).items():
        # A group can span zones, so the zone must not be all that keeps another tier out.
        if key == _ZONE and _must_not_grow(group, others, view):
            break
        alike = [each for each in others if nodes[each].labels.get(key) == value]
        if len(alike) < len(others) or key in _NAMES_A_GROUP:
            chosen[key], others = value, alike
    # A group whose labels we lack could have any of these, but hardly this group's name.
    unknown = (
        None if chosen.keys() & _NAMES_A_GROUP else next((g for g in view.groups if g not in nodes), None)
    )
    if (other := _must_not_grow(group, others, view) or unknown) or not chosen:
        return NoSelector(
            f"No placeholder is made for {quote(group)}: no label tells its nodes from those of"
            f" {quote(other) if other else 'other groups'}. Give each group the node label"
            ' "node-group", with a value of its own, and declare it to the autoscaler too.'
        )
    return NodeSelector(chosen, repelling_taints(nodes[group]), tuple(others))


def repelling_taints(node: Node) -> tuple[Taint, ...]:
    return tuple(taint for taint in node.taints if taint.effect != "PreferNoSchedule")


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


def _is_the_users(key: str) -> bool:
    domain = key.rpartition("/")[0]
    return domain == "node-role.kubernetes.io" or not domain.endswith(_PROVIDERS)
