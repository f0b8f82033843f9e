"""The keys of `moveBack`, and what makes it wait."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from expander.core.config.revision import validate_data
from expander.core.formats.moving import is_due
from expander.core.plan.steps import after_making, plan
from tests.support.deciding import group, policy_of
from tests.support.planning import (
    ALL_AT_ONCE,
    AUTO,
    MOVE_BACK,
    TIERS,
    Planner,
    keeping,
    on_demand,
    pods_in,
    with_keys,
)


def waits(planner):
    return planner.situation()["moveBackWaits"] or ""


@pytest.mark.parametrize(
    ("policy", "steps"),
    [
        (ALL_AT_ONCE, [10]),
        (with_keys("atOnce: 50%"), [5, 3, 1, 1]),
        (with_keys("atOnce: 10%"), [1] * 10),
        (MOVE_BACK, [5, 5]),
        (TIERS + "moveBack: {from: on-demand, atOnce: 4}", [4, 4, 2]),
    ],
)
def test_there_is_never_more_room_than_at_once(policy, steps):
    planner, ordered = Planner(policy), []
    planner.has("on-demand", 12, min_size=2)
    while made := pods_in(planner.acts_for(2)):
        ordered.append(made)
        planner.gets_room()
        assert planner.acts_for(3) == []
        planner.drains(made)
    assert ordered == steps
    assert planner.view.memory.books.tally.moved == {"on-demand": 10}
    assert {each.result for each in planner.view.memory.placeholders_of("keep")} == {"moved"}


@pytest.mark.parametrize(
    ("tiers", "spot", "left"),
    [
        ("tiers: [{use: on-demand, upTo: 10}, spot]", 0, 4),
        ("tiers: [{use: on-demand, upTo: {cpu: 32}}, spot, on-demand]", 0, 6),
        ("tiers: [spot, {use: on-demand, upTo: 10}]", 0, 14),
        ("tiers: [{split: {spot: 75, on-demand: 25}}]", 6, 9),
        ("tiers: [{use: on-demand, upTo: 4}, {split: {spot: 80, on-demand: 20}}]", 10, 6),
        ("tiers: [{use: on-demand, upTo: 20}, spot]", 0, 0),
        (
            "tiers: [spot, on-demand]\n"
            "workloads: [{name: a, pods: {namespaces: a}, tiers: [{use: on-demand, upTo: 12}, spot]}]",
            0,
            2,
        ),
    ],
)
def test_it_stops_at_what_is_meant_to_stay(tiers, spot, left):
    policy = ALL_AT_ONCE.replace("tiers: [spot, on-demand]", tiers)
    assert not validate_data({"policy": policy}).problems
    planner = on_demand(14, policy)
    planner.has("spot-b", spot)
    assert planner.situation()["nodesToMove"] == left == pods_in(planner.acts())


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        ('{days: [Mon, Tue], from: "09:00", to: "17:00", timeZone: Europe/Berlin}', "03-24 09:00", None),
        ("{days: Mon-Fri, from: 9:00, to: 17:00, timeZone: Europe/Berlin}", "03-24 17:00", "03-25T08:00"),
        (
            "{days: [monday], from: 09:00, timeZone: Europe/Berlin}",
            "03-27 12:00",
            "03-30T07:00",
        ),  # summer time
        ('{days: [Fri], from: "22:00", to: "06:00", timeZone: Europe/Berlin}', "03-28 05:59", None),
        ('{days: [Fri], from: "22:00", to: "06:00"}', "03-27 05:00", "03-27T22:00"),
        ("{days: Sat-Mon}", "03-29 12:00", None),
    ],
)
def test_no_round_starts_outside_a_window(window, now, opens):
    now = datetime.fromisoformat(f"2026-{now}").replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    planner = on_demand(3, with_keys(f"windows: [{window}]"), now=now)
    why = f"No window is open. The next one opens at 2026-{opens}:00Z." if opens else ""
    assert (bool(planner.plans().make), waits(planner)) == (not opens, why)


def test_an_open_round_lets_its_room_go_when_its_window_closes_or_a_person_holds_it():
    planner, keep = keeping(policy=with_keys('windows: {from: "13:00", to: "13:52"}'))
    assert (planner.acts_for(4), planner.jobs, planner.result(keep)) == ([], {}, "withdrawn")

    planner, keep = keeping()
    planner.is_told_to_hold("move-back", "", 60, "a freeze")
    planner.is_told_to_release()
    assert (planner.acts(), planner.jobs, is_due(planner.view, planner.now)) == ([], {}, False)
    assert "a freeze" in planner.record(keep).detail
    planner.loses_its_room()
    assert planner.minutes_until_it_makes("move-back") == 60


def test_a_class_that_catches_all_is_left_only_by_the_groups_of_its_own_tier():
    planner = Planner(MOVE_BACK.replace("{name: on-demand}", "{}"))
    planner.has("spot-b", 4)
    assert planner.acts() == []


@pytest.mark.parametrize(("policy", "minutes"), [(MOVE_BACK, 5), (with_keys("settle: 30m"), 30)])
def test_a_group_that_lost_nodes_must_settle_but_not_one_that_was_scaled_down(policy, minutes):
    planner = on_demand(3, policy, groups=("spot-b", "on-demand"))
    planner.has("spot-b", 6)
    planner.has("spot-b", 4)
    assert planner.plans().make
    planner.sees({"spot-b": group(target=4, ready=2)})
    planner.has("spot-b", 2)
    assert 'Group "spot-b" lost 2 nodes at' in waits(planner)
    assert planner.minutes_until_it_makes("move-back") == minutes


@pytest.mark.parametrize(("times", "is_steady"), [(1, True), (5, False)])
def test_a_large_group_may_lose_a_few_but_not_again_and_again(times, is_steady):
    planner = on_demand(3, groups=("spot-b", "on-demand"))
    for _ in range(times):
        planner.has("spot-b", 100, max_size=500)
        planner.now += 10
        planner.sees({"spot-b": group(target=100, ready=91, max_size=500)})
    assert bool(planner.acts()) == is_steady


def test_room_that_was_lost_is_made_in_another_pool():
    planner, keep = keeping()
    planner.sees({"spot-a": group(target=1)})
    planner.jobs[keep] = planner.jobs[keep]._replace(is_over=True)
    assert (planner.acts_for(1), planner.result(keep)) == ([("move-back-2", "spot-b", 1)], "lost")


def test_a_shadow_is_announced_now_and_then_and_is_no_failed_try():
    planner = on_demand(1)
    planner.looks()
    (wanted,) = plan(planner.view, planner.now, is_shadow=True).make
    shadow = replace(wanted.placeholder, ended=planner.now, result="shadow")
    planner.view = after_making(planner.view, [shadow], planner.now)
    assert plan(planner.view, planner.now, is_shadow=True).make == []
    assert (waits(planner), planner.acts()) == ("", [("move-back-2", "spot-a", 1)])


def test_a_placeholder_that_no_replica_follows_ends_at_its_deadline_and_saves_nothing():
    planner, keep = keeping(3)
    planner.waits(42)
    planner.has("on-demand", 0)
    planner.waits(60)
    assert (planner.record(keep).ended, planner.view.memory.open_placeholders) == (
        planner.record(keep).until,
        [],
    )
    assert planner.view.memory.books.tally.moved == {}


def test_a_try_that_gets_no_node_is_covered_and_the_next_goes_to_another_group():
    planner = on_demand(1, TIERS + "moveBack: {from: on-demand}")
    assert planner.acts() == [("move-back-1", "spot-a", 1)]
    planner.resizes("spot-a", target=1)
    assert planner.acts_for(5) == [("move-back-cover-1", "spot-a", 1), ("move-back-2", "spot-b", 1)]


def test_a_group_in_which_nothing_was_ordered_rests_longer_each_time():
    planner = on_demand(1, groups=("spot-a", "on-demand"))
    assert [planner.minutes_until_it_makes("move-back") for _ in range(3)] == [1, 31, 53]


@pytest.mark.parametrize(
    "edited",
    [AUTO, MOVE_BACK + "never: [spot]", MOVE_BACK.replace("[spot, on-demand]", "[on-demand, spot]")],
)
def test_an_edit_that_ends_the_reason_withdraws_the_room(edited):
    planner, keep = keeping()
    planner.policy = policy_of(edited)
    assert (planner.acts(), planner.jobs, planner.result(keep)) == ([], {}, "withdrawn")


@pytest.mark.parametrize(
    ("text", "severity", "words"),
    [
        ("moveBack: {atOnce: 2}", "error", 'needs the key "from"'),
        ("moveBack: {from: [ondemand]}", "error", 'Did you mean "on-demand"'),
        ("moveBack: {from: []}", "error", "at least one"),
        ("moveBack: true", "error", "a map of from"),
        ("moveBack: {from: on-demand, atOnce: 0}", "error", "from 1 up"),
        ("moveBack: {from: on-demand, within: 40}", "error", "not a duration"),
        ("moveBack: {from: on-demand, atOnce: 120%}", "error", "up to 100%"),
        ("moveBack: {from: on-demand, atOnce: 0.5}", "error", "or a share"),
        ("moveBack: {from: on-demand, settle: -1m}", "error", "0s or longer"),
        ("moveBack: {from: on-demand, windows: []}", "error", "at least one"),
        ("moveBack: {from: on-demand, windows: {days: [Mo]}}", "error", '"Mo" is not a day'),
        ("moveBack: {from: on-demand, windows: {from: 9am}}", "error", "24-hour clock"),
        ("moveBack: {from: on-demand, windows: {from: 09:00, to: 9:00}}", "error", "never open"),
        ("moveBack: {from: on-demand, windows: {timeZone: Europe/Berln}}", "error", '"Europe/Berlin"?'),
        ("moveBack: {from: on-demand, windows: {timeZone: ../x}}", "error", "no time zone"),
        ("moveBack: {from: on-demand, windows: {timezone: UTC}}", "error", 'Did you mean "timeZone"'),
        ("moveBack: {from: spot}", "warning", "no tier is better"),
        (
            "moveBack: {from: on-demand}\nworkloads: [{name: prod, pods: {namespaces: shop}, tiers: on-demand}]",
            "warning",
            "affinity: {nodeAffinity: {required",
        ),
    ],
)
def test_mistakes_are_named_with_their_line(text, severity, words):
    (problem,) = validate_data({"policy": TIERS + text}).problems
    assert (problem.severity, problem.line) == (severity, 4)
    assert words in problem.message


def test_a_workload_on_the_same_groups_under_another_name_is_warned_of_when_a_round_starts():
    policy = MOVE_BACK.replace("classes: {", "classes: {steady: {name: demand}, ")
    planner = on_demand(1, policy + "workloads: [{name: prod, pods: {namespaces: shop}, tiers: steady}]")
    (warning,) = planner.plans().warnings
    assert 'workload "prod"' in warning and '{key: "pool", operator: In, values: ["on-demand"]}' in warning


def test_from_may_name_a_priority():
    planner = on_demand(1, TIERS)
    planner.policy = policy_of("version: 1\nmoveBack: {from: [10]}", "50: [spot]\n10: [.*]")
    assert planner.acts() == [("move-back-1", "spot-a", 1)]
