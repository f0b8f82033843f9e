"""The autoscaler's status ConfigMap, and the failover that follows from it."""

import time

import pytest

from tests.cluster.installation import GROUPS, STATUS_CONFIGMAP, wait_for_answer
from tests.cluster.traffic import Traffic
from tests.support.status import Group, text_status, yaml_status
from tests.support.waiting import wait_for_value, wait_until

PRIORITIES = "50: [spot]\n10: [on-demand]\n"
SPOT = ["spot-a", "spot-b"]
HEALTHY = [Group(name) for name in GROUPS]
OUTAGE = [
    Group("spot-a", "Backoff", error_code="InsufficientInstanceCapacity", error_message="no spot capacity"),
    *HEALTHY[1:],
]


def serve_with_failover(installation, *args, hold="30m"):
    installation.write(priorities=PRIORITIES, policy=f"version: 1\nfailover: {{for: {hold}}}\n")
    server = installation.serve_and_watch(*args)
    assert server.best_options(GROUPS) == SPOT
    return server


def megabyte_of_outage():
    others = [Group(f"pool-{number:04}-{'x' * 40}", target=3, ready=3) for number in range(2100)]
    text = yaml_status(others + OUTAGE)
    assert len(text) > 900_000
    return text


def failover_active(server):
    return server.metric("failover_active", {"class": "50"}) or 0


def test_a_backoff_holds_the_tier_and_both_ends_of_the_hold_are_announced(installation):
    server = serve_with_failover(installation, hold="1s")
    installation.write(STATUS_CONFIGMAP, status=yaml_status(HEALTHY))

    def reported(groups, reason):
        """The group stays held for as long as the status shows it failing, however slow this machine is."""
        installation.write(STATUS_CONFIGMAP, status=yaml_status(groups))
        return [event for event in installation.events(reason) if event["message"].startswith("Group")]

    (event, *_) = wait_until(lambda: reported(OUTAGE, "NodeGroupFailover"), interval=0.2)
    assert event["type"] == "Warning"
    assert 'Group "spot-a" is held' in event["message"]
    assert "no spot capacity" in event["message"]
    assert event["involvedObject"]["uid"] == installation.read()["metadata"]["uid"]

    # No call is needed for the end to be announced: the autoscaler's loop alone brings it.
    assert wait_until(lambda: reported(HEALTHY, "NodeGroupRestored"), interval=0.5)[0]["type"] == "Normal"
    wait_for_answer(server, SPOT)
    wait_for_value(lambda: failover_active(server), 0)


def test_metrics_count_the_nodes_that_were_ordered_and_what_they_cost(installation):
    prices = "[{name: spot, hourly: 0.25}, {name: on-demand, hourly: 1}]"
    installation.write(priorities=PRIORITIES, policy=f"version: 1\nfailover: {{}}\nprices: {prices}\n")
    installation.write(
        STATUS_CONFIGMAP, status=yaml_status([*OUTAGE[:2], Group("on-demand", target=1, ready=1)])
    )
    server = installation.serve_and_watch()
    for _ in range(4):
        assert server.best_options(GROUPS) == ["on-demand"]
    assert (failover_active(server), server.metric("fallback_nodes_total", node_group="on-demand")) == (1, 0)
    installation.wait_for_event("NodeGroupFailover", 'Class "50" is held for 30m')

    for ready in (1, 4):
        growing = Group("on-demand", "InProgress", target=4, ready=ready)
        installation.write(STATUS_CONFIGMAP, status=yaml_status([*OUTAGE[:2], growing]))
        wait_for_value(lambda: server.metric("target_nodes", {"class": "10"}), 4)
    assert server.metric("fallback_nodes_total") == 3
    assert [server.metric("hourly_cost", {"class": name}) for name in ("50", "10")] == [0, 4]


def test_a_boot_time_that_was_learned_is_a_metric(installation):
    installation.write(priorities=PRIORITIES, policy="version: 1\nfailover: {auto: true, bootTime: 18s}\n")
    installation.write(STATUS_CONFIGMAP, status=yaml_status([Group("on-demand")]))
    server = installation.serve_and_watch()
    installation.write(STATUS_CONFIGMAP, status=yaml_status([Group("on-demand", "InProgress", target=1)]))
    wait_for_value(lambda: server.metric("target_nodes"), 1)
    time.sleep(3)  # a node that comes in under a sixth of `bootTime` is not believed
    installation.write(STATUS_CONFIGMAP, status=yaml_status([Group("on-demand", target=1, ready=1)]))
    assert wait_until(lambda: server.metric("boot_seconds", node_group="on-demand")) >= 3


def test_the_text_format_and_another_name_for_the_configmap(installation):
    server = serve_with_failover(installation, "--status-configmap", "other-status")
    installation.write("other-status", status=text_status(OUTAGE))

    wait_for_answer(server, ["on-demand"])
    installation.wait_for_event("NodeGroupFailover", "spot-a")


def test_a_replica_that_starts_in_an_outage_avoids_it_from_its_first_call(installation):
    installation.write(STATUS_CONFIGMAP, status=megabyte_of_outage())
    installation.write(priorities=PRIORITIES, policy="version: 1\nfailover: {}\n")

    assert installation.serve().best_options(GROUPS) == ["on-demand"]


def test_an_autoscaler_restart_clears_no_hold_but_editing_the_section_does(installation):
    server = serve_with_failover(installation)
    installation.write(STATUS_CONFIGMAP, status=yaml_status(OUTAGE))
    wait_for_answer(server, ["on-demand"])

    with Traffic(server) as traffic:
        installation.delete(STATUS_CONFIGMAP)
        installation.write(STATUS_CONFIGMAP, status=yaml_status([], state="Initializing"))
        installation.write(STATUS_CONFIGMAP, status=yaml_status(HEALTHY))
        wait_until(lambda: len(traffic.answers) > 20, "calls")
    assert set(map(tuple, traffic.answers)) == {("on-demand",)}

    installation.write(priorities=PRIORITIES, policy="version: 1\nfailover: {for: 31m}\n")
    wait_for_answer(server, SPOT)


def test_a_status_of_a_megabyte(installation):
    server = serve_with_failover(installation)
    outage = megabyte_of_outage()

    with Traffic(server):
        installation.write(STATUS_CONFIGMAP, status=outage.replace("Backoff", "NoActivity"))
        installation.write(STATUS_CONFIGMAP, status=outage)
        wait_for_answer(server, ["on-demand"])
        installation.wait_until_watched_by(server)


@pytest.mark.parametrize(
    "unreadable",
    [{}, {"status": ""}, {"status": "{[ not yaml"}, {"status": "nodeGroups: [7, {name: [], health: x}]"}],
    ids=["no key", "empty", "not YAML", "wrong shapes"],
)
def test_an_unreadable_status_is_no_error_and_the_next_one_counts(installation, unreadable):
    installation.write(STATUS_CONFIGMAP, **unreadable)
    server = serve_with_failover(installation)

    installation.write(STATUS_CONFIGMAP, status=yaml_status(OUTAGE))
    wait_for_answer(server, ["on-demand"])
    assert not server.metric("decisions_total", outcome="error")
    assert "Traceback" not in server.log()
