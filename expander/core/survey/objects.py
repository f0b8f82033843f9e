"""The little that is kept of a cluster's objects. Like pods should share their parts, which makes the work quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from expander.core.model.marks import STAGE_LABEL
from expander.core.model.request import Node, Resources, Taint
from expander.core.syntax.selectors import Selector

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"


@dataclass(frozen=True, slots=True)
class ClusterNode(Node):
    allocatable: Resources = field(default_factory=dict)
    is_ready: bool = True
    is_cordoned: bool = False
    created: float = 0
    scale_down_disabled: bool = False


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        is_about_it = self.key in ("", taint.key) and self.effect in ("", taint.effect)
        return is_about_it and (self.operator == "Exists" or self.value == taint.value)


class Apart(NamedTuple):
    """A pod joins no node that has `limit` such pods: anti-affinity, or a hard spread over hosts."""

    selector: Selector
    namespaces: tuple[str, ...] = ()
    """Empty for all."""
    limit: int = 1

    def counts(self, pod: "RunningPod") -> bool:
        return (not self.namespaces or pod.namespace in self.namespaces) and self.selector.matches(pod.labels)


class Constraints(NamedTuple):
    """What a pod asks of a node, apart from room."""

    selector: Selector = Selector(())
    affinity: tuple[Selector, ...] = ()
    """A node must match one of these, if there are any."""
    tolerations: tuple[Toleration, ...] = ()
    host_ports: frozenset[str] = frozenset()
    apart: tuple[Apart, ...] = ()
    keeps_zone: bool = False
    """It has a hard spread or anti-affinity over zones."""
    unjudged: str = ""
    """What only a scheduler can judge, such as "a resource claim"."""


class RunningPod(NamedTuple):
    namespace: str
    name: str
    node: str
    owner: str = ""
    """Its controller, as in "ReplicaSet/web-5d8f9c", or empty."""
    requests: Resources = MappingProxyType({})
    labels: Mapping[str, str] = MappingProxyType({})
    placement: Constraints = Constraints()
    claims: tuple[str, ...] = ()
    safe_to_evict: str = ""
    """The autoscaler's annotation: "true", "false", "on-completion" or empty."""
    has_local_storage: bool = False
    is_daemon: bool = False
    """It belongs to its node: a DaemonSet's pod, or a static one."""
    is_ending: bool = False
    """It has finished, or is being deleted."""
    priority: int = 0
    created: float = 0
    uid: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def owner_kind(self) -> str:
        return self.owner.partition("/")[0]

    @property
    def is_placeholder(self) -> bool:
        return STAGE_LABEL in self.labels

    @property
    def is_load(self) -> bool:
        """Whether it takes room that no other pod can have."""
        return not (self.is_ending or STAGE_LABEL in self.labels)


class Budget(NamedTuple):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: Selector
    allowed: int
    """Disruptions, at this moment."""
    allowed_when_healthy: int = 0


class Volume(NamedTuple):
    claim: str
    """As in "shop/data-db-0". Empty if it is bound to none."""
    affinity: tuple[Selector, ...] = ()


Volumes = Mapping[str, Volume]
"""By claim."""


class BetterGroup(NamedTuple):
    id: str
    sample: ClusterNode
    zones: Sequence[str] = ()
    """Those that it can give. Empty for the sample's."""
    may_add: int | None = None
    """Nodes. None for any number."""
    neighbours: Sequence[RunningPod] = ()
    """The pods of one node, at best the sample. Each new node gets the daemons among them that it suits."""
