"""A round of moving back with a real scheduler, and what can happen in the middle of one."""

import json

import pytest

from tests.cluster.placeholders.world import AUTO, MOVE_BACK
from tests.support.cluster import ApiError
from tests.support.waiting import wait_until

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def test_the_kept_node_has_room_for_real_pods_and_a_candidate_quadruples_the_room(world):
    world = world(MOVE_BACK.replace("40s", "20s")).with_dearer_nodes(9).start()
    keeper = world.keeps_a_node()
    assert keeper["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    moved = world.add_pod("moved", "spot-a", cpu="3900m")
    assert wait_until(lambda: moved()["spec"].get("nodeName")) == keeper["spec"]["nodeName"]
    world.report("on-demand", 9, 9, candidates=1)
    wait_until(lambda: sorted(job["spec"]["parallelism"] for job in world.jobs().values()) == [1, 1, 1, 2])
    assert world.replicas[0].metric("nodes_to_move") == 9
    world.report("on-demand", 8, 8)
    wait_until(lambda: world.replicas[0].metric("moved_nodes_total", node_group="on-demand") == 1)
    assert "8 nodes are left to move" in world.replicas[0].get_json("/v1/status")["moveBackProgress"]


def test_a_hold_on_moving_back_lets_the_room_go_until_it_is_released(world, run):
    world = world(MOVE_BACK.replace("40s", "10s")).with_dearer_nodes().start()
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)
    world.keeps_a_node()
    assert world.replicas[0].metric("move_back_due") == 1
    assert "held for 2h" in run("hold", "--move-back", "--for", "2h", "--reason", "a freeze", *cluster).stdout
    world.wait_for_event("PlaceholderEnded", "a freeze")
    world.wait_until_gone()
    assert world.replicas[0].metric("move_back_due") == 0
    assert "Moving back is still held" in run("release", "--all", *cluster).stdout
    assert "Moving back waits. It is held by hand until" in run("status", *cluster).stdout
    assert "no longer held" in run("release", "--move-back", *cluster).stdout
    wait_until(lambda: "move-back-2" in world.jobs(), "the next round")


def test_pods_that_do_not_move_are_an_event_with_the_likely_cause(world):
    world = world(AUTO + "moveBack: {from: on-demand, within: 2s}").with_dearer_nodes().start()
    world.wait_for_pods("move-back-1", 1)
    world.add_node("spot-a")
    wait_until(lambda: (world.pods(), world.events("MoveBackStuck"))[1], "the round to end", interval=0.2)
    assert "utilization threshold" in world.wait_for_event("MoveBackStuck", "Likely")


def test_the_kept_node_is_reclaimed(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    world.end_pod(world.keeps_a_node())
    world.wait_for_event("PlaceholderFailed", "move-back-keep-1 has ended as lost")
    world.wait_until_gone()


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

    wait_until(lambda: 'move-back-1 is open. 1 node of "spot-a"' in status(), interval=0.5)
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
