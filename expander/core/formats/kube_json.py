"""Pods and nodes from ordinary Kubernetes JSON. Raises InputError for a part of the wrong shape."""

from datetime import UTC, datetime

from expander.core.model.request import Node, Preference, Resources, Taint
from expander.core.model.resources import InitContainer, container_requests, pod_requests
from expander.core.survey.objects import Constraints, Toleration
from expander.core.syntax.json_values import Json, expect, objects, optional, strings
from expander.core.syntax.problems import InputError
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.selectors import Requirement, Selector

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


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
    wishes = ((term, optional(term, "preference", dict)) for term in terms)
    return tuple(
        Preference(read_weight(term), read_selector(wish))
        for term, wish in wishes
        # An empty term matches no node, and matchFields names one that exists already.
        if objects(wish, "matchExpressions") and not wish.get("matchFields")
    )


def read_selector(written: Json | None) -> Selector:
    """A label selector, or a term of node affinity. None matches nothing."""
    if written is None:
        return Selector((Requirement("", "In"),))
    equal = (Requirement(key, "In", (value,)) for key, value in strings(written, "matchLabels").items())
    others = (*objects(written, "matchExpressions"), *objects(written, "matchFields"))
    return Selector((*equal, *map(_requirement, others)))


def read_affinity(required: Json) -> tuple[Selector, ...]:
    return tuple(read_selector(term or None) for term in objects(required, "nodeSelectorTerms"))


def read_placement(spec: Json) -> Constraints:
    """What a pod asks of a node's labels and taints."""
    node_affinity = optional(optional(spec, "affinity", dict), "nodeAffinity", dict)
    tolerations = objects(spec, "tolerations")
    return Constraints(
        read_selector({"matchLabels": strings(spec, "nodeSelector")}),
        read_affinity(optional(node_affinity, REQUIRED, dict)),
        tuple(Toleration(*(str(each.get(key) or "") for key in Toleration._fields)) for each in tolerations),
    )


def read_claims_devices(spec: Json) -> bool:
    return bool(objects(spec, "resourceClaims"))


def read_owner(metadata: Json) -> str:
    owners = objects(metadata, "ownerReferences")
    owner = max(owners, key=lambda each: each.get("controller") is True, default=None)
    return f"{optional(owner, 'kind', str)}/{optional(owner, 'name', str)}" if owner else ""


def read_created(metadata: Json) -> float | None:
    text = optional(metadata, "creationTimestamp", str)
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


def _requirement(written: Json) -> Requirement:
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
