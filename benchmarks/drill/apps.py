"""An ordinary cluster's workloads in a run: creates them, follows their pods, and lets a Job finish."""

from collections import Counter
from collections.abc import Sequence

from benchmarks.ordinary import ZONES, App
from tests.support.cluster import Cluster, Json
from tests.support.waiting import wait_until

from .clock import Clock
from .kubelets import change_pod
from .manifests import APP_LABEL, NAMESPACE, collection_of, controller, groundwork
from .provider import Provider
from .workload import Pod

CONTROLLERS = ("daemonset", "statefulset", "persistentvolume-binder")
"""Beside those that every run has."""


class Apps:
    def __init__(self, cluster: Cluster, apps: Sequence[App], provider: Provider, clock: Clock) -> None:
        self._cluster = cluster
        self._clock = clock
        self._apps = {app.name: app for app in apps}
        self._zones = {letter: provider.zone_name(letter) for letter in ZONES}
        self._made: Counter[str] = Counter()
        self._turned_away: set[str] = set()
        self._finishing: dict[str, tuple[float, Json]] = {}
        self.pods: dict[str, Pod] = {}
        """By uid, since a StatefulSet uses its names again."""

    def lay_groundwork(self) -> None:
        for item in groundwork(list(self._apps.values()), self._zones):
            self._cluster.api("POST", collection_of(item), item)
        wait_until(self._are_volumes_bound, "the volumes", interval=0.2)

    def create(self) -> None:
        for item in (controller(app, self._zones) for app in self._apps.values()):
            self._cluster.api("POST", collection_of(item), item)

    def are_pending(self) -> bool:
        """Whether the scheduler has tried every pod, so that the autoscaler would see them all."""
        return len(self._turned_away) >= sum(app.replicas for app in self._apps.values())

    def are_at_rest(self) -> bool:
        """Whether every pod runs, and no Job will finish."""
        return not self._finishing and all(pod.node or pod.ended is not None for pod in self.pods.values())

    def finish_jobs(self) -> None:
        now = self._clock.now()
        for uid in [uid for uid, (due, _) in self._finishing.items() if due <= now]:
            _, pod = self._finishing.pop(uid)
            self.pods[uid].ended, self.pods[uid].finished = now, True
            change_pod(self._cluster, "PATCH", pod, {"status": {"phase": "Succeeded"}}, "/status")

    def pod_changed(self, pod: Json, gone: bool, minute: float) -> None:
        metadata = pod["metadata"]
        uid, app = metadata["uid"], self._apps.get(metadata.get("labels", {}).get(APP_LABEL))
        if app is None:
            return
        if uid not in self.pods:
            self._made[app.name] += 1
            self.pods[uid] = Pod(minute, self._made[app.name] > app.replicas, app=app.name)
        record = self.pods[uid]
        if gone or "deletionTimestamp" in metadata:
            self._finishing.pop(uid, None)
            record.ended = minute if record.ended is None else record.ended
        elif record.node is None and "nodeName" in pod["spec"]:
            record.started, record.node = minute, pod["spec"]["nodeName"]
            if app.minutes is not None:
                self._finishing[uid] = (minute + app.minutes, pod)
        elif pod["status"].get("conditions"):
            self._turned_away.add(uid)

    def _are_volumes_bound(self) -> bool:
        claims = self._cluster.api("GET", f"/api/v1/namespaces/{NAMESPACE}/persistentvolumeclaims")
        return all(claim["status"]["phase"] == "Bound" for claim in claims["items"])
