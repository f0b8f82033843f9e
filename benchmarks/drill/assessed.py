"""Compares what `assess` says of each node with what a real autoscaler then does."""

import json
import queue
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from tests.support.cluster import ApiError, Cluster, Json
from tests.support.server import run_cli
from tests.support.waiting import wait_until

from .apps import CONTROLLERS
from .clock import Clock
from .cloud import ON_DEMAND, Cloud
from .kubelets import Kubelets, change_pod
from .manifests import APP_LABEL, NAMESPACE, collection_of
from .obstacles import EXPENDABLE, Drawn
from .programs import Programs

_QUICK = (
    *("--expander=random", "--v=2", "--scan-interval=1s", "--scale-down-unneeded-time=2s"),
    *("--scale-down-delay-after-add=0s", "--scale-down-delay-after-failure=0s"),
    *("--unremovable-node-recheck-timeout=1s", "--max-drain-parallelism=10", "--max-pod-eviction-time=1s"),
)
_QUIET_LOOPS = 6
_QUIET_SECONDS = 12  # a refused eviction is tried again after 10 s, and a drain looks for its pods every 5
_OF_PLACE = {"node-affinity", "volume", "taint", "too-large"}
_UNCERTAIN = {"zone", "platform", "unjudged", "budget-in-use"}
_STATUS = "/api/v1/namespaces/kube-system/configmaps"
_CLEARED = (
    *(
        f"/apis/apps/v1/namespaces/{{}}/{kind}"
        for kind in ("deployments", "statefulsets", "daemonsets", "replicasets")
    ),
    *("/apis/batch/v1/namespaces/{}/jobs", "/apis/policy/v1/namespaces/{}/poddisruptionbudgets"),
    "/api/v1/namespaces/{}/pods",
)
WENT, STAYED = "Movable, and went", "Movable, and stayed"
INHERITED = "Movable, and stayed for a pod that came from a node that could not move"
KEPT, WRONG = "Not movable, and stayed", "Not movable, and went"
REPACKED = "Not movable, and went since its pinned pods fitted on another on-demand node"
TRADED = "Kept for its group's minimum, and went in place of another node of that group"
UNTOLD_WENT, UNTOLD_STAYED = "Could not be told, and went", "Could not be told, and stayed"


class _Trial:
    """One seeded cluster, on a control plane that it leaves empty."""

    def __init__(self, cluster: Cluster, events: queue.SimpleQueue, seed: int) -> None:
        self.cluster, self.events, self.drawn, self.clock = cluster, events, Drawn(seed), Clock(30)
        self.cloud = Cloud(self.drawn.groups, (), self.clock.now, boot_times=[0])
        self.provider = self.drawn.provider()(self.cloud, self.clock)
        self.kubelets = Kubelets(cluster, self.provider, self.clock)

    def run(self, binary: Path, folder: Path, owner: Json) -> list[Json]:
        self._fill_on_demand(owner)
        advised = [f"{each['flag']}={each['value']}" for each in self._assess()["flags"]]
        with Programs(folder) as programs:
            wiring = programs.enter_context(self.provider.attached(self.cluster))
            programs.start_autoscaler(binary, self.cluster, wiring, None, self.clock, (*_QUICK, *advised))
            wait_until(lambda: "minSize" in str(self.cluster.api("GET", _STATUS)), "the status", interval=0.2)
            with self.provider.between_loops():
                report, before = self._assess(), self._pods()
                said = report["nodes"]
                for namespace, name in (pod.split("/") for node in said for pod in node["waitsFor"]):
                    pod = {"metadata": {"namespace": namespace, "name": name}}
                    change_pod(self.cluster, "PATCH", pod, {"status": {"phase": "Succeeded"}}, "/status")
            self._until_quiet(_QUIET_SECONDS, _QUIET_LOOPS)
            programs.check()
        after = self._pods()
        self.promised = report["canMove"]["nodes"]
        self.gone = sum(node["name"] not in self.kubelets.nodes for node in said)
        (folder / "pods.json").write_text(json.dumps({"before": before, "after": after}))
        busy = {pod["spec"].get("nodeName") for pod in before if not _is_daemon(pod)}
        results = [
            node | {"outcome": self._outcome(node, said, before, after)}
            for node in said
            if node["name"] in busy
        ]
        self._clear()
        return results

    def _fill_on_demand(self, owner: Json) -> None:
        """The real scheduler places the pods before spot has booted."""
        for group in self.drawn.groups:
            if group.tier == ON_DEMAND:
                self.cloud.resize(group.name, self.drawn.on_demand_per_zone)
        spot = [instance for instance in self.cloud.history if instance.group.tier != ON_DEMAND]
        for instance in spot:
            instance.boots = float("inf")
        self.kubelets.follow_cloud()
        for item in self.drawn.manifests(self.cloud.instances(f"{ON_DEMAND}-a")[0].name, owner):
            path = collection_of(item).replace(NAMESPACE, item["metadata"].get("namespace", ""))
            if item["kind"] == "StatefulSet":
                wait_until(self._are_claims_bound, "the volumes", interval=0.5)
            self.cluster.api("POST", path, item)
        self._until_quiet(2)
        for instance in spot:
            instance.boots = 0
        self._until_quiet(2)

    def _outcome(self, node: Json, said: list[Json], before: list[Json], after: list[Json]) -> str:
        def apps_on(pods: list[Json], names: set[str]) -> set[str]:
            return {p["metadata"]["labels"][APP_LABEL] for p in pods if p["spec"].get("nodeName") in names}

        def blocking_apps(nodes: list[Json]) -> set[str]:
            names = {blocker["pod"] for each in nodes for blocker in each["blockers"]}
            return {
                pod["metadata"]["labels"][APP_LABEL]
                for pod in before
                if "{namespace}/{name}".format_map(pod["metadata"]) in names
            }

        went = node["name"] not in self.kubelets.nodes
        if node["canMove"] is None:
            return UNTOLD_WENT if went else UNTOLD_STAYED
        if node["canMove"]:
            came = apps_on(after, {node["name"]}) - apps_on(before, {node["name"]})
            return WENT if went else INHERITED if came & blocking_apps(said) else STAYED
        if not went:
            return KEPT
        if [each["reason"] for each in node["blockers"]] == ["group-at-minimum"]:
            return TRADED
        certain = {"blockers": [each for each in node["blockers"] if each["reason"] not in _UNCERTAIN]}
        is_pinned = all(each["reason"] in _OF_PLACE for each in certain["blockers"])
        on_demand = {each["name"] for each in said} & self.kubelets.nodes
        return REPACKED if is_pinned and blocking_apps([certain]) <= apps_on(after, on_demand) else WRONG

    def _assess(self) -> Json:
        printed = run_cli("assess", "--kubeconfig", self.cluster.kubeconfig, "--format", "json")
        assert printed.returncode == 0, printed.stderr
        return json.loads(printed.stdout)

    def _are_claims_bound(self) -> bool:
        claims = self.cluster.api("GET", "/api/v1/persistentvolumeclaims")["items"]
        return all(each["status"]["phase"] == "Bound" for each in claims)

    def _pods(self) -> list[Json]:
        return self.cluster.api("GET", "/api/v1/pods")["items"]

    def _until_quiet(self, seconds: float, loops: int = 0) -> None:
        """Plays the kubelets until no pod has changed for so many seconds, and loops of the autoscaler."""
        since, loop = time.monotonic(), self.provider.loops
        while time.monotonic() < since + seconds or self.provider.loops < loop + loops:
            assert time.monotonic() < since + 180, "the autoscaler has stopped"
            self.kubelets.follow_cloud()
            with suppress(queue.Empty):
                event = self.events.get(timeout=0.2)
                self.kubelets.pod_changed(event["object"], event["type"] == "DELETED")
                if not _is_daemon(event["object"]):  # a drain that fails evicts those again and again
                    since, loop = time.monotonic(), self.provider.loops
                self._forget_eviction(event)

    def _forget_eviction(self, event: Json) -> None:
        """Our pods end at once. A StatefulSet then reuses the name so soon that its budget would wait two minutes."""
        metadata = event["object"]["metadata"]
        if event["type"] == "DELETED" and "statefulset.kubernetes.io/pod-name" in metadata["labels"]:
            budget = (
                f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/{metadata['labels'][APP_LABEL]}"
            )
            with suppress(ApiError):  # it may have none
                self.cluster.api("PATCH", f"{budget}/status", {"status": {"disruptedPods": None}})

    def _clear(self) -> None:
        for namespace in (NAMESPACE, "kube-system"):
            for path in _CLEARED:
                self.cluster.api(
                    "DELETE",
                    path.format(namespace),
                    {"gracePeriodSeconds": 0, "propagationPolicy": "Background"},
                )
        self.cluster.api("DELETE", "/api/v1/nodes")
        self.cluster.api("DELETE", f"{_STATUS}/cluster-autoscaler-status")
        wait_until(lambda: not self._pods(), "the pods to go", interval=0.2)


def _is_daemon(pod: Json) -> bool:
    return pod["metadata"]["name"].startswith("log-agent")


def _follow_pods(cluster: Cluster, events: queue.SimpleQueue) -> None:
    while True:  # the API server ends a watch that falls behind
        for event in cluster.watch("/api/v1/pods"):
            events.put(event)
        time.sleep(1)


@click.command(help=__doc__)
@click.option("--autoscaler", required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seed", "seeds", multiple=True, default=range(1, 21), type=int, help="Default: 1 to 20.")
def main(autoscaler: Path, seeds: tuple[int, ...]) -> None:
    logs = Path(tempfile.mkdtemp(prefix="assessed-logs-"))
    print(f"Logs go to {logs}", file=sys.stderr)
    outcomes, reasons, events = Counter(), Counter(), queue.SimpleQueue()
    headlines = []
    with tempfile.TemporaryDirectory(prefix="drill-") as state, Programs(logs) as programs:
        cluster = programs.start_control_plane(Path(state), CONTROLLERS)
        threading.Thread(target=_follow_pods, args=(cluster, events), daemon=True).start()
        cluster.api("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", EXPENDABLE)
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
        made = cluster.api(
            "POST", f"/api/v1/namespaces/{NAMESPACE}/configmaps", {"metadata": {"name": "operator"}}
        )
        owner = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": "operator",
            "uid": made["metadata"]["uid"],
            "controller": True,
        }
        for seed in seeds:
            (folder := logs / str(seed)).mkdir()
            trial = _Trial(cluster, events, seed)
            results = trial.run(autoscaler.absolute(), folder, owner)
            (folder / "nodes.json").write_text(json.dumps(results, indent=1))
            counted = Counter(each["outcome"] for each in results)
            print(f"Seed {seed} {trial.drawn.traits}: {dict(counted)}", file=sys.stderr)
            outcomes += counted
            headlines.append((trial.promised, trial.gone))
            reasons += Counter(blocker["reason"] for each in results for blocker in each["blockers"])
    print("| What `assess` said, and what happened | Nodes |\n|---|---|")
    for outcome in (WENT, INHERITED, STAYED, KEPT, REPACKED, TRADED, WRONG, UNTOLD_WENT, UNTOLD_STAYED):
        print(f"| {outcome} | {outcomes[outcome]} |")
    share = outcomes[WENT] / (outcomes[WENT] + outcomes[INHERITED] + outcomes[STAYED])
    print(f"\n{share:.1%} of the movable nodes went. The blockers: {dict(reasons.most_common())}")
    print(f"The report's count of each cluster, and the nodes that went, empty ones too: {headlines}")
    sys.exit(share < 0.95 or outcomes[WRONG] > 0)


if __name__ == "__main__":
    main()
