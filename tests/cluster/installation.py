"""One namespace of a real cluster, set up with the chart's own RBAC, and the replicas that run in it."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from tests.chart.release import render
from tests.support.cluster import ApiError, Cluster, Json
from tests.support.proxy import Exchange, Proxy
from tests.support.server import Server
from tests.support.waiting import wait_for_value, wait_until

CONFIGMAP = "cluster-autoscaler-priority-expander"
STATUS_CONFIGMAP = "cluster-autoscaler-status"
GROUPS = ["spot-a", "spot-b", "on-demand"]
BROKEN = "10:\n  - '*spot*'\n"

_ANY_NAME = "name-of-the-installation"

RBAC = "/apis/rbac.authorization.k8s.io/v1"
COLLECTIONS = {
    "ConfigMap": "/api/v1/namespaces/{namespace}/configmaps",
    "ServiceAccount": "/api/v1/namespaces/{namespace}/serviceaccounts",
    "Role": RBAC + "/namespaces/{namespace}/roles",
    "RoleBinding": RBAC + "/namespaces/{namespace}/rolebindings",
    "ClusterRole": RBAC + "/clusterroles",
    "ClusterRoleBinding": RBAC + "/clusterrolebindings",
}


@cache
def _rendered_chart() -> str:
    return json.dumps(render({"watchNodes": True}, "--skip-tests", name=_ANY_NAME, namespace=_ANY_NAME))


def preferring(pattern: str) -> str:
    return f"50:\n  - {pattern}\n10:\n  - .*\n"


def is_watch(exchange: Exchange) -> bool:
    return exchange.is_watch


def is_event(exchange: Exchange) -> bool:
    return "/events" in exchange.path


def wait_until_seen(server: Server, revision: str, timeout: float = 60) -> None:
    """Reading /v1/config validates nothing, so this leaves a lazy replica as it is."""
    wait_for_value(lambda: server.get_json("/v1/config")["revision"], revision, timeout=timeout)


def wait_for_answer(server: Server, expected: list[str], timeout: float = 60) -> None:
    wait_for_value(lambda: server.best_options(GROUPS), expected, timeout=timeout)


class Installation:
    """Replicas reach the API server through `proxy`. The test itself goes to it directly."""

    def __init__(self, cluster: Cluster, proxy: Proxy, serve: Callable[..., Server]) -> None:
        self.cluster = cluster
        self.proxy = proxy
        self._serve = serve
        self.namespace = cluster.namespace()
        self.configmaps = f"/api/v1/namespaces/{self.namespace}/configmaps"
        rendered = json.loads(_rendered_chart().replace(_ANY_NAME, self.namespace))
        self.manifests = {item["kind"]: item for item in rendered}
        self.service_account = self.manifests["ServiceAccount"]["metadata"]["name"]
        self.state_configmap = self.manifests["ConfigMap"]["metadata"]["name"]
        """It exists after `create("ConfigMap")`."""
        self.create("ServiceAccount", "Role", "RoleBinding")
        self.kubeconfig = cluster.service_account_kubeconfig(
            self.namespace, self.service_account, url=proxy.url
        )

    def _collection(self, kind: str) -> str:
        return COLLECTIONS[kind].format(namespace=self.namespace)

    def create(self, *kinds: str) -> None:
        """Creates the chart's objects of these kinds."""
        for kind in kinds:
            self.cluster.api("POST", self._collection(kind), self.manifests[kind])

    def remove(self, kind: str) -> None:
        self.cluster.api("DELETE", f"{self._collection(kind)}/{self.manifests[kind]['metadata']['name']}")

    def token(self) -> str:
        return self.cluster.token(self.namespace, self.service_account)

    def replace_service_account(self, old_token: str) -> None:
        """Returns once the API server, which caches its verdicts, refuses the old token."""

        def is_refused() -> bool:
            try:
                self.cluster.api("GET", self.configmaps, token=old_token)
            except ApiError as error:
                return error.status == 401
            return False

        self.remove("ServiceAccount")
        self.create("ServiceAccount")
        wait_until(is_refused, "the old token to lapse", interval=0.5)

    def serve(self, *args: object, **options: Any) -> Server:
        return self._serve("--kubeconfig", self.kubeconfig, *args, **options)

    def serve_and_watch(self, *args: object, **options: Any) -> Server:
        """Also waits for the watches, so that what follows is not picked up by a first list."""
        earlier = len(self.proxy.exchanges)
        server = self.serve(*args, **options)

        def all_are_watched() -> bool:
            ours = [each for each in self.proxy.exchanges[earlier:] if each.path == self.configmaps]
            watched = {each.selector for each in ours if each.is_watch and each.status == 200}
            return bool(watched) and watched == {each.selector for each in ours}

        wait_until(all_are_watched, "the watches to open")
        return server

    def open_watches(self, resource: str = "configmaps") -> list[Exchange]:
        watches = self.proxy.seen(is_watch)
        return [w for w in watches if w.path.endswith(f"/{resource}") and w.status == 200 and not w.finished]

    def write(self, name: str = CONFIGMAP, **data: str) -> str:
        """Creates or replaces a ConfigMap, and returns its revision."""
        body = {"metadata": {"name": name}, "data": data}
        try:
            stored = self.cluster.api("PUT", f"{self.configmaps}/{name}", body)
        except ApiError as error:
            if error.status != 404:
                raise
            stored = self.cluster.api("POST", self.configmaps, body)
        return stored["metadata"]["resourceVersion"]

    def prefer(self, pattern: str) -> str:
        return self.write(priorities=preferring(pattern))

    def wait_until_watched_by(self, server: Server) -> None:
        """Periodic reads hide a dead watch, but only a watch sees a revision that is replaced at once."""

        def sees_a_fleeting_revision() -> bool:
            fleeting = self.prefer("on-demand")
            wait_until_seen(server, self.write(priorities=BROKEN))
            server.best_options(GROUPS)
            return server.get_json("/v1/config")["activeRevision"] == fleeting

        wait_until(sees_a_fleeting_revision, "a working watch")

    def read(self, name: str = CONFIGMAP) -> Json:
        return self.cluster.api("GET", f"{self.configmaps}/{name}")

    def delete(self, name: str = CONFIGMAP) -> None:
        self.cluster.api("DELETE", f"{self.configmaps}/{name}")

    def compact_history(self) -> None:
        """No watch can then resume from before this moment."""
        self.write("unrelated", number="1")
        self.cluster.compact(self.write("unrelated", number="2"))

    def kubectl(self, *args: object, **options: Any) -> str:
        return self.cluster.kubectl("--namespace", self.namespace, *args, **options).stdout

    def events(self, reason: str) -> list[Json]:
        path = f"/api/v1/namespaces/{self.namespace}/events?fieldSelector=reason={reason}"
        return self.cluster.api("GET", path)["items"]

    def wait_for_event(self, reason: str, containing: str = "") -> Json:
        def matching() -> list[Json]:
            return [event for event in self.events(reason) if containing in event["message"]]

        return wait_until(matching, f"a {reason} event with {containing!r}", interval=0.2)[0]
