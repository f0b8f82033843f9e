"""Placeholders' Jobs as the cluster runs them, whichever replica made them and whether or not it still runs."""

from math import inf
from typing import NamedTuple

from expander.core.memory.placeholders import Placeholder
from expander.core.model.marks import marks
from expander.core.placeholders.planning import Job, Wanted

from .cloud import Cloud, Instance
from .pods import Needs, Pod
from .scheduler import Scheduler


class _Made(NamedTuple):
    placeholder: Placeholder
    pods: list[Pod]
    deadline: float


class Jobs:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._made: dict[str, _Made] = {}

    def listed(self, scheduler: Scheduler, now: int) -> list[Job]:
        """A Job that has lost a pod, or has passed its deadline, is listed once more as over."""
        jobs = []
        for placeholder, pods, deadline in list(self._made.values()):
            nodes = tuple(scheduler.running[pod].node.name for pod in pods if pod in scheduler.running)
            is_over = now > deadline or len(nodes) + sum(pod in scheduler.pending for pod in pods) < len(pods)
            jobs.append(Job(placeholder, len(pods), () if is_over else nodes, is_over))
            if is_over:
                _stop(pods, scheduler)
        return jobs

    def make(self, wanted: Wanted, scheduler: Scheduler, now: int) -> bool:
        """False if another replica was first. A pod that keeps a node takes no room."""
        placeholder, selector, pull = wanted
        if placeholder.name in self._made:
            return False
        is_pinned = placeholder.is_pinned
        needs = Needs(0, selector=frozenset(selector.labels.items()), alone=not is_pinned)
        labels = marks(placeholder.purpose, placeholder.stage, placeholder.group)
        pods = [
            Pod(f"{placeholder.name}-{n}", now, inf, needs, False, labels, pull=pull)
            for n in range(placeholder.pods)
        ]
        self._made[placeholder.name] = _Made(
            placeholder, pods, now + placeholder.until - placeholder.made + 1
        )
        for number, pod in enumerate(pods):
            if is_pinned:
                _pin(pod, self._cloud.node(placeholder.nodes[number]), scheduler, now)
            else:
                scheduler.add_pod(pod)
        return True

    def delete(self, placeholder: Placeholder, scheduler: Scheduler) -> None:
        _stop(self._made.pop(placeholder.name).pods, scheduler)


def _pin(pod: Pod, node: Instance, scheduler: Scheduler, now: int) -> None:
    """The pod is lost if the node has gone, or lacks a label that it selects."""
    if node in scheduler.nodes and pod.needs.selector <= node.labels.items():
        scheduler.add_pod(pod)
        scheduler.bind(pod, node, now)


def _stop(pods: list[Pod], scheduler: Scheduler) -> None:
    for pod in pods:
        if pod in scheduler.running or pod in scheduler.pending:
            scheduler.remove_pod(pod)
