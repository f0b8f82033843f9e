"""The holds as people count them: a manual hold is one, however many groups it selects."""

from typing import NamedTuple

from expander.core.holds.hold import Hold
from expander.core.holds.view import View
from expander.core.memory.manual import ManualHold
from expander.core.memory.timing import SAME_MOMENT


class ListedHold(NamedTuple):
    kind: str
    """It is "group", "class" or, for a manual hold, "labels" or "move-back"."""
    name: str
    """For a manual hold, the pattern, class or selector as it was typed."""
    since: float
    until: float
    cause: str
    is_manual: bool
    groups: tuple[str, ...]
    automatic: Hold | None = None
    is_growing: bool = False
    """Its group is failing still, so each status makes it longer."""


def listed_holds(view: View) -> list[ListedHold]:
    """Manual holds first, then classes, then groups."""
    manual = [
        ListedHold(*hold.selection, hold.since, hold.until, hold.reason, True, groups_held_by(hold, view))
        for hold in view.memory.manual_holds
        if hold.is_in_force(view.now)
    ]
    members = {name: groups for tiers in view.ladders.values() for name, groups in tiers.members.items()}
    return manual + [
        listed(hold, view, members.get(hold.name, ()) if hold.kind == "class" else (hold.name,))
        for hold in view.holds
        if not hold.is_manual
    ]


def listed(hold: Hold, view: View, groups: tuple[str, ...] = ()) -> ListedHold:
    """Of an automatic hold."""
    is_growing = keeps_growing(hold, view)
    return ListedHold(
        hold.kind, hold.name, hold.since, hold.until, hold.cause, False, groups, hold, is_growing
    )


def keeps_growing(hold: Hold, view: View) -> bool:
    is_recent = hold.last_failed >= view.memory.written_at - SAME_MOMENT
    return hold.kind == "group" and is_recent and not hold.is_manual and view.status is not None


def groups_held_by(hold: ManualHold, view: View) -> tuple[str, ...]:
    """Those that it selects, less those that have been released since."""
    selected = hold.selection.among(view.groups, view.ranking)
    return tuple(group for group in selected if not hold.was_released(view.memory.past(group)))
