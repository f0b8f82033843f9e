"""The kinds of placeholder. A new kind is one row here and one file. `make diagrams` draws this table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.memory.placeholders import Kind, Placeholder, Result
from expander.core.placeholders import cover, hedge, keep_room, make_room, probe
from expander.core.placeholders.own_order import with_its_order
from expander.core.placeholders.planning import End, Job, Plan


class KindRules(NamedTuple):
    made_when: str
    plan: Callable[[Plan], None]
    end: Callable[[View, Placeholder, Job, float], End]
    results: tuple[Result, ...]
    """How it can end, beside the ways in which every kind can."""
    with_findings: Callable[[View, Placeholder, Job], Placeholder] | None = None
    """Adds to the record of one that has just ended."""
    has_own_nodes: bool = False
    """Its pods run until it ends. Any other pod that gets a node may be in a real pod's way, and leaves soon."""
    is_pinned: bool = False
    """Its pods are bound to nodes by name, and may not be evicted. Other pods each need a new node."""


ENDS_OF_EVERY_KIND: tuple[Result, ...] = ("withdrawn", "not-ordered", "lost", "refused", "shadow")

# In the order in which they are planned. An earlier kind gets the pods that are left under the limit first.
KINDS: Mapping[Kind, KindRules] = {
    "cover": KindRules("no real pod needs an overdue order", cover.plan, cover.end, ("covered",)),
    "hedge": KindRules("an order is overdue", hedge.plan, hedge.end, ("ordered", "no-new-node", "failed")),
    "probe": KindRules(
        "a class's hold is about to end",
        probe.plan,
        probe.end,
        ("delivered", "no-new-node", "failed"),
        with_its_order,
    ),
    "move-back": KindRules(
        "a better tier is open again",
        make_room.plan,
        make_room.end,
        ("delivered", "failed"),
        with_its_order,
        has_own_nodes=True,
    ),
    "keep": KindRules(
        "a move-back has its nodes",
        keep_room.plan,
        keep_room.end,
        ("moved", "stuck"),
        keep_room.with_findings,
        has_own_nodes=True,
        is_pinned=True,
    ),
}
