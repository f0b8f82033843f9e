"""The kinds of placeholder. A new kind is one row here and one file. `make diagrams` draws this table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.memory.placeholders import Kind, Placeholder, Result
from expander.core.moving import guarding, keeping, ordering
from expander.core.placeholders import cover, hedge, probe
from expander.core.placeholders.planning import End, Job, Plan


class KindRules(NamedTuple):
    made_when: str
    plan: Callable[[Plan], None]
    end: Callable[[View, Placeholder, Job, float], End]
    results: tuple[Result, ...]
    """How it can end, beside the ways in which every kind can."""
    has_own_nodes: bool = False
    """Its pods run until it ends. Any other pod that gets a node may be in a real pod's way, and leaves soon."""


ENDS_OF_EVERY_KIND: tuple[Result, ...] = ("withdrawn", "not-ordered", "lost", "refused", "shadow")

# In the order in which they are planned. An earlier kind gets the pods that are left under the limit first.
KINDS: Mapping[Kind, KindRules] = {
    "cover": KindRules("no real pod needs an overdue order", cover.plan, cover.end, ("covered",)),
    "hedge": KindRules("an order is overdue", hedge.plan, hedge.end, ("ordered", "no-new-node", "failed")),
    "probe": KindRules(
        "a class's hold is about to end", probe.plan, probe.end, ("delivered", "no-new-node", "failed")
    ),
    "guard": KindRules("a node could be drained too early", guarding.plan, guarding.end, ("finished",), True),
    "move-back": KindRules(
        "nodes can move, and lack room", ordering.plan, ordering.end, ("delivered", "failed"), True
    ),
    "keep": KindRules("a move-back has its nodes", keeping.plan, keeping.end, ("moved", "stuck"), True),
}
