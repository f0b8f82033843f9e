"""Stands in for every kubelet: registers nodes, runs the pods that are bound to them, and ends both."""

import time
import uuid

from tests.support.cluster import ApiError, Cluster, Json

from .clock import Clock
from .cloud import Failure, Instance
from .provider import Provider

_STARTUP_ALLOWANCE = 15
"""How long the autoscaler takes a registered node for starting. 1.31 has no flag for it."""


class Kubelets:
    def __init__(self, cluster: Cluster, provider: Provider, clock: Clock) -> None:
        self._cluster = cluster
        self._provider = provider
        self._clock = clock
        self._bound: dict[str, Json] = {}
        self.nodes: set[str] = set()

    def follow_cloud(self) -> None:
        now = self._clock.now()
        booted = {self._provider.node_name(i): i for i in self._provider.cloud.instances() if i.boots <= now}
        for name in sorted(booted.keys() - self.nodes):
            self._register(booted[name])
        for name in self.nodes - booted.keys():
            self._cluster.api("DELETE", f"/api/v1/nodes/{name}")
        self.nodes = set(booted)
        for pod in [pod for pod in self._bound.values() if pod["spec"]["nodeName"] not in self.nodes]:
            self._end(pod)

    def pod_changed(self, pod: Json, gone: bool) -> None:
        if gone or pod["status"]["phase"] == "Succeeded":
            self._bound.pop(pod["metadata"]["uid"], None)
        elif "deletionTimestamp" in pod["metadata"]:
            if pod["metadata"]["deletionGracePeriodSeconds"] or pod["metadata"].get("finalizers"):
                self._end(pod)
        elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
            self._bound[pod["metadata"]["uid"]] = pod
            conditions = [{"type": kind, "status": "True"} for kind in ("PodScheduled", "Ready")]
            status = {"phase": "Running", "startTime": _timestamp(), "conditions": conditions}
            change_pod(self._cluster, "PATCH", pod, {"status": status}, "/status")

    def _end(self, pod: Json) -> None:
        if self._bound.pop(pod["metadata"]["uid"], None) or pod["metadata"].get("deletionGracePeriodSeconds"):
            change_pod(self._cluster, "PATCH", pod, {"status": {"phase": "Failed"}}, "/status")
            change_pod(self._cluster, "DELETE", pod, {"gracePeriodSeconds": 0})

    def _register(self, instance: Instance) -> None:
        node = self._provider.node(instance)
        becomes_ready = not instance.suffers(Failure.NEVER_READY)
        ready = {"type": "Ready", "status": str(becomes_ready), "lastTransitionTime": _timestamp()}
        node["status"]["conditions"] = [ready]
        if becomes_ready:
            self._cluster.api("POST", "/api/v1/nodes", node)
            return
        # The node is born so old that only the shortened allowance is left.
        left = instance.boots + _STARTUP_ALLOWANCE - self._clock.now()
        age = _STARTUP_ALLOWANCE * 60 - self._clock.seconds(left)
        node["metadata"] |= {"uid": str(uuid.uuid4()), "creationTimestamp": _timestamp(age)}
        node["spec"]["taints"].append({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"})
        self._cluster.store(f"/registry/minions/{node['metadata']['name']}", node)


def change_pod(cluster: Cluster, method: str, pod: Json, body: Json, part: str = "") -> None:
    """A pod that has gone meanwhile is no error, and one that has taken its name is left alone."""
    if uid := pod["metadata"].get("uid"):
        field = "preconditions" if method == "DELETE" else "metadata"
        body = body | {field: body.get(field, {}) | {"uid": uid}}
    path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
    try:
        cluster.api(method, path + part, body)
    except ApiError as error:
        if error.status not in (404, 409) and "metadata.uid" not in str(error):
            raise


def _timestamp(seconds_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(round(time.time() - seconds_ago)))
