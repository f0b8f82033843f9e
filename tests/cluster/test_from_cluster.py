"""`check` and `explain` on the live ConfigMap and node groups."""

import json

import pytest

from tests.cluster.installation import BROKEN, CONFIGMAP, GROUPS, STATUS_CONFIGMAP
from tests.support.server import run_cli
from tests.support.status import Group, yaml_status


def run(installation, command, *args):
    return run_cli(command, "--from-cluster", "--kubeconfig", installation.kubeconfig, *args)


def report_groups(installation, *groups):
    installation.write(STATUS_CONFIGMAP, status=yaml_status(groups or map(Group, GROUPS)))


def test_check_reports_the_line_within_the_key(installation):
    installation.write(priorities=BROKEN)
    report_groups(installation)
    result = run(installation, "check", "--format", "json")

    assert result.returncode == 1
    [problem] = json.loads(result.stdout)["problems"]
    assert (problem["severity"], problem["line"]) == ("error", 2)
    assert ".*spot.*" in problem["message"]


def test_check_knows_the_live_node_groups(installation):
    installation.write(priorities="50: [.*-preemptible]\n10: [.*-non-preemptible]\n")
    report_groups(installation, Group("a-preemptible"), Group("a-non-preemptible"))
    result = run(installation, "check", "--format", "json")

    assert result.returncode == 0
    assert any("non-preemptible" in problem["message"] for problem in json.loads(result.stdout)["problems"])
    assert run(installation, "check", "--strict").returncode == 1


def test_explain_decides_among_the_live_node_groups(installation, cluster):
    installation.prefer("spot")
    report_groups(installation)
    installation.kubeconfig = cluster.write_kubeconfig({"token": installation.token()}, "default")
    result = run(
        installation, "explain", "--format=json", "--context=test", "--namespace", installation.namespace
    )

    assert result.returncode == 0, result.stderr
    assert [option["nodeGroupId"] for option in json.loads(result.stdout)["options"]] == ["spot-a", "spot-b"]


def test_explain_sees_a_live_backoff(installation):
    installation.write(priorities="50: [spot]\n10: [on-demand]\n", policy="version: 1\nfailover: {}\n")
    report_groups(installation, Group("spot-a", "Backoff"), Group("spot-b"), Group("on-demand"))
    result = run(installation, "explain", "--format=json")

    assert [option["nodeGroupId"] for option in json.loads(result.stdout)["options"]] == ["on-demand"]


@pytest.mark.parametrize("command", ["check", "explain"])
def test_what_stands_in_the_way_is_named_without_a_traceback(installation, proxy, command):
    def complaint():
        result = run(installation, command)
        assert result.returncode == 1
        assert "Traceback" not in result.stderr
        return " ".join((result.stdout + result.stderr).split())

    report_groups(installation)
    assert CONFIGMAP in complaint()

    installation.prefer("spot")
    installation.remove("Role")
    assert "configmaps" in complaint()

    proxy.cut()
    assert "API server" in complaint()
