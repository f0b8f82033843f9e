"""Notices when the autoscaler grows a group that we did not choose, as --balance-similar-node-groups does."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from expander.core.memory.history import MOST_DIVERSIONS, Diversion
from expander.core.memory.memory import Memory, Offer
from expander.core.memory.timing import LONGEST_LAG


def with_offers(memory: Memory, offered: Iterable[str], chosen: Collection[str], now: float) -> Memory:
    """A group that a recent call chose stays chosen, since we cannot tell which call a status answers."""
    listed = memory.groups_at(now) or {}
    offer, offers = Offer(now, frozenset(filter(listed.__contains__, chosen))), dict(memory.offers)
    for group in filter(listed.__contains__, offered):
        if group in offer.chosen or group not in offers.get(group, offer).chosen:
            offers[group] = offer
    return replace(memory, offers=offers)


def with_diversions(memory: Memory, now: float) -> Memory:
    """For a memory that has just taken in a status. That may be older than a call, so an offer waits for two."""
    if not memory.offers:
        return memory
    changed = {}
    for group, offer in memory.offers.items():
        if diversion := _diversion(memory, group, offer, now):
            past = memory.past(group)
            changed[group] = past._replace(diversions=(*past.diversions, diversion)[-MOST_DIVERSIONS:])
    offers = {
        group: Offer(offer.called_at, offer.chosen, has_waited=True)
        for group, offer in memory.offers.items()
        if not (offer.has_waited or group in changed)
    }
    return replace(memory, histories={**memory.histories, **changed}, offers=offers)


def _diversion(memory: Memory, group: str, offer: Offer, now: float) -> Diversion | None:
    progress = memory.past(group).progress
    nodes = sum(order.nodes for order in progress.orders if order.placed == now)
    # A resize by hand is not InProgress.
    if group in offer.chosen or not (nodes and progress.seen and progress.seen.is_growing):
        return None
    if now > offer.called_at + LONGEST_LAG:  # statuses were missing meanwhile
        return None
    # Balancing feeds the smallest group, so it leaves none more than one node above the chosen.
    targets = (seen.target for each in offer.chosen if (seen := memory.past(each).progress.seen))
    if progress.seen.target > max(targets, default=-1) + 1:
        return None
    chosen_types = set(map(memory.instance_type, offer.chosen))
    return Diversion(offer.called_at, nodes, memory.instance_type(group) not in chosen_types)
