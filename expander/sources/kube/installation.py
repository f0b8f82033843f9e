"""Reads what `doctor` checks. Whatever cannot be read becomes an Unknown, and costs no other fact."""

import base64
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar
from urllib.parse import quote

from expander.core.assess.inventory import Inventory
from expander.core.config.revision import Validation, validate_data
from expander.core.doctor.facts import EVERYWHERE, ConfigMapNames, Facts, File, Right
from expander.core.doctor.program import Program, programs
from expander.core.doctor.replicas import needed_rights, service_account
from expander.core.doctor.unknown import Missing, Unknown, known
from expander.core.formats.state import read_state
from expander.core.model.request import Node
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import some_of
from expander.kube.api import ApiError, KubeApi
from expander.sources.inventory import Gatherer

T = TypeVar("T")

_CHART_WARNING = "priority-expander/warning"


class Installation:
    def __init__(self, api: KubeApi, workload_api: KubeApi | None, tie_breakers: Collection[str]) -> None:
        """`workload_api` is for replicas that keep their ConfigMaps in another cluster."""
        self._api, self._workload_api, self._tie_breakers = api, workload_api, tie_breakers

    def read(self, autoscaler_name: str | None, our_name: str | None, given: ConfigMapNames) -> Facts:
        """`given` counts where our Deployment may not be read, or leaves a name out."""
        namespace, _, name = (autoscaler_name or "").rpartition("/")
        ours = _attempt(self._find, self._api.namespace, our_name, False)
        autoscaler = _attempt(self._find, namespace or self._api.namespace, name, True)
        names = _attempt(_names, ours, given)

        def data(which: Callable[[ConfigMapNames], str | None]) -> Mapping[str, str] | None:
            return self._configmap(ours, known(names).namespace, which(known(names)))

        def of_placeholders() -> str:
            return known(ours).value("--placeholder-namespace") or known(names).namespace

        def missing_pull_secrets() -> list[str]:
            api, named = self._workload_api or self._api, known(ours).values("--placeholder-pull-secret")
            return [name for name in named if not _get(api, of_placeholders(), "secrets", name)]

        def configuration() -> Validation | None:
            found = data(lambda each: each.configmap)
            return None if found is None else validate_data(found, self._tie_breakers)

        def status_text() -> str | None:
            found = data(lambda each: each.status)
            return None if found is None else found.get("status", "")

        def inventory() -> Inventory | None:
            if not ((validation := configuration()) and validation.policy and validation.policy.move_back):
                return None
            gatherer = Gatherer(known(names).configmap, known(names).status, known(names).namespace)
            try:
                gatherer.read_cluster(self._workload_api or self._api)
            except InputError as error:
                raise Unknown(str(error), "Run priority-expander assess, which says more.") from None
            return gatherer.inventory(self._api.now(), self._tie_breakers, validation.policy)

        return Facts(
            autoscaler=autoscaler,
            ours=ours,
            names=names,
            services=_attempt(lambda: _list(self._api, self._api.namespace, "services")),
            network_policies=_attempt(lambda: _list(self._api, self._api.namespace, "networkpolicies")),
            limit_ranges=_attempt(
                lambda: _list(self._workload_api or self._api, of_placeholders(), "limitranges")
            ),
            missing_pull_secrets=_attempt(missing_pull_secrets),
            root=_attempt(lambda: self._file(known(autoscaler), "--grpc-expander-cert")),
            chain=_attempt(lambda: self._file(known(ours), "--tls-cert")),
            autoscaler_pods=_attempt(lambda: self._pods(known(autoscaler))),
            denied=_attempt(lambda: self._denied(known(ours), known(names).namespace)),
            configuration=_attempt(configuration),
            status_text=_attempt(status_text),
            prices=_attempt(lambda: data(lambda _: known(ours).value("--prices-configmap"))),
            nodes=_attempt(lambda: _nodes(data(lambda each: each.state))),
            inventory=_attempt(inventory),
            now=self._api.now(),
        )

    def _find(self, namespace: str, name: str | None, is_autoscaler: bool) -> Program:
        what, flag = (
            ("the autoscaler", "--autoscaler") if is_autoscaler else ("priority-expander", "--deployment")
        )
        deployments = _list(self._api, namespace, "deployments", f"metadata.name={name}" if name else "")
        candidates = [each for deployment in deployments for each in programs(deployment)]
        found = [each for each in candidates if (each.is_autoscaler if is_autoscaler else each.is_ours)]
        if name and candidates:
            return (found or candidates)[0]
        if len(found) > 1:
            listed = some_of([each.name for each in found])
            raise Missing(
                f"Namespace {namespace} has several Deployments of {what}: {listed}.", f"Choose with {flag}."
            )
        if not found:
            raise Missing(
                f"Namespace {namespace} has no Deployment {name or f'of {what}'}.",
                f"Say where it is with --context, --namespace or {flag}.",
            )
        return found[0]

    def _file(self, program: Program, flag: str) -> File | None:
        if not (path := program.value(flag)):
            return None
        if not (origin := program.origin_of(path)):
            return File(path, None, None)
        holder = _get(self._api, program.namespace, f"{origin.kind.lower()}s", origin.name) or {
            "metadata": {}
        }
        text = holder.get("data", {}).get(origin.key)
        content = (
            None if text is None else base64.b64decode(text) if origin.kind == "Secret" else text.encode()
        )
        return File(path, origin, content, holder["metadata"].get("annotations", {}).get(_CHART_WARNING, ""))

    def _pods(self, program: Program) -> list[Json]:
        selector = ",".join(f"{key}={value}" for key, value in program.pod_labels.items())
        return _list(self._api, program.namespace, "pods", labels=selector)

    def _denied(self, ours: Program, namespace: str) -> list[Right]:
        if ours.value("--kubeconfig"):
            raise Unknown(
                "The replicas log in with a kubeconfig of their own, which is not read.",
                f"With that kubeconfig, run: kubectl auth can-i --list --namespace {namespace}",
            )
        groups = [
            "system:authenticated",
            "system:serviceaccounts",
            f"system:serviceaccounts:{ours.namespace}",
        ]
        subject = {
            "user": f"system:serviceaccount:{ours.namespace}:{service_account(ours)}",
            "groups": groups,
        }

        def is_allowed(right: Right) -> bool:
            attributes = right._asdict() | {
                "namespace": "" if right.namespace == EVERYWHERE else right.namespace or namespace
            }
            review = {"spec": subject | {"resourceAttributes": attributes}}
            try:
                reply = self._api.call(
                    "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", body=review
                )
            except ApiError as error:
                raise _unread(error, "create subjectaccessreviews") from None
            return bool(reply["status"]["allowed"])

        return [right for right in needed_rights(ours) if not is_allowed(right)]

    def _configmap(
        self, ours: Program | Unknown, namespace: str, name: str | None
    ) -> Mapping[str, str] | None:
        if self._workload_api is None and isinstance(ours, Program) and ours.value("--kubeconfig"):
            raise Unknown(
                "The replicas keep their ConfigMaps in another cluster.",
                "Name that cluster with --workload-kubeconfig or --workload-context.",
            )
        found = _get(self._workload_api or self._api, namespace, "configmaps", name) if name else None
        return None if found is None else found.get("data", {})


def _attempt(read: Callable[..., T], *args: object) -> T | Unknown:
    try:
        return read(*args)
    except Unknown as unknown:
        return unknown


def _names(ours: Program | Unknown, given: ConfigMapNames) -> ConfigMapNames:
    if isinstance(ours, Unknown):
        return given
    return ConfigMapNames(
        ours.value("--namespace", ours.namespace),
        ours.value("--configmap", given.configmap),
        ours.value("--status-configmap", given.status),
        ours.value("--state-configmap") or given.state,
    )


def _nodes(data: Mapping[str, str] | None) -> dict[str, Node] | None:
    if data is None:
        return None
    try:
        state = read_state(data)
        flaw = next((f"{key}: {its[0]}" for key, its in state.flaws.items()), "")
    except InputError as error:
        flaw = str(error)
    if flaw:
        raise Unknown(f"The state cannot be read: {flaw}.", "Run priority-expander status, which says more.")
    return {} if state.left_out else {group: each.node for group, each in state.memory.templates.items()}


def _path(namespace: str, resource: str) -> str:
    group = {"deployments": "apis/apps", "networkpolicies": "apis/networking.k8s.io"}.get(resource, "api")
    return f"/{group}/v1/namespaces/{quote(namespace, safe='')}/{resource}"


def _list(api: KubeApi, namespace: str, resource: str, fields: str = "", labels: str = "") -> list[Json]:
    try:
        reply = api.call(
            "GET", _path(namespace, resource), {"fieldSelector": fields, "labelSelector": labels}
        )
    except ApiError as error:
        raise _unread(error, f"list {resource} in namespace {namespace}") from None
    return reply.get("items") or []


def _get(api: KubeApi, namespace: str, resource: str, name: str) -> Json | None:
    try:
        return api.call("GET", f"{_path(namespace, resource)}/{quote(name, safe='')}")
    except ApiError as error:
        if error.status == 404:
            return None
        raise _unread(error, f"get {resource}/{name} in namespace {namespace}") from None


def _unread(error: ApiError, action: str) -> Exception:
    """Only a missing right is worth going on from."""
    if error.status == 403:
        return Unknown(f"You may not {action}.", "Run this as someone who may.")
    return InputError(f"cannot {action}: {error}")
