"""Which groups --balance-similar-node-groups may take for alike. It also compares resources, which we lack."""

import re
from collections.abc import Iterable, Mapping

from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Unknown
from expander.core.model.capacity import CAPACITY_LABELS
from expander.core.model.request import Node

_ALWAYS_IGNORED = (
    "kubernetes.io/hostname",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
)
_IGNORED_ON = {
    "aws": (
        "alpha.eksctl.io/instance-id",
        "alpha.eksctl.io/nodegroup-name",
        "eks.amazonaws.com/nodegroup",
        "k8s.amazonaws.com/eniConfig",
        "lifecycle",
        "topology.ebs.csi.aws.com/zone",
        "topology.k8s.aws/zone-id",
    ),
    "azure": (
        "agentpool",
        "aksEngineVersion",
        "creationSource",
        "kubernetes.azure.com/agentpool",
        "kubernetes.azure.com/consolidated-additional-properties",
        "kubernetes.azure.com/node-image-version",
        "poolName",
        "resourceNameSuffix",
        "topology.disk.csi.azure.com/zone",
    ),
    "gce": ("topology.gke.io/zone",),
}
_AZURE_POOL = ("kubernetes.azure.com/agentpool", "agentpool")
# A group is compared by its template only until it has had a node, so what they differ in will not last.
_ONLY_ON_TEMPLATES = {
    "aws": re.compile(r"cluster-name|nodegroup-name|amiType|capacityType|diskSize|k8sVersion"),
    "azure": re.compile(r"(aks-managed-|k8s\.io_|cluster-autoscaler-).*|orchestrator|min|max"),
    "hetzner": re.compile(r"hcloud/node-group"),
}
_OFTEN_NOT_ON_TEMPLATES = re.compile(
    r"(?!node-role\.|node-restriction\.)([^/]*\.)?"
    r"(kubernetes\.io|k8s\.io|k8s\.aws|amazonaws\.com|eksctl\.io|azure\.com|google\.com|gke\.io|hetzner\.cloud)/"
)


def cloud_provider(autoscaler: Program) -> str:
    return autoscaler.value("--cloud-provider", "gce")


class Comparison:
    """Of this autoscaler's groups, as they will look once each has had a node."""

    def __init__(self, autoscaler: Program, nodes: Iterable[Node]) -> None:
        keys = {key for node in nodes for key in node.labels}
        self._chosen = frozenset(autoscaler.values("--balancing-label"))
        if missing := self._chosen - keys:
            raise Unknown(
                f"--balancing-label names {min(missing)}, and the state shows that label on no group.",
                "Check by hand that nodes of different tiers differ in one of the labels that it names.",
            )
        # Without the flag it is the provider that the image was built for, which can be any.
        self._providers = autoscaler.values("--cloud-provider")[-1:] or list(_IGNORED_ON)
        self._compared = self._chosen or keys.difference(
            _ALWAYS_IGNORED,
            autoscaler.values("--balancing-ignore-label"),
            *(_ignored_on(provider, keys) for provider in self._providers),
        )
        self._telling_by_absence = {
            key for key in self._compared if key in CAPACITY_LABELS or not _OFTEN_NOT_ON_TEMPLATES.match(key)
        }

    def may_be_alike(self, one: Node, other: Node) -> bool:
        ours, theirs = one.labels, other.labels
        if self._chosen:
            return all(key in ours and ours[key] == theirs.get(key) for key in self._chosen)
        if "azure" in self._providers and _share_a_pool(ours, theirs):
            return True
        return self._telling_by_absence.isdisjoint(ours.keys() ^ theirs.keys()) and all(
            theirs.get(key, value) == value for key, value in ours.items() if key in self._compared
        )


def _ignored_on(provider: str, keys: Iterable[str]) -> list[str]:
    passing = _ONLY_ON_TEMPLATES.get(provider)
    return [*_IGNORED_ON.get(provider, ()), *(filter(passing.fullmatch, keys) if passing else ())]


def _share_a_pool(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return any(one.get(key) and one[key] == other.get(key) for key in _AZURE_POOL)
