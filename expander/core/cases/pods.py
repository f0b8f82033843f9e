"""A case's pods: where they come from, and which groups they fit."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from expander.core.config.yaml_mistakes import read_documents
from expander.core.formats import kube_json
from expander.core.model.request import Node, Pod, Resources
from expander.core.survey.fit import matches_one, untolerated
from expander.core.survey.objects import Constraints
from expander.core.syntax import go_scalars
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.json_values import Json, objects, optional, strings
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.yaml_tree import List, Scalar, Tree, descend, entries, items_at, text_at

_ON_EVERY_NODE = ("cpu", "memory", "ephemeral-storage")
_BETWEEN_PODS = ("podAffinity", "podAntiAffinity")
_ZONAL_VOLUMES = {"persistentVolumeClaim", "ephemeral"}


class CasePod(NamedTuple):
    """A pod, with what the autoscaler asks of it before it calls us."""

    pod: Pod
    placement: Constraints = Constraints()
    not_considered: tuple[str, ...] = ()

    def misfit(self, node: Node) -> str | None:
        """Why a new node like this one would not help the pod."""
        for each in self.placement.selector.requirements:
            if not each.met_by(node.labels):
                return f"the pod's nodeSelector needs {each.key}={each.values[0]}"
        if not matches_one(self.placement.affinity, node):
            return "it does not meet the pod's required node affinity"
        if taints := untolerated(self.placement, node):
            return f"the pod does not tolerate the taint {taints[0]}"
        if resource := _lacking(self.pod.requests, node, {}):
            return f"its nodes have too little {resource} for the pod"
        return None


def nodes_needed(pods: list[Pod], node: Node) -> int:
    """Counts nodes. Each pod takes the first one with room, the largest pods first."""
    nodes: list[dict[str, Decimal]] = []
    for pod in sorted(pods, key=lambda pod: -pod.requests.get("cpu", 0)):
        used = next((each for each in nodes if not _lacking(pod.requests, node, each)), None)
        if used is None:
            nodes.append(used := {})
        for name, amount in pod.requests.items():
            used[name] = used.get(name, 0) + amount
    return len(nodes)


def pods_of_manifest(content: bytes, created: float) -> list[CasePod]:
    """Reads a pod for each Pod and each pod template in the file."""
    problems = Problems()
    trees = read_documents(decode_file(content), problems)
    for problem in problems.in_order():
        raise InputError(problem.message, problem.line)
    pods = [pod for tree in trees for pod in _pods_in(tree, tree, "default", created)]
    if not pods:
        raise InputError("the file has no Pod and no pod template.")
    return pods


def _pods_in(tree: Tree, parent: Tree, namespace: str, created: float) -> Iterator[CasePod]:
    namespace = text_at(tree, "metadata", "namespace") or namespace
    if isinstance(descend(tree, "spec", "containers"), List):
        try:
            yield _pod(tree, namespace, created, has_claims=bool(items_at(parent, "volumeClaimTemplates")))
        except InputError as error:
            raise InputError(str(error), error.line or tree.line) from None
    for child in items_at(tree) or [value for _, value in entries(tree).values()]:
        yield from _pods_in(child, tree, namespace, created)


def _pod(template: Tree, namespace: str, created: float, *, has_claims: bool) -> CasePod:
    written = _map_json(template)
    metadata, spec = optional(written, "metadata", dict), optional(written, "spec", dict)
    pod = Pod(
        namespace,
        labels=strings(metadata, "labels"),
        requests=kube_json.read_requests(spec),
        preferences=kube_json.read_preferences(spec),
        priority_class=optional(spec, "priorityClassName", str),
        created=created,
        claims_devices=kube_json.read_claims_devices(spec),
    )
    affinity = optional(spec, "affinity", dict)
    spreads = [each.get("whenUnsatisfiable") for each in objects(spec, "topologySpreadConstraints")]
    has = {
        "resource claims": pod.claims_devices,
        "pod affinity": any(kube_json.REQUIRED in optional(affinity, key, dict) for key in _BETWEEN_PODS),
        "hard topology spread": "DoNotSchedule" in spreads,
        "volumes": has_claims or any(each.keys() & _ZONAL_VOLUMES for each in objects(spec, "volumes")),
    }
    return CasePod(pod, kube_json.read_placement(spec), tuple(filter(has.get, has)))


def _json(tree: Tree) -> object:
    if isinstance(tree, Scalar):
        return go_scalars.resolve(tree)
    return list(map(_json, tree.items)) if isinstance(tree, List) else _map_json(tree)


def _map_json(tree: Tree) -> Json:
    return {name: _json(value) for name, (_, value) in entries(tree).items()}


def _lacking(requests: Resources, node: Node, used: Resources) -> str | None:
    """The first resource that is short. A group that does not give its CPU, memory or disk has enough."""
    for name, amount in requests.items():
        is_limited = name in node.capacity or name not in _ON_EVERY_NODE
        if is_limited and used.get(name, 0) + amount > node.capacity.get(name, 0):
            return name
    return None
