"""What is not taken from the state or put into it. A merge only adds, so without this nothing would ever go."""

from collections.abc import Iterable
from dataclasses import replace

from expander.core.memory.books import books_of_groups, books_until
from expander.core.memory.history import History
from expander.core.memory.look import NO_LOOK
from expander.core.memory.memory import Memory
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Findings, Round
from expander.core.memory.state import State
from expander.core.memory.timing import CLOCKS_DIFFER_BY, DAY, FORGET_AFTER, LONGEST_HOLD


def shareable(memory: Memory, known: Memory, now: float) -> Memory:
    """What of `memory` may go into the state, or come from it. `known` has the latest status."""
    return _without_old_facts(_without_later_statuses(memory, known, now), known, now)


def without_future_times(state: State, now: float) -> State:
    """Drops whatever is dated in the future. It would win every merge, and hold or release groups until then."""
    memory = state.memory

    def are_past(times: Iterable[float | None]) -> bool:
        return all(time is None or 0 <= time <= now + CLOCKS_DIFFER_BY for time in times)

    edit, setback = memory.edit, memory.round.setback
    of_the_round = [memory.round.since, memory.round.room_since]
    if setback:
        of_the_round.append(max(setback.at, setback.retry_at - DAY))
    sifted = replace(
        memory,
        histories={group: past for group, past in memory.histories.items() if are_past(_times_of(past))},
        templates={group: each for group, each in memory.templates.items() if are_past([each.as_of])},
        placeholders=tuple(each for each in memory.placeholders if are_past(_times_in(each))),
        calls=tuple(each for each in memory.calls if are_past([each.time])),
        books=books_until(memory.books, now + CLOCKS_DIFFER_BY),
        round=memory.round if are_past(of_the_round) else Round(),
        findings=memory.findings if are_past([memory.findings.changed_at]) else Findings(),
        edit=edit if edit and are_past([edit.at]) else None,
        cleared_at=memory.cleared_at if are_past([memory.cleared_at]) else None,
        manual_holds=tuple(
            hold
            for hold in memory.manual_holds
            if are_past([hold.since, hold.released_at]) and 0 <= hold.until - hold.since <= LONGEST_HOLD + 1
        ),
    )
    return replace(
        state,
        memory=sifted,
        decisions=tuple(each for each in state.decisions if are_past([each.time])),
        saved_at=state.saved_at if are_past([state.saved_at]) else None,
    )


def _without_old_facts(memory: Memory, known: Memory, now: float) -> Memory:
    """Drops old failures, holds that ended long ago, and groups that the status in `known` no longer lists."""
    histories = {group: past.since(now - FORGET_AFTER) for group, past in memory.histories.items()}
    templates, books = memory.trusted, memory.books
    if (listed := known.groups_at(now)) is not None:
        histories = {
            group: past if group in listed else past.without_orders()
            for group, past in histories.items()
            if group in listed or past.failures
        }
        kept = {*listed, *histories}
        templates = {group: each for group, each in templates.items() if group in kept}
        books = books_of_groups(books, kept)
    holds = tuple(hold for hold in memory.manual_holds if hold.is_remembered(now))
    return replace(
        memory,
        histories=histories,
        templates=templates,
        claim=None,
        manual_holds=holds,
        books=books,
        look=NO_LOOK,
    )


def _without_later_statuses(memory: Memory, known: Memory, now: float) -> Memory:
    """Drops times that are ahead of the autoscaler's own clock. A group's progress stays, but as the oldest."""
    latest = max(now, (known.status and known.status.time) or now) + CLOCKS_DIFFER_BY

    def sifted(past: History) -> History:
        return past._replace(
            progress=past.progress if past.progress.as_of <= latest else past.progress._replace(as_of=0.0),
            boots=tuple(boot for boot in past.boots if boot.as_of <= latest and boot.seconds <= DAY),
        )

    return replace(
        memory,
        histories={group: sifted(past) for group, past in memory.histories.items()},
        losses=tuple(each for each in memory.losses if each.as_of <= latest),
    )


def _times_of(past: History) -> list[float | None]:
    progress = past.progress
    spans = (*(each[:2] for each in past.failures), *progress.unfilled, *progress.stalls)
    return [
        past.last_delivery,
        past.released_at,
        *(order.placed for order in progress.orders),
        *(each.called_at for each in past.diversions),
        *(time for span in spans for time in span),
    ]


def _times_in(placeholder: Placeholder) -> list[float | None]:
    latest_start = max(0, placeholder.until - LONGEST_HOLD)
    ended = placeholder.ended if placeholder.result else None
    return [
        placeholder.made,
        latest_start,
        ended,
        placeholder.called_at,
        *(each.placed for each in placeholder.parts),
    ]
