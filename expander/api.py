"""What a plugin may import. docs/plugins.md shows how to write one; all other modules are internal."""

from expander.core.cluster.node_cache import IndexFunction
from expander.core.cluster.state import Nodes, Pool
from expander.core.model import Node, Option, Pod, Preference, Taint
from expander.core.policy import StepFunction
from expander.core.steps.context import Context

__all__ = [
    "Context",
    "IndexFunction",
    "Node",
    "Nodes",
    "Option",
    "Pod",
    "Pool",
    "Preference",
    "StepFunction",
    "Taint",
]
