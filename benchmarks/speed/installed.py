"""A server with `auto`, the state and placeholders on, in a namespace of its own on a real API server."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.speed.large_cluster import LargeCluster
from benchmarks.speed.rig import LOOP_SECONDS, resident_mb, settle, timed_call
from tests.support.cluster import Cluster
from tests.support.server import Server
from tests.support.waiting import wait_until

CONFIGMAP, STATUS, STATE = "cluster-autoscaler-priority-expander", "cluster-autoscaler-status", "state"
PRICES = "prices"
PLACEHOLDERS = ("--placeholders", "--placeholder-priority-class", "low", "--placeholder-image", "none")


@contextmanager
def api_server() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        yield cluster


def median_calls(calls: int, *servers: "Installed") -> list[float]:
    """They take turns, so that a busy moment slows each alike."""
    rounds = [[each.timed_loop() for each in servers] for _ in range(calls)]
    return list(map(median, zip(*rounds, strict=True)))


class Installed:
    def __init__(self, cluster: Cluster, load: LargeCluster, *flags: str) -> None:
        self._flags = flags
        self.load, self.request = load, load.request()
        self.is_failing = load.failures > 0
        self._cluster, self._namespace = cluster, cluster.namespace()
        self._configmaps = f"/api/v1/namespaces/{self._namespace}/configmaps"

    def __enter__(self) -> "Installed":
        """Takes the server through the load's failures, and leaves those groups failing."""
        for name in (CONFIGMAP, STATUS, STATE, PRICES):
            self._cluster.api("POST", self._configmaps, {"metadata": {"name": name}})
        flags = ("--kubeconfig", self._cluster.kubeconfig, "--namespace", self._namespace)
        self.server = Server(*flags, "--state-configmap", STATE, *PLACEHOLDERS, *self._flags)
        try:
            settle(self.server)
            self.idle_mb = resident_mb(self.server)
            self.write(CONFIGMAP, policy=self.load.policy())
            wait_until(lambda: self.server.get_json("/v1/config")["revision"], "the policy")
            self.loop(failing=False)
            timed_call(self.server, self.request)
            for failing in (False, True) * self.load.failures:
                self.loop(failing=failing)
                time.sleep(0.4)  # or replicas would take two failures for one
            self._check_history()
        except BaseException:
            self.server.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.server.close()

    def write(self, name: str, **data: str) -> None:
        self._cluster.api("PATCH", f"{self._configmaps}/{name}", {"data": data})

    def loop(self, *, failing: bool = True) -> None:
        """Writes a status, and waits until the server has dealt with it."""
        self.write(STATUS, status=self.load.status(failing=failing and self.load.failures > 0))
        time.sleep(0.2)
        settle(self.server)

    @contextmanager
    def statuses_coming(self) -> Iterator[None]:
        over = threading.Event()

        def keep_writing() -> None:
            while not over.is_set():
                self.write(STATUS, status=self.load.status(failing=self.is_failing))
                over.wait(LOOP_SECONDS)

        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            yield
        finally:
            over.set()
            writer.join()

    def timed_loop(self) -> float:
        """The time of a call that follows a status."""
        self.loop()
        seconds = timed_call(self.server, self.request)
        settle(self.server)
        return seconds

    def _check_history(self) -> None:
        timed_call(self.server, self.request)
        settle(self.server)
        history = self.server.get_json("/v1/decisions?limit=1")["decisions"][0]["inputs"]["history"]
        seen = sum(len(each["failures"]) for each in history.values())
        assert seen == self.load.failures * self.load.groups * 4 // 5, f"the server saw {seen} failures"
