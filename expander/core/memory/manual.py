"""Holds that a person sets, and the groups that they select."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from expander.core.memory.history import History
from expander.core.memory.timing import HOLD_IS_KEPT_FOR
from expander.core.policy.policy import Policy
from expander.core.policy.ranking import Ranking
from expander.core.syntax.patterns import PatternCompiler
from expander.core.syntax.problems import InputError
from expander.core.syntax.selectors import parse_selector
from expander.core.syntax.text import quote

MOST_MANUAL_HOLDS = 500
"""In force at once."""

SelectionKind = Literal["group", "class", "labels", "move-back"]


class Selection(NamedTuple):
    kind: SelectionKind
    text: str
    """A pattern, a class's name or a label selector."""

    def selects(self, group: str, ranking: Ranking) -> bool:
        """Raises InputError if the text is no pattern or selector."""
        return _test_for(self)(group, ranking)

    def among(self, groups: tuple[str, ...], ranking: Ranking) -> tuple[str, ...]:
        """Every view asks this of every hold, so the answer is kept for as long as it can be."""
        if self.kind == "group":
            return _by_name(self, groups)
        if (known := ranking.selected.get(self)) is None or known[0] != groups:
            known = ranking.selected[self] = groups, tuple(g for g in groups if self.selects(g, ranking))
        return known[1]

    def check(self) -> None:
        _test_for(self)


MOVING_BACK = Selection("move-back", "")
"""It selects no group. A hold on it pauses moving back."""


class ManualHold(NamedTuple):
    selection: Selection
    since: float
    until: float
    reason: str = ""
    released_at: float | None = None

    @property
    def identity(self) -> tuple[Selection, float, float, str]:
        """What stays the same when it is released."""
        return self.selection, self.since, self.until, self.reason

    def is_in_force(self, now: float) -> bool:
        return self.released_at is None and now < self.until

    def was_released(self, past: History) -> bool:
        """For the group with that history."""
        return past.released_at is not None and past.released_at >= self.since

    def is_remembered(self, now: float) -> bool:
        return now < self.until + HOLD_IS_KEPT_FOR


@lru_cache(2 * MOST_MANUAL_HOLDS)
def _by_name(selection: Selection, groups: tuple[str, ...]) -> tuple[str, ...]:
    is_selected, no_labels = _test_for(selection), Ranking(Policy(), {})
    return tuple(group for group in groups if is_selected(group, no_labels))


@lru_cache(4 * MOST_MANUAL_HOLDS)
def _test_for(selection: Selection) -> Callable[[str, Ranking], bool]:
    kind, text = selection
    if not text.isprintable():
        raise InputError(f"{quote(text)} has a character that cannot be printed")
    if kind == "move-back":
        return lambda group, ranking: False
    if kind == "class":
        return lambda group, ranking: ranking.is_in_class(group, text)
    if kind == "labels":
        selector = parse_selector(text)
        return lambda group, ranking: (
            group in ranking.nodes and any(map(selector.matches, ranking.nodes[group].label_sets))
        )
    compiler = PatternCompiler()
    compiler.compile(text, 1)
    patterns = compiler.finish()
    return lambda group, _: bool(patterns.matching(group))
