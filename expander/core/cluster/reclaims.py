"""Telling a node that the cloud took back from one that the cluster gave up."""

from typing import NamedTuple

from expander.core.model.capacity import spot_label
from expander.core.model.request import DRAIN_TAINT, Node

WINDOW = 3600

# The handlers' other taints are left out: maintenance, rebalance advice and scale-in are no loss of capacity.
_TERMINATION_TAINTS = frozenset(
    {
        "aws-node-termination-handler/spot-itn",
        "cloud.google.com/impending-node-termination",
        "aks-node-termination-handler/preempt",
    }
)


class Pool(NamedTuple):
    """What a cloud runs out of, and takes back, as one."""

    instance_type: str
    zone: str


def pool_of(node: Node) -> Pool | None:
    return Pool(node.instance_type, node.zone) if node.instance_type and node.zone else None


def is_being_reclaimed(node: Node) -> bool:
    return any(taint.key in _TERMINATION_TAINTS for taint in node.taints)


def vanished_by_reclaim(node: Node) -> bool:
    """For a node that is gone, as it was last seen."""
    scaled_down = any(taint.key == DRAIN_TAINT for taint in node.taints)
    return not scaled_down and spot_label(node.labels) is not None
