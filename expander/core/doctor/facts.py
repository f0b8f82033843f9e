"""All that the checks look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from expander.core.assess.inventory import Inventory
from expander.core.config.revision import Validation
from expander.core.doctor.program import Mounted, Program
from expander.core.doctor.unknown import Unknown
from expander.core.model.request import Node
from expander.core.syntax.json_values import Json


class ConfigMapNames(NamedTuple):
    """Of the ConfigMaps that our replicas use."""

    namespace: str
    configmap: str
    status: str
    state: str | None


class File(NamedTuple):
    path: str
    origin: Mounted | None
    content: bytes | None
    """None if the object or its key does not exist."""
    warning: str = ""
    """The chart's, on a Secret that it generates anew at each render."""


EVERYWHERE = "all namespaces"


class Right(NamedTuple):
    verb: str
    resource: str
    name: str = ""
    group: str = ""
    namespace: str = ""
    """Empty for that of our ConfigMaps. `EVERYWHERE` needs a ClusterRole."""


@dataclass(frozen=True)
class Facts:
    now: float
    autoscaler: Program | Unknown
    ours: Program | Unknown
    names: ConfigMapNames | Unknown
    services: Sequence[Json] | Unknown
    network_policies: Sequence[Json] | Unknown
    """Both of our namespace."""
    limit_ranges: Sequence[Json] | Unknown
    """Those of the placeholders' namespace."""
    missing_pull_secrets: Sequence[str] | Unknown
    """Those that placeholders name, and their namespace lacks."""
    root: File | Unknown | None
    """None without --grpc-expander-cert."""
    chain: File | Unknown | None
    """None without --tls-cert."""
    autoscaler_pods: Sequence[Json] | Unknown
    denied: Sequence[Right] | Unknown
    configuration: Validation | Unknown | None
    """None if the ConfigMap does not exist. So too for the next three."""
    status_text: str | Unknown | None
    prices: Mapping[str, str] | Unknown | None
    nodes: Mapping[str, Node] | Unknown | None
    """Each group's labels, from the state."""
    inventory: Inventory | Unknown | None
    """All nodes and pods. None unless the policy has moveBack."""
