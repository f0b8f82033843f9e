"""Starts the real programs of a run. Each listens on loopback, or not at all."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from tests.support import ROOT
from tests.support.cluster import Cluster
from tests.support.server import Server, free_port, isolated_env
from tests.support.tools import tool

from .clock import Clock
from .provider import Wiring

NAMESPACE = "kube-system"
SCAN_INTERVAL = 10 / 60
DEFAULT_TIMINGS = {
    "scan-interval": "10s",
    "max-node-provision-time": "15m",
    "initial-node-group-backoff-duration": "5m",
    "max-node-group-backoff-duration": "30m",
    "node-group-backoff-reset-timeout": "3h",
    "scale-down-delay-after-add": "10m",
    "scale-down-delay-after-failure": "3m",
    "scale-down-unneeded-time": "10m",
    "scale-down-unready-time": "20m",
    "unremovable-node-recheck-timeout": "5m",
    "node-delete-delay-after-taint": "5s",
}
_QPS = 1000
_DAY_SECONDS = 86400  # Events and tokens would last an hour, and a slow drill takes longer.
_CONTROLLERS = ("deployment", "replicaset", "job", "ttl-after-finished", "disruption", "garbagecollector")
_NOT_INSTALLED = ("Deployment", "Service", "PodDisruptionBudget")
_FLAGS_OF_THE_POD = ("--grpc-listen", "--http-", "--health-listen", "--tls-", "--journal")


class Programs(ExitStack):
    """Leaving it ends them all. Their logs are in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._server: Server | None = None

    def check(self) -> None:
        """An autoscaler carries on without its expander, which would give figures that look real."""
        if self._server and self._server.process.poll() is not None:
            raise RuntimeError(f"serve exited. Its log ends:\n{self._server.log()[-2000:]}")
        for name, process in self._processes.items():
            if process.poll() is not None:
                log = (self._folder / f"{name}.log").read_text(errors="replace")
                raise RuntimeError(
                    f"{name} exited with status {process.returncode}. Its log ends:\n{log[-2000:]}"
                )

    def start_control_plane(self, state: Path, more_controllers: Sequence[str] = ()) -> Cluster:
        # No controller would take the not-ready taint off a new node.
        flags = "--disable-admission-plugins=TaintNodesByCondition", f"--event-ttl={_DAY_SECONDS}s"
        cluster = self.enter_context(Cluster(state, *flags, "--enable-priority-and-fairness=false"))
        scheduler = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": _QPS, "burst": _QPS},
            "leaderElection": {"leaderElect": False},
            "podInitialBackoffSeconds": 1,
            "podMaxBackoffSeconds": 1,
        }
        (state / "scheduler.json").write_text(json.dumps(scheduler))
        self._start(
            "scheduler", tool("kube-scheduler"), {"config": state / "scheduler.json", "secure-port": 0}
        )
        controllers = {
            "kubeconfig": cluster.kubeconfig,
            "controllers": ",".join((*_CONTROLLERS, *more_controllers)),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": _QPS,
            "kube-api-burst": _QPS,
        }
        self._start("controllers", tool("kube-controller-manager"), controllers)
        return cluster

    def start_expander(self, cluster: Cluster, values: Mapping[str, Any]) -> Server:
        """Installs the chart, and runs `serve` with the flags and the rights that its pod would have."""
        rendered = cluster.helm(
            *("template", "drill", ROOT / "charts/priority-expander", "--namespace", NAMESPACE),
            *("--skip-tests", "--set", "tls.existingSecret=unused", "--values", "-"),
            stdin=json.dumps(values),
        )
        objects = [item for item in yaml.safe_load_all(rendered.stdout) if item]
        installed = [item for item in objects if item["kind"] not in _NOT_INSTALLED]
        cluster.kubectl("create", "--validate=false", "--filename", "-", stdin=yaml.safe_dump_all(installed))
        (pod,) = [item["spec"]["template"]["spec"] for item in objects if item["kind"] == "Deployment"]
        flags = [flag for flag in pod["containers"][0]["args"][1:] if not flag.startswith(_FLAGS_OF_THE_POD)]
        account = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{pod['serviceAccountName']}"
        granted = cluster.api("POST", f"{account}/token", {"spec": {"expirationSeconds": _DAY_SECONDS}})
        kubeconfig = cluster.write_kubeconfig({"token": granted["status"]["token"]}, NAMESPACE)
        journal = self._folder / "journal.jsonl"
        server = self.enter_context(Server(*flags, "--kubeconfig", kubeconfig, "--journal", journal))
        self._server = server
        self.callback(lambda: (self._folder / "serve.log").write_text(server.log()))
        return server

    def start_autoscaler(
        self,
        binary: Path,
        cluster: Cluster,
        wiring: Wiring,
        server: Server | None,
        clock: Clock,
        extra: Sequence[str],
    ) -> None:
        flags = {
            "kubeconfig": cluster.kubeconfig,
            "namespace": NAMESPACE,
            "address": f"127.0.0.1:{free_port()}",
            "leader-elect": "false",
            **wiring.flags,
            "kube-client-qps": _QPS,
            "kube-client-burst": _QPS,
            "expander": "grpc" if server else "priority",
            "v": 1,
            **clock.shorten(DEFAULT_TIMINGS),
        }
        if server:
            flags |= {"grpc-expander-url": server.grpc_address, "grpc-expander-cert": server.certs.ca}
        self._start("autoscaler", binary, flags, *extra, env=wiring.env)

    def _start(
        self,
        name: str,
        binary: Path,
        flags: Mapping[str, object],
        *extra: str,
        env: Mapping[str, str] | None = None,
    ) -> None:
        # The user's own cloud account must stay out of a drill.
        inherited = {key: value for key, value in isolated_env().items() if not key.startswith("AWS_")}
        command = [binary, *(f"--{flag}={value}" for flag, value in flags.items()), *extra]
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**inherited, **(env or {})}
            )
        self.callback(process.wait)
        self.callback(process.kill)
        self._processes[name] = process
