"""The drills' Cluster API controller on a real API server, scaled as the autoscaler would."""

from types import SimpleNamespace

from benchmarks.drill.clock import Clock
from benchmarks.drill.cloud import Cloud, Failure, Outage
from benchmarks.drill.clusterapi import API, DELETE_ME, ClusterApi
from benchmarks.drill.drills import groups
from tests.support.cluster import Cluster
from tests.support.waiting import wait_until


def test_replicas_become_machines_that_run_fail_or_wait_and_the_marked_one_goes(tmp_path):
    time = SimpleNamespace(minute=0)
    outages = [Outage(("spot-a",), Failure.SILENT), Outage(("spot-b",), Failure.REPORTED)]
    provider = ClusterApi(Cloud(groups(), outages, lambda: time.minute), Clock(1))

    def machines(group):
        provider.step()
        selector = f"labelSelector=cluster.x-k8s.io/deployment-name%3D{group}"
        return cluster.api("GET", f"{API}/machines?{selector}")["items"]

    def scale(group, replicas):
        cluster.api("PATCH", f"{API}/machinedeployments/{group}/scale", {"spec": {"replicas": replicas}})
        wait_until(lambda: len(machines(group)) == replicas, f"{replicas} machines in {group}")

    with Cluster(tmp_path) as cluster, provider.attached(cluster):
        for group in ("spot-a", "spot-b", "spot-c"):
            scale(group, 2)
        time.minute = 2
        assert machines("spot-a")[0]["status"] == {"phase": "Provisioning"}
        assert "failureMessage" in machines("spot-b")[0]["status"]
        older, newer = machines("spot-c")
        node = provider.node(provider.cloud.instances("spot-c")[0])
        assert older["spec"]["providerID"] == node["spec"]["providerID"]
        assert older["status"]["nodeRef"]["name"] == node["metadata"]["name"]

        mark = {"metadata": {"annotations": {DELETE_ME: "now"}}}
        cluster.api("PATCH", f"{API}/machines/{older['metadata']['name']}", mark)
        scale("spot-c", 1)
        assert machines("spot-c") == [newer]
