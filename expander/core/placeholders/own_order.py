"""Which nodes the autoscaler has ordered for a placeholder, and whether they failed."""

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.placeholders import OrderPart, Placeholder
from expander.core.placeholders.groups import orders_of
from expander.core.placeholders.planning import Job
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import shorten


def own_order(view: View, placeholder: Placeholder) -> OrderPart | None:
    """Its group had no order when it was made, so the first one since is its own."""
    group = placeholder.group
    order = next((each for each in orders_of(view, group) if each.placed >= placeholder.made), None)
    return order and OrderPart(group, order.placed, min(order.nodes, placeholder.pods))


def with_its_order(view: View, ended: Placeholder, job: Job | None) -> Placeholder:
    """Records the nodes that it got, and those that are still on order."""
    order = own_order(view, ended)
    return replace(ended, parts=(order,) if order else (), nodes=job.nodes[: ended.pods] if job else ())


def nodes_ordered_for(view: View, placeholder: Placeholder) -> int:
    """By how much its group has grown, less what went to real pods."""
    group = placeholder.group
    grown = view.top.target_of([group]) - placeholder.target
    for call in view.memory.calls:
        if call.time > placeholder.made and (nodes := dict(call.nodes).get(group)):
            # The autoscaler takes any of the groups that we chose, and may spread the order over their like.
            since = call.time - view.timing(group).call_after_order
            orders = {
                each: next((order for order in orders_of(view, each) if order.placed >= since), None)
                for each in (*call.chosen, group)
            }
            first = min((order.placed for each in call.chosen if (order := orders[each])), default=None)
            if (order := orders[group]) and order.placed == first:
                grown -= min(nodes, order.nodes)
            elif first is None and group in call.chosen:
                grown -= nodes
    return grown


def failure_of(view: View, placeholder: Placeholder, now: float) -> str | None:
    group = placeholder.group
    failures = view.memory.past(group).failures
    if failures and failures[-1].start >= placeholder.made:
        return f"The group failed: {shorten(failures[-1].cause, 300) or 'it got no node'}."
    order, patience = own_order(view, placeholder), view.timing(group).patience
    if order and now >= min(order.placed + patience, placeholder.until):
        return f"No node came within {format_duration(patience)}."
    return None
