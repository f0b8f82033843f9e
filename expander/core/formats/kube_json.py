"""Pods and nodes from ordinary Kubernetes JSON. Raises InputError for a part of the wrong shape."""

from datetime import UTC, datetime

from expander.core.model.request import Node, Preference, Resources, Taint
from expander.core.model.resources import InitContainer, container_requests, pod_requests
from expander.core.syntax.json_values import Json, expect, objects, optional, strings
from expander.core.syntax.problems import InputError
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.selectors import Requirement, Selector


def read_resources(parent: Json, key: str) -> Resources:
    return {name: parse_quantity(str(amount)) for name, amount in optional(parent, key, dict).items()}


def read_requests(spec: Json) -> Resources:
    def of(container: Json) -> Resources:
        resources = optional(container, "resources", dict)
        return container_requests(read_resources(resources, "requests"), read_resources(resources, "limits"))

    return pod_requests(
        map(of, objects(spec, "containers")),
        [
            InitContainer(of(each), each.get("restartPolicy") == "Always")
            for each in objects(spec, "initContainers")
        ],
        of(spec),
        read_resources(spec, "overhead"),
    )


def read_preferences(spec: Json) -> tuple[Preference, ...]:
    node_affinity = optional(optional(spec, "affinity", dict), "nodeAffinity", dict)
    terms = objects(node_affinity, "preferredDuringSchedulingIgnoredDuringExecution")
    selectors = ((term, read_term(optional(term, "preference", dict))) for term in terms)
    return tuple(Preference(read_weight(term), selector) for term, selector in selectors if selector)


def read_term(term: Json) -> Selector | None:
    """A term of node affinity. None if no new node matches: it is empty, or names a node in matchFields."""
    requirements = tuple(map(read_requirement, objects(term, "matchExpressions")))
    return Selector(requirements) if requirements and not term.get("matchFields") else None


def read_claims_devices(pod: Json) -> bool:
    return bool(objects(optional(pod, "spec", dict), "resourceClaims"))


def read_owner(pod: Json) -> str:
    owners = objects(optional(pod, "metadata", dict), "ownerReferences")
    owner = max(owners, key=lambda each: each.get("controller") is True, default=None)
    return f"{optional(owner, 'kind', str)}/{optional(owner, 'name', str)}" if owner else ""


def read_created(pod: Json) -> float | None:
    text = optional(optional(pod, "metadata", dict), "creationTimestamp", str)
    try:
        created = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise InputError("creationTimestamp must be a time such as 2026-01-31T09:30:00Z") from None
    return created.replace(tzinfo=created.tzinfo or UTC).timestamp() if created else None


def read_weight(term: Json) -> int:
    weight = optional(term, "weight", int)
    if not -(2**31) <= weight < 2**31:
        raise InputError("weight does not fit in 32 bits")
    return weight


def read_requirement(written: Json) -> Requirement:
    values = tuple(expect(value, str, "an item of values") for value in optional(written, "values", list))
    return Requirement(optional(written, "key", str), optional(written, "operator", str), values)


def read_node(written: Json) -> Node:
    metadata = optional(written, "metadata", dict)
    spec = optional(written, "spec", dict)
    taints = objects(spec, "taints")
    return Node(
        optional(metadata, "name", str),
        strings(metadata, "labels"),
        tuple(Taint(*(optional(taint, key, str) for key in Taint._fields)) for taint in taints),
        read_resources(optional(written, "status", dict), "capacity"),
        optional(spec, "providerID", str),
    )
