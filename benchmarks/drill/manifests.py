"""The Kubernetes objects of an ordinary cluster's workloads."""

from collections.abc import Iterator, Mapping, Sequence

from benchmarks.ordinary import DAEMON_MEBIBYTES, DAEMON_MILLICPUS, App
from tests.support.cluster import Json

from .provider import HOSTNAME, ZONE

NAMESPACE = "shop"
APP_LABEL = "app.kubernetes.io/name"
ON_DEMAND_ONLY = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
_NOT_EVICTED = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
_VOLUME = {"accessModes": ["ReadWriteOnce"], "storageClassName": "zonal"}
_CLAIM = {**_VOLUME, "resources": {"requests": {"storage": "10Gi"}}}

Zones = Mapping[str, str]
"""The provider's name for each zone's letter."""


def groundwork(apps: Sequence[App], zones: Zones) -> Iterator[Json]:
    """What is there before the pods arrive: the namespace, the DaemonSet, the budgets and the volumes."""
    yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    agent = App("log-agent", 0, DAEMON_MILLICPUS, DAEMON_MEBIBYTES)
    daemon = {"selector": _selector(agent), "template": _pod_template(agent, zones)}
    yield _object("apps/v1", "DaemonSet", agent.name, daemon)
    for app in apps:
        if app.max_unavailable is not None:
            budget = {"selector": _selector(app), "maxUnavailable": app.max_unavailable}
            yield _object("policy/v1", "PodDisruptionBudget", app.name, budget)
        for replica, zone in enumerate(app.volume_zones):
            yield from _bound_volume(f"data-{app.name}-{replica}", zones[zone])


def controller(app: App, zones: Zones) -> Json:
    template = _pod_template(app, zones)
    if app.kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
        return _object("batch/v1", "Job", app.name, {"template": template})
    spec = {"replicas": app.replicas, "selector": _selector(app), "template": template}
    if app.kind == "StatefulSet":
        claims = [{"metadata": {"name": "data"}, "spec": _CLAIM}]
        spec |= {"podManagementPolicy": "Parallel", "volumeClaimTemplates": claims}
    return _object("apps/v1", app.kind, app.name, spec)


def collection_of(item: Json) -> str:
    """The path to which it is posted."""
    api = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
    scope = f"/namespaces/{NAMESPACE}" if "namespace" in item["metadata"] else ""
    return f"{api}{scope}/{item['kind'].lower()}s"


def _pod_template(app: App, zones: Zones) -> Json:
    requests = {"cpu": f"{app.millicpus}m", "memory": f"{app.mebibytes}Mi"}
    container = {"name": app.name, "image": f"example.com/{app.name}", "resources": {"requests": requests}}
    spec = {
        "containers": [container],
        "terminationGracePeriodSeconds": 0,  # A drain looks for the pod only every five seconds.
        "nodeSelector": (ON_DEMAND_ONLY if app.selects_on_demand else {})
        | ({ZONE: zones[app.zone]} if app.zone else {}),
    }
    own_pods = {"labelSelector": _selector(app)}
    if app.spreads_over_zones:
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
        spec["topologySpreadConstraints"] = [spread | own_pods]
    if app.one_per_node:
        terms = [{"topologyKey": HOSTNAME} | own_pods]
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    if app.has_empty_dir:
        spec["volumes"] = [{"name": "scratch", "emptyDir": {}}]
    metadata = {"labels": {APP_LABEL: app.name}, "annotations": _NOT_EVICTED if app.is_protected else {}}
    return {"metadata": metadata, "spec": spec}


def _bound_volume(claim: str, zone: str) -> Iterator[Json]:
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    volume = {
        **_VOLUME,
        "capacity": _CLAIM["resources"]["requests"],
        "csi": {"driver": "disk.example.com", "volumeHandle": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
        "claimRef": {"namespace": NAMESPACE, "name": claim},
    }
    yield {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": claim}, "spec": volume}
    yield _object("v1", "PersistentVolumeClaim", claim, _CLAIM | {"volumeName": claim})


def _selector(app: App) -> Json:
    return {"matchLabels": {APP_LABEL: app.name}}


def _object(api_version: str, kind: str, name: str, spec: Json) -> Json:
    metadata = {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
