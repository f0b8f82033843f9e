"""Entering a group's failures, from the signs in a status and from how its counts change."""

from collections.abc import Iterable, Mapping
from math import inf

from expander.core.cluster.signs import Sign
from expander.core.cluster.status import GroupStatus
from expander.core.memory.history import Failure, History, Seen
from expander.core.memory.timing import STALE_AFTER, STILL_DELIVERING

_MOST_FAILURES = 16
_NEVER_JOINED = 8  # this many of the newest


def with_new_failure(past: History, group: GroupStatus, seen: Seen, now: float) -> tuple[Failure, ...]:
    """`past` has this status's delivery already, but not its counts."""
    failures, before = past.failures, past.progress.seen
    if seen.sign and (cause := group.failure):
        last = failures[-1] if failures else None
        if before and last and before.sign == last.sign == seen.sign and now - last.end < STALE_AFTER:
            return (*failures[:-1], last._replace(end=now, cause=cause))
        return bounded([*failures, Failure(now, now, seen.sign, cause)])

    # Each scale-up restarts the group's timeout, so one that keeps being chosen never reaches Backoff.
    if before is None or (past.last_delivery is not None and now - past.last_delivery < STILL_DELIVERING):
        return failures
    if seen.long_unregistered > before.long_unregistered:
        return bounded([*failures, Failure(now, now, Sign.SILENT, "instances timed out without registering")])
    were_on_their_way = before.target > before.ready + before.unready
    if seen.unready > before.unready and seen.ready >= before.ready and were_on_their_way:
        return bounded(
            [*failures, Failure(now, now, Sign.SILENT, "new nodes registered but did not become ready")]
        )
    return failures


def taken_back(before: Mapping[str, History], after: Mapping[str, History], now: float) -> dict[str, History]:
    """The groups in which an order of the autoscaler's has just vanished, with that as a failure.

    Azure drops a failed order without a word, and the autoscaler orders again. A person may cancel an order too,
    so only one that follows another counts.
    """
    failed = {}
    for group, past in after.items():
        if not past.progress.unfilled or past.progress.unfilled[-1].end != now or group not in before:
            continue
        placed, was, seen = past.progress.unfilled[-1].start, before[group].progress.seen, past.progress.seen
        if not (was and seen and was.is_growing and seen.target < was.target) or was.long_unregistered:
            continue
        has_lost_as_many = was.target - seen.target <= was.registered - seen.registered
        if was.registered >= was.target or has_lost_as_many:  # the node came, and another one went
            continue
        delivered, last_failed = past.last_delivery or -inf, past.failures[-1].end if past.failures else -inf
        if max(delivered, last_failed) >= placed or seen.target < seen.ready:  # the last is a scale-down
            continue
        dropped = (span.end for other in before.values() for span in other.progress.unfilled)
        if last_failed > delivered or any(
            max(delivered, placed - STILL_DELIVERING) < end <= placed for end in dropped
        ):
            failure = Failure(now, now, Sign.SILENT, "its order was taken back without an error")
            failed[group] = past._replace(failures=bounded([*past.failures, failure]))
    return failed


def bounded(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """Joins the closest old failures. Dropping the oldest would move the start of a long trouble forward."""
    *older, newest = failures
    kept = [each._replace(cause="") if each.cause else each for each in older] + [newest]
    while len(kept) > _MOST_FAILURES:
        at = min(range(len(kept) - _NEVER_JOINED - 1), key=lambda n: kept[n + 1].start - kept[n].end)
        kept[at : at + 2] = [kept[at]._replace(end=max(kept[at].end, kept[at + 1].end))]
    return tuple(kept)
