"""What one node does to another's chance to go, which the survey of a single node cannot see."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from expander.core.survey.blockers import Blocker
from expander.core.survey.objects import Budget, ClusterNode, RunningPod
from expander.core.survey.rules import Survey, Surveyed

_SURE_ENOUGH = 0.95


def held_budgets(
    survey: Survey, nodes: Iterable[tuple[ClusterNode, Sequence[RunningPod]]]
) -> dict[Budget, Blocker]:
    """The autoscaler plans for ever to drain a node with an endless on-completion pod, and books its budgets for that."""
    held, booked = {}, Counter[Budget]()

    def is_awaited(pod: RunningPod) -> bool:
        return survey.flags.awaits(pod.safe_to_evict)

    for each in (survey.of(node, pods) for node, pods in nodes if any(map(is_awaited, pods))):
        endless = next(filter(is_awaited, each.pods), None)
        if endless and not any(map(_stops_the_plan, each.blockers)):
            evicted = (pod for pod in each.pods if not is_awaited(pod))
            for budget in (budget for pod in evicted for budget in survey.budgets_of(pod)):
                booked[budget] += 1
                if booked[budget] == budget.allowed:
                    held[budget] = Blocker("budget-held", endless, f"{budget.namespace}/{budget.name}")
    return held


def _stops_the_plan(blocker: Blocker) -> bool:
    """A pod that cannot go to a better group does not, since it may fit on another lower node."""
    if blocker.pod and blocker.pod.safe_to_evict:
        return blocker.pod.safe_to_evict == "false"
    return blocker.reason in ("scale-down-disabled", "no-controller", "disruption-budget")


def left_to_chance(group: Sequence[Surveyed]) -> Iterator[Surveyed]:
    """We know how many of a group's nodes stay for its minimum, but the autoscaler picks them at random."""
    kept = {each.node.name for each in group if any(b.reason == "group-at-minimum" for b in each.blockers)}
    going = sum(bool(each.can_move) for each in group)
    is_open = going < _SURE_ENOUGH * (going + len(kept))
    chance = Blocker("may-stay-for-minimum", detail=f"{going} of {going + len(kept)}")
    for each in group:
        is_drawn = going and (each.node.name in kept or (each.can_move and is_open))
        yield each._replace(blockers=(chance,)) if is_drawn else each
