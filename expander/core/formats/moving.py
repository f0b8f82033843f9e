"""How moving back and the placeholders' spending stand. The page, `status` and the metrics all read this."""

from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.memory.brake import brake_of
from expander.core.memory.timing import HOUR
from expander.core.placeholders.groups import room_in
from expander.core.placeholders.move_pauses import why_paused
from expander.core.placeholders.move_sources import sources_of
from expander.core.placeholders.move_steps import nodes_to_move, unmovable_nodes
from expander.core.placeholders.steps import plan
from expander.core.syntax.text import plural


class Moving(NamedTuple):
    nodes: int
    """Left to move."""
    progress: str
    waits: str
    """Both are sentences, or empty."""


def moving(view: View, now: float) -> Moving:
    if (settings := view.ranking.policy.move_back) is None or view.status is None:
        return Moving(0, "", "")
    nodes, staying, candidates = nodes_to_move(view), unmovable_nodes(view), sources_of(view).candidates
    progress = f"{plural(nodes, 'node')} {'is' if nodes == 1 else 'are'} left to move back." if nodes else ""
    if nodes and candidates:
        progress += f" Scale-down could remove {min(nodes, candidates)} as things are."
    if staying:
        progress += f" {plural(staying, 'node')} could not be moved, and will likely stay."
    waits = why_paused(view, settings, now) if view.memory.accounts.move_hold or nodes else None
    return Moving(nodes, progress.strip(), waits or plan(view, now).move_back_waits)


def is_due(view: View, now: float) -> bool:
    """Nodes should be moving: a better group could grow, and neither a person nor a window is against it."""
    settings, tiers, sources = view.ranking.policy.move_back, view.top, sources_of(view)
    if settings is None or not nodes_to_move(view) or why_paused(view, settings, now):
        return False
    could_grow = (group for group in view.groups if not tiers.hold_on(group) and room_in(view, tiers, group))
    return any(sources.below(tiers, group) for group in could_grow)


def spending_text(view: View, now: float) -> str:
    """Empty if no placeholder has bought a node lately."""
    brake = brake_of(view.memory, now)
    if brake.is_on(now):
        return brake.why_none_is_left(now)
    if not (brake.wasted or brake.reserved):
        return ""
    return (
        f"In the last 24 hours, placeholders wasted up to {brake.wasted / HOUR:.1f} node-hours, of"
        f" {brake.allowance / HOUR:.1f} that they may. {brake.reserved / HOUR:.1f} more are reserved."
    )
