"""`preferred-affinity`: the group whose node the pods would like best. The autoscaler ignores such wishes."""

from collections import Counter

from expander.core.model import Option
from expander.core.steps.context import Context


def preferred_affinity(options: list[Option], context: Context) -> list[Option]:
    return context.keep_highest(options, _weight_met, "preferred affinity")


def _weight_met(option: Option) -> int:
    node = option.node
    if node is None:
        return 0
    wishes = [pod.preferences for pod in option.pods]
    # Like pods share one tuple, and counting by identity is far cheaper than hashing it for each pod.
    by_identity = {id(preferences): preferences for preferences in wishes}
    return sum(
        pods * weight
        for identity, pods in Counter(map(id, wishes)).items()
        for weight, selector in by_identity[identity]
        if selector.matches(node.labels)
    )
