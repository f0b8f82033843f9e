"""The life of a class. `make diagrams` draws the table here for the manual."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from expander.core.holds.hold import Hold


class ClassState(StrEnum):
    OPEN = "open"
    HELD = "held"
    ON_TRIAL = "on trial"
    """Its hold is over, but it has had no node since. It gets one order at a time."""


class ClassEvent(StrEnum):
    SHORTAGE = "two pools fail"
    LONG_SILENCE = "an order stays open for very long"
    GROUPS_FAIL = "enough groups fail, without auto"
    TIME_IS_UP = "a hold without auto, or for a long silence, ends"
    TRIAL_IS_DUE = "a hold for a shortage ends"
    ORDER = "a probe orders a node"
    TRIAL_FAILS = "the order fails"
    NODE = "a node arrives"
    RELEASE = "a person releases it, or edits failover"


TRANSITIONS: Mapping[tuple[ClassState, ClassEvent], ClassState] = {
    (ClassState.OPEN, ClassEvent.SHORTAGE): ClassState.HELD,
    (ClassState.OPEN, ClassEvent.LONG_SILENCE): ClassState.HELD,
    (ClassState.OPEN, ClassEvent.GROUPS_FAIL): ClassState.HELD,
    (ClassState.HELD, ClassEvent.TIME_IS_UP): ClassState.OPEN,
    (ClassState.HELD, ClassEvent.TRIAL_IS_DUE): ClassState.ON_TRIAL,
    (ClassState.HELD, ClassEvent.ORDER): ClassState.ON_TRIAL,
    (ClassState.ON_TRIAL, ClassEvent.TRIAL_FAILS): ClassState.HELD,
    # These two events open a class from any state, so the rules start after the last of them.
    (ClassState.HELD, ClassEvent.NODE): ClassState.OPEN,
    (ClassState.HELD, ClassEvent.RELEASE): ClassState.OPEN,
    (ClassState.ON_TRIAL, ClassEvent.NODE): ClassState.OPEN,
    (ClassState.ON_TRIAL, ClassEvent.RELEASE): ClassState.OPEN,
}


class Trial(NamedTuple):
    """The one order that a class on trial has open."""

    due: float
    group: str


class Standing(NamedTuple):
    state: ClassState = ClassState.OPEN
    last_hold: Hold | None = None
    """It may have run out."""
    at_its_end: ClassEvent = ClassEvent.TIME_IS_UP
    trial: Trial | None = None

    def after(self, event: ClassEvent) -> "Standing":
        return self._replace(state=TRANSITIONS[self.state, event])

    def at(self, now: float) -> "Standing":
        has_run_out = self.last_hold and self.last_hold.until <= now and self.state is ClassState.HELD
        return self.after(self.at_its_end) if has_run_out else self

    def hold_at(self, now: float) -> Hold | None:
        """What keeps real pods away from the class: its hold, or the wait for its trial's node."""
        hold = self.last_hold
        if hold and self.trial:
            cause = "it is being tried again, and its node has not arrived yet"
            ends = "It ends when that node is ready. If the node does not come, a longer hold follows."
            hold = hold._replace(until=self.trial.due, group=self.trial.group, cause=cause, ends=ends)
        return hold if hold and hold.until > now else None


OPEN_CLASS = Standing()
