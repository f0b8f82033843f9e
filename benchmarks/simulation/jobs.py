"""Placeholders' Jobs as the cluster runs them, whichever replica made them and whether or not it still runs."""

from math import inf
from typing import NamedTuple

from expander.core.memory.placeholders import Placeholder
from expander.core.model.marks import marks
from expander.core.placeholders.kinds import KINDS
from expander.core.placeholders.planning import Job, Wanted

from .cloud import Cloud
from .provider import Labels
from .scheduler import Needs, Pod, Scheduler


class _Made(NamedTuple):
    placeholder: Placeholder
    pods: list[Pod]
    deadline: float


class Jobs:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._made: dict[str, _Made] = {}
        self._labels: dict[Pod, Labels] = {}

    def labels_of(self, pod: Pod) -> Labels:
        return self._labels.get(pod, {})

    def listed(self, scheduler: Scheduler, now: int) -> list[Job]:
        """A Job that has lost a pod, or has passed its deadline, is listed once more as over."""
        jobs = []
        for placeholder, pods, deadline in list(self._made.values()):
            nodes = tuple(str(scheduler.ours[pod].node.number) for pod in pods if pod in scheduler.ours)
            is_over = now > deadline or len(nodes) + sum(pod in scheduler.pending for pod in pods) < len(pods)
            jobs.append(Job(placeholder, len(pods), () if is_over else nodes, is_over))
            if is_over:
                self._stop(pods, scheduler)
        return jobs

    def make(self, wanted: Wanted, scheduler: Scheduler, now: int) -> bool:
        """False if another replica was first. A pod that keeps a node takes no room."""
        placeholder, selector = wanted
        if placeholder.name in self._made:
            return False
        is_pinned = KINDS[placeholder.kind].is_pinned
        needs = Needs(0, selector=frozenset(selector.labels.items()), alone=not is_pinned)
        pods = [Pod(f"{placeholder.name}-{n}", now, inf, needs, False, True) for n in range(placeholder.pods)]
        self._made[placeholder.name] = _Made(
            placeholder, pods, now + placeholder.until - placeholder.made + 1
        )
        self._labels |= dict.fromkeys(pods, marks(placeholder.purpose, placeholder.stage, placeholder.group))
        for number, pod in enumerate(pods):
            node = self._cloud.history[int(placeholder.nodes[number])] if is_pinned else None
            if node is None or node in scheduler.nodes:
                scheduler.add_pod(pod)
            if node in scheduler.nodes:
                scheduler.bind(pod, node, now)
        return True

    def delete(self, placeholder: Placeholder, scheduler: Scheduler) -> None:
        self._stop(self._made.pop(placeholder.name).pods, scheduler)

    def _stop(self, pods: list[Pod], scheduler: Scheduler) -> None:
        for pod in pods:
            if self._labels.pop(pod, None):
                scheduler.remove_pod(pod)
