"""Holds that a person sets, and releases."""

import pytest

from tests.support.deciding import Replica, group
from tests.support.files import SPOT_FIRST
from tests.support.messages import node

ALL = ["spot-a", "spot-b", "od-a", "od-b"]
NODES = {name: node(labels={"zone": name[-1]}) for name in ALL}


def cluster(policy=None):
    replica = Replica(policy, SPOT_FIRST, ALL)
    replica.sees()
    replica.chooses(ALL, nodes=NODES)
    return replica


@pytest.mark.parametrize(
    ("kind", "text", "held", "chosen"),
    [
        ("group", "^spot-a$", ["spot-a"], ["spot-b"]),
        ("class", "50", ["spot-a", "spot-b"], ["od-a", "od-b"]),
        ("class", "10", ["od-a", "od-b"], ["spot-a", "spot-b"]),
        ("labels", "zone=a", ["spot-a", "od-a"], ["spot-b"]),
    ],
)
def test_a_hold_needs_no_failover_and_runs_out(kind, text, held, chosen):
    replica = cluster()
    replica.is_told_to_hold(kind, text, 120, "maintenance")
    replica.waits(119)
    assert [name for name in ALL if replica.view.own_hold(name)] == held
    assert replica.chooses(ALL) == chosen
    replica.waits(1)
    assert (replica.holds, replica.chooses(ALL)) == ({}, ALL[:2])


def test_it_covers_a_group_that_appears_later():
    replica = cluster()
    replica.is_told_to_hold("group", "spot", 5)
    assert replica.chooses(["spot-new", "od-a"]) == ["od-a"]


def test_it_yields_as_a_last_resort_and_before_a_group_that_failed():
    replica = cluster("version: 1\nfailover: {}")
    replica.is_told_to_hold("group", "od", 60, "too dear")
    assert replica.chooses(["od-a"]) == ["od-a"]
    replica.fails("spot-a")
    assert replica.chooses(["spot-a", "od-a"]) == ["od-a"]


@pytest.mark.parametrize("failover", ["{}", "auto"])
def test_a_release_outlasts_the_backoff_that_it_set_aside_but_not_a_new_one(failover):
    replica = cluster(f"version: 1\nfailover: {failover}")
    replica.sees({"spot-a": group("Backoff"), "spot-b": group("Backoff")})
    assert "50" in replica.holds
    replica.is_told_to_release()
    replica.waits(2)
    assert replica.holds == {}
    replica.sees({"spot-a": group()})
    replica.fails("spot-a")
    assert "spot-a" in replica.holds


def test_releasing_one_group_leaves_the_rest_of_a_selection_held():
    replica = cluster()
    replica.is_told_to_hold("group", "spot", 60)
    replica.is_told_to_release(["spot-b"])
    assert replica.chooses(ALL) == ["spot-b"]
    replica.is_told_to_release(["spot-a"])
    assert replica.chooses(["spot-new", "od-a"]) == ["spot-new"]


def test_holding_a_selection_again_sets_its_end():
    replica = cluster()
    replica.is_told_to_hold("group", "spot", 60)
    replica.is_told_to_hold("group", "spot", 2)
    replica.waits(2)
    assert replica.holds == {}
