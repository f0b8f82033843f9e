"""How a status of the autoscaler changes the memory."""

from collections.abc import Iterator
from dataclasses import replace

from expander.core.cluster.status import GroupStatus, Status
from expander.core.memory.claims import with_evidence
from expander.core.memory.diversions import with_diversions
from expander.core.memory.failures import taken_back, with_new_failure
from expander.core.memory.history import History, Seen
from expander.core.memory.memory import MOST_VANISHED_GROUPS, Memory
from expander.core.memory.merge import newest_losses
from expander.core.memory.orders import with_orders, with_stall
from expander.core.memory.placeholders import Loss, without_the_overdue
from expander.core.memory.timing import FORGET_AFTER, LONGEST_LAG, STALE_AFTER


def with_status(memory: Memory, status: Status | None, now: float) -> Memory:
    """None stands for a status that was deleted or cannot be read."""
    if status is None or not status.groups:
        return replace(memory, is_current=False, suspects={})
    written_at = _written_at(memory.status, status, now)
    latest = replace(
        memory, status=status, written_at=written_at, is_current=True, suspects={}, unseen_replies=0
    )
    if now - written_at >= STALE_AFTER:
        return latest

    before = memory.status if now - memory.written_at < STALE_AFTER else None
    vanished = [(name, past) for name, past in memory.histories.items() if name not in status.groups]
    histories = {
        name: past.without_orders() for name, past in vanished[-MOST_VANISHED_GROUPS:] if past.failures
    }
    as_of = now if status.time is None else status.time
    for name, group in status.groups.items():
        histories[name] = _advance(memory.past(name), group, as_of, now, was_watching=before is not None)
    histories |= taken_back(memory.histories, histories, now)
    latest = replace(
        latest,
        histories={name: past.since(now - FORGET_AFTER) for name, past in histories.items()},
        placeholders=without_the_overdue(memory.placeholders, now),
        manual_holds=tuple(hold for hold in memory.manual_holds if hold.is_remembered(now)),
        losses=newest_losses(memory.losses, tuple(_losses(before, status, as_of)) if before else ()),
    )
    return with_evidence(memory, with_diversions(latest, now), now)


def _written_at(previous: Status | None, status: Status, now: float) -> float:
    # A status whose time moves on has just been rewritten, however far its clock is from ours.
    if status.time is None or (previous and previous.time is not None and status.time > previous.time):
        return now
    return min(status.time, now)


def _advance(past: History, group: GroupStatus, as_of: float, now: float, *, was_watching: bool) -> History:
    before = past.progress.seen
    awake = (max(0, group.target - group.suspended), max(0, group.registered - group.suspended))
    seen = Seen(*awake, group.ready, group.unready, group.long_unregistered, group.is_growing, group.sign)
    is_quiet = seen == before and not seen.sign and not seen.is_growing
    if is_quiet or 0 < past.progress.as_of - as_of < LONGEST_LAG:
        return past
    ordered = past if seen == before else with_orders(past, seen, as_of, now, was_watching=was_watching)
    progress = ordered.progress._replace(
        as_of=past.progress.as_of if before in (None, seen) else as_of,
        seen=seen,
        stalls=with_stall(ordered, seen, now),
    )
    return ordered._replace(failures=with_new_failure(ordered, group, seen, now), progress=progress)


def _losses(before: Status, status: Status, as_of: float) -> Iterator[Loss]:
    """A scale-down lowers the target first, so it is no loss."""
    for name, group in status.groups.items():
        if (was := before.groups.get(name)) and group.ready < was.ready:
            left = group.registered - group.unready
            if (lost := min(was.registered - was.unready, was.target, group.target) - left) > 0:
                yield Loss(as_of, name, lost)
