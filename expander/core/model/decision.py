"""What we answer, and the steps that led to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from expander.core.model.request import Option, Request, group_ids
from expander.core.syntax.shapes import Shape

Outcome = Literal["matched", "no-match", "no-config", "invalid-config", "wait", "error", "placeholder"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Step(Shape, frozen=True, omit_defaults=True, rename={"name": "step"}):
    name: str
    kept: tuple[str, ...]
    dropped: Mapping[str, str]
    """The reason, by group id."""
    note: str = ""
    failed: bool = False


class Placement(Shape, frozen=True):
    """Where a group stands, and the rule that put it there."""

    tier: str | None
    """The class or priority that holds the group."""
    rule: str
    """Why it does."""
    line: int | None = None
    key: str = ""
    """The ConfigMap key in whose value `line` counts. Empty when it counts in a whole file."""


class Choice(Shape, frozen=True):
    node_group_id: str
    node_count: int


class Waiting(NamedTuple):
    workload: str
    some_pods: tuple[str, ...]


class Leak(NamedTuple):
    """The autoscaler sizes an option for every pod that fits it, even for those that should wait."""

    workload: str
    groups: tuple[str, ...]
    """Chosen groups that carry the workload's pods and are in none of its tiers."""
    pods: int
    """The most that one of them carries."""


@dataclass(frozen=True)
class Decision:
    """Holds no pod or node, so keeping it does not keep a large request alive."""

    options: tuple[Choice, ...]
    outcome: Outcome
    steps: tuple[Step, ...] = ()
    placements: Mapping[str, Placement] = field(default_factory=dict)
    unmatched: tuple[str, ...] = ()
    """Offered groups that the configuration says nothing about."""
    nothing_matched: bool = False
    """There are tiers, and no candidate is in one."""
    waiting: tuple[Waiting, ...] = ()
    left_best_tier: str = ""
    """Why, if the choice is below the best tier that has groups."""
    leaks: tuple[Leak, ...] = ()
    not_offered: tuple[str, ...] = ()
    """The first few groups of those tiers that were missing, with no cause in the status."""
    fell_back: bool = False
    """Whether a hold or a failure is among the reasons for `left_best_tier`."""

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple([option.node_group_id for option in self.options])

    def with_remark(self, step: str, note: str) -> "Decision":
        return replace(self, steps=(*self.steps, Step(step, self.groups, {}, note)))


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The options still in the running, with the steps that removed the others."""

    options: tuple[Option, ...]
    steps: tuple[Step, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.options)

    def narrow(self, step: str, objection: Callable[[Option], str | None], note: str = "") -> "Shortlist":
        """Drop each option against which there is an objection."""
        kept, dropped = [], {}
        for option in self.options:
            if reason := objection(option):
                dropped[option.node_group_id] = reason
            else:
                kept.append(option)
        return Shortlist(tuple(kept), (*self.steps, Step(step, group_ids(kept), dropped, note)))

    def drop(self, step: str, objections: Mapping[str, str | None]) -> "Shortlist":
        return self.narrow(step, lambda option: objections.get(option.node_group_id))

    def drop_any(self, step: str, objection: Callable[[str], str | None]) -> "Shortlist":
        """Records the step only if it drops something."""
        objections = {group: objection(group) for group in group_ids(self.options)}
        return self.drop(step, objections) if any(objections.values()) else self

    def remark(self, step: str, note: str, *, failed: bool = False) -> "Shortlist":
        return Shortlist(self.options, (*self.steps, Step(step, group_ids(self.options), {}, note, failed)))

    def choices(self) -> tuple[Choice, ...]:
        return tuple([Choice(option.node_group_id, option.node_count) for option in self.options])


def pass_through(request: Request, outcome: Outcome, why: str) -> Decision:
    everything = Shortlist(request.options).remark("pass-through", why, failed=outcome == "error")
    return Decision(everything.choices(), outcome, everything.steps)
