"""`preferred-affinity`: the group whose node the pods would like best. The autoscaler ignores such wishes."""

from operator import attrgetter

from expander.core.decide.tie_breakers.context import Context
from expander.core.model.request import Option, tally


def preferred_affinity(options: list[Option], context: Context) -> list[Option]:
    def weight_met(option: Option) -> int:
        node = context.remembered_node(option.node_group_id)
        label_sets = node.label_sets if node else []
        return sum(
            pods * weight
            for preferences, pods in tally(map(attrgetter("preferences"), option.pods))
            for weight, selector in preferences
            if any(map(selector.matches, label_sets))
        )

    return context.keep_highest(options, weight_met, "preferred affinity")
