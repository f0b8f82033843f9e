"""Announces what people do with `hold` and `release`: one event for a hold, however many groups it selects."""

from collections.abc import Iterator, Sequence

from expander.core.holds.listing import groups_held_by
from expander.core.holds.view import View
from expander.core.memory.manual import MOVING_BACK, ManualHold
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import quote, shorten, some_of
from expander.observe.events.event import Event

Held = dict[ManualHold, Sequence[str]]
"""The manual holds in force, each with its groups."""


def held_by_hand(view: View) -> Held:
    holds = (hold for hold in view.memory.manual_holds if hold.selection != MOVING_BACK)
    return {hold: groups_held_by(hold, view) for hold in holds if hold.is_in_force(view.now)}


def manual_events(before: Held, after: Held, view: View) -> Iterator[Event]:
    for hold, groups in after.items():
        if hold not in before:
            length = format_duration(hold.until - hold.since)
            message = f"A manual hold skips {_subject(hold)} for {length}: {_reason(hold)}. It holds {_some(groups)}."
            yield Event("NodeGroupFailover", message)
        elif freed := [g for g in before[hold] if g not in groups and hold.was_released(view.memory.past(g))]:
            message = f"{_some(freed)} was released by hand from the manual hold on {_subject(hold)}."
            yield Event("NodeGroupRestored", f"{message}{_as_a_reminder(hold)}")
    renewed = {hold.selection for hold in after}
    for hold in before:
        if hold.selection not in renewed:
            how = "It was released by hand." if view.now < hold.until else "Its time is up."
            message = f"The manual hold on {_subject(hold)} has ended. {how}{_as_a_reminder(hold)}"
            yield Event("NodeGroupRestored", message)


def _subject(hold: ManualHold) -> str:
    return f"{hold.selection.kind} {quote(hold.selection.text)}"


def _reason(hold: ManualHold) -> str:
    return shorten(hold.reason.rstrip("."), 500) or "no reason was given"


def _as_a_reminder(hold: ManualHold) -> str:
    return f" Its reason was: {_reason(hold)}" if hold.reason else ""


def _some(groups: Sequence[str]) -> str:
    return some_of([quote(group) for group in groups], 3) or "no group just now"
