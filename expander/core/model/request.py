"""What the autoscaler asks: options, with their pods and nodes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple, TypeVar

from expander.core.syntax.selectors import Selector

T = TypeVar("T")

ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
INSTANCE_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
REGION_LABEL = "topology.kubernetes.io/region"
HOSTNAME_LABEL = "kubernetes.io/hostname"
CANDIDATE_TAINT = "DeletionCandidateOfClusterAutoscaler"
DRAIN_TAINT = "ToBeDeletedByClusterAutoscaler"
_GPUS = re.compile(
    r".*/gpu(\.shared)?|nvidia\.com/mig-.*|gpu\.intel\.com/(i915|xe)|habana\.ai/gaudi|aws\.amazon\.com/neuron"
)

Resources = Mapping[str, Decimal]
"""Amounts by resource name: cores, bytes or pieces."""


class PodsUnavailable(BaseException):
    """Reading the pods would overrun the deadline or a limit, so the decision is made again without them.

    Not an Exception, so that it passes through a step's own error handling.
    """


class Preference(NamedTuple):
    """One term of a pod's preferred node affinity."""

    weight: int
    selector: Selector


@dataclass(eq=False, slots=True)
class Pod:
    """All that is ever read of a pending pod. Its env, arguments and annotations can hold secrets."""

    namespace: str = "default"
    name: str = ""
    uid: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    requests: Resources = field(default_factory=dict)
    preferences: tuple[Preference, ...] = ()
    owner: str = ""
    """Its controller, as in "ReplicaSet/web-5d8f9c", or empty."""
    priority_class: str = ""
    created: float | None = None
    """In seconds since 1970."""
    claims_devices: bool = False
    """Whether it claims a device through `resourceClaims`."""


class Taint(NamedTuple):
    key: str
    value: str = ""
    effect: str = ""


class Variant(NamedTuple):
    """One kind of node that a group has shown."""

    instance_type: str
    zone: str
    cpus: float
    spot_label: str
    """As `key=value`, or empty for on-demand."""
    missed_since: float | None = None
    """None for that of the latest sample."""


@dataclass(frozen=True, slots=True)
class Node:
    name: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    capacity: Resources = field(default_factory=dict)
    provider_id: str = ""
    """Empty for a template, which is no real node."""
    variants: tuple[Variant, ...] = field(default=(), kw_only=True)
    """Set if it stands for a group whose nodes are of several kinds."""

    @property
    def zone(self) -> str | None:
        return self._label(*ZONE_LABELS)

    @property
    def instance_type(self) -> str | None:
        return self._label(*INSTANCE_TYPE_LABELS)

    @property
    def label_sets(self) -> list[Mapping[str, str]]:
        """Its labels, in each instance type and zone of its group."""
        return [each.labels for each in self.each_variant()]

    def each_variant(self) -> list["Node"]:
        """A node like this one for each variant's instance type and zone."""

        def like(variant: Variant) -> Node:
            values = dict.fromkeys(INSTANCE_TYPE_LABELS, variant.instance_type)
            values |= dict.fromkeys(ZONE_LABELS, variant.zone)
            return replace(self, labels={k: values.get(k) or v for k, v in self.labels.items()}, variants=())

        return list(map(like, self.variants)) or [self]

    def _label(self, key: str, deprecated_key: str) -> str | None:
        return self.labels.get(key) or self.labels.get(deprecated_key)


@dataclass(frozen=True, eq=False, slots=True)
class Option:
    """One way to grow: add `node_count` nodes to a group, to make room for `pods`."""

    node_group_id: str
    node_count: int = 1
    pods: Sequence[Pod] = field(default=(), repr=False)
    _nodes: Mapping[str, Node] = field(default_factory=dict, repr=False)

    @property
    def node(self) -> Node | None:
        """What a node of the group looks like, if the caller said so."""
        return self._nodes.get(self.node_group_id)


@dataclass(frozen=True, slots=True)
class Request:
    options: tuple[Option, ...]
    nodes: Mapping[str, Node] = field(default_factory=dict)
    """By group id. The autoscaler includes the groups that it does not offer."""
    flaws: Sequence[str] = ()
    """What could not be decoded and was read as empty. Grows as pods and nodes are read."""

    @classmethod
    def of(
        cls,
        options: Iterable[tuple[str, int, Sequence[Pod]]],
        nodes: Mapping[str, Node] | None = None,
        flaws: Sequence[str] = (),
    ) -> "Request":
        nodes = {} if nodes is None else nodes
        return cls(tuple(Option(group, count, pods, nodes) for group, count, pods in options), nodes, flaws)

    @classmethod
    def of_groups(cls, groups: Iterable[str]) -> "Request":
        return cls.of((group, 1, ()) for group in groups)

    def without_pods(self) -> "Request":
        return replace(self, options=tuple(replace(option, pods=()) for option in self.options))


def is_gpu(resource: str) -> bool:
    return _GPUS.fullmatch(resource) is not None


def group_ids(options: Iterable[Option]) -> tuple[str, ...]:
    return tuple([option.node_group_id for option in options])


def tally(parts: Iterable[T]) -> list[tuple[T, int]]:
    """Each part of some pods, with the number of pods that have it.

    Like pods share one object for a part, and counting by identity is far cheaper than comparing.
    """
    listed = list(parts)
    identities = list(map(id, listed))
    by_identity = dict(zip(identities, listed, strict=True))
    return [(by_identity[identity], count) for identity, count in Counter(identities).items()]


def distinct_pods(options: Iterable[Option]) -> list[Pod]:
    """A pod that fits several options is one object in all of them."""
    pods: dict[Pod, None] = {}
    for option in options:
        pods.update(dict.fromkeys(option.pods))
    return list(pods)
