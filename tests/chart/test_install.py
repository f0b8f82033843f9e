"""Helm installs the chart into a real API server."""

import json

import pytest
import yaml

from tests.chart.release import CONFIGMAP, EVERYTHING, Release
from tests.support import ROOT
from tests.support.cluster import ApiError


def admit(release, metadata, spec):
    """Pod Security only warns about a Deployment; it is the pod that it refuses."""
    pod = {"metadata": {**metadata, "name": "trial"}, "spec": spec}
    return release.cluster.api("POST", f"/api/v1/namespaces/{release.namespace}/pods?dryRun=All", pod)


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_pods_meet_the_restricted_profile(release, values):
    release.install(values)
    server, test = release.get("deployment")["spec"]["template"], release.test_pod()
    assert admit(release, server["metadata"], server["spec"])["spec"]["priority"] > 10**9
    assert admit(release, test["metadata"], test["spec"])["status"]["phase"] == "Pending"

    del server["spec"]["securityContext"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        admit(release, server["metadata"], server["spec"])


@pytest.mark.parametrize("name", ["a" * 53, "1.2", "123", "a" * 44 + "-b"])
def test_awkward_release_names_install(cluster, name):
    release = Release(cluster, name)
    release.install(EVERYTHING)
    service = release.get("service")["metadata"]["name"]
    url = release.autoscaler_values()["extraArgs"]["grpc-expander-url"]
    assert url == f"{service}.{release.namespace}.svc:7000"


def test_an_existing_configmap_is_never_touched(release):
    release.kubectl("create", "configmap", CONFIGMAP, "--from-literal=priorities=10: [spot]")
    before = release.get("configmap", CONFIGMAP)
    release.install()
    release.install({"shadow": True})
    with pytest.raises(AssertionError, match="cannot be imported"):
        release.install({"priorities": "10: [other]"})
    release.helm("uninstall")
    assert release.get("configmap", CONFIGMAP) == before


@pytest.mark.parametrize(
    ("values", "left"), [({"priorities": "10: [spot]"}, True), ({"policy": {"version": 1}}, False)]
)
def test_an_uninstall_leaves_the_priorities_for_the_built_in_expander(release, values, left):
    release.install(values)
    release.helm("uninstall")
    assert (CONFIGMAP in release.kubectl("get", "configmaps").stdout) == left


def test_notes_mount_the_root_alone_where_the_flag_points(release):
    release.install()
    values = release.autoscaler_values()
    (mount,) = values["extraVolumeSecrets"].values()
    (item,) = mount["items"]
    assert values["extraArgs"]["expander"] == "grpc,priority"
    assert values["extraArgs"]["grpc-expander-cert"] == f"{mount['mountPath']}/{item['path']}"
    assert release.secret(mount["name"])[item["key"]] == release.secret("priority-expander-ca")["tls.crt"]


def test_docs_show_the_values_that_notes_prints(release):
    release.install()
    printed = json.dumps(release.autoscaler_values()).replace(release.namespace, "kube-system")
    blocks = (ROOT / "docs/install.md").read_text().split("```")
    shown = next(block for block in blocks if "grpc-expander-url" in block).removeprefix("yaml")
    assert yaml.safe_load(shown) == json.loads(printed)
