"""Pods, and what they ask of a node."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from benchmarks.ordinary import App
from expander.core.model.marks import PURPOSE_LABEL

from . import MINUTE
from .cloud import NODE_CORES
from .provider import Labels


class Needs(NamedTuple):
    """Pods with equal needs can take each other's place."""

    cores: float = NODE_CORES
    group: str | None = None
    """The only group whose nodes will do."""
    selector: frozenset[tuple[str, str]] = frozenset()
    """The labels that its node must have. The zone of its volume is one."""
    alone: bool = False
    """It shuns every other pod, and so takes a whole node of any size."""
    mebibytes: int = 0
    apart: str = ""
    """The app whose other pods must not be on its node."""
    spread: str = ""
    """The app whose pods must be spread over the zones, with a skew of 1."""


@dataclass(frozen=True, eq=False)
class Pod:
    """One replica. A restart gives it another placement, where Kubernetes would make another pod."""

    name: str
    arrives: int
    run_time: float = 30 * MINUTE
    needs: Needs = field(default_factory=Needs)
    evictable: bool = True
    """Otherwise it says `safe-to-evict: "false"`."""
    labels: Labels = field(default_factory=dict)
    app: App | None = None
    """Its controller. Without one it is a Deployment of its own."""
    until: float = inf
    """When its controller deletes it, whether it runs or waits."""
    volume_zone: str = ""
    has_checkpoints: bool = False
    """A Job's pod that goes on where it was stopped, and says `safe-to-evict: "true"`."""
    pull: int = 0
    """The weight of its preferred affinity for every other pod."""

    @property
    def is_ours(self) -> bool:
        """A placeholder. It has the highest priority, and its waits are not counted."""
        return PURPOSE_LABEL in self.labels

    @property
    def starts_over(self) -> bool:
        return self.app is not None and self.app.kind == "Job" and not self.has_checkpoints
