"""A round of moving back with a real scheduler, and what can happen in the middle of one."""

import json

import pytest

from tests.cluster.placeholders.world import AUTO, MOVE_BACK
from tests.support.cluster import ApiError
from tests.support.proxy import Hang, Proxy, Refuse
from tests.support.waiting import wait_until

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def test_a_pod_that_fills_a_node_fits_the_kept_one_and_the_drain_is_booked(world):
    world = world(MOVE_BACK.replace("40s", "20s")).with_dearer_nodes().start()
    keeper, (replica,) = world.keeps_a_node(), world.replicas
    assert keeper["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    assert "1 node is left to move" in replica.get_json("/v1/status")["moveBackProgress"]
    wait_until(lambda: (world.report(), world.books()["tally"].get("leaving"))[1], "a look", interval=0.3)
    world.cluster.api("DELETE", f"/api/v1/nodes/{world.dearer[0]}")
    moved = world.add_pod("moved", "spot-a", cpu="4")
    assert wait_until(lambda: moved()["spec"].get("nodeName")) == keeper["spec"]["nodeName"]
    world.report("on-demand", 0)
    wait_until(lambda: replica.metric("moved_nodes_total", node_group="on-demand") == 1)
    world.wait_for_event("PlaceholderEnded", "move-back-keep-1 has ended as moved")
    wait_until(lambda: (world.report(), replica.get_json("/v1/report")["restartedPods"])[1], interval=0.3)
    wait_until(lambda: not replica.get_json("/v1/status")["allowance"]["reservedNodeHours"], interval=0.3)


def test_the_scheduler_fills_the_first_kept_node_before_the_next_and_before_a_node_that_is_to_move(world):
    world = world(MOVE_BACK).with_dearer_nodes(2).start()
    kept = []
    for number, name in enumerate(("spot-a", "spot-b"), 1):
        world.wait_for_pods(f"move-back-{number}", 1)
        world.report(name, 1)
        kept.append(world.add_node(name))
        world.report(name, 1, 1)
        wait_until(lambda: (world.pods(), len(world.events("PlaceholderEnded")))[1] >= number)  # noqa: B023
        world.wait_for_pods(f"move-back-keep-{number}", 1, bound=1)
    world.add_node("on-demand")
    homes = []
    for number, cpu in enumerate(("200m", "200m", "3700m")):
        pod = world.add_pod(f"moved-{number}", cpu=cpu)
        homes.append(wait_until(lambda pod=pod: pod()["spec"].get("nodeName")))
    assert homes == [kept[0], kept[0], kept[1]]


def test_what_keeps_a_node_is_named_by_pod_and_nothing_is_bought_or_kept_of_its_secrets(world, run):
    world = world(MOVE_BACK).with_dearer_nodes()
    secret = {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    pod = world.run_on(world.dearer[0], cpu="1", container=secret, annotations={"note": "hunter2"})
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)
    words = f"{world.dearer[0]} stays: default/{pod} has no controller"
    world.start(2).wait_for_event("MoveBackStuck", words)
    wait_until(lambda: (world.report(), words in run("status", *cluster).stdout)[1], interval=0.5)
    page = world.replicas[0].get("/v1/status").text
    assert (words in page, world.jobs(), world.replicas[0].metric("move_back_due")) == (True, {}, 0)
    assert "hunter2" not in f"{page}{world.state()}{world.books()}{world.replicas[0].log()}"


def test_a_guard_runs_on_a_jobs_node_until_that_has_finished(world):
    world = world(MOVE_BACK.replace("40s", "10s")).with_dearer_nodes(2)
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "x", "image": "x"}]}}
    job = {
        "metadata": {"name": world.namespace},
        "spec": {"managedBy": "example.com/nobody", "template": template},
    }
    uid = world.cluster.api("POST", "/apis/batch/v1/namespaces/default/jobs", job)["metadata"]["uid"]
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": world.namespace, "uid": uid, "controller": True}
    labels = {"batch.kubernetes.io/controller-uid": uid}
    pod = world.run_on(world.dearer[1], cpu="1", owner=owner, labels=labels)
    world.start()
    (guard,) = world.wait_for_pods("move-back-guard-1", 1, bound=1)
    assert guard["spec"]["nodeName"] == world.dearer[1]
    assert guard["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    world.cluster.api(
        "PATCH", f"/api/v1/namespaces/default/pods/{pod}/status", {"status": {"phase": "Succeeded"}}
    )
    world.wait_for_event("PlaceholderEnded", "move-back-guard-1 has ended as finished")


def is_a_look(exchange):
    return exchange.path in ("/api/v1/nodes", "/api/v1/pods", "/apis/policy/v1/poddisruptionbudgets")


def test_nothing_is_read_until_a_node_is_to_move_and_then_only_its_pods_slowly(world):
    world = world(MOVE_BACK)
    world.add_node("spot-b")
    with Proxy(world.cluster) as proxy:
        world.remembers(lambda planner: planner.has("spot-b", 1), 5).launch(url=proxy.url).wait_ready()
        wait_until(lambda: proxy.seen(lambda each: each.path == world.batch), "a first plan")
        assert proxy.seen(is_a_look) == []
        nodes = [world.add_node("on-demand") for _ in range(4)]
        world.report("on-demand", 4, 4)
        wait_until(lambda: proxy.seen(lambda each: each.path.endswith("budgets")), "a look")
        looks = proxy.seen(is_a_look)[:6]
    assert [each.selector for each in looks[1:5]] == [f"spec.nodeName={node}" for node in sorted(nodes)]
    assert looks[-1].arrived - looks[0].arrived > 1


@pytest.mark.parametrize("fault", [Refuse(403), Refuse(429), Hang()], ids=["refused", "throttled", "slow"])
def test_while_pods_cannot_be_read_nothing_is_bought_and_calls_are_answered(world, fault):
    world = world(MOVE_BACK).with_dearer_nodes()
    with Proxy(world.cluster) as proxy:
        proxy.inject(fault, lambda each: each.path == "/api/v1/pods")
        replica = world.launch(url=proxy.url)
        replica.wait_ready()
        wait_until(lambda: proxy.seen(lambda each: each.path == "/api/v1/pods"), "a try")
        assert replica.best_options(["spot-a", "on-demand"]) == ["spot-a"]
        words = "the right to list nodes, pods" if fault == Refuse(403) else "cannot be read"
        world.wait_for_event("PlaceholderHindered", words)
        assert (words in replica.get_json("/v1/status")["moveBackWaits"], world.jobs()) == (True, {})


def test_a_hold_on_moving_back_lets_the_room_go_until_it_is_released(world, run):
    world = world(MOVE_BACK.replace("40s", "10s")).with_dearer_nodes().start()
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)
    world.keeps_a_node()
    assert world.replicas[0].metric("move_back_due") == 1
    assert "held for 2h" in run("hold", "--move-back", "--for", "2h", "--reason", "a freeze", *cluster).stdout
    world.wait_for_event("PlaceholderEnded", "a freeze")
    world.wait_until_gone()
    assert world.replicas[0].metric("move_back_due") == 0
    assert "Moving back is held for" in run("release", "--all", *cluster).stdout
    assert "Moving back waits. It is held by hand until" in run("status", *cluster).stdout
    assert "no longer held" in run("release", "--move-back", *cluster).stdout
    wait_until(lambda: "move-back-2" in world.jobs(), "the next round")


def test_room_that_goes_unused_is_an_event_with_the_flag_that_could_be_the_cause(world):
    world = (
        world(AUTO.replace("40s", "6s") + "moveBack: {from: on-demand, within: 10s}")
        .with_dearer_nodes()
        .start()
    )
    world.wait_for_pods("move-back-1", 1)
    world.add_node("spot-a")
    wait_until(lambda: (world.pods(), world.events("MoveBackStuck"))[1], "the round to end", interval=0.2)
    assert "--scale-down-utilization-threshold" in world.wait_for_event("MoveBackStuck", "is 75% full")


def test_the_kept_node_is_reclaimed(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    world.end_pod(world.keeps_a_node())
    world.wait_for_event("PlaceholderFailed", "move-back-keep-1 has ended as lost")
    world.wait_until_gone()


def test_room_whose_job_a_new_replica_cannot_see_is_not_bought_again(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    world.keeps_a_node()
    wait_until(lambda: (world.report(), '"keep"' in json.dumps(world.state()))[1], "the state", interval=0.3)
    world.kill()
    name = world.jobs()["move-back-keep-1"]["metadata"]["name"]
    world.cluster.api("DELETE", f"{world.batch}/{name}", {"propagationPolicy": "Background"})
    world.wait_until_gone()
    with Proxy(world.cluster) as proxy:
        replica = world.launch(url=proxy.url)
        replica.wait_ready()
        # Enough for one that is merely late to count as lost.
        wait_until(lambda: len(proxy.seen(lambda each: each.path == world.batch)) > 60, timeout=180)
        assert world.jobs() == {} and "Room is kept" in replica.get_json("/v1/status")["moveBackProgress"]


def test_a_new_replica_takes_over_and_the_policy_changes_in_mid_move(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    world.keeps_a_node()
    world.kill()
    world.start()
    world.edit(AUTO)
    world.wait_for_event(
        "PlaceholderEnded", "move-back-keep-1 has ended as withdrawn. The policy has no `moveBack`"
    )
    world.wait_until_gone()


def test_a_manual_hold_withdraws_it_and_stops_the_next_and_status_says_so(world, run):
    world = world(MOVE_BACK.replace("40s", "20s")).with_dearer_nodes().start()
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)

    def status(*flags):
        world.report()  # the state is written once for each of the autoscaler's loops
        return run("status", *flags, *cluster).stdout

    wait_until(lambda: "Room is on order: 1 node." in status(), interval=0.5)
    assert run("hold", "--class", "spot", "--for", "1h", *cluster).exit_code == 0
    world.wait_for_event("PlaceholderEnded", "held by hand")
    world.wait_until_gone()
    wait_until(lambda: 'Moving back waits. Group "spot-a" is held until' in status(), interval=0.5)
    assert [each["result"] for each in json.loads(status("--format", "json"))["placeholders"]] == [
        "withdrawn"
    ]
    assert world.jobs() == {}


def set_quota(world, **hard):
    """No controller keeps the count here, and until there is one the API server refuses for another reason."""
    quota = {"metadata": {"name": "none"}, "spec": {"hard": hard}}
    world.cluster.api("POST", f"{world.core_of_jobs}/resourcequotas", quota)
    world.cluster.api(
        "PATCH", f"{world.core_of_jobs}/resourcequotas/none/status", {"status": {"hard": hard, "used": hard}}
    )


def set_minimum(world):
    spec = {"limits": [{"type": "Container", "min": {"memory": "64Mi"}}]}
    world.cluster.api(
        "POST", f"{world.core_of_jobs}/limitranges", {"metadata": {"name": "least"}, "spec": spec}
    )


def set_admission_policy(world):
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}
    only_here = {"matchLabels": {"kubernetes.io/metadata.name": world.jobs_namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": only_here},
        "validations": [{"expression": "false", "message": "Jobs need a cost centre"}],
    }
    binding = {"policyName": world.namespace, "validationActions": ["Deny"]}
    for kind, spec in (
        ("validatingadmissionpolicies", policy),
        ("validatingadmissionpolicybindings", binding),
    ):
        world.cluster.api(
            "POST", f"{ADMISSION}/{kind}", {"metadata": {"name": world.namespace}, "spec": spec}
        )

    def is_in_force():
        pod = {"restartPolicy": "Never", "containers": [{"name": "x", "image": "x"}]}
        job = {"metadata": {"name": "x"}, "spec": {"template": {"spec": pod}}}
        try:
            world.cluster.api("POST", f"{world.batch}?dryRun=All", job)
        except ApiError as error:
            return "cost centre" in str(error)

    wait_until(is_in_force, "the admission policy", interval=0.2)


@pytest.mark.parametrize(
    ("refuse", "words"),
    [
        (lambda world: set_quota(world, **{"count/jobs.batch": "0"}), "exceeded quota: none"),
        (lambda world: set_quota(world, pods="0"), "A ResourceQuota"),
        (set_admission_policy, "Jobs need a cost centre"),
        (set_minimum, "a LimitRange"),
    ],
    ids=["a quota on Jobs", "a quota on pods", "an admission policy", "a LimitRange"],
)
def test_a_refusal_is_one_clear_event_however_often_it_is_tried(world, refuse, words):
    world = world(MOVE_BACK.replace("40s", "200ms")).with_dearer_nodes()
    refuse(world)
    world.start()
    wait_until(lambda: world.count("move-back", "refused") >= 2, "a second try", interval=0.3)
    world.replicas[0].stop()  # which writes every event that is left
    (message,) = world.events("PlaceholderRefused")
    assert words in message


def test_an_image_that_does_not_start_is_one_clear_event_and_no_mesh_adds_a_sidecar(world):
    world = world(MOVE_BACK).with_dearer_nodes()
    world.start()
    (pod,) = world.wait_for_pods("move-back-1", 1)
    assert pod["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
    assert pod["metadata"]["annotations"]["linkerd.io/inject"] == "disabled"
    waiting = {"name": "placeholder", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    path = f"{world.core_of_jobs}/pods/{pod['metadata']['name']}/status"
    world.cluster.api("PATCH", path, {"status": {"containerStatuses": [waiting]}})
    world.wait_for_event("PlaceholderHindered", "ImagePullBackOff. Set placeholders.image")
    world.replicas[0].stop()
    assert len(world.events("PlaceholderHindered")) == 1
