"""The service while it reads what is to move back, in a cluster as large as Kubernetes allows."""

import time
from bisect import bisect_left
from contextlib import ExitStack
from statistics import median

from benchmarks.speed import loads
from benchmarks.speed.full_cluster import filled_with, objects
from benchmarks.speed.installed import CONFIGMAP, PLACEHOLDERS, STATE, STATUS
from benchmarks.speed.rig import LOOP_SECONDS, Goals, cpu_seconds, peak_mb, timed_call
from tests.support.cluster import Cluster
from tests.support.messages import encode_request
from tests.support.planning import AUTO, MOVE_BACK
from tests.support.proxy import Proxy
from tests.support.server import Server
from tests.support.status import Group, yaml_status

_NODES = {"on-demand": 1000, "spot": 4000}
_LONGEST_RUN = 1200
_WINDOW = 10


def report() -> list[str]:
    groups = [
        Group(f"{tier}-{zone}", target=nodes // 3 + more, ready=nodes // 3 + more, max_size=5000)
        for tier, nodes in _NODES.items()
        for zone, more in zip("abc", (1, 0, 0) if tier == "on-demand" else (0, 1, 0), strict=True)
    ]
    request = encode_request(
        loads.request([each.name for each in groups], list(map(loads.pending_pod, range(10))))
    )
    with filled_with(objects(*_NODES.values())) as cluster, Proxy(cluster) as proxy, ExitStack() as stack:
        paths, servers = zip(
            *(_started(stack, cluster, *each) for each in ((MOVE_BACK, proxy.url), (AUTO, None))), strict=True
        )
        times, read, started, cpu = [], set(), time.monotonic(), cpu_seconds(servers[0])
        while len(read) < _NODES["on-demand"] and time.monotonic() < started + _LONGEST_RUN:
            for path in paths:
                cluster.api("PATCH", f"{path}/{STATUS}", {"data": {"status": yaml_status(groups)}})
            for _ in range(LOOP_SECONDS):
                time.sleep(1)
                # The first call after a pause is the slower, so they take turns at it.
                order = servers[:: 1 if len(times) % 2 else -1]
                taken = {each: timed_call(each, request) for each in order}
                times.append([taken[each] for each in servers])
            read = {each.selector for each in proxy.seen(lambda each: "nodeName=on-demand" in each.selector)}
        seconds, sent = time.monotonic() - started, sorted(each.arrived for each in proxy.seen(bool))
        busiest = max(bisect_left(sent, at + _WINDOW) - number for number, at in enumerate(sent))
        moving, idle = zip(*times, strict=True)

        goals = Goals("5,000 nodes, of which 1,000 are to move")
        goals.at_least("Nodes whose pods were read", len(read), _NODES["on-demand"])
        orders = proxy.seen(lambda each: each.method == "POST" and each.path.endswith("/jobs"))
        goals.at_least("Orders of room", len(orders), 1)
        goals.note(
            "That took, and this share of a core",
            f"{seconds:.0f} s, {(cpu_seconds(servers[0]) - cpu) / seconds:.0%}",
        )
        goals.at_most(f"Requests a second, in the busiest {_WINDOW} s", busiest / _WINDOW, 5)
        goals.at_most(
            "Peak memory, above that without `moveBack`",
            peak_mb(servers[0]) - peak_mb(servers[1]),
            100,
            "{:.0f} MB",
        )
        goals.at_most(
            f"A call, over {median(idle) * 1000:.1f} ms without", median(moving) / median(idle), 1.2, "{:.2f}"
        )
        goals.note(
            "The slowest call, with and without", f"{max(moving) * 1000:.0f} ms, {max(idle) * 1000:.0f} ms"
        )
    return goals.missed


def _started(stack: ExitStack, cluster: Cluster, policy: str, url: str | None) -> tuple[str, Server]:
    namespace = cluster.namespace()
    configmaps = f"/api/v1/namespaces/{namespace}/configmaps"
    for name, data in {CONFIGMAP: {"policy": policy}, STATUS: {}, STATE: {}}.items():
        cluster.api("POST", configmaps, {"metadata": {"name": name}, "data": data})
    kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, url=url)
    flags = ("--kubeconfig", kubeconfig, "--namespace", namespace, "--state-configmap", STATE, *PLACEHOLDERS)
    return configmaps, stack.enter_context(Server(*flags))
