"""Joining two replicas' memories. The result does not depend on the order, and joining again changes nothing.

The exception is a group with more failures than are kept: the order can change which old ones are joined.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from expander.core.memory.books import joined_books
from expander.core.memory.claims import with_trusted
from expander.core.memory.failures import bounded
from expander.core.memory.history import MOST_DIVERSIONS, NO_HISTORY, Boot, Failure, History, Progress
from expander.core.memory.manual import ManualHold
from expander.core.memory.memory import Memory
from expander.core.memory.placeholders import Loss, PastCall, Placeholder, newest_placeholders
from expander.core.memory.templates import joined
from expander.core.memory.timing import MINUTE, MOST_BOOTS, SAME_MOMENT

T = TypeVar("T")

_MOST_DATED = 64


def merge(ours: Memory, theirs: Memory) -> Memory:
    """The status, the look and the recent replies stay ours, since no replica shares those."""
    edits = [edit for edit in (ours.edit, theirs.edit) if edit]
    manual_holds = _manual_holds(*ours.manual_holds, *theirs.manual_holds)
    histories = _by_group(ours.histories, theirs.histories, _history)
    return replace(
        with_trusted(ours, _by_group(ours.trusted, theirs.trusted, joined)),
        histories=histories,
        placeholders=with_placeholders(ours, theirs.placeholders).placeholders,
        calls=calls_of_use(ours.calls, theirs.calls, histories),
        losses=newest_losses(ours.losses, theirs.losses),
        books=joined_books(ours.books, theirs.books),
        round=max(ours.round, theirs.round, key=lambda each: (each.since, repr(each))),
        findings=max(ours.findings, theirs.findings, key=lambda each: (each.changed_at, repr(each))),
        edit=max(edits, key=lambda edit: (edit.at, repr(edit)), default=None),
        cleared_at=_latest(ours.cleared_at, theirs.cleared_at),
        manual_holds=ours.manual_holds if manual_holds == ours.manual_holds else manual_holds,
    )


def with_placeholders(memory: Memory, more: tuple[Placeholder, ...]) -> Memory:
    """The same object if nothing is new."""
    if not more or more == memory.placeholders:
        return memory
    both = newest_placeholders((*memory.placeholders, *more))
    return memory if both == memory.placeholders else replace(memory, placeholders=both)


def newest_losses(ours: tuple[Loss, ...], more: tuple[Loss, ...]) -> tuple[Loss, ...]:
    return tuple(sorted({*ours, *more}))[-_MOST_DATED:] if more and more != ours else ours


def calls_of_use(
    ours: tuple[PastCall, ...], more: tuple[PastCall, ...], histories: Mapping[str, History]
) -> tuple[PastCall, ...]:
    """The newest, and older ones that an open order or a failing group goes back to: placeholders ask about those."""
    if not more or more == ours:
        return ours
    calls = sorted({*ours, *more})
    last_for = {group: call for call in calls for group in call.chosen}

    def explains(call: PastCall, group: str) -> bool:
        past = histories.get(group, NO_HISTORY)
        return (past.is_failing and last_for.get(group) is call) or any(
            abs(order.placed - call.time) < MINUTE for order in past.progress.orders
        )

    older = [call for call in calls[:-_MOST_DATED] if any(explains(call, group) for group, _ in call.nodes)]
    return (*older[-2 * _MOST_DATED :], *calls[-_MOST_DATED:])


def _by_group(ours: Mapping[str, T], theirs: Mapping[str, T], join: Callable[[T, T], T]) -> Mapping[str, T]:
    """Our own object if nothing is new, so that the view need not be worked out again."""
    news = {
        group: join(ours[group], value) if group in ours else value
        for group, value in theirs.items()
        if ours.get(group) != value
    }
    return {**ours, **news} if any(ours.get(group) != value for group, value in news.items()) else ours


def _history(one: History, other: History) -> History:
    boots = dict(sorted((*one.boots, *other.boots)))
    return History(
        _failures(*one.failures, *other.failures),
        max(one.progress, other.progress, key=_how_late),
        tuple(Boot(*boot) for boot in boots.items())[-MOST_BOOTS:],
        _latest(one.last_delivery, other.last_delivery),
        _latest(one.released_at, other.released_at),
        tuple(sorted({*one.diversions, *other.diversions}))[-MOST_DIVERSIONS:],
    )


def _how_late(progress: Progress) -> tuple[object, ...]:
    """At a tie, the one that has known its orders for longer."""
    placed = [-order.placed for order in progress.orders]
    return progress.as_of, placed, progress.stalls[::-1], repr(progress)


def _failures(*failures: Failure) -> tuple[Failure, ...]:
    kept: list[Failure] = []
    for failure in sorted(failures, key=lambda each: (each.sign, each)):
        last = kept[-1] if kept else None
        if last and last.sign == failure.sign and failure.start <= last.end + SAME_MOMENT:
            later = max(last, failure, key=lambda each: (each.end, len(each.cause), each.cause))
            kept[-1] = last._replace(end=later.end, cause=later.cause)
        else:
            kept.append(failure)
    return bounded(sorted(kept)) if kept else ()


def _manual_holds(*holds: ManualHold) -> tuple[ManualHold, ...]:
    released_last = sorted(holds, key=lambda hold: (hold.since, hold.identity, hold.released_at or 0))
    return tuple({hold.identity: hold for hold in released_last}.values())


def _latest(one: float | None, other: float | None) -> float | None:
    return max((time for time in (one, other) if time is not None), default=None)
