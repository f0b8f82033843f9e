"""Entering a status in the books."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from expander.core.books.drains import with_regrowth
from expander.core.books.outages import outages_after
from expander.core.books.purchases import without_old_purchases
from expander.core.books.rates import BetterTier, each_second
from expander.core.cluster.status import Status
from expander.core.holds.changes import after_status
from expander.core.holds.view import View
from expander.core.memory.books import Books, Fallback
from expander.core.memory.history import History
from expander.core.memory.round import Findings
from expander.core.memory.series import extended
from expander.core.memory.timing import LONGEST_UNSAVED


def after_booked_status(view: View, status: Status | None, now: float) -> View:
    """As `after_status`, with the books kept. No decision reads them."""
    before, after = view.at(now), after_status(view, status, now)
    books = after.memory.books
    # Things stood as in `before` since its status was written. If that is stale, nobody knows how they stood.
    if before.status is not None:
        books = replace(
            books, series=extended(books.series, each_second(before), before.memory.written_at, now)
        )
    if after.status is not None and after.policy is not None:
        fallback, ordered = _fallback_after(before, after)
        books = replace(
            books,
            tally=with_regrowth(without_old_purchases(books.tally, after), after),
            fallback=fallback,
            outages=outages_after(after, ordered),
        )
    # Without looks, as when placeholders were turned off, nobody knows what keeps a node.
    if after.memory.findings.staying and now > books.tally.looked_at + LONGEST_UNSAVED:
        after = dataclasses.replace(after, memory=dataclasses.replace(after.memory, findings=Findings(now)))
    return with_books(after, books)


def with_books(view: View, books: Books) -> View:
    return dataclasses.replace(view, memory=dataclasses.replace(view.memory, books=books))


def _fallback_after(before: View, after: View) -> tuple[Fallback, dict[str, int]]:
    """The fallback nodes, and those of them that are new. They count when a target rises, and not when we choose."""
    known, status, new = after.memory.books.fallback, after.status or {}, {}
    running = {group: nodes for group, nodes in known.running.items() if group in status}
    changes = _target_changes(before.memory.histories, after.memory.histories)
    grown = [group for group, change in changes.items() if change > 0]
    fell_back = {*_falling_back(before, grown), *_falling_back(after, grown)}
    for group, change in changes.items():
        if group in fell_back:
            running[group], new[group] = running.get(group, 0) + change, change
        elif change < 0 and (left := running.pop(group, 0) + change) > 0:
            running[group] = left
    if running == known.running:
        return known, new
    totals = Counter(known.ordered) + Counter(new)
    ordered = {group: nodes for group, nodes in totals.items() if group in after.memory.histories}
    return Fallback(after.now, running, ordered), new


def _target_changes(before: Mapping[str, History], after: Mapping[str, History]) -> dict[str, int]:
    changes = {}
    for group in filter(before.__contains__, after):
        old, new = before[group].progress.seen, after[group].progress.seen
        if old and new and new.target != old.target:
            changes[group] = new.target - old.target
    return changes


def _falling_back(view: View, grown: Sequence[str]) -> list[str]:
    """Those that stand in for a better tier in trouble. A GPU group is below it too, but has other pods."""
    if not grown or (rank := view.top.best_rank_in_trouble) is None:
        return []
    better = BetterTier(view, rank)
    return [group for group in grown if view.top.rank(group) > rank and better.could_take(group)]
