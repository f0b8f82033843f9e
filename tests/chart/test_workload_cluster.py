"""Cluster API: the pods run in one cluster, and all that they read and write is in another."""

import pytest

from tests.chart.pod import Pod
from tests.chart.release import Rejected, Release, render
from tests.doctor.patient import STATE, Patient
from tests.support.cluster import Cluster
from tests.support.waiting import wait_for_value, wait_until

IN_BOTH = {"watchNodes": True, "placeholders": {"enabled": True}}


def test_two_releases_as_the_docs_say(cluster, serve, certs, tmp_path):
    with Cluster(tmp_path / "workload") as other:
        workload = Release(other)
        workload.namespace = "kube-system"
        workload.install(IN_BOTH | {"replicaCount": 0, "priorities": {50: ["spot"], 10: [".*"]}})
        management = Release(cluster)
        kubeconfig = other.service_account_kubeconfig("kube-system", "priority-expander")
        management.put_secret("shop-kubeconfig", {"value": kubeconfig.read_text()})
        apart = {
            "workloadCluster": {"kubeconfigSecret": "shop-kubeconfig"},
            "tls": {"extraNames": ["127.0.0.1"]},
        }
        patient = Patient(management, IN_BOTH | apart)

        pod = Pod(management, management.get("deployment")["spec"]["template"]["spec"], tmp_path / "pod")
        certs.ca.write_bytes(management.secret("priority-expander-tls")["ca.crt"])
        server = serve(*(flag for flag in pod.args[1:] if "-listen=" not in flag))
        wait_for_value(lambda: server.best_options(["on-demand", "spot"]), ["spot"])
        wait_until(lambda: "PriorityConfigMapLoaded" in workload.kubectl("get", "events").stdout, "the event")
        assert server.stop() == 0
        assert "spot" in workload.get("configmap", STATE)["data"]["state.json"]
        assert "forbidden" not in server.log().lower()
        assert f"--placeholder-priority-class={_name_of_its(workload, 'priorityclass')}" in pod.args
        assert f"--placeholder-namespace={_name_of_its(workload, 'namespace')}" in pod.args
        assert management.kubectl("get", "configmaps,roles,events", "--output=name").stdout == ""
        assert pod.spec["automountServiceAccountToken"] is False

        patient.put_ours()
        patient.put_autoscaler(
            "--cloud-provider=clusterapi", "--kubeconfig=/etc/workload", without=["namespace"]
        )
        assert "--workload-kubeconfig" in next(
            each for each in patient.complaints() if each.startswith("revision")
        )
        patient.expect(
            "rights unchecked ... kubectl auth can-i",
            "restart unchecked",
            "status warning ... There is no ConfigMap cluster-autoscaler-status in namespace kube-system",
            flags=["--workload-kubeconfig", other.kubeconfig],
        )


def _name_of_its(release, kind):
    selector = "--selector=app.kubernetes.io/name=priority-expander"
    return release.kubectl("get", kind, selector, "--output=jsonpath={..metadata.name}").stdout


def test_the_management_clusters_release_makes_nothing_that_nobody_would_read():
    apart = {"workloadCluster": {"kubeconfigSecret": "shop-kubeconfig", "namespace": "scaling"}}
    manifests = render(IN_BOTH | apart)
    assert {"ConfigMap", "Role", "ClusterRole", "PriorityClass", "Namespace"}.isdisjoint(
        each["kind"] for each in manifests
    )
    assert "--namespace=scaling" in manifests.container["args"]
    with pytest.raises(Rejected, match="belong in the workload cluster's release"):
        render(apart | {"priorities": "10: [.*]"})
