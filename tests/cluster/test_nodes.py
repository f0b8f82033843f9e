"""`--watch-nodes` and the `least-reclaimed` tie-breaker, with real Node objects."""

import pytest

from tests.cluster.traffic import Traffic
from tests.support import messages
from tests.support.proxy import Hold
from tests.support.waiting import wait_for_value, wait_until

NODES = "/api/v1/nodes"
POLICY = "version: 1\ntieBreakers: [least-reclaimed]\n"
INTERRUPTION = "aws-node-termination-handler/spot-itn"
SCALE_DOWN = "ToBeDeletedByClusterAutoscaler"
POOLS = {
    "spot-a": ("m5.large", "zone-a"),
    "spot-b": ("m5.large", "zone-b"),
    "spot-c": ("c5.large", "zone-a"),
}


def labels(group, capacity_type="SPOT"):
    instance_type, zone = POOLS[group]
    return {
        "node.kubernetes.io/instance-type": instance_type,
        "topology.kubernetes.io/zone": zone,
        "eks.amazonaws.com/capacityType": capacity_type,
    }


REQUEST = messages.request(POOLS, nodes={group: messages.node(labels=labels(group)) for group in POOLS})


class Fleet:
    """Two spot nodes in each pool, named like spot-a-1."""

    def __init__(self, cluster):
        self.cluster = cluster
        for group in POOLS:
            for number in (1, 2):
                self.add(f"{group}-{number}", labels(group))

    def add(self, name, labels):
        self.cluster.api("POST", NODES, messages.node(name, labels=labels))

    def taint(self, name, key):
        self.cluster.api(
            "PATCH", f"{NODES}/{name}", {"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}}
        )

    def delete(self, name):
        self.cluster.api("DELETE", f"{NODES}/{name}")


@pytest.fixture
def fleet(cluster, installation):
    installation.write(priorities="10: [spot]\n", policy=POLICY)
    yield Fleet(cluster)
    cluster.api("DELETE", NODES)


def is_about_nodes(exchange):
    return exchange.path == NODES


def serve_and_watch_nodes(installation):
    installation.create("ClusterRole", "ClusterRoleBinding")
    server = installation.serve("--watch-nodes")
    wait_until(lambda: installation.open_watches("nodes"), "the watch of nodes")
    assert server.best_options(REQUEST) == list(POOLS)
    return server


def wait_for_pools(server, *expected):
    wait_for_value(lambda: server.best_options(REQUEST), list(expected))


def test_avoids_the_pools_that_lost_nodes_to_the_cloud(installation, fleet):
    server = serve_and_watch_nodes(installation)

    fleet.delete("spot-a-1")
    wait_for_pools(server, "spot-b", "spot-c")
    fleet.taint("spot-b-1", INTERRUPTION)
    wait_for_pools(server, "spot-c")
    # Tainted and then gone is one loss, so all three pools are level again.
    fleet.delete("spot-b-1")
    fleet.delete("spot-c-1")
    wait_for_pools(server, *POOLS)
    assert len(installation.open_watches("nodes")) <= 1


def test_scale_downs_and_on_demand_nodes_are_not_losses(installation, fleet):
    fleet.add("on-demand-1", labels("spot-b", "ON_DEMAND"))
    server = serve_and_watch_nodes(installation)

    fleet.taint("spot-a-1", SCALE_DOWN)
    fleet.delete("spot-a-1")
    fleet.delete("on-demand-1")
    fleet.delete("spot-c-1")
    wait_for_pools(server, "spot-a", "spot-b")


def test_losses_that_the_watch_missed_are_counted(disposable):
    disposable.write(priorities="10: [spot]\n", policy=POLICY)
    fleet = Fleet(disposable.cluster)
    server = serve_and_watch_nodes(disposable)

    with Traffic(server):
        disposable.proxy.cut()
        fleet.delete("spot-a-1")
        fleet.delete("spot-b-1")
        fleet.add("spot-b-1", labels("spot-b"))
        disposable.compact_history()
        disposable.proxy.heal()
        wait_for_pools(server, "spot-c")
    assert disposable.proxy.seen(lambda exchange: is_about_nodes(exchange) and exchange.expired)


def test_stands_aside_until_the_nodes_are_read(installation, proxy, fleet):
    fleet.taint("spot-a-1", INTERRUPTION)
    installation.create("ClusterRole", "ClusterRoleBinding")
    proxy.inject(Hold(), when=is_about_nodes)
    server = installation.serve("--watch-nodes")
    wait_until(lambda: proxy.seen(is_about_nodes), "the first read of nodes")
    assert server.best_options(REQUEST) == list(POOLS)

    proxy.heal()
    wait_for_pools(server, "spot-b", "spot-c")


def test_stands_aside_without_the_cluster_role_and_the_configmap_is_still_followed(installation, fleet):
    fleet.taint("spot-a-1", INTERRUPTION)
    server = installation.serve_and_watch("--watch-nodes")
    wait_until(lambda: "ClusterRole" in server.log(), "a log line with the missing permission")
    assert server.best_options(REQUEST) == list(POOLS)
    installation.write(priorities="10: [spot-a, spot-b]\n", policy=POLICY)
    wait_for_pools(server, "spot-a", "spot-b")

    installation.create("ClusterRole", "ClusterRoleBinding")
    wait_for_pools(server, "spot-b")


def test_nodes_are_not_read_without_the_flag(installation, proxy, fleet):
    fleet.taint("spot-a-1", INTERRUPTION)
    server = installation.serve_and_watch()

    assert server.best_options(REQUEST) == list(POOLS)
    assert proxy.seen(is_about_nodes) == []
