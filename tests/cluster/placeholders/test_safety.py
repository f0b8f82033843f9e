"""What must hold whatever placeholders are for. Every namespace here enforces the restricted Pod Security profile."""

import pytest

from tests.cluster.installation import CONFIGMAP
from tests.cluster.placeholders.world import AUTO, MOVE_BACK
from tests.support import messages
from tests.support.planning import GROUPS
from tests.support.proxy import Proxy, Refuse
from tests.support.waiting import wait_for_value, wait_until


def node_of(pod):
    return wait_until(lambda: pod()["spec"].get("nodeName"), "the pod to be bound")


def test_while_we_are_down_it_takes_only_a_new_node_of_its_own_group_and_preempts_nobody(world):
    world = world(AUTO)
    world.taints["on-demand"] = ["dedicated"]
    old, other = world.add_node("on-demand"), world.add_node("spot-b")
    running = world.add_pod("web", "on-demand")
    assert node_of(running) == old
    world.with_an_overdue_order(2).start()
    pods = world.wait_for_pods("hedge-1", 2)
    world.kill()
    assert {(pod["spec"]["priority"], pod["spec"]["preemptionPolicy"]) for pod in pods} == {(10**9, "Never")}

    new = world.add_node("on-demand")
    bound = [pod["spec"].get("nodeName") for pod in world.wait_for_pods("hedge-1", 2, bound=1)]
    assert set(bound) == {new, None} and other not in bound
    assert "deletionTimestamp" not in running()["metadata"]


def test_a_real_pod_gets_the_node_that_a_hedge_took_first(world):
    world = world(AUTO).with_an_overdue_order(1)
    world.add_node("on-demand")
    node_of(world.add_pod("running", "on-demand", cpu="3"))
    world.start().wait_for_pods("hedge-1", 1)
    world.kill()
    new = world.add_node("on-demand")
    world.wait_for_pods("hedge-1", 1, bound=1)
    waiting = world.add_pod("waiting", "on-demand", cpu="3")
    assert wait_until(lambda: waiting()["status"].get("conditions"))[0]["reason"] == "Unschedulable"
    world.start().wait_until_gone("hedge-1")
    assert node_of(waiting) == new


def test_a_replica_leaves_the_jobs_alone_until_it_has_read_the_configmap(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    world.wait_for_pods("move-back-1", 1)
    world.kill()

    def is_about_the_configmap(exchange):
        return exchange.selector.endswith(CONFIGMAP)

    def is_about_jobs(exchange):
        return exchange.path.startswith(world.batch)

    with Proxy(world.cluster) as proxy:
        proxy.inject(Refuse(503, retry_after=1), is_about_the_configmap)
        replica = world.launch(url=proxy.url)
        # Each try reads the state first, and the pause between two has room for ten looks at the plan.
        wait_until(lambda: len(proxy.seen(lambda e: e.status == 503 and not e.is_watch)) >= 3, "three tries")
        assert proxy.seen(is_about_jobs) == []

        proxy.heal()
        wait_until(lambda: len(proxy.seen(is_about_jobs)) >= 2, "it to take over")
        replica.stop()
    assert (list(world.jobs()), world.events("PlaceholderEnded")) == (["move-back-1"], [])


def test_a_priority_class_that_preempts_gets_no_pod(world):
    world = world(MOVE_BACK.replace("40s", "4s")).with_dearer_nodes()
    preempting = {"metadata": {"name": world.namespace}, "value": 1000}
    world.cluster.api("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", preempting)
    world.start(1, "--placeholder-priority-class", world.namespace)
    world.wait_for_event("FailedCreate", "PreemptionPolicy")
    world.wait_for_event("PlaceholderRefused", "got no pod")


def test_without_a_label_that_tells_the_tiers_apart_none_is_made(world):
    world = world(MOVE_BACK, labels={group: {"team": "shop"} for group in GROUPS}).with_dearer_nodes().start()
    assert 'the node label "node-group"' in world.wait_for_event("PlaceholderHindered", '"on-demand"')
    assert world.jobs() == {}


def test_two_replicas_make_one_and_report_it_once(world):
    world = world(AUTO).with_an_overdue_order().start(2)
    world.wait_for_pods("hedge-1", 3)
    assert list(world.jobs()) == ["hedge-1"]
    world.report("on-demand", 3)
    world.wait_for_pods("hedge-cover-1", 3)
    assert list(world.jobs()) == ["hedge-cover-1"]
    world.report("spot-a", 0)
    world.wait_until_gone()
    world.wait_for_event("PlaceholderEnded", "hedge-cover-1 has ended as covered")
    wait_for_value(lambda: [len(world.events(f"Placeholder{each}")) for each in ("Made", "Ended")], [2, 2])
    assert (world.count("hedge", "ordered"), world.count("hedge", "covered")) == (1, 1)


def test_a_burst_of_200_nodes_is_hedged_100_at_a_time(world):
    def story(planner):
        planner.has("spot-b", 100)  # or the brake would cut the hedge further
        planner.orders("spot-a", 200, offered={"spot-a": 200, "on-demand": 200})

    world = world(AUTO).remembers(story, 63).start()
    for wave in (1, 2):
        wait_until(lambda: f"hedge-{wave}" in world.jobs(), "the hedge")  # noqa: B023
        assert [job["spec"]["parallelism"] for job in world.jobs().values()] == [100]
        world.report("on-demand", 100 * wave, 100 * (wave - 1))
        world.wait_for_event("PlaceholderEnded", f"hedge-{wave} has ended as ordered")
        assert world.jobs() == {}
        world.report("on-demand", 100 * wave, 100 * wave)
    world.wait_until_gone()
    assert len(world.events("PlaceholderMade")) == 2


def reach_the_cover(world):
    world.wait_for_pods("hedge-1", 3)
    world.report("on-demand", 3)


@pytest.mark.parametrize(
    ("name", "past", "then", "longest"),
    [
        ("hedge-1", "with_an_overdue_order", None, 61),
        ("hedge-cover-1", "with_an_overdue_order", reach_the_cover, 796),
        ("probe-1", "with_a_hold_that_runs_out", None, 101),
        ("move-back-1", "with_dearer_nodes", None, 101),
        ("move-back-keep-1", "with_dearer_nodes", lambda world: world.keeps_a_node(), 2401),
    ],
)
def test_with_both_replicas_killed_nothing_outlasts_its_deadline(world, name, past, then, longest):
    world = getattr(world(AUTO if "hedge" in name else MOVE_BACK), past)().start(2)
    if then:
        then(world)
    wait_until(lambda: world.pods(name), "its pods")
    world.kill()
    ((found, job),) = world.jobs().items()
    assert found == name and job["spec"]["activeDeadlineSeconds"] <= longest + 1
    # Brings the deadline forward, in place of waiting for it.
    world.cluster.api(
        "PATCH", f"{world.batch}/{job['metadata']['name']}", {"spec": {"activeDeadlineSeconds": 1}}
    )
    world.wait_until_gone()


def test_in_a_call_real_pods_go_first_and_the_probe_is_no_workloads_pod(world):
    all_wait = "workloads: [{name: all, pods: {namespaces: '*'}, tiers: on-demand, otherwise: wait}]"
    world = world(AUTO + all_wait).with_a_hold_that_runs_out().start()
    (pod,) = world.wait_for_pods("probe-1", 1)
    probe = messages.pod(pod["metadata"]["name"], namespace=world.namespace, labels=pod["metadata"]["labels"])
    options = [
        {"nodeGroupId": "spot-c", "nodeCount": 1, "pods": [probe]},
        {"nodeGroupId": "on-demand", "nodeCount": 1, "pods": [messages.pod()]},
    ]
    (replica,) = world.replicas
    assert replica.best_options({"options": options}) == ["on-demand"]
    assert replica.best_options({"options": options[:1]}) == ["spot-c"]
    world.report("spot-c", 1)
    world.report("spot-c", 1, 1)
    world.wait_for_event("PlaceholderEnded", "probe-1 has ended as delivered")
    world.wait_until_gone()


def test_shadow_mode_only_reports(world):
    world = world(AUTO, values={"shadow": True}).with_an_overdue_order().start()
    assert '3 nodes of "on-demand", for pods that' in world.wait_for_event(
        "PlaceholderMade", "A hedge would be made"
    )
    assert (world.jobs(), world.count("hedge", "shadow")) == ({}, 1)


def test_without_the_value_the_chart_adds_no_right_and_move_back_says_what_to_turn_on(world):
    world = world(MOVE_BACK, values={"placeholders": {"enabled": False}}).with_dearer_nodes()
    assert "PriorityClass" not in world.chart
    assert {each for rule in world.chart["Role"]["rules"] for each in rule["resources"]} == {
        "configmaps",
        "events",
    }
    world.start(1, "--validate", "eager")
    world.wait_for_event("PriorityConfigMapSuspicious", "placeholders.enabled")
    assert world.jobs() == {}


def test_without_its_rights_it_says_which_and_still_answers(world):
    world = world(MOVE_BACK, values={"placeholders": {"enabled": False}}).with_dearer_nodes()
    world.start(1, "--placeholders", "--placeholder-image=example.com/x", "--placeholder-priority-class=x")
    world.wait_for_event("PlaceholderHindered", "list, create and delete Jobs")
    assert world.replicas[0].best_options(["spot-a", "on-demand"]) == ["spot-a"]
