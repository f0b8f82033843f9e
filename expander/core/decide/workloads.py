"""Sorting pending pods into workloads."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from expander.core.holds.tiers import Tiers
from expander.core.model.decision import Leak, Shortlist, Waiting
from expander.core.model.request import Option, Pod, distinct_pods, group_ids
from expander.core.policy.policy import Policy, Workload
from expander.core.syntax.text import plural, shorten


class WorkloadPods(NamedTuple):
    """The pending pods of one workload, or of none."""

    workload: Workload | None
    pods: Sequence[Pod] = ()
    """Empty where pods make no difference: there are no workloads, or the request has no pods."""
    carried_by: Mapping[Option, int] = MappingProxyType({})
    """The options that carry some of them, and how many."""

    @property
    def waits(self) -> bool:
        return self.workload is not None and self.workload.waits

    def candidates(self, shortlist: Shortlist) -> Shortlist:
        if not self.pods:
            return shortlist
        owner = f"of workload {self.workload.name}" if self.workload else "outside the workloads"
        reason = f"it carries no pod {owner}"
        note = f"choosing for {plural(len(self.pods), 'pod')} {owner}"
        return shortlist.narrow(
            "workload", lambda option: None if option in self.carried_by else reason, note
        )

    def leak(self, chosen: Shortlist, tiers: Tiers) -> Leak | None:
        if not (self.workload and self.waits):
            return None
        positions = {
            each: tiers.position(each.node_group_id) for each in chosen.options if each in self.carried_by
        }
        outside = [
            each for each, found in positions.items() if found.group_class is None and not found.unknown
        ]
        if not outside:
            return None
        return Leak(self.workload.name, group_ids(outside), max(map(self.carried_by.__getitem__, outside)))

    def as_waiting(self) -> Waiting:
        # Sorted, so that repeated events fold: the autoscaler lists its pods in any order.
        names = sorted(shorten(f"{pod.namespace}/{pod.name}", 200) for pod in self.pods[:500] if pod.name)[:3]
        return Waiting(self.workload.name if self.workload else "", tuple(names))


def pending_demands(policy: Policy, options: tuple[Option, ...], now: float) -> list[WorkloadPods]:
    """In the workloads' order, with the pods of no workload last."""
    pending = distinct_pods(options) if policy.workloads else []
    if not pending:
        return [WorkloadPods(None)]
    pods: dict[Workload | None, list[Pod]] = {workload: [] for workload in (*policy.turns, None)}
    workload_of: dict[Pod, Workload | None] = {}
    by_traits: dict[Hashable, Workload | None] = {}
    for pod in pending:
        traits = policy.pod_traits.of(pod)
        if traits not in by_traits:
            by_traits[traits] = next((each for each in policy.workloads if each.selects(pod)), None)
        workload = by_traits[traits]
        if (
            workload
            and workload.max_wait
            and pod.created is not None
            and now - pod.created >= workload.max_wait
        ):
            workload = workload.overdue
        workload_of[pod] = workload
        pods[workload].append(pod)

    carried_by: dict[Workload | None, dict[Option, int]] = {workload: {} for workload in pods}
    for option in options:
        for workload, count in Counter(map(workload_of.__getitem__, option.pods)).items():
            carried_by[workload][option] = count
    return [
        WorkloadPods(workload, its_pods, carried_by[workload])
        for workload, its_pods in pods.items()
        if its_pods
    ]
