"""Servers for the page to show: one that reads a file, and one that watches a real API server."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from tests.support.cluster import Cluster
from tests.support.server import Server, run_cli
from tests.support.status import Group, yaml_status
from tests.support.waiting import wait_for_value, wait_until

PRIORITIES = "50:\n  - spot\n10:\n  - on-demand\n"
GROUPS = ["spot-a", "spot-b", "on-demand-a"]
STATE = "state"
WITH_STATE = ("--state-configmap", STATE)


def named(pod: str) -> tuple[str, ...]:
    """A `command` for a server that takes this to be its host's name."""
    code = f"import socket; socket.gethostname = lambda: {pod!r}; from expander.cli import main; main()"
    return sys.executable, "-c", code


class FileReplica:
    def __init__(self, serve: Callable[..., Server], path: Path, text: str | None, *flags: object) -> None:
        self.path = path
        if text is not None:
            path.write_text(text)
        self.server = serve("--config", path, *flags)
        self.url = f"{self.server.http_url}/"

    def revision(self) -> str | None:
        return self.server.get_json("/v1/config")["revision"]

    def rewrite(self, text: str) -> str:
        """Returns the new revision, once the server has seen it."""
        before = self.revision()
        self.path.write_text(text)
        return wait_until(lambda: (now := self.revision()) != before and now, "the new revision")


class ClusterReplica:
    def __init__(
        self,
        serve: Callable[..., Server],
        cluster: Cluster,
        *flags: object,
        state: dict[str, str] | None = None,
    ) -> None:
        self._cluster = cluster
        self._created: set[str] = set()
        self.namespace = namespace = cluster.namespace()
        self._configmaps = f"/api/v1/namespaces/{namespace}/configmaps"
        cluster.api("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "page"}})
        cluster.kubectl(
            *("create", "role", "page", "--namespace", namespace),
            *("--verb=get,list,watch,create,patch,update", "--resource=configmaps,events"),
        )
        cluster.kubectl(
            *("create", "rolebinding", "page", "--namespace", namespace),
            *("--role=page", f"--serviceaccount={namespace}:page"),
        )
        self._write(STATE, state or {})
        self.server = serve("--kubeconfig", self.kubeconfig(), *flags)
        self.url = f"{self.server.http_url}/"

    def kubeconfig(self, url: str | None = None) -> Path:
        return self._cluster.service_account_kubeconfig(self.namespace, "page", url=url)

    def steer(self, *args: str) -> str:
        """Runs a command such as `hold`, for a replica that was started with `WITH_STATE`."""
        result = run_cli(*args, "--kubeconfig", self.kubeconfig(), *WITH_STATE)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def configure(self, **data: str) -> str:
        """Returns the new revision, once the server has seen it."""
        revision = self._write("cluster-autoscaler-priority-expander", data)
        wait_for_value(lambda: self.server.get_json("/v1/config")["revision"], revision)
        return revision

    def report(self, groups: Iterable[Group]) -> None:
        """Writes the autoscaler's status, and waits until the server shows it. Configure first."""
        groups = list(groups)
        self._write("cluster-autoscaler-status", {"status": yaml_status(groups)})
        wait_for_value(self._shown_groups, {(group.name, group.target, group.scale_up) for group in groups})

    def lose_status(self) -> None:
        self._cluster.api("DELETE", f"{self._configmaps}/cluster-autoscaler-status")
        self._created.remove("cluster-autoscaler-status")

    def _shown_groups(self) -> set[tuple[str, int, str]]:
        status = self.server.get_json("/v1/status")
        ladder = status["ladders"][0]
        lists = [status["never"], ladder["otherGroups"], *(tier["groups"] for tier in ladder["tiers"])]
        return {(group["id"], group["target"], group["scaleUp"]) for groups in lists for group in groups}

    def _write(self, name: str, data: dict[str, str]) -> str:
        body = {"metadata": {"name": name}, "data": data}
        method, path = ("PUT", f"/{name}") if name in self._created else ("POST", "")
        self._created.add(name)
        return self._cluster.api(method, self._configmaps + path, body)["metadata"]["resourceVersion"]
