"""The survey of a node, by the rules of the autoscaler's scale-down and in their order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from expander.core.model.request import is_gpu
from expander.core.survey.blockers import Blocker
from expander.core.survey.fit import PLATFORM_LABELS, Misfit, Mover, Room, empty_rooms, untolerated
from expander.core.survey.objects import BetterGroup, Budget, ClusterNode, RunningPod, Volumes
from expander.core.survey.scale_down import ScaleDown
from expander.core.syntax.quantities import amount_text

_NEVER_FINISH = ("ReplicaSet", "StatefulSet", "ReplicationController")
_DEFAULT_FLAGS = ScaleDown()


class Surveyed(NamedTuple):
    node: ClusterNode
    pods: tuple[RunningPod, ...]
    """Those that need room elsewhere."""
    waits_for: tuple[RunningPod, ...]
    """Those that are to finish first."""
    blockers: tuple[Blocker, ...]
    """What keeps the node even with the advised flags."""
    by_flags: tuple[Blocker, ...]
    """What keeps it only under the flags that the survey was given."""

    @property
    def can_move(self) -> bool | None:
        """With the advised flags. None if it cannot be told."""
        if any(blocker.is_certain for blocker in self.blockers):
            return False
        return None if self.blockers else True


class Survey:
    """Says of any node whether it could move to these groups. Only that node's pods need be known."""

    def __init__(
        self,
        groups: Sequence[BetterGroup],
        budgets: Iterable[Budget] = (),
        volumes: Volumes | None = None,
        flags: ScaleDown = _DEFAULT_FLAGS,
    ) -> None:
        self.flags, self.volumes = flags, volumes or {}
        self._rooms = [room for group in groups for room in empty_rooms(group)]
        self._budgets = defaultdict(list)
        for budget in budgets:
            self._budgets[budget.namespace].append(budget)
        self._selecting: dict[object, tuple[RunningPod, list[Budget]]] = {}
        self._narrowed: dict[object, tuple[RunningPod, Sequence[Room], Misfit | None]] = {}

    def of(self, node: ClusterNode, pods: Iterable[RunningPod]) -> Surveyed:
        load = [pod for pod in pods if pod.is_load and pod.priority >= self.flags.expendable_below]
        found = [
            Blocker("scale-down-disabled") if node.scale_down_disabled else None,
            too_busy(node, load, self.flags),
        ]
        moving, finishing = [], []
        for pod in load:
            if pod.is_daemon:
                continue
            if _finishes_first(pod):
                finishing.append(pod)
                continue
            moving.append(pod)
            if pod.safe_to_evict != "true":
                found += [rule(self, pod) for rule in _UNLESS_SAFE_TO_EVICT]
            found += (_budget(self, pod), self._place(Mover(pod, node, self.volumes)), _in_doubt(self, pod))
        blockers = [each for each in found if each]
        return Surveyed(
            node,
            tuple(moving),
            tuple(finishing),
            tuple(each for each in blockers if not each.flag),
            tuple(each for each in blockers if each.flag),
        )

    def budgets_of(self, pod: RunningPod) -> list[Budget]:
        if pod.namespace not in self._budgets:
            return []
        if (key := (pod.namespace, id(pod.labels))) not in self._selecting:
            budgets = [each for each in self._budgets[pod.namespace] if each.selector.matches(pod.labels)]
            self._selecting[key] = pod, budgets  # with the pod, so that no other labels get that id
        return self._selecting[key][1]

    def _place(self, mover: Mover) -> Blocker | None:
        if not self._rooms:
            return Blocker("no-group", mover.pod)
        if (kind := mover.kind) not in self._narrowed:
            self._narrowed[kind] = mover.pod, *mover.narrow(self._rooms)
        _, nearest, misfit = self._narrowed[kind]
        return (
            Blocker(misfit, mover.pod, _what_is_missing(misfit, mover, nearest[0].node)) if misfit else None
        )


def _what_is_missing(misfit: Misfit, mover: Mover, nearest: ClusterNode) -> str:
    pod, home = mover.pod, mover.home
    match misfit:
        case "node-affinity":
            terms = (pod.placement.selector, *pod.placement.affinity)
            unmet = (
                each.key for term in terms for each in term.requirements if not each.met_by(nearest.labels)
            )
            return ", ".join(dict.fromkeys(unmet))
        case "platform":
            return "/".join(home.labels[key] for key in reversed(PLATFORM_LABELS) if key in home.labels)
        case "volume" | "zone":
            return home.zone or "its zone"
        case "taint":
            return ", ".join(untolerated(pod.placement, nearest))
        case "too-large":
            return ", ".join(f"{amount_text(amount)} {name}" for name, amount in pod.requests.items())


def _finishes_first(pod: RunningPod) -> bool:
    if pod.safe_to_evict == "on-completion":
        return pod.owner_kind not in _NEVER_FINISH
    return pod.owner.startswith("Job/") and not pod.safe_to_evict


def too_busy(
    node: ClusterNode, load: Sequence[RunningPod], flags: ScaleDown = _DEFAULT_FLAGS
) -> Blocker | None:
    def share(name: str) -> float:
        ignored = sum(pod.requests.get(name, 0) for pod in load if flags.ignores_daemons and pod.is_daemon)
        used = sum(pod.requests.get(name, 0) for pod in load) - ignored
        return float(used / whole) if (whole := node.allocatable.get(name, 0) - ignored) > 0 else 0

    gpus = [name for name, amount in node.allocatable.items() if amount and is_gpu(name)]
    busiest = max(map(share, gpus or ("cpu", "memory")))
    if flags.is_too_busy(busiest, flags.gpu_threshold if gpus else flags.threshold):
        return Blocker("gpus-too-busy" if gpus else "too-busy", detail=f"{busiest:.0%}")
    return None


def _replicated(survey: Survey, pod: RunningPod) -> Blocker | None:
    if not pod.owner:
        return Blocker("no-controller", pod)
    if survey.flags.skips_custom_controllers and pod.owner_kind not in (*_NEVER_FINISH, "Job"):
        return Blocker("custom-controller", pod, pod.owner_kind)
    return None


def _system(survey: Survey, pod: RunningPod) -> Blocker | None:
    """From 1.33 such a pod keeps its node only for its first hour, which is the hour in which we would move it."""
    keeps = pod.namespace == "kube-system" and survey.flags.skips_system_pods and not survey.budgets_of(pod)
    return Blocker("system-pod", pod) if keeps else None


def _protected(survey: Survey, pod: RunningPod) -> Blocker | None:
    keeps = pod.safe_to_evict == "false" or survey.flags.awaits(pod.safe_to_evict)
    return Blocker("not-safe-to-evict", pod, pod.safe_to_evict) if keeps else None


def _local_storage(survey: Survey, pod: RunningPod) -> Blocker | None:
    return (
        Blocker("local-storage", pod) if pod.has_local_storage and survey.flags.skips_local_storage else None
    )


def _budget(survey: Survey, pod: RunningPod) -> Blocker | None:
    """The API server enforces this, so it holds for a pod that is safe to evict too."""
    budgets = survey.budgets_of(pod)
    if not budgets or (len(budgets) == 1 and budgets[0].allowed > 0):
        return None
    names = " and ".join(f"{each.namespace}/{each.name}" for each in budgets)
    if len(budgets) > 1:
        return Blocker("several-budgets", pod, names)
    return Blocker(
        "budget-in-use" if budgets[0].allowed_when_healthy > 0 else "disruption-budget", pod, names
    )


def _in_doubt(survey: Survey, pod: RunningPod) -> Blocker | None:
    if pod.claims and any(f"{pod.namespace}/{claim}" not in survey.volumes for claim in pod.claims):
        return Blocker("unknown-volume", pod)
    return Blocker("unjudged", pod, pod.placement.unjudged) if pod.placement.unjudged else None


_UNLESS_SAFE_TO_EVICT: Sequence[Callable[[Survey, RunningPod], Blocker | None]] = (
    _replicated,
    _system,
    _protected,
    _local_storage,
)
