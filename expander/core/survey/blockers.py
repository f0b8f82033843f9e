"""What can keep a node, in words, with its cure."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from expander.core.survey import scale_down
from expander.core.survey.fit import Misfit
from expander.core.survey.objects import SAFE_TO_EVICT, SCALE_DOWN_DISABLED, RunningPod

Reason = (
    Literal["scale-down-disabled", "too-busy", "gpus-too-busy", "no-controller", "custom-controller"]
    | Literal["system-pod", "not-safe-to-evict", "local-storage", "disruption-budget", "several-budgets"]
    | Literal[
        "budget-in-use", "no-group", "group-at-maximum", "group-at-minimum", "unknown-volume", "unjudged"
    ]
    | Literal["karpenter", "not-autoscaled", "budget-held", "may-stay-for-minimum"]
    | Misfit
)


class _Words(NamedTuple):
    cause: str
    cure: str = ""
    flag: str = ""
    is_certain: bool = True


_WORDS: Mapping[Reason, _Words] = {
    "karpenter": _Words("Karpenter manages the node", "Allow spot in its NodePool."),
    "not-autoscaled": _Words(
        "the autoscaler's status names no such group", "Let the autoscaler manage it.", is_certain=False
    ),
    "scale-down-disabled": _Words(
        "the node is marked not to be scaled down", f"Remove its annotation {SCALE_DOWN_DISABLED}."
    ),
    "too-busy": _Words("the node is {detail} full", flag=scale_down.THRESHOLD),
    "gpus-too-busy": _Words("{detail} of the node's GPUs are in use", flag=scale_down.GPU_THRESHOLD),
    "no-controller": _Words(
        "{pod} has no controller to start it again",
        f'Run it in a Deployment, or annotate it {SAFE_TO_EVICT}: "true".',
    ),
    "custom-controller": _Words("{pod} belongs to a {detail}", flag=scale_down.CUSTOM_CONTROLLERS),
    "system-pod": _Words("{pod} is a system pod with no budget", flag=scale_down.SYSTEM_PODS),
    "not-safe-to-evict": _Words(
        '{pod} says safe-to-evict: "{detail}"', "Remove that annotation, if the pod may be restarted."
    ),
    "local-storage": _Words("{pod} has an emptyDir or a hostPath", flag=scale_down.LOCAL_STORAGE),
    "disruption-budget": _Words(
        "the budget {detail} allows no disruption", "Let it allow one, as with maxUnavailable: 1."
    ),
    "several-budgets": _Words(
        "{pod} cannot be evicted, since it has the budgets {detail}", "Let only one budget select it."
    ),
    "budget-in-use": _Words(
        "the budget {detail} allows no disruption until its pods are healthy",
        "If that lasts, see why they are not ready.",
        is_certain=False,
    ),
    "budget-held": _Words(
        "{pod} never completes, and the autoscaler may keep the budget {detail} booked for that pod's node",
        'Remove its safe-to-evict: "on-completion", which suits only a Job.',
        is_certain=False,
    ),
    "no-group": _Words("there is no better group", "Add a spot node group."),
    "node-affinity": _Words(
        "{pod} selects its nodes by {detail}",
        "If it may run on spot, let its selector or affinity allow that.",
    ),
    "platform": _Words(
        "{pod} runs on {detail}, and no better group does",
        "Add such a group, or name all its image's platforms in its node affinity.",
        is_certain=False,
    ),
    "volume": _Words(
        "no better group can reach the volume of {pod}", "Add a group in {detail}, unless it is a local disk."
    ),
    "zone": _Words(
        "{pod} is spread over zones, and no better group is in {detail}",
        "Add a group there.",
        is_certain=False,
    ),
    "taint": _Words("{pod} does not tolerate {detail}", "If it may run on spot, give it that toleration."),
    "too-large": _Words("{pod} fits no node of a better group", "Add a group with room for {detail}."),
    "group-at-maximum": _Words("the groups that suit {pod} cannot grow enough", "Raise their maximum size."),
    "group-at-minimum": _Words("its group is at its minimum size", "Lower the minimum of {detail}."),
    "may-stay-for-minimum": _Words(
        "its group's minimum lets any {detail} such nodes go", "Lower that minimum.", is_certain=False
    ),
    "unknown-volume": _Words(
        "the volume of {pod} was not seen", "Check that a better group is in its zone.", is_certain=False
    ),
    "unjudged": _Words(
        "{pod} has {detail}, which only the scheduler can judge",
        "Check that a better group can meet it.",
        is_certain=False,
    ),
}


class Blocker(NamedTuple):
    reason: Reason
    pod: RunningPod | None = None
    """None if it is about the node."""
    detail: str = ""

    @property
    def cause(self) -> str:
        """A clause, such as "the budget shop/mailer allows no disruption"."""
        return self.cause_for(self.pod.full_name if self.pod else "")

    def cause_for(self, subject: str) -> str:
        return _WORDS[self.reason].cause.format(pod=subject, detail=self.detail)

    @property
    def cure(self) -> str:
        if self.flag:
            return f"Give the autoscaler {self.flag}={scale_down.ScaleDown().advice()[self.flag].value}."
        return _WORDS[self.reason].cure.format(detail=self.detail)

    @property
    def flag(self) -> str:
        """The autoscaler's flag that cures it, or empty."""
        return _WORDS[self.reason].flag

    @property
    def is_certain(self) -> bool:
        return _WORDS[self.reason].is_certain
