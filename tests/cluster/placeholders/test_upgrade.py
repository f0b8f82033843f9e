"""`helm upgrade` from what release 408564e installed, with an open placeholder and an outage in its state."""

import json
import re
import time

import pytest

from tests.chart.release import CHART, Manifests
from tests.cluster.placeholders.world import World
from tests.support import ROOT
from tests.support.cluster import ApiError
from tests.support.waiting import wait_until

RELEASED = ROOT / "tests/released/408564e"
VALUES = RELEASED / "installation/values.yaml"
STATE = "pe-priority-expander-state"


class Released(World):
    def install(self, _):
        """Helm gets a chart that has the release's defaults, and renders to the release's manifests."""
        chart = self.cluster.folder / self.namespace
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text("apiVersion: v2\nname: priority-expander\nversion: 0.1.0\n")
        (chart / "values.yaml").write_text(self.frozen("defaults.yaml"))
        (chart / "templates/all.yaml").write_text(self.frozen("manifests.yaml"))
        self.helm("install", "pe", chart, "--values", VALUES)

    def frozen(self, name):
        return (RELEASED / "installation" / name).read_text().replace("the-namespace", self.namespace)

    def helm(self, *args):
        return self.cluster.helm(*args, "--namespace", self.namespace).stdout

    def is_in_an_outage(self):
        stored = (RELEASED / "states/in-an-outage/state.json").read_text()
        since_then = time.time() - json.loads(stored)["savedAt"]
        of_today = re.sub(r"\b17\d{8}\.\d+", lambda found: str(float(found[0]) + since_then), stored)
        self._write(STATE, **{"state.json": of_today})
        for name, group in json.loads(stored)["groups"].items():
            target, _, ready, *_ = group["history"]["seen"]
            self.report(name, target, ready)


@pytest.mark.parametrize(
    ("flag", "gets_new_defaults"),
    [(f"--values={VALUES}", True), ("--reset-then-reuse-values", True), ("--reuse-values", False)],
    ids=["given again", "reset and reused", "reused"],
)
def test_it_loses_no_hold_and_leaves_no_job(control_plane, serve, flag, gets_new_defaults):
    world = Released(control_plane, serve, (RELEASED / "policies/every-key.yaml").read_text())
    old_jobs = f"/apis/batch/v1/namespaces/{world.namespace}/jobs"
    job = world.cluster.api("POST", old_jobs, json.loads(world.frozen("job.json")))
    world.is_in_an_outage()

    world.helm("upgrade", "pe", CHART, flag)
    manifests = Manifests(world.helm("get", "manifest", "pe"))
    assert bool(manifests.all("NetworkPolicy")) == gets_new_defaults
    world.chart["Deployment"] = manifests.one("Deployment")
    (replica,) = world.start().replicas
    holds = {hold["name"] for hold in replica.get_json("/v1/status")["holds"]}
    assert holds >= {"spot", "gpu", "spot-a", "spot-b", "spot-c", "gpu-a"}
    assert holds >= {"topology.kubernetes.io/zone=eu-west-1c", "reserved", "^old-"}
    assert replica.best_options(["spot-a", "spot-c", "reserved-a", "on-demand"]) == ["on-demand"]

    ours = world.cluster.token(world.namespace, "pe-priority-expander")
    assert world.batch != old_jobs and world.cluster.api("GET", world.batch, token=ours)["kind"] == "JobList"
    with pytest.raises(ApiError, match="403"):
        world.cluster.api("GET", old_jobs, token=ours)

    # Brings the old Job's deadline forward, in place of waiting for it.
    assert job["spec"]["activeDeadlineSeconds"] < 300
    world.cluster.api(
        "PATCH", f"{old_jobs}/{job['metadata']['name']}", {"spec": {"activeDeadlineSeconds": 1}}
    )
    for left in (old_jobs, f"{world.core}/pods"):
        wait_until(lambda: not world.cluster.api("GET", left)["items"], "the old Job to go", interval=0.3)  # noqa: B023
