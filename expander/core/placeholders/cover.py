"""A cover waits for overdue nodes that no real pod needs.

The autoscaler fits pending pods onto any node that is on order. Without a cover, the next pods to come would
wait for these dead nodes, and we would not even be asked.
"""

from expander.core.holds.view import View
from expander.core.memory.placeholders import OrderPart, Placeholder
from expander.core.placeholders.groups import (
    last_delivery,
    overdue_orders,
    part_in,
    why_forbidden,
)
from expander.core.placeholders.labels import NodeSelector
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.syntax.text import plural, quote


def plan(plan: Plan) -> None:
    # While a hedge's pods hold its new nodes, a cover would leave the real pods nowhere, and they would order more.
    if plan.is_clearing_up:
        return
    view = plan.view
    for group, order in sorted(overdue_orders(view, plan.now)):
        parts = {
            each: nodes for each in plan.memory.placeholders if (nodes := part_in(view, each, group, order))
        }
        if any(each.result is None or each.stage == "cover" for each in parts):
            continue
        spare = [
            each for each in parts if each.purpose != "hedge" or each.result in ("ordered", "no-new-node")
        ]
        lasts = order.placed + view.timing(group).cover_until - plan.now
        if sum(parts[each] for each in spare) < order.nodes or lasts <= 0 or why_forbidden(view, group):
            continue
        # With a wider selector it could take a healthy sibling's nodes from the pods that wait for them.
        is_alone = isinstance(selector := plan.selector(group), NodeSelector) and not selector.others
        if is_alone and order.nodes <= plan.pods_left("cover"):
            why = f"To wait for {plural(order.nodes, 'overdue node')} of {quote(group)}, so that no real pod does."
            whole = OrderPart(group, order.placed, order.nodes)
            plan.add(spare[0].purpose, "cover", group, order.nodes, lasts, why=why, parts=(whole,))
            return


def end(view: View, cover: Placeholder, job: Job, now: float) -> End:
    if job.nodes or last_delivery(view, [cover.group]) > cover.made:
        return "covered", "The group has a node for real pods now."
    left = sum(
        order.nodes for group, order in overdue_orders(view, now) if part_in(view, cover, group, order)
    )
    if left < cover.pods:
        return "covered", "The autoscaler has dropped the order."
    if job.is_over or now >= cover.until:
        return "covered", "Its time is up."
    return None
