"""Following a group's orders from status to status, and learning its boot time from those that are filled."""

from expander.core.memory.history import Boot, History, Order, Seen, Span
from expander.core.memory.timing import MOST_BOOTS, STALE_AFTER, timing

_MOST_ORDERS = 32
_MOST_UNFILLED = 4
_MOST_STALLS = 4


def with_orders(past: History, seen: Seen, as_of: float, now: float, *, was_watching: bool) -> History:
    """Leaves `progress.seen` as it was."""
    before, orders = past.progress.seen, list(past.progress.orders)
    # The autoscaler has given up on an unready node, but a busy cluster may never remove it.
    missing = max(0, seen.target - seen.ready - seen.unready)
    if before is None:
        placed = (Order(now, missing, is_timed=False),) if missing and seen.is_growing else ()
        return past._replace(progress=past.progress._replace(orders=placed))

    risen, gained = max(0, seen.target - before.target), max(0, seen.ready - before.ready)
    # A node that is ready again after a hiccup fills no order.
    arrived = max(0, gained - max(0, before.unready - seen.unready))
    owed = sum(order.nodes for order in orders)
    # A node that goes as another is ordered leaves the target where it was.
    if seen.is_growing:
        risen = max(risen, missing - owed + min(arrived, owed))
    ended = max(0, owed + risen - missing)
    if risen:
        # A group that replaces lost nodes by itself had some on their way, and the first to come may be one of those.
        is_alone = before.target - before.ready - before.unready <= owed and risen <= max(
            0, seen.target - before.target
        )
        orders.append(Order(now, risen, was_watching and is_alone))
    filled = _take(orders, min(arrived, ended), now - timing(0, past.boots).patience)
    unfilled = [Span(order.placed, now) for order in _take(orders, ended - min(arrived, ended))]
    if len(orders) > _MOST_ORDERS:
        orders[-2:] = [orders[-1]._replace(nodes=orders[-2].nodes + orders[-1].nodes, is_timed=False)]

    boots = past.boots
    if was_watching and (
        times := [now - each.placed for each in filled if each.is_timed and each.placed < now]
    ):
        boots = (*boots, Boot(as_of, min(times)))[-MOST_BOOTS:]
    delivered = filled or (gained and (seen.registered > before.registered or before.sign == "unhealthy"))
    progress = past.progress._replace(
        orders=tuple(orders), unfilled=(*past.progress.unfilled, *unfilled)[-_MOST_UNFILLED:]
    )
    return past._replace(
        progress=progress, boots=boots, last_delivery=now if delivered else past.last_delivery
    )


def with_stall(past: History, seen: Seen, now: float) -> tuple[Span, ...]:
    stalls, before = past.progress.stalls, past.progress.seen
    if not seen.is_growing:
        return stalls
    if (
        stalls
        and before
        and before.is_growing
        and past.last_delivery != now
        and now - stalls[-1].end < STALE_AFTER
    ):
        return (*stalls[:-1], Span(stalls[-1].start, now))
    if len(stalls) >= _MOST_STALLS:
        shortest = min(stalls, key=lambda stall: stall.end - stall.start)
        stalls = tuple(stall for stall in stalls if stall is not shortest)
    return (*stalls, Span(now, now))


def _take(orders: list[Order], nodes: int, placed_since: float = 0) -> list[Order]:
    """Removes nodes from the oldest orders, those placed since that time first. Returns those that it touched."""
    touched = []
    while nodes > 0 and orders:
        at = next((n for n, order in enumerate(orders) if order.placed >= placed_since), 0)
        order = orders[at]
        touched.append(order)
        orders[at : at + 1] = [order._replace(nodes=order.nodes - nodes)] if order.nodes > nodes else []
        nodes -= order.nodes
    return touched
