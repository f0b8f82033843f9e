"""The chart as Helm renders or installs it."""

import base64
import json
import subprocess
from pathlib import Path
from typing import Any

import yaml

from tests.support import ROOT
from tests.support.cluster import Cluster
from tests.support.server import isolated_env
from tests.support.tools import tool

Json = dict[str, Any]

CHART = ROOT / "charts/priority-expander"
CONFIGMAP = "cluster-autoscaler-priority-expander"
# Every option that needs no CRD.
EVERYTHING = {
    "priorities": {50: ["spot"], 10: [".*"]},
    "policy": {"version": 1, "failover": {}},
    "watchNodes": True,
    "journal": {"enabled": True},
    "http": {"tokenSecret": "api-token", "tokenKey": "secret"},
    "dashboard": {"enabled": True},
}


class Rejected(Exception):
    """Helm refused the values."""


def _is_state(manifest: Json) -> bool:
    return manifest["metadata"].get("labels", {}).get("app.kubernetes.io/component") == "state"


class Manifests(list[Json]):
    def __init__(self, text: str) -> None:
        super().__init__(filter(None, yaml.load_all(text, yaml.CSafeLoader)))

    def all(self, kind: str) -> list[Json]:
        """Without the state ConfigMap, which is always there."""
        return [manifest for manifest in self if manifest["kind"] == kind and not _is_state(manifest)]

    @property
    def state(self) -> Json | None:
        return next(filter(_is_state, self), None)

    def one(self, kind: str) -> Json:
        (manifest,) = self.all(kind)
        return manifest

    @property
    def pod(self) -> Json:
        return self.one("Deployment")["spec"]["template"]

    @property
    def container(self) -> Json:
        return self.pod["spec"]["containers"][0]


def render(
    values: Json | None = None, *flags: str, name: str = "priority-expander", namespace: str = "kube-system"
) -> Manifests:
    result = subprocess.run(
        [tool("helm"), "template", name, CHART, "--namespace", namespace, "--values", "-", *flags],
        input=yaml.safe_dump(values or {}),
        env=isolated_env(),
        capture_output=True,
        text=True,
        timeout=120,
    )
    if result.returncode:
        raise Rejected(result.stderr)
    return Manifests(result.stdout)


class Release:
    """A release in a new namespace that enforces the restricted Pod Security profile."""

    def __init__(self, cluster: Cluster, name: str = "priority-expander") -> None:
        self.cluster = cluster
        self.name = name
        self.namespace = cluster.namespace()

    def helm(self, command: str, *args: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.cluster.helm(*command.split(), self.name, *args, "--namespace", self.namespace, **options)

    def kubectl(self, *args: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.cluster.kubectl("--namespace", self.namespace, *args, **options)

    def install(self, values: Json | None = None) -> None:
        """Installs, or upgrades to exactly these values."""
        stdin = yaml.safe_dump(values or {})
        self.helm("upgrade --install --reset-values", CHART, "--values", "-", stdin=stdin)

    def get(self, kind: str, name: str | None = None) -> Json:
        """The live object of that name, or the only one of its kind."""
        found = json.loads(self.kubectl("get", kind, *([name] if name else []), "--output=json").stdout)
        (only,) = found.get("items", [found])
        return only

    def secret(self, name: str) -> dict[str, bytes]:
        data = self.cluster.api("GET", f"/api/v1/namespaces/{self.namespace}/secrets/{name}")["data"]
        return {key: base64.b64decode(value) for key, value in data.items()}

    def put_secret(self, name: str, data: dict[str, str]) -> None:
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(secret))

    def test_pod(self) -> Json:
        return Manifests(self.helm("get hooks").stdout).one("Pod")

    def autoscaler_values(self) -> Json:
        """What NOTES tells the user to paste."""
        paragraphs = self.helm("get notes").stdout.split("\n\n")
        return yaml.safe_load(next(text for text in paragraphs if text.startswith("extraArgs:")))
