"""What the rig needs of a provider: its names for the cloud's things, and how the autoscaler reaches them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

from benchmarks.ordinary import ALLOCATABLE_MEBIBYTES, ALLOCATABLE_MILLICPUS, NODE_MEBIBYTES, NODE_MILLICPUS
from tests.support.cluster import Cluster, Json
from tests.support.messages import node

from .clock import Clock
from .cloud import SYSTEM, Cloud, Group, Habits, Instance

LINUX = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


@dataclass(frozen=True)
class Wiring:
    """What the autoscaler is started with."""

    flags: Mapping[str, object]
    env: Mapping[str, str] = field(default_factory=dict)


class Unsafe(Exception):
    """The provider could reach a real cloud from here."""


class Provider(ABC):
    habits = Habits()
    usual_speed = 30
    top_speed = inf
    tolerations: ClassVar[list[Json]] = []
    """What a pod needs to run on spot."""
    pod_age_seconds = 10
    """A younger pod wakes the autoscaler, which would then see only the start of a burst."""

    def __init__(self, cloud: Cloud, clock: Clock) -> None:
        self.cloud = cloud
        self.clock = clock
        self.loop_ended = threading.Event()

    @classmethod  # noqa: B027
    def check_machine(cls) -> None:
        """Raises `Unsafe` if it must not run here."""

    @abstractmethod
    def attached(self, cluster: Cluster) -> AbstractContextManager[Wiring]:
        """Answers the autoscaler until it is left."""

    @abstractmethod
    def group_id(self, group: Group) -> str: ...

    @abstractmethod
    def provider_id(self, instance: Instance) -> str: ...

    @abstractmethod
    def node_name(self, instance: Instance) -> str: ...

    @abstractmethod
    def node_labels(self, instance: Instance) -> dict[str, str]:
        """Those of a real node, apart from its host name."""

    def taints(self, group: Group) -> list[Json]:
        system = {"key": "CriticalAddonsOnly", "value": "true", "effect": "NoSchedule"}
        return [system] if group.tier == SYSTEM else []

    def step(self) -> None:  # noqa: B027
        """Is called at every tick of the drill."""

    @contextmanager
    def between_loops(self) -> Iterator[None]:
        """The autoscaler sees all that changes inside, or none of it."""
        self.loop_ended.clear()
        self.loop_ended.wait(timeout=15)
        yield

    def node(self, instance: Instance) -> Json:
        described = self._node(self.node_name(instance), instance.group, self.node_labels(instance))
        described["spec"]["providerID"] = self.provider_id(instance)
        return described

    def zone_name(self, letter: str) -> str:
        return self.node_labels(Instance(0, Group(SYSTEM, SYSTEM, zones=letter), letter))[ZONE]

    def group_with(self, group_id: str) -> Group:
        return {self.group_id(group): group for group in self.cloud.groups.values()}[group_id]

    def _node(self, name: str, group: Group, labels: Mapping[str, str]) -> Json:
        described = node(
            name, labels={HOSTNAME: name, **labels}, cpu=f"{NODE_MILLICPUS}m", memory=f"{NODE_MEBIBYTES}Mi"
        )
        allocatable = {"cpu": f"{ALLOCATABLE_MILLICPUS}m", "memory": f"{ALLOCATABLE_MEBIBYTES}Mi"}
        described["status"]["allocatable"] |= allocatable
        return described | {"spec": {"taints": self.taints(group)}}


def place_labels(size: str, region: str, zone: str) -> dict[str, str]:
    return {
        "node.kubernetes.io/instance-type": size,
        "topology.kubernetes.io/region": region,
        ZONE: zone,
    }


def older_labels(size: str, region: str, zone: str) -> dict[str, str]:
    """Kubelets and cloud controllers still set these beside their successors."""
    return {
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/instance-type": size,
        "failure-domain.beta.kubernetes.io/region": region,
        "failure-domain.beta.kubernetes.io/zone": zone,
    }
