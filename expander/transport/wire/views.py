"""From the parsed views of views.proto to the model."""

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from expander.core.model.request import Node, Preference, Resources, Taint
from expander.core.model.resources import InitContainer, container_requests, pod_requests
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.selectors import Requirement, Selector

_quantity = lru_cache(maxsize=1024)(parse_quantity)


def labels_of(pod: Any) -> Mapping[str, str]:
    return MappingProxyType({label.key: label.value for label in pod.metadata.labels})


def owner_of(pod: Any) -> str:
    owner = max(pod.metadata.owner_references, key=lambda each: each.controller, default=None)
    return f"{owner.kind}/{owner.name}" if owner else ""


def requests_of(pod: Any) -> Resources:
    spec = pod.spec
    total = pod_requests(
        map(_requests, spec.containers),
        [InitContainer(_requests(each), each.restart_policy == "Always") for each in spec.init_containers],
        _amounts(spec.resources.requests),
        _amounts(spec.overhead),
    )
    return MappingProxyType(total)


def preferences_of(pod: Any) -> tuple[Preference, ...]:
    return tuple(
        Preference(
            term.weight, Selector(tuple(Requirement(e.key, e.operator, tuple(e.values)) for e in expressions))
        )
        for term in pod.spec.affinity.node_affinity.preferred
        # An empty term matches no node, and matchFields names one that exists already.
        if (expressions := term.preference.match_expressions) and not term.preference.match_fields
    )


def node_of(node: Any) -> Node:
    labels = node.metadata.labels
    return Node(
        node.metadata.name,
        MappingProxyType({key: labels[key] for key in labels}),
        tuple([Taint(taint.key, taint.value, taint.effect) for taint in node.spec.taints]),
        MappingProxyType(_amounts(node.status.capacity)),
        node.spec.provider_id,
    )


def _requests(container: Any) -> Resources:
    resources = container.resources
    return container_requests(_amounts(resources.requests), _amounts(resources.limits))


def _amounts(amounts: Any) -> Resources:
    return {amount.name: _quantity(amount.quantity.text) for amount in amounts}
