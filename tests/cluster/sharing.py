"""An installation with a state ConfigMap, and an autoscaler's status that the test rewrites."""

import json

from tests.cluster.installation import GROUPS, STATUS_CONFIGMAP, Installation
from tests.support import messages
from tests.support.server import run_cli
from tests.support.status import Group, yaml_status
from tests.support.waiting import wait_until

POLICY = """\
version: 1
classes:
  spot: {capacityType: spot}
  on-demand: {name: on-demand}
tiers: [spot, on-demand]
prices: [{name: on-demand, hourly: 3600}, {name: spot, hourly: 900}]
failover: auto
"""
SPOT, ON_DEMAND = ["spot-a", "spot-b"], ["on-demand"]
ZONE = "topology.kubernetes.io/zone"
NODES = {
    "spot-a": messages.node(labels={"lifecycle": "spot", ZONE: "a"}),
    "spot-b": messages.node(labels={"lifecycle": "spot", ZONE: "b"}),
    "on-demand": messages.node(labels={ZONE: "a"}),
}
WEB = messages.pod("web-5d8f9c-x2x4k", namespace="shop", owner="ReplicaSet/web-5d8f9c")
REQUEST = messages.request(GROUPS, pods=[WEB], nodes=NODES)


def is_state_write(exchange):
    return exchange.method == "PATCH" and exchange.path.endswith("-state")


def sold_out(name):
    return Group(name, "Backoff", error_code="OutOfResource", error_message="no spot capacity")


def would_choose(server):
    """A what-if without labels, so it teaches the replica nothing."""
    return [
        each["nodeGroupId"]
        for each in server.post_json("/v1/best-options", messages.request(GROUPS))["options"]
    ]


class Sharing:
    def __init__(self, installation: Installation, policy: str = POLICY) -> None:
        self.installation, self.proxy, self.name = (
            installation,
            installation.proxy,
            installation.state_configmap,
        )
        installation.create("ConfigMap")
        installation.write(policy=policy)
        self.report()

    def serve(self, *flags, **options):
        return self.installation.serve_and_watch("--state-configmap", self.name, *flags, **options)

    def run(self, *args, **options):
        return run_cli(*args, "--kubeconfig", self.installation.kubeconfig, **options)

    def report(self, *groups):
        """One loop of the autoscaler. Groups that are not given are idle."""
        listed = {name: Group(name) for name in GROUPS} | {group.name: group for group in groups}
        self.installation.write(STATUS_CONFIGMAP, status=yaml_status(listed.values()))

    def data(self):
        return self.installation.read(self.name).get("data", {})

    def state(self):
        return json.loads(self.data().get("state.json", "{}"))

    def edit(self, data):
        self.installation.kubectl(
            "patch", "configmap", self.name, "--type=merge", "-p", json.dumps({"data": data})
        )

    def loop_until(self, condition, what, *groups):
        def after_a_loop():
            self.report(*groups)
            return condition()

        return wait_until(after_a_loop, what, interval=0.3)

    def failed_groups(self):
        groups = self.state().get("groups", {})
        return sorted(name for name, group in groups.items() if group.get("failures"))

    def have_an_outage(self, server):
        """It leaves spot held, and no sign of that in the status."""
        assert server.best_options(REQUEST) == SPOT
        self.loop_until(lambda: would_choose(server) == ON_DEMAND, "the hold", *map(sold_out, SPOT))
        self.report()

    def writes(self, status=200):
        return len([each for each in self.proxy.seen(is_state_write) if each.status == status])
