"""The autoscaler's own Cluster API provider, and a controller that turns replicas into Machines."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tests.support.cluster import ApiError, Cluster, Json
from tests.support.waiting import wait_until

from .clock import Clock
from .cloud import SPOT, Cloud, Group, Instance
from .provider import LINUX, Provider, Wiring, place_labels

API_GROUP = "cluster.x-k8s.io"
VERSION = "v1beta1"
NAMESPACE = "default"
API = f"/apis/{API_GROUP}/{VERSION}/namespaces/{NAMESPACE}"
DELETE_ME = f"{API_GROUP}/delete-machine"
SIZES = ("small-4", "standard-4", "fast-4")
_KINDS = ("MachineDeployment", "MachineSet", "Machine")
_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io"


class ClusterApi(Provider):
    def __init__(self, cloud: Cloud, clock: Clock) -> None:
        super().__init__(cloud, clock)
        self._changes: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._machine_sets: dict[Group, Json] = {}
        self._written: dict[Instance, Json] = {}

    @contextmanager
    def attached(self, cluster: Cluster) -> Iterator[Wiring]:
        self._cluster = cluster
        for kind in _KINDS:
            cluster.api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", _definition(kind))
        wait_until(self._kinds_are_served, "Cluster API's kinds")
        for group in self.cloud.groups.values():
            spec = {"replicas": group.least, "selector": {"matchLabels": _selector(group)}}
            owner = self._create(
                "MachineDeployment", group.name, group, {"spec": spec}, annotations=self._annotations(group)
            )
            self._machine_sets[group] = self._create(
                "MachineSet", f"{group.name}-x7k2p", group, {}, ownerReferences=[_reference(owner)]
            )
        self.step()
        threading.Thread(target=self._follow_deployments, daemon=True).start()
        yield Wiring({"cloud-provider": "clusterapi"})

    def group_id(self, group: Group) -> str:
        return f"MachineDeployment/{NAMESPACE}/{group.name}"

    def provider_id(self, instance: Instance) -> str:
        return f"drill:///{instance.name}"

    def node_name(self, instance: Instance) -> str:
        """It is also the Machine's."""
        return f"{instance.group.name}-x7k2p-{instance.number:05}"

    def node_labels(self, instance: Instance) -> dict[str, str]:
        group = instance.group
        return {
            **LINUX,
            **place_labels(SIZES[group.family], "region", f"zone-{instance.zone}"),
            **_declared_labels(group),
            **({f"{API_GROUP}/interruptible": ""} if group.tier == SPOT else {}),
        }

    def node(self, instance: Instance) -> Json:
        node = super().node(instance)
        node["metadata"]["annotations"] = {
            f"{API_GROUP}/machine": self.node_name(instance),
            f"{API_GROUP}/cluster-namespace": NAMESPACE,
        }
        return node

    def step(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._follow_replicas(self._changes.get_nowait())
        wanted = {instance: self._progress(instance) for instance in self.cloud.instances()}
        for instance in self._written.keys() - wanted.keys():
            self._cluster.api("DELETE", f"{API}/machines/{self.node_name(instance)}")
        for instance, progress in wanted.items():
            name = self.node_name(instance)
            if instance not in self._written:
                owner = _reference(self._machine_sets[instance.group])
                self._create("Machine", name, instance.group, progress, ownerReferences=[owner])
            elif progress != self._written[instance]:
                self._cluster.api("PATCH", f"{API}/machines/{name}", progress)
        self._written = wanted

    def _follow_deployments(self) -> None:
        for event in self._cluster.watch(f"{API}/machinedeployments"):
            self._changes.put(event["object"])

    def _follow_replicas(self, deployment: Json) -> None:
        """The autoscaler marks the Machines that are to go, and then lowers the replicas."""
        machines = [machine["metadata"] for machine in self._cluster.api("GET", f"{API}/machines")["items"]]
        marked = {machine["name"] for machine in machines if DELETE_ME in machine.get("annotations", {})}
        first_to_go = [instance for instance in self._written if self.node_name(instance) in marked]
        self.cloud.resize(deployment["metadata"]["name"], deployment["spec"]["replicas"], first_to_go)

    def _progress(self, instance: Instance) -> Json:
        if instance.fails <= self.cloud.now():
            return {"status": {"phase": "Failed", "failureMessage": "no capacity"}}
        if instance.boots > self.cloud.now():
            return {"status": {"phase": "Provisioning"}}
        return {
            "spec": {"providerID": self.provider_id(instance)},
            "status": {"phase": "Running", "nodeRef": {"kind": "Node", "name": self.node_name(instance)}},
        }

    def _annotations(self, group: Group) -> dict[str, str]:
        """An empty group's template has only what they declare, so it shows no zone."""
        annotations = {
            f"{API_GROUP}/cluster-api-autoscaler-node-group-min-size": str(group.least),
            f"{API_GROUP}/cluster-api-autoscaler-node-group-max-size": str(group.most),
            f"{_CAPACITY}/cpu": "4",
            f"{_CAPACITY}/memory": "16Gi",
            f"{_CAPACITY}/labels": ",".join(map("=".join, _declared_labels(group).items())),
        }
        if taints := self.taints(group):
            annotations[f"{_CAPACITY}/taints"] = ",".join(map("{key}={value}:{effect}".format_map, taints))
        if group.threshold is not None:
            annotations[f"{API_GROUP}/autoscaling-options-scaledownutilizationthreshold"] = str(
                group.threshold
            )
        return annotations

    def _create(self, kind: str, name: str, group: Group, content: Json, **metadata: object) -> Json:
        header = {
            "apiVersion": f"{API_GROUP}/{VERSION}",
            "kind": kind,
            "metadata": {"name": name, "labels": _selector(group), **metadata},
        }
        return self._cluster.api("POST", f"{API}/{_plural(kind)}", header | content)

    def _kinds_are_served(self) -> bool:
        try:
            return all(self._cluster.api("GET", f"{API}/{_plural(kind)}") for kind in _KINDS)
        except ApiError:
            return False


def _definition(kind: str) -> Json:
    """No schema, and only the subresource that the provider uses."""
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    if kind == "MachineDeployment":
        scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
        version["subresources"] = {"scale": scale}
    names = {"kind": kind, "plural": _plural(kind)}
    return {
        "metadata": {"name": f"{_plural(kind)}.{API_GROUP}"},
        "spec": {"group": API_GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _plural(kind: str) -> str:
    return f"{kind.lower()}s"


def _reference(owner: Json) -> Json:
    return {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }


def _selector(group: Group) -> dict[str, str]:
    return {f"{API_GROUP}/deployment-name": group.name}


def _declared_labels(group: Group) -> dict[str, str]:
    return {"node.cluster.x-k8s.io/pool": group.name}
