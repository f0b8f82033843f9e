"""What a probe and a move-back share: each follows an order of its own."""

from expander.core.holds.view import View
from expander.core.memory.placeholders import OrderPart, Placeholder
from expander.core.placeholders.groups import orders_of
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import shorten


def own_order(view: View, placeholder: Placeholder) -> OrderPart | None:
    """Its group had no order when it was made, so the first one since is its own."""
    group = placeholder.group
    order = next((each for each in orders_of(view, group) if each.placed >= placeholder.made), None)
    return order and OrderPart(group, order.placed, min(order.nodes, placeholder.pods))


def failure_of(view: View, placeholder: Placeholder, now: float) -> str | None:
    group = placeholder.group
    failures = view.memory.past(group).failures
    if failures and failures[-1].start >= placeholder.made:
        return f"The group failed: {shorten(failures[-1].cause, 300) or 'it got no node'}."
    order, patience = own_order(view, placeholder), view.timing(group).patience
    if order and now >= min(order.placed + patience, placeholder.until):
        return f"No node came within {format_duration(patience)}."
    return None
