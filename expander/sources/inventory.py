"""Gathers what `assess` looks at, from an API server or from dumps. It only reads."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from expander.core.assess.inventory import Autoscaler, Inventory
from expander.core.cluster.status import GroupStatus, parse_status
from expander.core.config.revision import validate_data
from expander.core.doctor.program import Program, programs
from expander.core.doctor.unknown import Unknown
from expander.core.formats.cluster_objects import BUDGETS, CONFIGMAPS, DEPLOYMENTS, NODES, PODS, VOLUMES, Kind
from expander.core.policy.policy import Policy
from expander.core.survey.scale_down import ScaleDown
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import some_of
from expander.sources.dump import DUMP_COMMAND

if TYPE_CHECKING:  # the kubernetes client takes long to import, and a dump needs none
    from expander.kube.api import KubeApi

Progress = Callable[[str, int, int], None]
"""Gets what is being read, how many have been, and how many there are."""

_PAGE_SIZE = 1000
_PAGE_SECONDS = 60
_KINDS: Mapping[str, Kind[Any]] = {
    k.name: k for k in (NODES, PODS, BUDGETS, VOLUMES, DEPLOYMENTS, CONFIGMAPS)
}
_WITHOUT: Mapping[Kind[Any], str] = {
    BUDGETS: "a budget may keep a node that is counted as movable",
    VOLUMES: "it cannot be told where a pod with a claim can run",
    DEPLOYMENTS: "the autoscaler is taken to have its default flags",
    CONFIGMAPS: "the autoscaler's priorities and the groups' minimum and maximum sizes are unknown",
}


class Gatherer:
    def __init__(self, configmap: str, status_configmap: str, namespace: str | None = None) -> None:
        """`namespace` is the autoscaler's, if the user has named it."""
        self._configmap, self._status_configmap, self._namespace = configmap, status_configmap, namespace
        self._found: dict[Kind[Any], dict[object, Any]] = {}
        self._unchecked: list[str] = []

    def take(self, kind_name: str, name: tuple[str, str], written: bytes | msgspec.Raw) -> None:
        """One object of a dump. If two dumps have it, the later one counts."""
        if kind := _KINDS.get(kind_name):
            try:
                self._found.setdefault(kind, {})[name] = kind.one(written)
            except InputError as error:
                raise InputError(f"{'/'.join(filter(None, name))}: {error}") from None

    def finish_dumps(self) -> None:
        for kind in (NODES, PODS):
            if kind not in self._found:
                raise InputError(f"the dump has no {_resource(kind)}. Make it with: {DUMP_COMMAND}")
        needed: list[Kind[Any]] = [BUDGETS, DEPLOYMENTS]
        needed += [VOLUMES] if any(pod.claims for pod in self._all(PODS)) else []
        missing = [kind for kind in needed if kind not in self._found]
        self._found.setdefault(BUDGETS, {})  # a cluster may well have none
        notes = [f"The dump has no {_resource(kind)}, so {_WITHOUT[kind]}." for kind in missing]
        if len(namespaces := {pod.namespace for pod in self._all(PODS)}) == 1:
            notes.append(f"The dump has only pods of the namespace {namespaces.pop()}.")
        if unseen := {pod.node for pod in self._all(PODS)} - {"", *(node.name for node in self._all(NODES))}:
            notes.append(f"The dump lacks nodes that have pods: {some_of(sorted(unseen), 3)}.")
        if notes:
            notes[-1] += f" If the cluster has more, run: $ {DUMP_COMMAND}"
        self._unchecked += notes

    def read_cluster(self, api: "KubeApi", progress: Progress = lambda *_: None) -> None:
        for kind in (NODES, BUDGETS, VOLUMES, DEPLOYMENTS, PODS):
            self._list(api, kind, kind.path, {}, progress)
        program = self._program()
        self._namespace = self._namespace or (program.namespace if program else api.namespace)
        for name in (self._status_configmap, self._configmap):
            path = api.namespaced("configmaps", self._namespace)
            if not self._list(
                api, CONFIGMAPS, path, {"fieldSelector": f"metadata.name={name}"}, lambda *_: None
            ):
                break

    def inventory(self, now: float, tie_breakers: Collection[str], policy: Policy | None = None) -> Inventory:
        """`policy` counts in place of the cluster's."""
        pods = defaultdict(list)
        for pod in self._all(PODS):
            pods[pod.node].append(pod)
        return Inventory(
            now,
            self._all(NODES),
            pods,
            self._all(BUDGETS) if BUDGETS in self._found else None,
            {volume.claim: volume for volume in self._all(VOLUMES)},
            self._autoscaler(),
            self._statuses(),
            policy or self._policy(tie_breakers),
            self._unchecked,
        )

    def _list(
        self, api: "KubeApi", kind: Kind[Any], path: str, query: dict[str, str], progress: Progress
    ) -> bool:
        """Whether it was allowed. Only nodes and pods must be."""
        from expander.kube.api import ApiError, retrying

        items, resource = self._all(kind), _resource(kind)
        query = query | {"limit": str(_PAGE_SIZE)}
        try:
            while True:
                read = partial(api.read, path, query, _PAGE_SECONDS)
                page = kind.page(retrying(threading.Event(), lambda _: None, attempts=2)(read))
                items += page.items
                progress(resource, len(items), len(items) + page.remaining)
                if not page.token:
                    self._found[kind] = dict(enumerate(items))
                    return True
                query["continue"] = page.token
        except ApiError as error:
            if error.status != 403:
                raise InputError(
                    f"cannot list {resource}: {error}. Try again, or give a dump: {DUMP_COMMAND}"
                ) from None
        right = f"kubectl create clusterrole assess --verb=list --resource={','.join(map(_resource, _KINDS.values()))}"
        if kind not in _WITHOUT:
            raise InputError(
                f"you may not list {resource} in the whole cluster. Ask to be bound to the role that `{right}` makes,"
                f" or for the file that this makes: {DUMP_COMMAND}"
            )
        self._unchecked.append(
            f"You may not list {resource}, so {_WITHOUT[kind]}. Ask for this role: $ {right}"
        )
        return False

    def _all(self, kind: Kind[Any]) -> list[Any]:
        return list(self._found.get(kind, {}).values())

    def _program(self) -> Program | None:
        found = [
            each
            for deployment in self._all(DEPLOYMENTS)
            for each in programs(deployment)
            if each.is_autoscaler
        ]
        return min(found, key=lambda each: each.namespace != self._namespace, default=None)

    def _autoscaler(self) -> Autoscaler | None:
        if (program := self._program()) is None:
            if DEPLOYMENTS in self._found:
                self._unchecked.append(
                    f"No Deployment runs a cluster-autoscaler, so {_WITHOUT[DEPLOYMENTS]}."
                )
            return None
        found = Autoscaler(
            program.namespace,
            pod_labels=program.pod_labels,
            is_on_host_network=bool(program.pod.get("hostNetwork")),
            is_kops_addon="addon.kops.k8s.io/name" in program.deployment["metadata"].get("labels", {}),
        )
        try:
            expanders = program.value("--expander").replace(",", " ").split()
            return found._replace(flags=ScaleDown.of(program, program.version), expanders=expanders)
        except Unknown as unknown:
            self._unchecked.append(f"{unknown.cause} So {_WITHOUT[DEPLOYMENTS]}.")
            return found

    def _data(self, name: str) -> Mapping[str, str]:
        return next(
            (each["data"] for each in self._all(CONFIGMAPS) if each["metadata"].get("name") == name), {}
        )

    def _statuses(self) -> Mapping[str, GroupStatus]:
        try:
            return (
                parse_status(text).groups
                if (text := self._data(self._status_configmap).get("status"))
                else {}
            )
        except InputError as error:
            self._unchecked.append(f"The groups' sizes: {self._status_configmap} cannot be read: {error}.")
            return {}

    def _policy(self, tie_breakers: Collection[str]) -> Policy | None:
        if not (data := self._data(self._configmap)):
            return None
        validation = validate_data(data, tie_breakers)
        if validation.policy is None:
            self._unchecked.append(
                f"The ConfigMap {self._configmap} is invalid. See why: $ priority-expander check"
            )
        return validation.policy or validation.priorities_alone


def _resource(kind: Kind[Any]) -> str:
    return kind.path.rpartition("/")[2]
