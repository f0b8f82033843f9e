"""The chart and the image under a kubelet. `make test-cluster` runs these, with only kubectl and helm."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from expander.core.formats.state import STATE_KEY, state_data
from expander.core.memory.state import State
from expander.core.syntax.durations import time_text
from tests.chart.release import CHART
from tests.on_a_node.__main__ import RELEASE, REPOSITORY
from tests.support import ROOT, listed, messages
from tests.support.planning import GROUPS, TIERS, Planner
from tests.support.server import BEST_OPTIONS, isolated_env
from tests.support.status import Group, yaml_status
from tests.support.tools import tool
from tests.support.waiting import wait_until

assert os.environ.get("CLUSTER"), "run these with `make test-cluster`"
NAME, POOL = "priority-expander", "test.priority-expander/pool"
# As the autoscaler does: one connection, five seconds for a call, and no second try.
CALLER = f"""
import sys, time, grpc
root = grpc.ssl_channel_credentials(open("/ca/ca.crt", "rb").read())
call = grpc.secure_channel(sys.argv[1], root).unary_unary({BEST_OPTIONS!r})
while True:
    try:
        print(call(bytes.fromhex(sys.argv[2]), timeout=5).hex(), flush=True)
    except grpc.RpcError as error:
        print("failed:", error.code(), error.details(), flush=True)
    time.sleep(0.1)
"""
# Run in the release's own folder, so that the state has its format.
STATE_WITH_ROOM = f"""
import dataclasses, sys, time
from expander.core.formats.state import state_text
from expander.core.memory.state import State
from tests.support import ROOT, messages, planning
nodes = {{name: messages.node(labels={{{POOL!r}: name}}) for name in planning.GROUPS}}
planner = planning.Planner(sys.argv[1], nodes=nodes, now=time.time() - 5)
planner.has("on-demand", 1)
planner.acts()
planner.binds("move-back-1", sys.argv[2])
planner.acts()
print(state_text(State(dataclasses.replace(planner.view.memory, placeholders=(planner.record("move-back-1"),)))))
"""


def run(program, *args, stdin=None, check=True):
    env = isolated_env({"KUBECONFIG": os.environ["CLUSTER"]})
    done = subprocess.run(
        [tool(program), *map(str, args)], input=stdin, env=env, capture_output=True, text=True, timeout=400
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


class Release:
    def __init__(self):
        self.namespace = f"expander-test-{secrets.token_hex(3)}"
        self.own_namespace = f"{NAME}-placeholders-{self.namespace}"
        run("kubectl", "create", "namespace", self.namespace)
        run("kubectl", "label", "namespace", self.namespace, "pod-security.kubernetes.io/enforce=restricted")

    def kubectl(self, *args, **options):
        return run("kubectl", "--namespace", self.namespace, *args, **options)

    def helm(self, *args, **options):
        return run("helm", *args, "--namespace", self.namespace, **options)

    def install(self, policy, *, chart=CHART, tag="today", **values):
        values |= {"image": {"repository": REPOSITORY, "tag": tag, "pullPolicy": "Never"}, "policy": policy}
        flags = ("--install", "--reset-values", "--wait", "--values", "-")
        self.helm("upgrade", NAME, chart, *flags, stdin=json.dumps(values))

    def get(self, kind, *flags):
        return json.loads(self.kubectl("get", kind, "--output=json", *flags))["items"]

    def write(self, name, **data):
        written = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
        self.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=json.dumps(written))

    def report(self, **sizes):
        groups = [Group(name, target=sizes.get(name, 0), ready=sizes.get(name, 0)) for name in GROUPS]
        self.write("cluster-autoscaler-status", status=yaml_status(groups))

    def command(self, *args):
        return self.kubectl("exec", f"deployment/{NAME}", "--", NAME, *args)

    def wait_for_rollout(self):
        def has_only_new_pods():
            pods = self.get("pods", "--selector=app.kubernetes.io/component=server")
            return len({pod["spec"]["containers"][0]["image"] for pod in pods}) == 1 and len(pods) == 2

        self.kubectl("rollout", "status", f"deployment/{NAME}")
        wait_until(has_only_new_pods, "the old pods to go", interval=1)

    def start_caller(self):
        """Its pod is the chart's test pod, with the Service's name in its hosts file, so that no DNS is needed."""
        (service,) = self.get("services")
        host = f"{NAME}.{self.namespace}.svc"
        request = messages.encode_request(messages.request(list(GROUPS)), "1.35").hex()
        security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        container = {
            "name": "caller",
            "image": f"{REPOSITORY}:today",
            "command": ["python", "-c", CALLER, f"{host}:{service['spec']['ports'][0]['port']}", request],
            "volumeMounts": [{"name": "ca", "mountPath": "/ca"}],
            "securityContext": security
            | {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        }
        spec = {
            "containers": [container],
            "hostAliases": [{"ip": service["spec"]["clusterIP"], "hostnames": [host]}],
            "volumes": [{"name": "ca", "secret": {"secretName": f"{NAME}-tls"}}],
            "terminationGracePeriodSeconds": 0,
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "caller"}, "spec": spec}
        self.kubectl("create", "--filename=-", stdin=json.dumps(pod))
        wait_until(self.replies, "the first reply", interval=1)

    def replies(self):
        lines = self.kubectl("logs", "caller", check=False).splitlines()
        return [
            line if line.startswith("failed") else messages.reply_ids(bytes.fromhex(line)) for line in lines
        ]

    def remembers(self, policy, story):
        nodes = {name: messages.node(labels={POOL: name}) for name in GROUPS}
        planner = Planner(policy, nodes=nodes, now=time.time() - 5)
        planner.has("on-demand", 3)
        story(planner)
        self.write(f"{NAME}-state", **state_data(State(planner.view.memory)))
        self.report(**{"on-demand": 3})

    def placeholders(self, namespace):
        selector = "--selector=app.kubernetes.io/component=placeholder"
        listed = run("kubectl", "get", "jobs,pods", "--namespace", namespace, selector, "--output=json")
        return [(each["kind"], each["status"].get("phase")) for each in json.loads(listed)["items"]]


@pytest.fixture
def release():
    release = Release()
    yield release
    print(release.kubectl("get", "events", check=False))  # pytest shows these when the test has failed
    print(release.kubectl("logs", "--selector=app.kubernetes.io/component=server", "--tail=40", check=False))
    release.helm("uninstall", NAME, check=False)
    run(
        "kubectl",
        "delete",
        "namespace",
        release.namespace,
        release.own_namespace,
        "--ignore-not-found",
        "--wait=false",
    )


@pytest.fixture
def spot_node():
    """The first ready node that takes any pod, with the label of a spot group."""
    nodes = json.loads(run("kubectl", "get", "nodes", "--output=json"))["items"]
    name = next(each["metadata"]["name"] for each in nodes if not each["spec"].get("taints"))
    run("kubectl", "label", "node", name, f"{POOL}=spot-a")
    yield name
    run("kubectl", "label", "node", name, f"{POOL}-")


@pytest.fixture
def dearer_node():
    """No kubelet stands behind it. Its one pod could move."""
    node = messages.node("dearer", labels={POOL: "on-demand"}) | {"apiVersion": "v1", "kind": "Node"}
    node["spec"] = {"taints": [{"key": "dearer", "effect": "NoSchedule"}]}
    pod = listed.pod("web-1", "dearer", "100m", "", "default", annotations={listed.SAFE: "true"})
    run("kubectl", "create", "--filename=-", stdin=json.dumps(node) + json.dumps(pod))
    is_over = threading.Event()

    def beat():
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": time_text(time.time())}
        patch = json.dumps({"status": {"conditions": [ready]}})
        run("kubectl", "patch", "node/dearer", "--subresource=status", "--patch", patch, check=False)

    def keep_it_ready():
        while not is_over.wait(5):
            beat()

    beat()  # The status that a test writes says that it is ready, and an install can take under five seconds.
    threading.Thread(target=keep_it_ready).start()
    yield
    is_over.set()
    run("kubectl", "delete", "--namespace=default", "pod/web-1", "node/dearer", "--force")


def test_the_pods_become_ready_and_answer_through_the_service(release):
    release.install(TIERS, journal={"enabled": True}, watchNodes=True)
    pods = release.get("pods")
    assert [pod["status"]["containerStatuses"][0]["ready"] for pod in pods] == [True, True]
    release.start_caller()
    assert release.replies()[0] == ["spot-a", "spot-b", "spot-c"]
    assert {pod["status"]["containerStatuses"][0]["restartCount"] for pod in release.get("pods")} == {0}


@pytest.mark.parametrize("has_own_namespace", [True, False])
def test_a_placeholder_runs_ends_by_itself_and_is_cleaned_up(
    release, spot_node, dearer_node, has_own_namespace
):
    policy = TIERS + "moveBack: {from: on-demand, within: 80s}\n"
    namespace = release.own_namespace if has_own_namespace else release.namespace
    values = {"enabled": True} if has_own_namespace else {"enabled": True, "namespace": namespace}
    release.install(policy, placeholders=values, replicaCount=1)

    def has_got_its_node(planner):
        planner.acts()
        planner.binds("move-back-1", spot_node)
        planner.acts()
        ordered = planner.record("move-back-1")
        planner.view = planner.view.remembering(
            replace(planner.view.memory, placeholders=(ordered,)), planner.now
        )

    release.remembers(policy, has_got_its_node)
    wait_until(lambda: ("Pod", "Running") in release.placeholders(namespace), "its pod to run", interval=0.5)
    release.kubectl("scale", f"deployment/{NAME}", "--replicas=0")
    wait_until(lambda: not release.get("pods", "--selector=app.kubernetes.io/component=server"), interval=0.5)
    assert ("Pod", "Running") in release.placeholders(namespace)
    wait_until(lambda: not release.placeholders(namespace), "it to go", timeout=120, interval=1)


def test_an_upgrade_in_mid_round_loses_no_call_hold_or_room_and_a_rollback_loses_no_call(
    release, spot_node, dearer_node
):
    released = Path(os.environ["RELEASED"])
    policy = TIERS + "failover: {auto: true, bootTime: 60s}\nmoveBack: {from: on-demand}\n"
    values, sizes = {"placeholders": {"enabled": True}}, {"on-demand": 1, "spot-a": 1}
    release.install(policy, chart=released / CHART.relative_to(ROOT), tag=RELEASE, **values)
    release.start_caller()
    state = subprocess.check_output(
        [sys.executable, "-c", STATE_WITH_ROOM, policy, spot_node], cwd=released, text=True
    )
    release.write(f"{NAME}-state", **{STATE_KEY: state})
    release.report(**sizes)
    wait_until(lambda: ("Pod", "Running") in release.placeholders(release.namespace), "the room", interval=1)
    release.command("hold", "--group=spot-b", "--for=1h")
    wait_until(lambda: release.replies()[-1] == ["spot-a", "spot-c"], "the hold", interval=1)
    before_hold = len(release.replies())

    release.report(**sizes)
    release.install(policy, **values)
    release.wait_for_rollout()
    assert release.get("networkpolicies")
    for _ in range(8):  # longer than a Job may be missing
        release.report(**sizes)
        time.sleep(5)
    assert "1 node is left to move back. Room is kept on 1 node" in release.command("status")
    assert release.placeholders(release.own_namespace) == []
    release.command("hold", "--group=spot-c", "--for=1h")
    wait_until(lambda: release.replies()[-1] == ["spot-a"], "the second hold", interval=1)
    before_rollback = len(release.replies())

    release.helm("rollback", NAME, "1", "--wait")
    release.wait_for_rollout()
    replies = release.replies()
    print(f"{len(replies)} calls, {before_rollback} of them before the rollback")
    assert [each for each in replies if isinstance(each, str)] == []
    assert [each for each in replies[before_hold:before_rollback] if "spot-b" in each] == []
    assert min(before_rollback - before_hold, len(replies) - before_rollback) > 50


@pytest.mark.parametrize("namespace", ["the release's", "made by the chart", "made by the user"])
def test_an_uninstall_leaves_nothing_that_can_buy_a_node(release, dearer_node, namespace):
    policy = TIERS + "failover: {auto: true, bootTime: 1h}\nmoveBack: {from: on-demand}\n"
    where = release.namespace if namespace == "the release's" else release.own_namespace
    if is_the_users := namespace == "made by the user":
        run("kubectl", "create", "namespace", where)
    values = {"enabled": True, "namespace": where, "createNamespace": not is_the_users}
    release.install(policy, placeholders=values, replicaCount=1)
    release.remembers(policy, lambda _: None)
    wait_until(
        lambda: ("Pod", "Pending") in release.placeholders(where), "a pod that asks for a node", interval=0.5
    )
    release.helm("uninstall", NAME, "--wait")
    wait_until(lambda: not release.placeholders(where), "the placeholders to go", interval=1)
    assert release.namespace not in run("kubectl", "get", "priorityclasses")
