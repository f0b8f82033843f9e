"""An outage from its first failure until the work is back, as the page and `status` tell it."""

import re

import pytest

from expander.core.formats.state import read_state, state_data
from expander.core.formats.story import story
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.state import State
from expander.core.syntax.durations import time_text
from tests.support.deciding import Replica, group

POLICY = """\
version: 1
classes: {spot: {name: [spot]}, od: {name: [od]}}
tiers: [spot, od]
failover: auto
prices: [{name: [spot], hourly: 1}, {name: [od], hourly: 3}]
"""
SPOT = ("spot-a", "spot-b")


def told(replica):
    tone, sentences = story(replica.view.at(replica.now), replica.now)
    return tone, " ".join(sentences)


def quiet(policy=POLICY):
    replica = Replica(policy)
    replica.sees({name: group() for name in (*SPOT, "od")})
    return replica


def grow(replica, name, nodes):
    replica.resizes(name, target=nodes)
    replica.waits(2)
    replica.resizes(name, ready=nodes)


def in_an_outage(policy=POLICY):
    replica = quiet(policy)
    for name in SPOT:
        replica.fails(name)
    grow(replica, "od", 3)
    return replica, time_text(replica.view.memory.past("spot-a").failures[0].start)


def test_it_says_what_failed_where_nodes_went_when_capacity_returned_what_is_left_and_what_it_cost():
    assert told(quiet()) == ("plain", "New nodes go to tier spot, which is the best one.")
    replica, began = in_an_outage(POLICY + "moveBack: {from: [od]}")
    tone, text = told(replica)
    assert tone == "warn"
    assert text.startswith(f"Tier spot is out. spot-a and spot-b failed, from {began} on.")
    assert "Scale-ups went to od (+3). New nodes go to tier od, and not to tier spot." in text

    replica.waits(55)
    assert told(replica)[1].startswith("Tier spot failed, and has had no new node since.")

    grow(replica, "spot-a", 3)
    back = time_text(replica.now)
    replica.waits(1)
    grow(replica, "spot-a", 1)
    tone, text = told(replica)
    assert tone == "info" and text.startswith("Tier spot has capacity again, but not all work is back.")
    assert f"Capacity returned at {back}." in text and "3 nodes are left to move back." in text

    replica.resizes("od", target=-3, ready=-3)
    replica.waits(60)
    tone, text = told(replica)
    assert tone == "good" and text.startswith("Tier spot has capacity again, and the work is back.")
    assert f"from {began} on" in text and "Scale-ups went to od (+3)" in text
    figures = re.search(r"ran for (.*) node-hours. They cost (.*), which is (.*) more", text).groups()
    assert list(map(float, figures)) == pytest.approx([3, 9, 6], abs=0.03)  # three nodes, for an hour

    replica.waits(25 * 60)
    assert told(replica)[0] == "plain"


def test_a_failed_trial_goes_on_with_the_story_and_a_later_outage_begins_another():
    replica, began = in_an_outage()
    replica.waits(90)
    replica.fails("spot-b")
    assert f"from {began} on" in told(replica)[1]

    replica.waits(20)
    grow(replica, "spot-a", 1)
    assert "Without `moveBack`" in told(replica)[1]
    replica.waits(10)
    for name in SPOT:
        replica.fails(name)
    text = told(replica)[1]
    assert text.startswith("Tier spot is out.") and began not in text and "went to" not in text


def test_a_replica_that_has_only_read_the_state_tells_the_same():
    replica, _ = in_an_outage()
    memory, other = replica.view.memory, Replica(POLICY)
    stored = state_data(State(memory))
    other.now = replica.now
    other.view = after_merge(first_view(other.policy, other.now), read_state(stored).memory, other.now)
    other.sees(memory.status.groups)
    replica.sees(memory.status.groups)
    assert told(other) == told(replica)


def test_one_failing_zone_is_no_outage_and_a_manual_hold_does_not_hide_it():
    replica = quiet()
    replica.is_told_to_hold("group", "spot-a", 10)
    replica.sees({"spot-a": group("Backoff")})
    assert told(replica)[1].startswith(
        "spot-a is held by hand. spot-a is failing. The autoscaler reports for"
    )
