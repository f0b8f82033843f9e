"""What a status shows of the nodes that placeholders bought. We see no pods, so doubt counts against us."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from msgspec import structs

from expander.core.memory.accounts import Hour, Purchase, without_old_entries
from expander.core.memory.brake import brake_of, candidates_in, cluster_size, next_pause
from expander.core.memory.history import Seen
from expander.core.memory.memory import Memory
from expander.core.memory.timing import (
    CANDIDATE_SHOWS_IN,
    HOUR,
    LONGEST_LAG,
    NO_CANDIDATES_AFTER_GROWTH,
    timing,
)

_GONE = Seen(0, 0, 0, 0, 0, is_growing=False, sign=None)


def with_spending(before: Memory, after: Memory, now: float) -> Memory:
    """`after` is `before` with one more status."""
    books = _Books(before, after, now)
    for group in sorted({group for each in books.purchases for group in each.groups}):
        books.follow(group)
    known = after.accounts
    closed = [each for each in known.purchases if each.closed_at < inf]
    purchases = sorted([*closed, *map(books.judged, books.purchases)], key=lambda p: (p.made, p.name))

    hours, start = {each.start: each for each in known.hours}, now // HOUR * HOUR
    size = max(0, cluster_size(after) - sum(each.in_doubt for each in purchases))
    _, fewest, wasted = hours.get(start, Hour(start, size))
    hours[start] = Hour(start, min(size, fewest), wasted + books.wasted)
    accounts = structs.replace(
        known,
        purchases=tuple(purchases),
        hours=tuple(sorted(hours.values())),
        wasted=known.wasted + books.wasted,
    )
    if accounts != known:
        after = replace(after, accounts=without_old_entries(accounts, now))
    if books.purchases and (brake := brake_of(after, now)).is_spent and (books.wasted or brake.overstayed):
        after = replace(after, accounts=structs.replace(after.accounts, pause=next_pause(known.pause, now)))
    return after


class _Books:
    def __init__(self, before: Memory, after: Memory, now: float) -> None:
        self._before, self._after, self._now = before, after, now
        self.purchases = [each for each in after.accounts.purchases if each.closed_at == inf]
        self.wasted = 0

    def follow(self, group: str) -> None:
        """The oldest purchase gets a node that comes, and pays for one that goes."""
        past = self._after.past(group)
        was, seen = self._before.past(group).progress.seen, past.progress.seen or _GONE
        if was is None:
            return
        came, went = seen.registered - was.registered, self._ours_that_went(group, was, seen)
        is_a_loss = seen.registered < seen.target  # scale-down lowers the target first
        for position, each in enumerate(self.purchases):
            if group not in each.groups:
                continue
            if (nodes := min(came, each.to_come)) > 0:
                started = (
                    max(each.made, self._now - timing(0, past.boots).patience) if past.boots else each.made
                )
                each = structs.replace(each, came=each.came + nodes, since=min(each.since, started))
                came -= nodes
            elif (nodes := min(went, each.in_doubt)) > 0:
                each = self._settled(each, nodes, wasted=min(nodes, each.unfilled) if is_a_loss else nodes)
                went -= nodes
            if seen.target > was.target and seen.is_growing and not self._is_ordering(each.groups):
                # The autoscaler adds no node to a group that has an empty one.
                each = self._settled(each, each.in_doubt, wasted=0)
            self.purchases[position] = each

    def judged(self, purchase: Purchase) -> Purchase:
        """Once the autoscaler has had its look, a ready node is in use unless we hold it or it is a candidate."""
        memory, now, groups = self._after, self._now, purchase.groups
        pasts = [memory.past(group) for group in groups]
        is_open = any((p.name, p.made) == (purchase.name, purchase.made) for p in memory.open_placeholders)
        is_expecting = any(past.progress.orders for past in pasts)
        if not (is_open or is_expecting):
            purchase = structs.replace(purchase, nodes=min(purchase.nodes, purchase.came))
        grew_at = max(past.last_delivery or -inf for past in pasts)
        if now >= grew_at + NO_CANDIDATES_AFTER_GROWTH and not is_expecting:
            ours = (
                p for p in memory.placeholders if p.group in groups and now < p.ended + CANDIDATE_SHOWS_IN
            )
            unproven = candidates_in(memory, groups) + sum(each.pods for each in ours)
            unproven += sum(
                max(0, seen.registered - seen.ready) for past in pasts if (seen := past.progress.seen)
            )
            kept_in_vain = purchase.is_room and memory.accounts.moved_at < purchase.made
            proven = max(0, purchase.in_doubt - unproven)
            purchase = self._settled(purchase, proven, wasted=proven if kept_in_vain else 0)
        return purchase if purchase.to_come or purchase.in_doubt else structs.replace(purchase, closed_at=now)

    def _ours_that_went(self, group: str, was: Seen, seen: Seen) -> int:
        """The cloud may take any node. Scale-down takes none that a placeholder's pod is on."""
        if (went := was.registered - seen.registered) <= 0:
            return 0
        lost = max(0, min(was.registered, was.target, seen.target) - seen.registered)
        held = sum(each.pods for each in self._after.open_placeholders if each.group == group and each.nodes)
        in_doubt = sum(each.in_doubt for each in self.purchases if group in each.groups)
        return min(went, max(lost, in_doubt - min(held, seen.registered)))

    def _is_ordering(self, groups: Sequence[str]) -> bool:
        ours = (each for each in self._after.placeholders if each.group in groups and each.stage != "keep")
        return any(self._now < each.ended + LONGEST_LAG for each in ours)

    def _settled(self, purchase: Purchase, nodes: int, *, wasted: int) -> Purchase:
        if wasted:
            self.wasted += wasted * round(self._now - purchase.since)
        return structs.replace(purchase, settled=purchase.settled + nodes)
