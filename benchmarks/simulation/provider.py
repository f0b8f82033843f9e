"""What a cloud provider makes of one group. clouds.py has the real ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from expander.core.model.request import Taint

ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
GROUP_LABEL = "node-group"
Labels = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Provider:
    """In the labels and the id, {group}, {zone} and {node} stand for a group's id, a zone and a node's number."""

    labels: Labels = field(default_factory=dict)
    """On the template and on every node."""
    template_labels: Labels = field(default_factory=dict)
    """On the template alone."""
    node_labels: Labels = field(default_factory=dict)
    """On real nodes alone."""
    taints: tuple[Taint, ...] = ()
    provider_id: str = ""
    shortage: tuple[str, str] = ("InsufficientInstanceCapacity", "no spot capacity")
    """The code and the message in the status."""
    shows_any_zone: bool = False
    """The template has one of the group's zones at random, and not the first."""
    keeps_its_size: bool = False
    """The cloud replaces a lost instance by itself, and tries a failed one again."""


INVENTED = Provider(labels={ZONE: "{zone}", GROUP_LABEL: "{group}"})
