"""The survey's objects, from the API server's JSON.

The types below name all that is decoded. A pod's environment, arguments and other annotations are skipped as bytes.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from types import GenericAlias
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

import msgspec

from expander.core.formats.kube_json import (
    REQUIRED,
    read_affinity,
    read_created,
    read_node,
    read_placement,
    read_requests,
    read_resources,
    read_selector,
)
from expander.core.model.request import HOSTNAME_LABEL, ZONE_LABELS
from expander.core.survey.objects import (
    SAFE_TO_EVICT,
    SCALE_DOWN_DISABLED,
    Apart,
    Budget,
    ClusterNode,
    Constraints,
    RunningPod,
    Volume,
)
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.selectors import Requirement, Selector

T = TypeVar("T")

_SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"
_DAEMON = "cluster-autoscaler.kubernetes.io/daemonset-pod"
_MIRROR = "kubernetes.io/config.mirror"
_shared = lru_cache(maxsize=4096)


def _only(*names: str, **typed: object) -> Any:
    """The type of an object of which only these fields are decoded."""
    fields = dict.fromkeys(names, Any) | typed
    return TypedDict("Object", fields, total=False) | None  # type: ignore[operator]


def _each(*names: str, **typed: object) -> Any:
    return GenericAlias(list, _only(*names, **typed))


_METADATA = _only(
    *("namespace", "name", "uid", "labels", "ownerReferences", "creationTimestamp", "deletionTimestamp"),
    annotations=_only(SAFE_TO_EVICT, SCALE_DOWN_DISABLED, _SAFE_VOLUMES, _DAEMON, _MIRROR),
)
_CONTAINERS = _each("resources", "restartPolicy", ports=_each("hostPort", "protocol"))
_VOLUMES = _each("name", "emptyDir", "hostPath", "persistentVolumeClaim")
_SIZE = ("containers", "initContainers", "resources", "overhead")
_PLACEMENT = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "resourceClaims")
_POD_SPEC = _only(
    *("nodeName", "priority", *_SIZE, *_PLACEMENT),
    containers=_CONTAINERS,
    initContainers=_CONTAINERS,
    volumes=_VOLUMES,
)


class _Paging(msgspec.Struct):
    token: str = msgspec.field(name="continue", default="")
    remaining: int = msgspec.field(name="remainingItemCount", default=0)


class _List(msgspec.Struct):
    items: list[msgspec.Raw] | None = None
    metadata: _Paging = msgspec.field(default_factory=_Paging)


class Page(NamedTuple, Generic[T]):
    items: list[T]
    token: str
    """What to send as `continue`. Empty on the last page."""
    remaining: int


class Kind(Generic[T]):
    """One kind of object. Its methods raise InputError."""

    def __init__(self, name: str, path: str, build: Callable[..., T], **parts: object) -> None:
        """`build` gets the metadata, and then these parts."""
        self.name, self.path, self._build, self._parts = name, path, build, ("metadata", *parts)
        self._decoder = msgspec.json.Decoder(_only(metadata=_METADATA, **parts))

    def one(self, written: bytes | msgspec.Raw) -> T:
        try:
            item = self._decoder.decode(written)
            return self._build(*(item.get(part) or {} for part in self._parts))
        except (msgspec.MsgspecError, AttributeError, LookupError, TypeError, UnicodeError) as error:
            raise InputError(f"a {self.name} is not as the API server writes it: {error}") from None

    def page(self, body: bytes, give_way: Callable[[], object] = lambda: None) -> Page[T]:
        """`give_way` is called before each item."""
        try:
            listed = msgspec.json.decode(body, type=_List)
        except msgspec.MsgspecError as error:
            raise InputError(f"the list of each {self.name} cannot be read: {error}") from None
        items = []
        for item in listed.items or ():
            give_way()
            items.append(self.one(item))
        return Page(items, listed.metadata.token, listed.metadata.remaining)


def _node(metadata: Json, spec: Json, status: Json) -> ClusterNode:
    node = read_node({"metadata": metadata, "spec": spec})
    return ClusterNode(
        node.name,
        {sys.intern(key): sys.intern(value) for key, value in node.labels.items()},
        node.taints,
        _resources(msgspec.json.encode(status.get("capacity"))),
        node.provider_id,
        _resources(msgspec.json.encode(status.get("allocatable") or status.get("capacity"))),
        {"type": "Ready", "status": "True"} in status.get("conditions", ()),
        bool(spec.get("unschedulable")),
        read_created(metadata) or 0,
        (metadata.get("annotations") or {}).get(SCALE_DOWN_DISABLED) == "true",
    )


def _pod(metadata: Json, spec: Json, status: Json) -> RunningPod:
    namespace, annotations = sys.intern(metadata["namespace"]), metadata.get("annotations") or {}
    owners = (f"{o['kind']}/{o['name']}" for o in metadata.get("ownerReferences", ()) if o.get("controller"))
    owner = sys.intern(next(owners, ""))
    is_daemon = owner.startswith("DaemonSet/") or _MIRROR in annotations or annotations.get(_DAEMON) == "true"
    if is_daemon:
        spec["affinity"] = None  # it names this one node
    containers = (*spec["containers"], *spec.get("initContainers", ()))
    ports = [port for each in containers for port in each.pop("ports", ()) if port.get("hostPort")]
    volumes, safe = spec.get("volumes", ()), annotations.get(_SAFE_VOLUMES, "").split(",")
    may_go = annotations.get(SAFE_TO_EVICT)
    return RunningPod(
        namespace,
        metadata["name"],
        sys.intern(spec.get("nodeName", "")),
        owner,
        _requests(_part(spec, _SIZE)),
        _labels(msgspec.json.encode(metadata.get("labels") or {})),
        _placement(_part(spec | {"ports": ports}, (*_PLACEMENT, "ports")), namespace),
        tuple(
            each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each
        ),
        sys.intern(may_go) if may_go in ("true", "false", "on-completion") else "",
        any(_is_local(each) and each["name"] not in safe for each in volumes),
        is_daemon,
        bool(metadata.get("deletionTimestamp")) or status.get("phase") in ("Succeeded", "Failed"),
        int(spec.get("priority", 0)),
        read_created(metadata) or 0,
        metadata.get("uid", ""),
    )


def _is_local(volume: Json) -> bool:
    return "hostPath" in volume or ("emptyDir" in volume and volume["emptyDir"].get("medium") != "Memory")


def _part(spec: Json, keys: Iterable[str]) -> bytes:
    return msgspec.json.encode({key: spec[key] for key in keys if spec.get(key)})


_labels: Callable[[bytes], Mapping[str, str]] = _shared(msgspec.json.Decoder(dict[str, str]).decode)
_requests = _shared(lambda written: read_requests(msgspec.json.decode(written)))
_resources = _shared(lambda written: read_resources({"": msgspec.json.decode(written)}, ""))


@_shared
def _placement(written: bytes, namespace: str) -> Constraints:
    spec = msgspec.json.decode(written)
    affinity = spec.get("affinity", {})
    spreads = spec.get("topologySpreadConstraints", ())
    separations = [
        *affinity.get("podAntiAffinity", {}).get(REQUIRED, ()),
        *(each for each in spreads if each["whenUnsatisfiable"] == "DoNotSchedule"),
    ]
    keys = {each["topologyKey"] for each in separations}
    unjudged = [
        *(["a required pod affinity"] if affinity.get("podAffinity", {}).get(REQUIRED) else []),
        *(["a resource claim"] if "resourceClaims" in spec else []),
        *(f"a hard spread over {key}" for key in sorted(keys - {HOSTNAME_LABEL, *ZONE_LABELS})),
    ]
    ports = spec.get("ports", ())
    return read_placement(spec)._replace(
        host_ports=frozenset(f"{each['hostPort']}/{each.get('protocol', 'TCP')}" for each in ports),
        apart=tuple(_apart(each, namespace) for each in separations if each["topologyKey"] == HOSTNAME_LABEL),
        keeps_zone=not keys.isdisjoint(ZONE_LABELS),
        unjudged=" and ".join(unjudged),
    )


def _apart(term: Json, namespace: str) -> Apart:
    """Namespaces' labels are not read, so a selector of them counts as all, which asks for more room."""
    namespaces = () if "namespaceSelector" in term else tuple(term.get("namespaces") or [namespace])
    return Apart(read_selector(term.get("labelSelector")), namespaces, term.get("maxSkew", 1))


def _budget(metadata: Json, spec: Json, status: Json) -> Budget:
    spare = status.get("expectedPods", 0) - status.get("desiredHealthy", 0)
    selector = read_selector(spec.get("selector"))
    return Budget(
        metadata["namespace"], metadata["name"], selector, status.get("disruptionsAllowed", 0), spare
    )


def _volume(metadata: Json, spec: Json, status: Json) -> Volume:
    claim = None if status.get("phase") in ("Released", "Failed") else spec.get("claimRef")
    labels = metadata.get("labels") or {}
    zones = [
        Selector((Requirement(key, "In", tuple(labels[key].split("__"))),))
        for key in ZONE_LABELS
        if key in labels
    ]
    affinity = read_affinity(spec.get("nodeAffinity", {}).get("required", {})) or tuple(zones)
    return Volume(f"{claim['namespace']}/{claim['name']}" if claim else "", affinity)


def _deployment(metadata: Json, spec: Json) -> Json:
    template: Json = {"metadata": {}, "spec": {"containers": []}} | (spec.get("template") or {})
    return {"metadata": metadata, "spec": {"template": template}}


NODES = Kind(
    "Node",
    "/api/v1/nodes",
    _node,
    spec=_only("taints", "providerID", "unschedulable"),
    status=_only("capacity", "allocatable", conditions=_each("type", "status")),
)
PODS = Kind("Pod", "/api/v1/pods", _pod, spec=_POD_SPEC, status=_only("phase"))
BUDGETS = Kind(
    "PodDisruptionBudget",
    "/apis/policy/v1/poddisruptionbudgets",
    _budget,
    spec=Any,
    status=_only(disruptionsAllowed=int, expectedPods=int, desiredHealthy=int),
)
VOLUMES = Kind("PersistentVolume", "/api/v1/persistentvolumes", _volume, spec=Any, status=Any)
_COMMANDS = _only("hostNetwork", containers=_each("name", "image", "command", "args"))
DEPLOYMENTS: Kind[Json] = Kind(
    "Deployment",
    "/apis/apps/v1/deployments",
    _deployment,
    spec=_only(template=_only(metadata=_only("labels"), spec=_COMMANDS)),
)
CONFIGMAPS: Kind[Json] = Kind(
    "ConfigMap",
    "/api/v1/configmaps",
    lambda metadata, data: {"metadata": metadata, "data": data},
    data=_only(status=str, priorities=str, policy=str),
)
