"""What is known of a cluster, and which node groups its nodes show."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus
from expander.core.model.capacity import spot_label
from expander.core.placeholders.labels import NAMES_A_GROUP
from expander.core.policy.policy import Policy
from expander.core.policy.ranking import Ranking
from expander.core.survey.objects import Budget, ClusterNode, RunningPod, Volumes
from expander.core.survey.scale_down import ScaleDown

KARPENTER_LABEL = "karpenter.sh/nodepool"
_NO_WORKER = (
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "kubernetes.azure.com/virtual-node",
)
# Without the status, a pattern of the priorities is tried on as much of the id as a node shows.
_ID_FORMS = {"eks.amazonaws.com/nodegroup": "eks-{}-0", "kubernetes.azure.com/agentpool": "aks-{}-0-vmss"}


class Autoscaler(NamedTuple):
    namespace: str = "kube-system"
    flags: ScaleDown = ScaleDown()
    expanders: Sequence[str] = ()
    pod_labels: Mapping[str, str] | None = None
    is_on_host_network: bool = False
    is_kops_addon: bool = False


@dataclass(frozen=True)
class Inventory:
    now: float
    nodes: Sequence[ClusterNode]
    pods: Mapping[str, Sequence[RunningPod]]
    """By node."""
    budgets: Sequence[Budget] | None = None
    volumes: Volumes = field(default_factory=dict)
    autoscaler: Autoscaler | None = None
    statuses: Mapping[str, GroupStatus] = field(default_factory=dict)
    policy: Policy | None = None
    unchecked: Sequence[str] = ()
    """A sentence for each thing that could not be read."""


@dataclass(eq=False)
class Group:
    name: str
    id: str
    status: GroupStatus | None
    is_spot: bool
    nodes: list[ClusterNode] = field(default_factory=list)

    @property
    def sample(self) -> ClusterNode:
        """The smallest, since a group may have several instance types."""
        return min(self.nodes, key=lambda node: (not node.is_ready, node.allocatable.get("cpu", 0)))


def groups_of(inventory: Inventory) -> list[Group]:
    groups: dict[tuple[str, bool], Group] = {}
    ids: dict[str, str | None] = {}
    for node in sorted(inventory.nodes, key=lambda node: node.name):
        if node.labels.keys() & _NO_WORKER or node.labels.get("eks.amazonaws.com/compute-type") == "fargate":
            continue
        key = next((key for key in (KARPENTER_LABEL, *NAMES_A_GROUP) if key in node.labels), "")
        name = (
            node.labels[key]
            if key
            else _named_after(node, inventory.statuses) or node.instance_type or "nodes"
        )
        if name not in ids:
            ids[name] = _id_with(name, inventory.statuses)
        is_spot, group_id = bool(spot_label(node.labels)), ids[name] or _ID_FORMS.get(key, "{}").format(name)
        group = Group(name, group_id, inventory.statuses.get(group_id), is_spot)
        groups.setdefault((name, is_spot), group).nodes.append(node)
    return list(groups.values())


def _named_after(node: ClusterNode, ids: Collection[str]) -> str | None:
    """Most providers start a node's name with its group's."""
    names = (each.rpartition("/")[2].removesuffix("-grp") for each in ids)
    return max((name for name in names if node.name.startswith(name)), key=len, default=None)


def _id_with(name: str, ids: Collection[str]) -> str | None:
    whole_word = re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", re.IGNORECASE)
    return min(filter(whole_word.search, ids), key=len, default=None)


class LowerAndBetter(NamedTuple):
    lower: Sequence[Group]
    better: Sequence[Group]
    ranks: Mapping[Group, int]
    """Empty unless the policy made the tiers."""


def tiers_of(groups: Sequence[Group], policy: Policy | None) -> LowerAndBetter:
    """By the policy, if it prefers some groups with nodes to others. Else from on-demand to spot."""
    ours = [group for group in groups if KARPENTER_LABEL not in group.sample.labels]
    if policy:
        ranks, named = {}, {}
        for group in ours:
            ranking = Ranking(policy, {group.id: group.sample})
            sources = policy.move_back.sources if policy.move_back else ()
            named[group] = any(ranking.is_in_class(group.id, each.name) for each in sources)
            if not ranking.barred(group.id):
                ranks[group] = ranking.positions[policy.ladders[None]](group.id).rank
        best, last = min(ranks.values(), default=0), len(policy.ladders[None].tiers) + 1
        lower = [
            group
            for group in ours
            if (named[group] if policy.move_back else not group.is_spot and ranks.get(group, last) > best)
        ]
        worst = max((ranks.get(group, last) for group in lower), default=last if policy.move_back else 0)
        better = [group for group, rank in ranks.items() if group not in lower and rank < worst]
        if better or policy.move_back:
            return LowerAndBetter(lower, better, ranks)
    lower = [group for group in groups if not group.is_spot]
    return LowerAndBetter(lower, [group for group in ours if group.is_spot], {})
