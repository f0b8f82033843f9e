"""Telling spot from on-demand by the labels that each provider uses."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from expander.core.model.request import Node

CapacityType = Literal["spot", "on-demand"]

_ANY_VALUE = None
_SPOT_VALUES: Mapping[str, tuple[str, ...] | None] = {
    "eks.amazonaws.com/capacityType": ("spot",),
    "capacityType": ("spot",),
    "kubernetes.azure.com/scalesetpriority": ("spot",),
    "kubernetes.azure.com/priority": ("spot",),
    "karpenter.sh/capacity-type": ("spot",),
    "cloud.google.com/gke-provisioning": ("spot", "preemptible"),
    "cloud.google.com/gke-spot": ("true",),
    "cloud.google.com/gke-preemptible": ("true",),
    "node-role.kubernetes.io/spot-worker": ("true",),
    "oci.oraclecloud.com/oke-is-preemptible": ("true",),
    "aws.amazon.com/spot": ("true",),
    "node.kubernetes.io/lifecycle": ("spot", "ec2spot"),
    "lifecycle": ("spot", "ec2spot"),
    "kubernetes.io/lifecycle": ("spot",),
    "capacity-type": ("spot",),
    "spot": ("true",),
    "machine.openshift.io/interruptible-instance": _ANY_VALUE,
    "node-lifecycle": ("spot",),
    "cluster.x-k8s.io/interruptible": _ANY_VALUE,
}
CAPACITY_LABELS = frozenset(_SPOT_VALUES)


def spot_label(labels: Mapping[str, str]) -> str | None:
    """The `key=value` that marks a node as spot, or None for on-demand."""
    for key, spot_values in _SPOT_VALUES.items():
        if key in labels and (spot_values is _ANY_VALUE or labels[key].lower() in spot_values):
            return f"{key}={labels[key]}"
    return None


def mixes_capacity_types(node: Node) -> bool:
    """Whether its group has lately shown both spot and on-demand nodes."""
    return len({bool(each.spot_label) for each in node.variants}) > 1


def with_spot_label(node: Node, label: str) -> Node:
    """With this `key=value`, or as on-demand if that is empty."""
    key, _, value = label.partition("=")
    if label == (spot_label(node.labels) or ""):
        return node
    others = {k: v for k, v in node.labels.items() if not spot_label({k: v})}
    return replace(node, labels=others | ({key: value} if label else {}))
