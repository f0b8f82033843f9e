"""The product's own plan of placeholders, with the model's pods for Jobs."""

from math import inf

from expander.core.memory.placeholders import Placeholder
from expander.core.model.marks import marks
from expander.core.model.request import PlainPod
from expander.core.placeholders.planning import Job, Wanted
from expander.core.placeholders.steps import after_looking, after_making, plan

from .cloud import NODE_CORES, Cloud, Instance
from .ours import Ours
from .scheduler import Needs, Pod, Scheduler


class WithPlaceholders(Ours):
    with_placeholders = True
    longest_gap = 0  # the plan is made after every status

    def __init__(self, policy: str, cloud: Cloud) -> None:
        super().__init__(policy, cloud)
        self.withdrawn: list[Placeholder] = []
        self.made: list[Placeholder] = []
        self.ever_held: set[str] = set()
        self._jobs: dict[str, tuple[Placeholder, list[Pod]]] = {}

    def _as_sent(self, pod: Pod) -> PlainPod:
        owner = (
            next((each for each, pods in self._jobs.values() if pod in pods), None) if pod.is_ours else None
        )
        return PlainPod(name=pod.name, labels=marks(owner.purpose, owner.stage, owner.group) if owner else {})

    def act(self, scheduler: Scheduler, now: int) -> None:
        """Twice, as the service looks several times between two loops of the autoscaler."""
        if self._reconcile(scheduler, now):
            self._reconcile(scheduler, now)

    def _reconcile(self, scheduler: Scheduler, now: int) -> bool:
        bound = {
            each.pod: self._name(node)
            for node, its in scheduler.nodes.items()
            for each in its
            if each.pod.is_ours
        }
        jobs = [
            Job(each, len(pods), tuple(bound[pod] for pod in pods if pod in bound))
            for each, pods in self._jobs.values()
        ]
        self.view = after_looking(self.view, jobs, now)
        planned = plan(self.view, now, jobs)
        for placeholder in planned.withdraw:
            self.withdrawn.append(placeholder)
            for pod in self._jobs.pop(placeholder.name)[1]:
                scheduler.remove_pod(pod)
        self.ever_held.update(hold.name for hold in self.view.holds)
        for placeholder, selector in planned.make:
            self.made.append(placeholder)
            self._jobs[placeholder.name] = (
                placeholder,
                self._start(Wanted(placeholder, selector), scheduler, now),
            )
            self.view = after_making(self.view, [placeholder], now)
        return bool(planned.withdraw or planned.make)

    def _start(self, wanted: Wanted, scheduler: Scheduler, now: int) -> list[Pod]:
        """A pod that shuns all others is one that fills a node. One that keeps a node takes no room."""
        placeholder, selector = wanted
        keeps = placeholder.stage == "keep"
        needs = Needs(0 if keeps else NODE_CORES, selector=frozenset(selector.labels.items()))
        pods = [Pod(f"{placeholder.name}-{n}", now, inf, needs, False, True) for n in range(placeholder.pods)]
        for number, pod in enumerate(pods):
            scheduler.add_pod(pod)
            if keeps:
                scheduler.bind(pod, self._cloud.history[int(placeholder.nodes[number])], now)
        return pods

    def _name(self, node: Instance) -> str:
        return str(self._cloud.history.index(node))
