"""What a plugin may import. docs/plugins.md shows how to write one; all other modules are internal."""

from expander.core.cluster.node_cache import IndexFunction, Nodes
from expander.core.cluster.reclaims import Pool
from expander.core.decide.tie_breakers.context import Context, StepFunction
from expander.core.model.request import Node, Option, Pod, Preference, Taint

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
