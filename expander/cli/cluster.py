"""The live cluster, as the commands read it. It logs in once, and not before something needs it."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import click
from click.core import ParameterSource

from expander import plugins
from expander.act.state_store import Stored
from expander.cli.inputs import Config, in_file
from expander.core.cluster.status import Status, parse_status
from expander.core.config.price_list import read_price_list
from expander.core.config.revision import validate_data
from expander.core.memory.state import State
from expander.core.model.request import Node
from expander.core.model.snapshot import Snapshot
from expander.core.policy.prices import NO_PRICES, PriceList
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable, some_of

if TYPE_CHECKING:  # the kubernetes client takes long to import
    from expander.kube.api import KubeApi

T = TypeVar("T")

WRITTEN_ANEW = "A running replica writes it anew within seconds."
_BY_LABEL = {"labelSelector": "app.kubernetes.io/name=priority-expander,app.kubernetes.io/component=state"}


class Unreachable(InputError):
    """The API server did not answer, so there is no point in asking it for something else."""


@dataclass
class Cluster:
    """From the values of `reader_flags`."""

    kubeconfig: str | None
    context: str | None
    namespace: str | None
    configmap: str
    status_configmap: str
    state_configmap: str | None = None

    @cached_property
    def api(self) -> "KubeApi":
        from expander.kube.api import KubeApi

        return KubeApi(self.kubeconfig, self.context, self.namespace)

    def now(self) -> float:
        """By the API server's clock, once it has answered. A laptop's can be minutes off."""
        return self.api.now()

    def config(self) -> Config:
        name = self._name_of("configmap")
        snapshot = self.read(name, "--configmap")
        validation = validate_data(snapshot.data, plugins.installed_tie_breakers())
        return Config(f"configmap/{name}", snapshot.revision, validation)

    def status(self, advice: str = " Give them with --groups.") -> Status:
        """`advice` is for a status that lists no groups."""
        name = self._name_of("status_configmap")
        snapshot = self.read(name, "--status-configmap")
        try:
            status = parse_status(snapshot.data.get("status", ""))
        except InputError as error:
            raise in_file(f"configmap/{name}", error) from None
        if not status.groups:
            raise InputError(f"configmap/{name} lists no node groups yet.{advice}")
        return status

    def stored(self) -> Stored:
        """The state ConfigMap. Raises InputError if there is none, or none that can be used."""
        if isinstance(self._stored, InputError):
            raise self._stored
        return self._stored

    def read_state_again(self) -> None:
        self.state_configmap = self.stored().snapshot.name
        del self._stored

    def state(self) -> State:
        """Empty if there is none."""
        self.api  # noqa: B018 - a failed login is no missing state
        if isinstance(self._stored, Unreachable):
            raise self._stored
        return State() if isinstance(self._stored, InputError) else self._stored.state

    def prices(self) -> PriceList:
        """The live ones that the replicas follow, if they can be read."""
        try:
            name = self.state().prices_configmap
            return read_price_list(self.read(name, "--state-configmap").data) if name else NO_PRICES
        except Unreachable:
            raise
        except InputError as error:
            warn(f"no live prices: {error}")
            return NO_PRICES

    def nodes(self) -> Mapping[str, Node]:
        """Each group's labels and taints, if the state has them whole."""
        state = self.state()
        return {} if state.left_out else {group: each.node for group, each in state.memory.templates.items()}

    def read(self, name: str, flag: str) -> Snapshot:
        snapshot, _ = self.asking(f"read ConfigMap {name}", lambda: self.api.read_configmap(name))
        if snapshot is None:
            raise InputError(
                f"there is no ConfigMap {name} in namespace {self.api.namespace}. See --namespace and {flag}."
            )
        return snapshot

    def asking(self, what: str, ask: Callable[[], T]) -> T:
        """Tries twice, and then raises InputError."""
        from expander.kube.api import ApiError, retrying

        try:
            return retrying(threading.Event(), lambda _: None, attempts=2)(ask)
        except ApiError as error:
            kind = Unreachable if error.status is None else InputError
            raise kind(f"cannot {what} in namespace {self.api.namespace}: {error}") from None

    def _name_of(self, flag: str) -> str:
        """Unless the flag was given, the name that the replicas use."""
        own: str = getattr(self, flag)
        return own if _was_given(flag) else getattr(self.state(), flag) or own

    @cached_property
    def _stored(self) -> Stored | InputError:
        self.api  # noqa: B018 - logs in, so that a failure to is not tried again
        try:
            stored = self._find_state()
        except InputError as error:
            return error
        if stored.flaw and replace(stored.state, flaws={}) == State():
            advice = "Use that release." if stored.is_newer else WRITTEN_ANEW
            return InputError(
                f"the state in ConfigMap {stored.snapshot.name} cannot be read: {stored.flaw}. {advice}"
            )
        return stored

    def _find_state(self) -> Stored:
        if self.state_configmap:
            return Stored.of(self.read(self.state_configmap, "--state-configmap"), self.now())
        path = self.api.namespaced("configmaps")
        listed = self.asking(
            "look for the state among the configmaps", lambda: self.api.call("GET", path, _BY_LABEL)
        )
        found = [Stored.of(Snapshot.of_configmap(item), self.now()) for item in listed.get("items") or []]
        if _was_given("configmap"):
            found = [each for each in found if each.state.configmap in ("", self.configmap)]
        if len(found) == 1:
            return found[0]
        where = f"in namespace {self.api.namespace}"
        if found:
            names = some_of([each.snapshot.name for each in found])
            raise InputError(
                f"there are several state ConfigMaps {where}: {names}. Choose with --state-configmap."
            )
        of = f" for ConfigMap {self.configmap}" if _was_given("configmap") else ""
        raise InputError(f"there is no state ConfigMap{of} {where}. {self._where_else()}")

    def _where_else(self) -> str:
        from expander.kube.api import ApiError

        try:
            items: list[Json] = self.api.call("GET", "/api/v1/configmaps", _BY_LABEL).get("items") or []
        except ApiError:
            items = []
        if others := sorted({item["metadata"]["namespace"] for item in items} - {self.api.namespace}):
            return f"There is one in {some_of(others)}: give --namespace."
        return "See --namespace and --state-configmap, and the chart's value state.enabled."


def warn(message: str) -> None:
    click.echo(f"{click.style('warning', fg='yellow', bold=True)}: {printable(message)}", err=True)


def _was_given(flag: str) -> bool:
    context = click.get_current_context(silent=True)
    return context is None or context.get_parameter_source(flag) is not ParameterSource.DEFAULT
