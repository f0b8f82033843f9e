"""Running a case: play the autoscaler's part, and let the core answer as it does in the service."""

from collections.abc import Mapping
from typing import NamedTuple

from expander.core.cases.pods import nodes_needed
from expander.core.cases.reader import NOW, Case
from expander.core.cluster.status import GroupStatus, Status
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.decide.tie_breakers.context import StepFunction
from expander.core.holds.changes import after_status, first_view
from expander.core.model.decision import Decision, Step
from expander.core.model.request import Node, Request
from expander.core.policy.policy import Policy

_NO_MAXIMUM = 1_000_000_000


class CaseResult(NamedTuple):
    case: Case
    offer: Step
    decision: Decision

    @property
    def passed(self) -> bool:
        """Whether the expected groups grow, and no step broke: that keeps every option, right or not."""
        is_sound = not any(step.failed for step in self.decision.steps)
        return is_sound and set(self.decision.groups) == set(self.case.expect)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.offer, *self.decision.steps


def run_case(
    case: Case, nodes: Mapping[str, Node], policy: Policy, tie_breakers: Mapping[str, StepFunction]
) -> CaseResult:
    options, not_offered = [], {}
    for group, node in nodes.items():
        misfits = [each.misfit(node) for each in case.pods]
        fitting = [each.pod for each, misfit in zip(case.pods, misfits, strict=True) if not misfit]
        if group in case.failing:
            not_offered[group] = "it is failing, so the autoscaler has backed off from it"
        elif fitting:
            options.append((group, nodes_needed(fitting, node), fitting))
        else:
            not_offered[group] = misfits[0] or ""

    view = after_status(first_view(policy, NOW), _status(case), NOW)
    decision = answer(view, Call(Request.of(options, nodes), NOW), tie_breakers).decision
    return CaseResult(case, Step("offer", tuple(group for group, _, _ in options), not_offered), decision)


def _status(case: Case) -> Status:
    groups = {
        group: GroupStatus(
            target=size,
            max_size=_NO_MAXIMUM,
            registered=size,
            ready=size,
            scale_up="Backoff" if group in case.failing else "NoActivity",
        )
        for group, size in case.sizes.items()
    }
    return Status(groups, NOW)
