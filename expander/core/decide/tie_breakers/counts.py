"""Tie-breakers that compare one count."""

from expander.core.decide.tie_breakers.context import Context
from expander.core.model.request import Option


def least_nodes(options: list[Option], context: Context) -> list[Option]:
    # Like the autoscaler's, it passes over an option that adds no node.
    return context.keep_lowest(options, lambda option: option.node_count or None, "node count")


def most_pods(options: list[Option], context: Context) -> list[Option]:
    return context.keep_highest(options, lambda option: len(option.pods), "pod count")


def smallest_group(options: list[Option], context: Context) -> list[Option]:
    return context.keep_lowest(
        options, lambda option: context.target_size(option.node_group_id) or 0, "target size"
    )
