"""Where placeholders may be made, and what keeps a replica from buying nodes on old or wrong knowledge."""

import json
import sys
import time

import pytest

from tests.cluster.placeholders.world import AUTO, MOVE_BACK
from tests.cluster.sharing import is_state_write
from tests.support.cluster import ApiError
from tests.support.proxy import Hold, Proxy, Refuse
from tests.support.server import COMMAND, WITH_A_WRONG_CLOCK
from tests.support.waiting import wait_until


def test_in_a_namespace_of_their_own_we_have_no_right_to_jobs_elsewhere(world):
    world = world(MOVE_BACK).with_dearer_nodes().start()
    keeper = world.keeps_a_node()
    account = world.chart["PriorityClass"]["metadata"]["name"]
    assert (keeper["metadata"]["namespace"], keeper["spec"]["serviceAccountName"]) == (
        world.jobs_namespace,
        account,
    )
    assert [each["name"] for each in world.jobs()["move-back-keep-1"]["metadata"]["ownerReferences"]] == [
        account
    ]

    ours = world.cluster.token(world.namespace, world.chart["Deployment"]["metadata"]["name"])
    theirs = world.cluster.token(world.jobs_namespace, account)
    for token, path in (
        (ours, f"/apis/batch/v1/namespaces/{world.namespace}/jobs"),
        (theirs, world.batch),
        (theirs, f"{world.core}/configmaps"),
    ):
        with pytest.raises(ApiError, match="403"):
            world.cluster.api("GET", path, token=token)

    root = {"metadata": {"name": "root"}, "spec": {"containers": [{"name": "x", "image": "x"}]}}
    root["spec"]["serviceAccountName"] = account
    with pytest.raises(ApiError, match="violates PodSecurity"):
        world.cluster.api("POST", f"/api/v1/namespaces/{world.jobs_namespace}/pods", root)


def test_a_hedge_is_stored_before_it_is_made_so_a_restart_does_not_repeat_it(world):
    world = world(AUTO).with_an_overdue_order(3)
    with Proxy(world.cluster) as proxy:
        world.replicas = [world.launch(url=proxy.url)]
        world.wait_for_pods("hedge-1", 3)
        proxy.inject(Hold(), is_state_write)
        assert [(each["name"], each["nodes"]) for each in world.books()["tally"]["purchases"]] == [
            ("hedge-1", 3)
        ]
        world.report("on-demand", 3)
        wait_until(lambda: "hedge-1" not in world.jobs(), "the hedge to end")
        world.kill()
        proxy.freeze_connections()
    world.start().wait_for_event("PlaceholderEnded", "hedge-1 has ended as ordered")
    assert "hedge-2" not in world.jobs()


@pytest.mark.parametrize("fault", ["forbidden", "deleted"])
def test_while_the_state_cannot_be_written_no_node_is_bought(world, fault):
    world, state = world(AUTO).with_an_overdue_order(3), None
    with Proxy(world.cluster) as proxy:
        proxy.inject(Refuse(403) if fault == "forbidden" else Hold(), is_state_write)
        world.launch(url=proxy.url)
        if fault == "deleted":
            wait_until(lambda: proxy.seen(is_state_write), "a write")
            state = world.chart["ConfigMap"]
            world.cluster.api("DELETE", f"{world.core}/configmaps/{state['metadata']['name']}")
            proxy.heal()
        world.wait_for_event("PlaceholderHindered", "while the state cannot be written")
        assert not proxy.seen(lambda each: each.method == "POST" and each.path == world.batch)
        proxy.heal()
        if state:
            world.install([state])
        world.wait_for_pods("hedge-1", 3)


@pytest.mark.parametrize("error", [-420, -30])
def test_a_replica_whose_clock_is_behind_hedges_in_time_and_keeps_a_manual_hold(world, run, error):
    world = world(AUTO).with_an_overdue_order(3)
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)
    assert run("hold", "--group", "spot-c", "--for", "1h", *cluster).exit_code == 0
    replica = world.launch(command=[sys.executable, "-c", WITH_A_WRONG_CLOCK, error])
    world.wait_for_pods("hedge-1", 3)
    replica.wait_ready()
    assert replica.get_json("/v1/status")["now"] == pytest.approx(time.time(), abs=20)
    wait_until(lambda: world.state().get("placeholders"), "the hedge to be saved")
    assert [each["group"] for each in world.state()["manualHolds"]] == ["spot-c"]


def test_a_replica_whose_clock_is_ahead_takes_no_young_order_for_overdue(world):
    world = world(AUTO.replace("40s", "2m")).remembers(lambda planner: planner.orders("spot-a", 5), 5)
    with Proxy(world.cluster) as proxy:
        replica = world.launch(url=proxy.url, command=[sys.executable, "-c", WITH_A_WRONG_CLOCK, 240])
        wait_until(lambda: proxy.seen(lambda each: each.path.endswith("/pods") and each.finished), "a look")
        replica.wait_ready()
        assert replica.get_json("/v1/status")["holds"] == []
        assert replica.stop() == 0
    assert world.jobs() == {}


def test_a_replica_that_was_frozen_reads_before_it_makes_anything(world):
    world = world(AUTO).remembers(lambda planner: planner.orders("spot-a", 3), 35)
    with Proxy(world.cluster) as proxy:
        replica = world.launch(url=proxy.url, command=[COMMAND])
        replica.wait_ready()
        with replica.frozen():
            proxy.freeze_connections()
            proxy.inject(Hold(), lambda each: "/configmaps" in each.path)
            world.report("spot-a", 3, 3)
            time.sleep(27)  # until the order would be overdue, and what the replica has read is old
        wait_until(lambda: [each["name"] for each in replica.get_json("/v1/status")["holds"]] == ["spot-a"])
        proxy.heal()
        wait_until(lambda: not replica.get_json("/v1/status")["holds"], "it to read again", interval=0.3)
        assert not proxy.seen(lambda each: each.method == "POST" and each.path == world.batch)


def test_the_brake_is_one_event_from_two_replicas_a_metric_and_a_line_in_status(world, run):
    def story(planner):
        planner.orders("spot-a", 18)
        planner.acts_for(2)
        planner.resizes("on-demand", target=18)
        planner.acts()
        planner.has("spot-a", 0)
        planner.has("on-demand", 18, cpu=None, candidates=18)
        planner.acts()
        planner.waits(20)

    world = world(AUTO).remembers(story, 22 * 60 + 10).start(2)
    world.report("on-demand", 0)
    assert "node-hours that they may in a day" in world.wait_for_event("PlaceholdersPaused")
    for replica in world.replicas:
        wait_until(lambda: replica.metric("placeholders_paused"))  # noqa: B023
        assert replica.metric("unused_placeholder_node_seconds_total") == pytest.approx(18 * 21 * 60, rel=0.1)
        replica.stop()
    assert len(world.events("PlaceholdersPaused")) == 1
    cluster = ("--kubeconfig", world.cluster.kubeconfig, "--namespace", world.namespace)
    assert "so they buy no node" in run("status", *cluster).stdout
    assert json.loads(run("status", "--format=json", *cluster).stdout)["placeholderSpending"]["paused"]
