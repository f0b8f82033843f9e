"""`assess` on a real API server, and the installation that its values make."""

import json
import time

import pytest
import yaml
from click.testing import CliRunner

from expander.cli import main
from expander.sources import inventory
from tests.chart.release import CONFIGMAP, Release
from tests.doctor.patient import Patient
from tests.support import listed
from tests.support.cluster import Cluster

_SCRATCH = [{"name": "tmp", "emptyDir": {}}]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Of its own, since `assess` reads every node."""
    with Cluster(tmp_path_factory.mktemp("assessed")) as cluster:
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}})
        for name in ("on-demand-a-1", "on-demand-a-2", "spot-a-1"):
            cluster.api("POST", "/api/v1/nodes", listed.node(name))
        for pod in (listed.pod("web-1", "on-demand-a-1"), listed.pod("mailer-1", "on-demand-a-2")):
            cluster.api("POST", "/api/v1/namespaces/shop/pods", pod)
        cluster.api("POST", "/apis/policy/v1/namespaces/shop/poddisruptionbudgets", listed.budget("mailer"))
        yield cluster


@pytest.fixture(scope="module")
def patient(cluster):
    patient = Patient(Release(cluster))
    patient.put_autoscaler()
    patient.configure()
    patient.put_status()
    patient.start_autoscaler(time.time() + 1)
    return patient


def assess(*args):
    return CliRunner().invoke(main, ["assess", "--format=json", *map(str, args)], catch_exceptions=False)


def test_pages_of_the_cluster_and_kubectls_dumps_read_the_same(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "_PAGE_SIZE", 1)
    nodes = json.loads(assess("--kubeconfig", cluster.kubeconfig).stdout)["nodes"]
    assert [each["canMove"] for each in nodes] == [True, False]
    for form in ("json", "yaml"):
        dump = cluster.kubectl("get", "nodes,pods,pdb,pvc,pv,deployments", "-A", "-o", form).stdout
        (tmp_path / form).write_text(dump)
        assert json.loads(assess(tmp_path / form).stdout)["nodes"] == nodes


def test_a_missing_right_is_named_with_a_command_that_grants_it(cluster):
    def grant(name, *command):
        cluster.kubectl(*command)
        cluster.kubectl(
            "create", "clusterrolebinding", name, "--clusterrole", name, "--serviceaccount=shop:guest"
        )

    cluster.api("POST", "/api/v1/namespaces/shop/serviceaccounts", {"metadata": {"name": "guest"}})
    guest = ("--kubeconfig", cluster.service_account_kubeconfig("shop", "guest"))
    refused = assess(*guest)
    assert (refused.exit_code, "you may not list nodes" in refused.stderr) == (1, True)
    grant("least", "create", "clusterrole", "least", "--verb=list", "--resource=nodes,pods")
    unchecked = json.loads(assess(*guest).stdout)["unchecked"]
    assert "may not list poddisruptionbudgets, so a budget may keep a node" in unchecked[0]
    grant("assess", *refused.stderr.split("`")[1].split()[1:])
    assert "may not" not in str(json.loads(assess(*guest).stdout)["unchecked"])


def test_the_values_install_and_doctor_advises_only_what_the_pods_need(cluster, patient, tmp_path):
    def flags_named():
        said = patient.complaints()
        assert not [each for each in said if " error: " in each], said
        return {
            word for each in said if each.startswith("move-back") for word in each.split() if word[:2] == "--"
        }

    assert assess("--kubeconfig", cluster.kubeconfig, "--values", tmp_path).exit_code == 0
    ours, wiring, live = (
        yaml.safe_load((tmp_path / f"{name}.yaml").read_text())
        for name in ("priority-expander", "cluster-autoscaler", "cluster-autoscaler-live")
    )
    patient.release.install(ours)
    assert wiring == patient.release.autoscaler_values()
    assert patient.release.get("configmap", CONFIGMAP)["data"].keys() == {"priorities"}
    ready = {"status": {"replicas": 2, "readyReplicas": 2}}
    cluster.api("PATCH", patient.path("deployments", "priority-expander/status"), ready)
    patient.put_autoscaler(*(f"--{flag}={value}" for flag, value in live["extraArgs"].items()))
    assert flags_named() == set()

    cluster.api("POST", "/api/v1/namespaces/shop/pods", listed.pod("cache-1", "spot-a-1", volumes=_SCRATCH))
    assert "--skip-nodes-with-local-storage" in flags_named()

    ours["policy"]["moveBack"]["within"] = "10s"  # which one drain outlasts
    patient.put_data(
        ours["configMap"]["name"], priorities=ours["priorities"], policy=yaml.safe_dump(ours["policy"])
    )
    assert "--max-drain-parallelism=5." in flags_named()
    patient.put_autoscaler("--max-drain-parallelism=2")
    assert "--max-drain-parallelism=5." not in flags_named()
