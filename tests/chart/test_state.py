"""Whatever applies the chart leaves the state's data alone."""

import json

from tests.chart.release import CHART, render
from tests.support.waiting import wait_until

NAME = "priority-expander-state"


def test_it_can_be_turned_off():
    off = render({"state": {"enabled": False}})
    assert off.state is None
    assert "state" not in json.dumps([off.one("Role"), off.container]).lower()


def test_upgrades_rollbacks_and_applies_keep_the_data(release, start):
    release.install({"priorities": {10: ["spot"]}})
    server, _ = start()
    wait_until(lambda: release.get("configmap", NAME).get("data"), "the first write")
    server.stop()
    data = release.get("configmap", NAME)["data"]
    manifest = render(namespace=release.namespace).state
    manifest["metadata"]["labels"]["changed"] = "yes"

    def apply(*flags):
        release.kubectl("apply", "--filename=-", *flags, stdin=json.dumps(manifest))

    for step in (
        lambda: release.helm("upgrade", CHART, "--reuse-values", "--set", "shadow=true"),
        lambda: release.helm("rollback", "1"),
        apply,
        apply,
        lambda: apply("--server-side", "--force-conflicts", "--field-manager=argocd-controller"),
    ):
        step()
        assert release.get("configmap", NAME)["data"] == data
    live = release.cluster.api("GET", f"/api/v1/namespaces/{release.namespace}/configmaps/{NAME}")
    owners = {each["manager"]: list(each["fieldsV1"]) for each in live["metadata"]["managedFields"]}
    assert owners.pop("priority-expander") == ["f:data"]
    assert all(fields == ["f:metadata"] for fields in owners.values())
