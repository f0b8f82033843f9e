"""One Deployment, whose pods become pending, and leave, at given times.

The autoscaler ignores pods for their first two seconds, and no flag shortens that. So all are made
beforehand behind a scheduling gate, and a pod arrives when its gate is lifted. One that leaves is
deleted, and its replacement stays behind the gate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tests.support.cluster import Cluster, Json

from .clock import Clock
from .kubelets import change_pod

_NOT_EVICTED = {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}


@dataclass
class Pod:
    arrived: float
    replacement: bool
    """Made for a pod that was evicted, or that lost its node."""
    started: float | None = None
    node: str | None = None
    ended: float | None = None
    app: str = ""
    finished: bool = False
    """It is a Job's, and ran to its end."""

    @property
    def was_evicted(self) -> bool:
        """Only in an ordinary cluster, where no pod leaves by itself."""
        return self.node is not None and self.ended is not None and not self.finished


class Workload:
    def __init__(
        self,
        cluster: Cluster,
        arrivals: Sequence[float],
        departures: Sequence[float],
        clock: Clock,
        name: str = "web",
        pinned: int = 0,
    ) -> None:
        self._cluster = cluster
        self._clock = clock
        self._name, self._labels, self._pinned = name, {"app": name}, pinned
        self._count = len(arrivals)
        self._arrivals = sorted(arrivals)
        self._departures = sorted(departures)
        self._staying = len(arrivals) - len(departures)
        self._unwanted = 0
        self._seen: set[str] = set()
        self._gated: list[Json] = []
        self.pods: dict[str, Pod] = {}

    def create(self, more_spec: Json, *, has_budget: bool) -> None:
        container = {"name": "web", "image": "example.com/web", "resources": {"requests": {"cpu": "3"}}}
        pod = {
            "containers": [container],
            "schedulingGates": [{"name": "example.com/arrival"}],
            "terminationGracePeriodSeconds": 0,  # A drain looks for the pod only every five seconds.
            **more_spec,
        }
        spec = {
            "replicas": self._count,
            "selector": {"matchLabels": self._labels},
            "template": {"metadata": {"labels": self._labels}, "spec": pod},
        }
        deployments = "/apis/apps/v1/namespaces/default/deployments"
        self._cluster.api("POST", deployments, {"metadata": {"name": self._name}, "spec": spec})
        if has_budget:
            budget = {
                "metadata": {"name": self._name},
                "spec": {"selector": spec["selector"], "maxUnavailable": 0},
            }
            self._cluster.api("POST", "/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget)

    def is_created(self) -> bool:
        return len(self._seen) >= self._count

    def busy_nodes(self) -> set[str]:
        return {pod.node for pod in self.pods.values() if pod.node and pod.ended is None}

    def all_run(self) -> bool:
        return not self._arrivals and len(self.busy_nodes()) == self._staying

    def due(self) -> int:
        return sum(minute <= self._clock.now() for minute in self._arrivals)

    def release(self, count: int) -> None:
        for _ in range(count):
            del self._arrivals[0]
            self._release(self._gated.pop(), replacement=False)

    def let_one_leave(self) -> None:
        """If one is due to, and one runs."""
        if not self._departures or self._departures[0] > self._clock.now():
            return
        if name := next((name for name, pod in self.pods.items() if pod.node and pod.ended is None), None):
            del self._departures[0]
            self.pods[name].ended = self._clock.now()
            self._unwanted += 1
            change_pod(self._cluster, "DELETE", {"metadata": {"namespace": "default", "name": name}}, {})

    def pod_changed(self, pod: Json, gone: bool, minute: float) -> None:
        name = pod["metadata"]["name"]
        if not self._labels.items() <= pod["metadata"].get("labels", {}).items():
            return
        if name not in self._seen:
            if self._unwanted:
                self._unwanted -= 1
            elif self.is_created():
                self._release(pod, replacement=True)
            else:
                self._gated.append(pod)
            self._seen.add(name)
        elif record := self.pods.get(name):
            if gone:
                record.ended = minute
            elif record.started is None and "nodeName" in pod["spec"]:
                record.started, record.node = minute, pod["spec"]["nodeName"]

    def _release(self, pod: Json, replacement: bool) -> None:
        self.pods[pod["metadata"]["name"]] = Pod(self._clock.now(), replacement)
        metadata = _NOT_EVICTED if len(self.pods) <= self._pinned else {}
        change_pod(self._cluster, "PATCH", pod, {"metadata": metadata, "spec": {"schedulingGates": None}})
