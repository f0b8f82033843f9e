"""A real API server with thousands of nodes and their pods.

The objects go straight into etcd before the API server starts, which is many times quicker than creating them.
"""

import itertools
import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import grpc

from tests.support import listed
from tests.support.cluster import Cluster, Json
from tests.support.messages import field

PODS_PER_NODE = 30
_REPLICAS = 20
_PUTS_AT_ONCE = 100
_KEYS = {"Node": "minions", "Pod": "pods", "PodDisruptionBudget": "poddisruptionbudgets"}
_CREATED = "2026-01-01T00:00:00Z"


@contextmanager
def filled_with(objects: Iterable[Json]) -> Iterator[Cluster]:
    class Filled(Cluster):
        def start_api_server(self) -> None:
            _store(self.etcd_port, objects)
            super().start_api_server()

    # These admission plugins would each keep another copy of all pods.
    lighter = "--disable-admission-plugins=ServiceAccount,PodSecurity,ResourceQuota"
    with tempfile.TemporaryDirectory() as folder, Filled(Path(folder), lighter, runs_pods=True) as cluster:
        yield cluster


def _store(port: int, objects: Iterable[Json]) -> None:
    def put(item: Json) -> bytes:
        metadata = item["metadata"] | {"uid": str(uuid.uuid4()), "creationTimestamp": _CREATED}
        key = "/".join(
            filter(None, ("/registry", _KEYS[item["kind"]], metadata.get("namespace"), metadata["name"]))
        )
        value = json.dumps(item | {"metadata": metadata}, separators=(",", ":"))
        return field(2, field(2, field(1, key) + field(2, value)))

    puts = map(put, objects)
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        transaction = channel.unary_unary("/etcdserverpb.KV/Txn")
        while batch := b"".join(itertools.islice(puts, _PUTS_AT_ONCE)):
            transaction(batch, timeout=120, wait_for_ready=True)


def objects(on_demand: int, spot: int, pods_per_node: int = PODS_PER_NODE) -> Iterator[Json]:
    """Nodes in the groups on-demand-a to spot-c, each with a daemon and pods of Deployments with 20 replicas.

    Of the Deployments, a third have a budget, a tenth a zone spread, a tenth anti-affinity, and 1 in 500 is pinned.
    """
    random = Random(1)
    tiers = ["on-demand"] * on_demand + ["spot"] * spot
    names = [f"{tier}-{'abc'[number % 3]}-{number}" for number, tier in enumerate(tiers)]
    for name in names:
        node = listed.node(name, name.split("-")[-2], cpu="16", memory="64Gi", pods="110")
        node["spec"]["providerID"] = f"aws:///{name}"
        node["status"]["images"] = [{"names": [f"example.com/app@sha256:{n:064x}"]} for n in range(50)]
        yield node
        yield _pod(f"agent-{name.rpartition('-')[2]}", name, "100m", owner="DaemonSet")
    for place, on in enumerate(names * (pods_per_node - 1)):
        number, replica = divmod(place, _REPLICAS)
        app, namespace = f"app{number}", f"team-{number % 200}"
        if not replica:
            cpu = f"{random.randrange(50, 700, 10)}m"
            spec = {
                1: {"topologySpreadConstraints": listed.spread(app, listed.ZONE)},
                2: {"affinity": listed.about_pods("podAntiAffinity", app)},
            }.get(number % 10, {})
            spec |= {"nodeSelector": {listed.CAPACITY: "ON_DEMAND"}} if number % 500 == 0 else {}
            if number % 3 == 0:
                budget = listed.budget(app, allowed=1, expected=_REPLICAS, desired=_REPLICAS - 1)
                yield budget | {"metadata": {"namespace": namespace, "name": app}}
        yield _pod(f"{app}-{replica}", on, cpu, namespace=namespace, **spec)


def _pod(name: str, node: str, cpu: str, **more: object) -> Json:
    """About 4 KB, most of it in what is skipped."""
    container = {
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n:040}"} for n in range(25)],
        "resources": {"requests": {"cpu": cpu, "memory": "1Gi"}},
    }
    notes = {"example.com/note": "x" * 1200}
    token = {
        "name": f"kube-api-access-{name[-5:]}",
        "projected": {"sources": [{"configMap": {"name": "ca"}}]},
    }
    return listed.pod(name, node, container=container, annotations=notes, volumes=[token], **more)
