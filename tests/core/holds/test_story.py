"""What the page and `status` lead with, and the records of outages."""

import re
from collections import Counter
from random import Random

import pytest

from expander.core.formats.situation import situation_json
from expander.core.formats.state import read_state, state_data
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.state import State
from expander.core.syntax.durations import time_text
from tests.support.deciding import Replica, group
from tests.support.planning import MOVE_BACK, Planner, on_demand

POLICY = """\
version: 1
classes: {spot: {name: [spot]}, od: {name: [od]}}
tiers: [spot, od]
failover: auto
prices: [{name: [spot], hourly: 1}, {name: [od], hourly: 3}]
"""
SPOT = ("spot-a", "spot-b")


def situation(replica):
    return situation_json(replica.view.at(replica.now), replica.now)


def told(replica):
    story = situation(replica)["story"]
    return story["tone"], " ".join(story["sentences"])


def headline(replica):
    return situation(replica)["story"]["sentences"][0]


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


def after_an_outage(policy=POLICY):
    replica, _ = in_an_outage(policy)
    replica.waits(90)
    for name in SPOT:
        grow(replica, name, 1)
    replica.resizes("od", target=-3, ready=-3)
    assert (
        headline(replica) == "Tier spot has capacity again, and the work is back. New nodes go to tier spot."
    )
    return replica


def test_it_says_what_failed_where_nodes_went_when_capacity_returned_what_is_left_and_what_it_cost():
    assert told(quiet()) == ("plain", "New nodes go to tier spot, which is the best one.")
    replica, began = in_an_outage(POLICY + "moveBack: {from: [od]}")
    assert situation(replica)["story"] == {
        "tone": "warn",
        "sentences": [
            "Tier spot is out. New nodes go to tier od.",
            f"From {began} on, spot-a and spot-b failed: Backoff (no capacity). Scale-ups went to od (+3).",
            "3 fallback nodes still run: 3 in od.",
        ],
    }

    replica.waits(55)
    assert headline(replica).endswith("since it failed. The next scale-up goes to tier spot, as a trial.")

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
    assert f"From {began} on" in text and "Scale-ups went to od (+3)" in text
    cost = " ".join(situation(replica)["fallback"]["sentences"])
    figures = re.search(r"ran for (.*) node-hours. They cost (.*), which is (.*) more", cost).groups()
    assert list(map(float, figures)) == pytest.approx([3, 9, 6], abs=0.03)  # three nodes, for an hour

    replica.waits(25 * 60)
    assert told(replica)[0] == "plain"


def test_a_failed_trial_goes_on_with_the_story_and_a_later_outage_begins_another():
    replica, began = in_an_outage()
    replica.waits(90)
    replica.fails("spot-b")
    assert f"From {began} on" in told(replica)[1]

    replica.waits(20)
    grow(replica, "spot-a", 1)
    assert "Without `moveBack`" in told(replica)[1]
    replica.waits(10)
    for name in SPOT:
        replica.fails(name)
    text = told(replica)[1]
    assert text.startswith("Tier spot is out.") and began not in text and "went to" not in text
    assert [began in each for each in situation(replica)["outages"]] == [False, True]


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
    assert situation(replica)["story"]["sentences"] == [
        "spot-a is failing. New nodes go to tier spot.",
        "The autoscaler reports for spot-a: Backoff. spot-a is held by hand.",
    ]
    assert situation(replica)["outages"] == []


def test_trouble_after_an_outage_takes_the_lead_and_leaves_the_record_alone():
    replica = after_an_outage()
    records = situation(replica)["outages"]
    replica.fails("spot-b")
    assert told(replica) == ("warn", "spot-b is held after a failure. New nodes go to tier spot.")

    replica.is_told_to_hold("class", "spot", 60)
    grow(replica, "od", 4)
    assert headline(replica) == "Tier spot is held by hand. New nodes go to tier od."
    assert "4 fallback nodes still run" in told(replica)[1] and "went to" not in told(replica)[1]
    assert situation(replica)["outages"] == records


def test_a_manual_hold_is_not_charged_to_an_outage_that_no_node_has_ended():
    replica, _ = in_an_outage()
    replica.waits(180)
    records = situation(replica)["outages"]
    replica.is_told_to_hold("class", "spot", 60)
    grow(replica, "od", 4)
    assert situation(replica)["outages"] == records

    grow(replica, "spot-a", 1)
    assert "(+3). Capacity returned" in situation(replica)["outages"][0]


def test_an_outage_behind_a_manual_hold_has_all_its_nodes_and_the_cause_of_a_failed_order():
    replica = quiet()
    replica.sees({"spot-c": group(target=2, ready=2)})
    replica.is_told_to_hold("group", "spot-a", 60)
    replica.resizes("spot-b", target=5)
    replica.resizes("od", target=5)  # the status shows this before the failure
    replica.now += 10
    replica.sees({"spot-b": group("Backoff", error="sold out")})
    replica.now += 10
    replica.sees({"spot-a": group("Backoff", error="drained"), "spot-c": group("Unhealthy", 2)})
    replica.resizes("od", target=2)

    [record] = situation(replica)["outages"]
    assert record.endswith(", spot-b and spot-c failed: Backoff (sold out). Scale-ups went to od (+7).")
    assert "7 fallback nodes, with those on order: 7 in od." in told(replica)[1]


def test_orders_that_two_statuses_of_one_moment_show_all_count():
    replica, _ = in_an_outage()
    replica.sees({"od-b": group(), "od-c": group()})
    replica.now += 1
    for name in ("od-b", "od-c"):
        replica.sees({name: group("InProgress", 1)})
    assert situation(replica)["outages"][0].endswith("went to od (+3), od-b (+1), od-c (+1).")


def test_a_replica_that_missed_the_end_of_an_outage_does_not_reopen_it():
    cut_off, _ = in_an_outage()
    replica = after_an_outage()
    records = situation(replica)["outages"]
    cut_off.now = replica.now
    cut_off.sees({name: group("Backoff") for name in SPOT})
    replica.view = after_merge(replica.view, cut_off.view.memory, replica.now)
    assert situation(replica)["outages"] == records


def test_a_trial_is_called_one_from_the_making_of_its_probe_until_that_fails():
    planner = Planner()
    planner.orders("on-demand", 2)
    planner.resizes("on-demand", ready=2)
    for name in ("spot-a", "spot-b", "spot-c"):
        planner.fails(name)
    planner.minutes_until_it_makes("probe")
    tried = planner.record("probe-1").group
    on_trial = f"Tier spot is on trial, and waits for a node of {tried}. New nodes go to tier on-demand."
    assert headline(planner) == on_trial
    planner.resizes(tried, target=1)
    planner.acts_for(2)
    assert headline(planner) == on_trial
    planner.resizes(tried, target=-1)
    planner.fails(tried)
    assert headline(planner) == "Tier spot is out. New nodes go to tier on-demand."


def test_moving_back_is_one_line_that_says_what_happens_or_why_nothing_does():
    planner = on_demand(3, MOVE_BACK)
    planner.acts()
    assert told(planner)[0] == "info"
    assert situation(planner)["story"]["sentences"][1:] == [
        "3 nodes are left to move back. Room is on order: 3 nodes."
    ]
    planner.is_told_to_hold("move-back", "", 60, "a launch")
    planner.acts()
    assert re.search(
        r"move back. Moving back waits. It is held by hand until \S+ a launch.$", told(planner)[1]
    )


def test_without_a_status_nothing_is_said_to_run_or_to_be_back():
    replica, _ = in_an_outage()
    replica.waits(90)
    grow(replica, "spot-a", 1)
    replica.now += 3600
    said = str(situation(replica))
    assert "it is unknown how many fallback nodes run" in said
    assert "still run" not in said and "capacity again" not in said


THREE_TIERS = """\
version: 1
classes: {spot: {name: [spot]}, od: {name: [od]}, dear: {name: [dear]}}
tiers: [%s, od, dear]
"""


def something_happens(replica, chance):
    name = chance.choice([*SPOT, *SPOT, "od", "dear"])
    was = replica.status.get(name) or group()
    offered = [g for g, each in replica.status.items() if not each.failure and each.target < each.max_size]
    replica.now += 2
    match chance.choices(range(10), (5, 4, 5, 3, 4, 1, 1, 1, 0.3, 0.3))[0]:
        case 0:
            replica.sees({name: group("Backoff", was.ready, ready=was.ready, error="sold out")})
        case 1:
            replica.sees(
                {g: group(target=s.ready, ready=s.ready) for g, s in replica.status.items() if s.failure}
            )
        case 2 if offered:
            replica.resizes(chance.choice(replica.chooses(offered)), target=1)
        case 3 if was.target > was.ready:
            replica.resizes(name, ready=was.target - was.ready)
        case 4:
            for _ in range(chance.choice([1, 3, 10])):
                replica.now += 240
                replica.sees()
        case 5:
            replica.is_told_to_hold(
                *chance.choice([("group", name), ("class", "spot")]), chance.choice([5, 30])
            )
        case 6:
            replica.is_told_to_release(chance.choice([None, [name]]))
        case 7:
            replica.sees(
                {name: group(target=was.ready, ready=was.ready, max_size=chance.choice([was.ready or 9, 50]))}
            )
        case 8:
            replica.status = {g: each for g, each in replica.status.items() if g != "spot-b"}
            replica.sees()
        case 9:
            replica.view = after_merge(
                first_view(replica.policy, replica.now),
                read_state(state_data(State(replica.view.memory))).memory,
                replica.now,
            )
            replica.sees()


@pytest.mark.parametrize(
    "policy",
    [
        THREE_TIERS % "spot" + "failover: auto",
        THREE_TIERS % "{use: spot, upTo: 3}" + "failover: auto",
        THREE_TIERS % "spot" + "failover: {for: 10m}",
        THREE_TIERS % "spot",
    ],
    ids=["auto", "upTo", "fixed", "no failover"],
)
def test_the_headline_never_contradicts_the_next_answer_and_an_ended_outage_never_changes(policy):
    seen = Counter()
    for seed in range(6):
        chance, replica, ended = Random(seed), quiet(policy), {}
        replica.sees({"dear": group()})
        for _ in range(80):
            something_happens(replica, chance)
            said, view = headline(replica), replica.view.at(replica.now)
            for outage in view.memory.books.outages:
                if outage.back_at or outage.number in ended:
                    assert ended.setdefault(outage.number, outage) == outage, seed
            offered = [
                g for g, each in replica.status.items() if not each.failure and each.target < each.max_size
            ]
            decision = replica.decides(offered, is_what_if=True)
            is_last_resort = not offered or any(step.name == "last-resort" for step in decision.steps)
            assert ("last resort" in said) == is_last_resort, (seed, said)
            if is_last_resort:
                continue
            [tier] = {name.partition("-")[0] for name in decision.groups}
            assert re.search(r"(?:go|goes) to tier (\w+)", said)[1] == tier, (seed, said)
            if about := re.match(r"Tier (\w+) (is|has no room|has had no new node|has capacity again)", said):
                assert (about[1] == tier) == (about[2] in ("has had no new node", "has capacity again")), said
                seen[about[2]] += 1
            if "capacity again" in said:
                assert not view.holds and not any(each.failure for each in replica.status.values()), said
        seen["ended"] += len(ended)
    assert all(seen[each] for each in ("is", "has had no new node", "has capacity again", "ended")), seen
