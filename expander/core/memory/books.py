"""The books: all that we remember of node-time and money."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import TypeVar

from msgspec.structs import replace

from expander.core.memory.outage import Outage, newest_outages
from expander.core.memory.series import Series, joined_series
from expander.core.memory.tally import Tally, joined_tallies
from expander.core.memory.timing import DAY, LONGEST_HOLD
from expander.core.syntax.shapes import Count, Shape, Time

T = TypeVar("T")


class Fallback(Shape, frozen=True, omit_defaults=True):
    """The nodes that were ordered while a better tier could not grow, by group."""

    changed_at: Time = 0
    running: Mapping[str, Count] = {}
    """Those that the group has not given up since."""
    ordered: Mapping[str, Count] = {}
    """All of them, ever."""


class Books(Shape, frozen=True, omit_defaults=True):
    paused_until: Time = 0
    """Until then placeholders buy nothing, as when the record of their waste was lost."""
    tally: Tally = Tally()
    fallback: Fallback = Fallback()
    outages: tuple[Outage, ...] = ()
    """The last few, oldest first."""
    series: Series = ()


def joined_books(one: Books, other: Books) -> Books:
    """The first object if the second has nothing new."""
    if one == other:
        return one
    both = Books(
        max(one.paused_until, other.paused_until),
        joined_tallies(one.tally, other.tally),
        _joined_fallbacks(one.fallback, other.fallback),
        newest_outages((*one.outages, *other.outages)),
        joined_series(one.series, other.series),
    )
    return one if both == one else both


def books_of_groups(books: Books, groups: Container[str]) -> Books:
    """Without what they say of any other group."""

    def only(by_group: Mapping[str, T]) -> dict[str, T]:
        return {group: each for group, each in by_group.items() if group in groups}

    tally, fallback = books.tally, books.fallback
    return replace(
        books,
        tally=replace(tally, drained=only(tally.drained), room=only(tally.room), moved=only(tally.moved)),
        fallback=replace(fallback, running=only(fallback.running), ordered=only(fallback.ordered)),
    )


def books_until(books: Books, time: float) -> Books:
    """Without what is dated later, which would win every merge. The tally is only dated back: it holds the waste."""

    def or_oldest(when: float) -> float:
        return when if when <= time else 0

    tally = books.tally
    return Books(
        books.paused_until if books.paused_until <= time + DAY else 0,
        replace(
            tally,
            purchases=tuple(p for p in tally.purchases if p.made <= time and p.reserve <= LONGEST_HOLD),
            changed_at=or_oldest(tally.changed_at),
            looked_at=or_oldest(tally.looked_at),
            moved_at=or_oldest(tally.moved_at),
        ),
        books.fallback if books.fallback.changed_at <= time else Fallback(),
        tuple(
            each
            for each in books.outages
            if max(each.changed_at, each.since, each.failed_at, each.back_at or 0) <= time
        ),
        tuple(each for each in books.series if each.end <= time),
    )


def _joined_fallbacks(one: Fallback, other: Fallback) -> Fallback:
    later = max(one, other, key=lambda each: (each.changed_at, sorted(each.running.items())))
    return replace(later, ordered=dict(Counter(one.ordered) | Counter(other.ordered)))
