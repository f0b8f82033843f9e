"""Requests as each generation of the autoscaler sends them, built from the HTTP API's JSON.

The encoder shares nothing with the service, so that a wrong field number there cannot cancel out here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

GENERATIONS = ("1.33", "1.34", "1.35")
_POD_FIELDS = {"1.33": (4,), "1.34": (4, 5), "1.35": (5,)}
_NODE_FIELDS = {"1.33": (2,), "1.34": (2, 3), "1.35": (3,)}


class _Map:
    def __init__(self, value: Any) -> None:
        self.value = value


# A schema maps a JSON key to a field number, or to the number and the schema of a nested message.
_QUANTITY = object()
_STRINGS = _Map(None)
_QUANTITIES = _Map(_QUANTITY)
_TIME = object()
_METADATA = {
    "name": 1,
    "namespace": 3,
    "uid": 5,
    "creationTimestamp": (8, _TIME),
    "labels": (11, _STRINGS),
    "annotations": (12, _STRINGS),
    "ownerReferences": (13, {"kind": 1, "name": 3, "uid": 4, "controller": 6}),
}
_RESOURCES = {"limits": (1, _QUANTITIES), "requests": (2, _QUANTITIES)}
_CONTAINER = {
    "name": 1,
    "image": 2,
    "command": 3,
    "args": 4,
    "env": (7, {"name": 1, "value": 2}),
    "resources": (8, _RESOURCES),
    "restartPolicy": 24,
}
_REQUIREMENT = {"key": 1, "operator": 2, "values": 3}
_TERM = {"matchExpressions": (1, _REQUIREMENT), "matchFields": (2, _REQUIREMENT)}
_NODE_AFFINITY = {
    "requiredDuringSchedulingIgnoredDuringExecution": (1, {"nodeSelectorTerms": (1, _TERM)}),
    "preferredDuringSchedulingIgnoredDuringExecution": (2, {"weight": 1, "preference": (2, _TERM)}),
}
_POD_SPEC = {
    "containers": (2, _CONTAINER),
    "restartPolicy": 3,
    "nodeSelector": (7, _STRINGS),
    "serviceAccountName": 8,
    "affinity": (18, {"nodeAffinity": (1, _NODE_AFFINITY)}),
    "initContainers": (20, _CONTAINER),
    "tolerations": (22, {"key": 1, "operator": 2, "value": 3, "effect": 4}),
    "priorityClassName": 24,
    "priority": 25,
    "overhead": (32, _QUANTITIES),
    "resourceClaims": (39, {"name": 1, "resourceClaimTemplateName": 4}),
    "resources": (40, _RESOURCES),
}
_POD = {"metadata": (1, _METADATA), "spec": (2, _POD_SPEC), "status": (3, {"phase": 1})}
_NODE = {
    "metadata": (1, _METADATA),
    "spec": (2, {"providerID": 3, "unschedulable": 4, "taints": (5, {"key": 1, "value": 2, "effect": 3})}),
    "status": (3, {"capacity": (1, _QUANTITIES), "allocatable": (2, _QUANTITIES)}),
}


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def field(number: int, value: int | str | bytes) -> bytes:
    """One protobuf field."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _encode(value: Any, schema: Any) -> Any:
    if schema is None or isinstance(value, bytes):
        return value
    if schema is _QUANTITY:
        return field(1, str(value))
    if schema is _TIME:
        return field(1, int(datetime.fromisoformat(value).timestamp()))
    parts = []
    for key, content in value.items():
        if (key in ("apiVersion", "kind") and key not in schema) or content is None:
            continue
        number, nested = schema[key] if isinstance(schema[key], tuple) else (schema[key], None)
        if isinstance(nested, _Map):
            items = [field(1, k) + field(2, _encode(v, nested.value)) for k, v in content.items()]
        else:
            items = [_encode(item, nested) for item in (content if isinstance(content, list) else [content])]
        parts += [field(number, item) for item in items]
    return b"".join(parts)


def encode_pod(pod: Json | bytes) -> bytes:
    return _encode(pod, _POD)


def encode_node(node: Json | bytes) -> bytes:
    return _encode(node, _NODE)


def _once_per_object(encode: Callable[[Any], bytes]) -> Callable[[Any], bytes]:
    encoded: dict[int, bytes] = {}

    def cached(value: Any) -> bytes:
        if id(value) not in encoded:
            encoded[id(value)] = encode(value)
        return encoded[id(value)]

    return cached


def encode_request(request: Mapping[str, Any], generation: str = "1.35") -> bytes:
    """A BestOptionsRequest. A pod or node that is `bytes` already is passed as it is."""
    pod_bytes = _once_per_object(encode_pod)
    parts = []
    for option in request.get("options", []):
        fields = [field(1, option["nodeGroupId"])]
        if count := option.get("nodeCount"):
            fields.append(field(2, count))
        if debug := option.get("debug"):
            fields.append(field(3, debug))
        for number in _POD_FIELDS[generation]:
            fields += [field(number, pod_bytes(pod)) for pod in option.get("pods", [])]
        parts.append(field(1, b"".join(fields)))
    for number in _NODE_FIELDS[generation]:
        for group, template in request.get("nodes", {}).items():
            parts.append(field(number, field(1, group) + field(2, encode_node(template))))
    return b"".join(parts)


def read_fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field's number and its value, an integer or bytes."""
    position = 0

    def varint() -> int:
        nonlocal position
        number = shift = 0
        while True:
            byte = message[position]
            position += 1
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    while position < len(message):
        tag, value = varint(), varint()
        if tag & 7 == 2:
            position += value
            yield tag >> 3, message[position - value : position]
        elif tag & 7 == 0:
            yield tag >> 3, value
        else:
            raise ValueError(f"unexpected wire type {tag & 7}")


def decode_reply(reply: bytes) -> list[Json]:
    """The options of a BestOptionsResponse."""
    options = [dict(read_fields(option)) for number, option in read_fields(reply) if number == 1]
    return [{"nodeGroupId": fields.get(1, b"").decode(), "nodeCount": fields.get(2, 0)} for fields in options]


def reply_ids(reply: bytes) -> list[str]:
    return [option["nodeGroupId"] for option in decode_reply(reply)]


def request(
    groups: Iterable[str],
    *,
    pods: Iterable[Json | bytes] = (),
    nodes: Json | None = None,
    node_count: int = 1,
) -> Json:
    """A request in which every group is offered for the same pods."""
    pods = list(pods)
    options = [{"nodeGroupId": group, "nodeCount": node_count, "pods": pods} for group in groups]
    return {"options": options, "nodes": nodes or {}}


def pod(
    name: str = "web",
    *,
    namespace: str = "default",
    labels: Json | None = None,
    annotations: Json | None = None,
    env: Json | None = None,
    cpu: str = "500m",
    memory: str = "1Gi",
    requests: Json | None = None,
    prefers: Iterable[tuple[int, str, str]] = (),
    owner: str | None = None,
    created: float | None = None,
    **spec: Any,
) -> Json:
    """`prefers` holds (weight, label, value). Any other keyword is a field of the pod's spec."""
    container = {
        "name": "main",
        "image": "example.com/app:1",
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
        "resources": {"requests": {"cpu": cpu, "memory": memory, **(requests or {})}},
    }
    if terms := [
        {"weight": weight, "preference": {"matchExpressions": [{"key": k, "operator": "In", "values": [v]}]}}
        for weight, k, v in prefers
    ]:
        spec["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
    metadata = {
        "name": name,
        "namespace": namespace,
        "uid": f"uid-{namespace}-{name}",
        "labels": labels or {},
        "annotations": annotations or {},
    }
    if owner:
        kind, _, owner_name = owner.partition("/")
        metadata["ownerReferences"] = [{"kind": kind, "name": owner_name, "controller": True}]
    if created is not None:
        metadata["creationTimestamp"] = f"{datetime.fromtimestamp(created, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [container], **spec},
    }


def node(
    name: str = "template",
    *,
    labels: Json | None = None,
    taints: Iterable[str] = (),
    cpu: str = "4",
    memory: str = "16Gi",
    capacity: Json | None = None,
) -> Json:
    """`taints` holds keys."""
    resources = {"cpu": cpu, "memory": memory, "pods": "110", **(capacity or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]},
        "status": {"capacity": resources, "allocatable": dict(resources)},
    }


def real_node(provider_id, like):
    """The autoscaler's sample of a group that has this node."""
    return like | {"spec": like.get("spec", {}) | {"providerID": provider_id}}
