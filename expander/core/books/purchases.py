"""Following the nodes that placeholders bought, from one list of nodes to the next. Doubt counts against us."""

from collections import defaultdict
from math import inf

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.look import NO_LOOK, Look, is_marked
from expander.core.memory.series import between
from expander.core.memory.tally import NewNode, Purchase, Tally
from expander.core.memory.timing import (
    CLOCKS_DIFFER_BY,
    PURCHASE_IS_KEPT_FOR,
    UNUSED_NODE_GOES_IN,
    UNUSED_NODE_LIVES,
)
from expander.core.policy.policy import DEFAULT_WITHIN
from expander.core.survey.objects import ClusterNode

_LONGEST_GAP = UNUSED_NODE_LIVES / 2  # between two looks. In a longer one, a node could come and go unseen


def with_new_nodes(tally: Tally, view: View, before: Look, look: Look) -> Tally:
    """Enters the nodes that came, were used or went. `before` has the last list of nodes, and their pods."""
    comparison = _Comparison(tally, view, before, look)
    purchases = comparison.with_arrivals([comparison.without_the_gone(each) for each in tally.purchases])
    purchases = [comparison.with_late_nodes(comparison.closed_if_complete(each)) for each in purchases]
    return replace(
        tally,
        purchases=tuple(purchases),
        room={group: nodes for group, nodes in comparison.room.items() if nodes > 0},
        wasted=round(tally.wasted + comparison.wasted),
    )


def without_old_purchases(tally: Tally, view: View) -> Tally:
    """Drops those that are long settled. If looking has stopped, it settles the rest as if their nodes had gone."""
    now, after = view.now, tally
    if _has_looking_stopped(tally, view):
        after = replace(with_new_nodes(tally, view, NO_LOOK, Look(at=now)), leaving={})
    kept = (p for p in after.purchases if not p.is_settled or now < p.closed_at + PURCHASE_IS_KEPT_FOR)
    after = replace(after, purchases=tuple(kept))
    return tally if after == tally else replace(after, changed_at=max(tally.changed_at, now))


def may_be_ours(tally: Tally, look: Look) -> dict[str, ClusterNode]:
    """The nodes whose pods we must read to tell waste."""
    names = {each.name for purchase in tally.purchases for each in purchase.came if not each.is_used}
    return {name: look.nodes[name] for name in sorted(names) if name in look.nodes}


def _has_looking_stopped(tally: Tally, view: View) -> bool:
    """Whether a look is awaited, and replicas have long run without one, as when placeholders are turned off."""
    if not tally.leaving and all(each.is_settled for each in tally.purchases):
        return False
    since = max([tally.looked_at, *(each.made for each in tally.purchases)])
    return between(view.memory.books.series, since, max(since, view.now)).seen > PURCHASE_IS_KEPT_FOR


class _Comparison:
    """Of the purchases with a new list of nodes. It adds up the waste and the room as it goes."""

    def __init__(self, tally: Tally, view: View, before: Look, look: Look) -> None:
        self._view, self._before, self._look, self._now = view, before, look, look.at
        self._looked_at = tally.looked_at
        self.room = defaultdict(float, tally.room)
        self.wasted = 0.0

    def without_the_gone(self, purchase: Purchase) -> Purchase:
        came = [n._replace(is_used=True) if self._has_pods(n.name) else n for n in purchase.came]
        gone = [n for n in replace(purchase, came=tuple(came)).ours if n.name not in self._look.nodes]
        for node in gone:
            if not node.is_used:
                # It may have gone long ago, while nobody looked. Then it costs what was reserved for it.
                latest = max(self._looked_at + _LONGEST_GAP, node.since + purchase.reserve)
                self.wasted += max(0, min(self._now, latest) - node.since)
            # If the cloud took a used node, its pods need another, which costs as much.
            if purchase.is_room and (not node.is_used or self._was_scaled_down(node)):
                self.room[node.group] -= 1
        left = tuple(node for node in came if node.name in self._look.nodes)
        return replace(purchase, came=left, nodes=purchase.nodes - len(gone))

    def with_arrivals(self, purchases: list[Purchase]) -> list[Purchase]:
        """Gives each new node to the oldest purchase that still lacks one, else to the newest."""
        known = {each.name for purchase in purchases for each in purchase.came}
        for group in sorted({group for each in purchases if each.is_open for group in each.groups}):
            for node in self._look.by_group.get(group, ()):
                fitting = [n for n, each in enumerate(purchases) if self._could_be_of(each, group, node)]
                if node.name in known or not fitting:
                    continue
                lacking = [n for n in fitting if purchases[n].missing]
                position = lacking[0] if lacking else fitting[-1]
                purchase = purchases[position]
                if lacking and purchase.is_room:
                    self.room[group] += 1
                # Its instance ran, and was paid for, while it booted.
                booted_in = min(max(0, node.created - purchase.made), self._view.timing(group).patience)
                new = NewNode(node.name, group, node.created - booted_in)
                purchases[position] = replace(purchase, came=(*purchase.came, new))
        return purchases

    def closed_if_complete(self, purchase: Purchase) -> Purchase:
        if not purchase.is_open or self._expects_nodes(purchase):
            return purchase
        if self._may_have_missed_nodes(purchase):
            self.wasted += purchase.missing * purchase.reserve
        return replace(purchase, nodes=purchase.nodes - purchase.missing, closed_at=self._now)

    def with_late_nodes(self, purchase: Purchase) -> Purchase:
        """Counts the waste of unused nodes that should have gone, as it grows: scale-down may never remove them."""
        longest = purchase.reserve if purchase.is_room else DEFAULT_WITHIN + UNUSED_NODE_GOES_IN
        late = [n for n in purchase.unused if purchase.has_overstayed or self._now > n.since + longest]
        if not late:
            return purchase
        self.wasted += sum(max(0, self._now - node.since) for node in late)
        came = (
            node._replace(is_used=self._is_at_its_minimum(node.group), since=self._now)
            if node in late
            else node
            for node in purchase.came
        )
        return replace(purchase, came=tuple(came), has_overstayed=True)

    def _has_pods(self, node: str) -> bool:
        return bool(self._before.real_pods(node))

    def _was_scaled_down(self, node: NewNode) -> bool:
        return node.name in self._before.nodes and is_marked(self._before.nodes[node.name])

    def _could_be_of(self, purchase: Purchase, group: str, node: ClusterNode) -> bool:
        if not (purchase.is_open and group in purchase.groups):
            return False
        # One that a recent list lacked is new, whatever the clocks say.
        is_new = node.name not in self._before.nodes and self._before.at > purchase.made - CLOCKS_DIFFER_BY
        return is_new or node.created >= int(purchase.made)

    def _expects_nodes(self, purchase: Purchase) -> bool:
        """Whether the autoscaler may still order for it, has an order open, or has shown nodes since the list."""
        memory = self._view.memory
        ends = (p.ended for p in memory.placeholders if (p.name, p.made) == (purchase.name, purchase.made))
        last_order = next(ends, purchase.made) + self._view.timing(purchase.groups[0]).same_order
        orders = (order for group in purchase.groups for order in memory.past(group).progress.orders)
        return (
            self._now < last_order
            or any(order.placed <= last_order for order in orders)
            or self._last_delivery(purchase) > self._now
        )

    def _may_have_missed_nodes(self, purchase: Purchase) -> bool:
        """Whether some may have come and gone while nobody looked, or come with labels that hide their group."""
        status = self._view.status or {}
        had_a_gap = self._now > max(self._looked_at, purchase.made) + _LONGEST_GAP
        has_nodes = any(status[group].ready for group in purchase.groups if group in status)
        are_hidden = has_nodes and not any(group in self._look.by_group for group in purchase.groups)
        return (had_a_gap or are_hidden) and self._last_delivery(purchase) > purchase.made

    def _last_delivery(self, purchase: Purchase) -> float:
        return max(self._view.memory.past(group).last_delivery or -inf for group in purchase.groups)

    def _is_at_its_minimum(self, group: str) -> bool:
        """Then it would have the node anyway."""
        status = (self._view.status or {}).get(group)
        return status is not None and status.target <= status.min_size
