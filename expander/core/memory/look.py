"""What this replica has read of the cluster's nodes and pods. It is never stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from expander.core.model.request import CANDIDATE_TAINT, DRAIN_TAINT
from expander.core.policy.policy import Policy
from expander.core.survey.objects import Budget, ClusterNode, RunningPod, Volumes
from expander.core.survey.rules import Surveyed, too_busy

Sizes = Mapping[str, tuple[int, int, int]]
"""By group: its ready nodes, its registered ones, and its candidates."""


class Demand(NamedTuple):
    """The nodes that moving back is to move now, by whether the room that we keep takes their pods."""

    covered: Sequence[Surveyed] = ()
    uncovered: Sequence[Surveyed] = ()
    room: Mapping[str, bool] = {}
    """The kept nodes that were counted, each with whether the pods of `covered` need it."""
    is_done: bool = False
    """No node is unread, is going or could go. Until an empty one has gone, the room draws new pods away from it."""

    @property
    def needs_room(self) -> bool:
        """Candidates go without our help."""
        return not all(is_marked(each.node) for each in self.uncovered)


@dataclass(frozen=True, eq=False)
class Look:
    at: float = -inf
    """When the nodes were listed."""
    sizes: Sizes = field(default_factory=dict)
    """What the autoscaler's status said just before of the groups that we follow."""
    nodes: Mapping[str, ClusterNode] = field(default_factory=dict)
    by_group: Mapping[str, Sequence[ClusterNode]] = field(default_factory=dict)
    pods: Mapping[str, Sequence[RunningPod]] = field(default_factory=dict)
    """Only of nodes that are to move, or that a placeholder may have bought."""
    read_at: Mapping[str, float] = field(default_factory=dict)
    budgets: Sequence[Budget] = ()
    volumes: Volumes = field(default_factory=dict)
    surveyed: Mapping[str, Surveyed] = field(default_factory=dict)
    demand: Demand = field(default_factory=Demand)
    policy: Policy | None = None
    """Under which those two were worked out."""
    good_until: float = -inf
    """Until when nodes may be bought on it."""

    def real_pods(self, node: str) -> list[RunningPod]:
        return [pod for pod in self.pods.get(node, ()) if not (pod.is_daemon or pod.is_placeholder)]

    def is_filled(self, name: str) -> bool:
        """Whether no pod is still to come to a kept node, and it is too full for scale-down to move its pods again."""
        if name not in self.pods or self.demand.room.get(name):
            return False
        return too_busy(self.nodes[name], [pod for pod in self.pods[name] if pod.is_load]) is not None


NO_LOOK = Look()


def is_marked(node: ClusterNode) -> bool:
    """Whether scale-down means to remove it, or has begun to."""
    return any(taint.key in (CANDIDATE_TAINT, DRAIN_TAINT) for taint in node.taints)


def is_being_drained(node: ClusterNode) -> bool:
    return any(taint.key == DRAIN_TAINT for taint in node.taints)
