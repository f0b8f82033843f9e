"""Following the nodes that placeholders bought, from one list of nodes to the next. Doubt counts against us."""

from collections import defaultdict
from math import inf

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.look import Look, is_marked
from expander.core.memory.tally import NewNode, Purchase, Tally
from expander.core.memory.timing import (
    CLOCKS_DIFFER_BY,
    PURCHASE_IS_KEPT_FOR,
    UNUSED_NODE_GOES_IN,
    UNUSED_NODE_LIVES,
)
from expander.core.policy.policy import DEFAULT_WITHIN
from expander.core.survey.objects import ClusterNode


def with_new_nodes(tally: Tally, view: View, before: Look, look: Look) -> Tally:
    """`look` has the new list of nodes, and the pods that were read before it."""
    entry = _Entry(tally, view, before, look)
    purchases = [entry.without_the_gone(each) for each in tally.purchases]
    purchases = [entry.judged(each) for each in entry.with_arrivals(purchases)]
    return replace(
        tally,
        purchases=tuple(
            p for p in purchases if not p.is_settled or look.at < p.closed_at + PURCHASE_IS_KEPT_FOR
        ),
        room={group: nodes for group, nodes in entry.room.items() if nodes > 0},
        wasted=round(tally.wasted + entry.wasted),
    )


def may_be_ours(tally: Tally, look: Look) -> dict[str, ClusterNode]:
    """The nodes whose pods we must read to tell waste."""
    names = {each.name for purchase in tally.purchases for each in purchase.came if not each.is_used}
    return {name: look.nodes[name] for name in sorted(names) if name in look.nodes}


class _Entry:
    def __init__(self, tally: Tally, view: View, before: Look, look: Look) -> None:
        self._view, self._before, self._look, self._now = view, before, look, look.at
        self._looked_at = tally.looked_at
        self.room = defaultdict(float, tally.room)
        self.wasted = 0.0

    def without_the_gone(self, purchase: Purchase) -> Purchase:
        came = [each._replace(is_used=each.is_used or self._has_pods(each.name)) for each in purchase.came]
        purchase = replace(purchase, came=tuple(came))
        gone = [each for each in purchase.ours if each.name not in self._look.nodes]
        for each in gone:
            self.wasted += 0 if each.is_used else self._now - each.since
            # If the cloud took a used node, its pods need another, which costs as much.
            was = self._before.nodes.get(each.name)
            self.room[each.group] -= purchase.is_room and (not each.is_used or bool(was and is_marked(was)))
        left = tuple(each for each in came if each.name in self._look.nodes)
        return replace(purchase, came=left, nodes=purchase.nodes - len(gone))

    def with_arrivals(self, purchases: list[Purchase]) -> list[Purchase]:
        """The oldest purchase that still lacks a node gets it, else the newest."""
        known = {each.name for purchase in purchases for each in purchase.came}
        for group in sorted({group for each in purchases if each.is_open for group in each.groups}):
            for node in self._look.by_group.get(group, ()):
                takers = [n for n, each in enumerate(purchases) if self._could_be_of(each, group, node)]
                if node.name in known or not takers:
                    continue
                at = next((n for n in takers if len(purchases[n].came) < purchases[n].nodes), takers[-1])
                taker = purchases[at]
                self.room[group] += taker.is_room and len(taker.came) < taker.nodes
                started = max(min(taker.made, node.created), node.created - self._view.timing(group).patience)
                purchases[at] = replace(taker, came=(*taker.came, NewNode(False, node.name, group, started)))
        return purchases

    def judged(self, purchase: Purchase) -> Purchase:
        if purchase.is_open and not self._expects_nodes(purchase):
            self.wasted += self._unseen(purchase) * purchase.reserve
            purchase = replace(purchase, nodes=min(purchase.nodes, len(purchase.came)), closed_at=self._now)
        longest = purchase.reserve if purchase.is_room else DEFAULT_WITHIN + UNUSED_NODE_GOES_IN
        late = [
            each for each in purchase.unused if purchase.has_overstayed or self._now > each.since + longest
        ]
        if not late:
            return purchase
        # Scale-down may never remove them, so their waste is counted as it grows.
        self.wasted += sum(self._now - each.since for each in late)
        came = (
            each._replace(is_used=self._must_stay(each), since=self._now) if each in late else each
            for each in purchase.came
        )
        return replace(purchase, came=tuple(came), has_overstayed=True)

    def _has_pods(self, node: str) -> bool:
        return bool(self._before.real_pods(node))

    def _could_be_of(self, purchase: Purchase, group: str, node: ClusterNode) -> bool:
        """One that our last list lacked is new, whatever the clocks say."""
        is_new = node.name not in self._before.nodes and self._before.at > purchase.made - CLOCKS_DIFFER_BY
        return (
            purchase.is_open and group in purchase.groups and (is_new or node.created >= purchase.made // 1)
        )

    def _expects_nodes(self, purchase: Purchase) -> bool:
        memory, lag = self._view.memory, self._view.timing(purchase.groups[0]).same_order
        its = (
            each for each in memory.placeholders if (each.name, each.made) == (purchase.name, purchase.made)
        )
        last_order = next((each.ended for each in its), purchase.made) + lag
        pasts = [memory.past(group) for group in purchase.groups]
        return (
            self._now < last_order
            or any(order.placed <= last_order for past in pasts for order in past.progress.orders)
            or any((past.last_delivery or -inf) > self._now for past in pasts)
        )

    def _unseen(self, purchase: Purchase) -> int:
        """How many may have come and gone while nobody looked, or come with labels that hide their group."""
        was_blind = self._now > max(self._looked_at, purchase.made) + UNUSED_NODE_LIVES / 2
        deliveries = (self._view.memory.past(group).last_delivery or -inf for group in purchase.groups)
        is_hidden = not any(map(self._look.by_group.get, purchase.groups)) and self._has_nodes(purchase)
        has_missed = (was_blind or is_hidden) and max(deliveries) > purchase.made
        return max(0, purchase.nodes - len(purchase.came)) * has_missed

    def _has_nodes(self, purchase: Purchase) -> bool:
        status = self._view.status or {}
        return any(status[group].ready for group in purchase.groups if group in status)

    def _must_stay(self, node: NewNode) -> bool:
        """A group at its minimum would have the node anyway."""
        status = (self._view.status or {}).get(node.group)
        return status is not None and status.target <= status.min_size
