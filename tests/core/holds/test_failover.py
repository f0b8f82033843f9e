import json
from itertools import pairwise

import pytest

from expander.core.cluster.status import Status, parse_status
from expander.core.formats.inputs import Inputs, inputs_json
from expander.core.formats.replay import replay
from tests.support.deciding import MINUTE, Replica, group, policy_of
from tests.support.files import DATA, SPOT_FIRST, json_lines
from tests.support.messages import node, pod

SPOT = ["spot-0", "spot-1", "spot-2"]
ALL = [*SPOT, "on-demand"]
WEB = [pod("web")]


def cluster(failover="{}", priorities=SPOT_FIRST, groups=ALL):
    replica = Replica(f"version: 1\nfailover: {failover}", priorities, groups)
    replica.sees()
    return replica


def minutes_until_chosen(replica, name):
    for minutes in range(1000):
        if name in replica.chooses(ALL):
            return minutes
        replica.waits(1)
    pytest.fail(f"{name} was never chosen")


@pytest.mark.parametrize("state", [group("Backoff"), group("Unhealthy"), group(healthy=False)])
def test_one_failure_holds_out_the_class(state):
    replica = cluster()
    replica.sees({"spot-0": state})
    assert replica.chooses(ALL[1:]) == ["on-demand"]


def test_without_the_failover_key_nothing_is_held():
    replica = Replica("version: 1", SPOT_FIRST, ALL)
    replica.fails("spot-0")
    assert replica.chooses(ALL) == SPOT


@pytest.mark.parametrize("recording", ["status-silent.jsonl", "status-reported.jsonl"])
def test_recorded_outages(recording):
    replica = cluster("{for: 30s}")
    seen = set()
    for line in json_lines(DATA / recording):
        status = parse_status(line["status"])
        replica.now = status.time
        replica.reads(status)
        failed = status.groups["spot-0"].scale_up == "Backoff"
        assert replica.chooses(ALL) == (["on-demand"] if failed else SPOT)
        seen.add(failed)
    assert seen == {False, True}


def test_pods_that_come_back_reveal_a_failure_before_the_status_does():
    replica = cluster()
    assert replica.chooses(ALL, pods=WEB) == SPOT
    replica.sees({"spot-0": group("InProgress", 2)})
    replica.waits(15)
    assert replica.chooses(ALL, pods=[pod("other")]) == SPOT
    assert replica.chooses(ALL[1:], pods=[pod("new")]) == SPOT[1:]
    assert replica.chooses(ALL[1:], pods=WEB) == ["on-demand"]


def test_only_the_last_choice_for_a_pod_counts():
    replica = cluster()
    replica.chooses(["spot-0"], pods=WEB)
    replica.chooses(["spot-1"], pods=WEB)
    replica.sees({"spot-0": group("InProgress", 2)})
    assert replica.chooses(ALL[1:], pods=WEB) == SPOT[1:]


def test_a_group_that_left_the_offer_because_it_is_full_has_not_failed():
    replica = cluster()
    replica.chooses(ALL, pods=WEB)
    replica.sees({"spot-0": group("InProgress", 50)})
    assert replica.chooses(ALL[1:], pods=WEB) == SPOT[1:]


def test_after_sends_new_pods_elsewhere_before_the_timeout():
    replica = cluster("{after: 8m}")
    replica.sees({"spot-0": group("InProgress", 2)})
    replica.waits(7)
    assert replica.chooses(ALL) == SPOT
    replica.waits(1)
    assert replica.chooses(ALL) == ["on-demand"]


def test_a_busy_group_that_gains_nodes_has_not_failed():
    replica = cluster("{after: 8m}")
    for size in range(40):
        replica.sees({"spot-0": group("InProgress", size + 3, ready=size)})
        replica.waits(3)
        replica.sees({"spot-0": replica.status["spot-0"]._replace(long_unregistered=size)})
        assert replica.chooses(ALL, pods=[pod(f"web-{size}")]) == SPOT


def test_instances_that_time_out_are_a_failure_even_without_a_backoff():
    replica = cluster()
    replica.sees({"spot-0": group("InProgress", 4)})
    replica.waits(15)
    replica.sees({"spot-0": group("InProgress", 4, long_unregistered=2)})
    assert replica.chooses(ALL) == ["on-demand"]


def test_a_group_that_stays_broken_stays_out_but_frees_its_class():
    replica = cluster()
    replica.sees({"spot-0": group("Unhealthy")})
    assert minutes_until_chosen(replica, "spot-1") == 30
    replica.waits(200)
    assert replica.chooses(ALL) == SPOT[1:]
    replica.sees({"spot-0": group()})
    assert minutes_until_chosen(replica, "spot-0") == 30


def test_groups_sets_how_many_failures_hold_out_a_class():
    replica = cluster("{groups: 2}")
    replica.fails("spot-0")
    assert replica.chooses(ALL) == SPOT[1:]
    replica.fails("spot-1")
    assert replica.chooses(ALL) == ["on-demand"]


@pytest.mark.parametrize(("failing", "watched"), [(["spot-0"] * 6, "spot-0"), (SPOT[:2] * 3, "spot-2")])
def test_holds_double_to_eight_times_and_a_new_node_resets_them(failing, watched):
    replica = cluster("{for: 10m}")
    lengths = []
    for name in failing:
        replica.fails(name)
        lengths.append(minutes_until_chosen(replica, watched))
    assert lengths == [10, 20, 40, 80, 80, 80]
    replica.sees({"spot-0": group(target=1, ready=1)})
    replica.fails("spot-0")
    assert minutes_until_chosen(replica, watched) == 10


def test_five_tiers_are_walked_to_the_one_that_works():
    groups = [f"t{tier}-{zone}" for tier in range(5) for zone in "abc"]
    replica = cluster(priorities="".join(f"{9 - tier}: [t{tier}]\n" for tier in range(5)), groups=groups)
    tried = []
    while not (chosen := replica.chooses(groups)[0]).startswith("t4"):
        tried.append(chosen[:2])
        assert len(tried) <= 8
        replica.waits(15)
        replica.fails(chosen)
    assert set(tried) == {"t0", "t1", "t2", "t3"}
    assert all(first != second for first, second in pairwise(tried))


def test_one_broken_gpu_group_does_not_stop_on_demand():
    replica = cluster(groups=["spot-0", "od-a", "od-b", "od-gpu"])
    replica.sees({"od-gpu": group("Backoff")})
    assert replica.chooses(["spot-0", "od-a", "od-b"]) == ["spot-0"]
    replica.fails("spot-0")
    assert replica.chooses(["spot-0", "od-a", "od-b", "od-gpu"]) == ["od-a", "od-b"]


def test_an_autoscaler_restart_clears_no_hold():
    replica = cluster()
    replica.sees({"spot-0": group("Backoff")})
    for status in (None, Status({}, replica.now + 1)):
        replica.reads(status)
        assert replica.chooses(ALL) == ["on-demand"]
    replica.sees({"spot-0": group()})
    assert minutes_until_chosen(replica, "spot-1") == 30


def test_holds_run_out_when_the_status_stops():
    replica = cluster()
    replica.sees({"spot-0": group("Backoff")})
    replica.now += 29 * MINUTE
    assert replica.chooses(ALL) == ["on-demand"]
    replica.now += 2 * MINUTE
    assert replica.chooses(ALL) == SPOT


def test_an_old_status_starts_no_hold_unless_it_is_being_rewritten():
    replica = Replica("version: 1\nfailover: {}", SPOT_FIRST)
    for its_time, chosen in ((0, SPOT), (10, ["on-demand"])):
        replica.reads(Status({"spot-0": group("Backoff")}, its_time))
        assert replica.chooses(ALL) == chosen


def test_an_edit_clears_holds_but_not_later_failures():
    replica = cluster()
    replica.fails("spot-0")
    replica.policy = policy_of("version: 1\nfailover: {after: 1h}", SPOT_FIRST)
    assert replica.chooses(ALL) == SPOT
    replica.fails("spot-1")
    assert minutes_until_chosen(replica, "spot-0") == 30


@pytest.mark.parametrize(
    "next_status", [group("Backoff"), group(target=2, ready=2)], ids=["confirms", "refutes"]
)
def test_an_idle_replica_agrees_with_a_busy_one_from_the_next_status_on(next_status):
    busy, idle = cluster(), cluster()
    busy.chooses(ALL, pods=WEB)
    for replica in (busy, idle):
        replica.sees({"spot-0": group("InProgress", 2)})
        replica.waits(15)
    busy.chooses(ALL[1:], pods=WEB)
    assert ("50" in busy.holds, "50" in idle.holds) == (True, False)
    for replica in (busy, idle):
        replica.now += 1
        replica.sees({"spot-0": next_status})
    assert busy.holds == idle.holds
    assert bool(idle.holds) == (next_status.scale_up == "Backoff")


def test_a_group_that_flaps_for_hours_frees_its_class_on_time():
    replica = cluster()
    held = []
    for _ in range(120):
        replica.fails("spot-0")
        replica.waits(1)
        held.append("50" in replica.holds)
    assert held == [True] * 29 + [False] * 91
    assert replica.chooses(ALL) == SPOT[1:]


@pytest.mark.parametrize("failover", ["{}", "auto"])
def test_a_class_keeps_the_clouds_words_when_its_group_fails_again(failover):
    replica = cluster(failover, groups=["spot-0", "on-demand"])
    replica.fails("spot-0", "none left")
    replica.fails("spot-0", "none left")
    assert replica.holds["50"].cause == "Backoff (none left)"


def test_a_call_that_lacks_the_failed_groups_node_ends_no_hold():
    classes = "{spot: {capacityType: spot}, rest: {}}"
    replica = Replica(f"version: 1\nclasses: {classes}\ntiers: [spot, rest]\nfailover: {{}}", groups=ALL)
    nodes = {name: node(labels={"lifecycle": "spot"} if name in SPOT else {}) for name in ALL}
    replica.sees()
    assert replica.chooses(ALL, nodes=nodes) == SPOT
    replica.fails("spot-0")
    del nodes["spot-0"]
    for is_what_if in (True, False):
        assert replica.chooses(ALL[1:], nodes=nodes, is_what_if=is_what_if) == ["on-demand"]
        assert "spot" in replica.holds


def test_a_decision_recorded_without_failover_replays_as_live_failover_would_decide():
    replica = Replica(priorities=SPOT_FIRST, groups=ALL)
    replica.sees()
    replica.chooses(ALL, pods=WEB)
    replica.sees({"spot-0": group("InProgress", 2)})
    decided = replica.answers(ALL[1:], pods=WEB)
    assert list(decided.decision.groups) == SPOT[1:]
    record = {"version": 1, "inputs": inputs_json(Inputs(decided.call, decided.decided_on))}
    (change,) = replay([json.dumps(record).encode()], cluster().policy).changes
    assert change["after"] == ["on-demand"]
