"""The rounds of moving back, and its waits."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from expander.core.config.revision import validate_data
from expander.core.formats.moving import is_due, moving
from expander.core.holds.changes import after_holding_moves
from expander.core.memory.accounts import MoveHold
from tests.support.deciding import group, policy_of
from tests.support.planning import AUTO, MOVE_BACK, SPOT, TIERS, Planner, template


def with_keys(keys, policy=MOVE_BACK):
    return policy.replace("from: [on-demand]", f"from: [on-demand], {keys}")


ALL_AT_ONCE = with_keys("atOnce: 100%")


def on_demand(count, policy=MOVE_BACK, **details):
    planner = Planner(policy, **details)
    planner.has("on-demand", count)
    return planner


def keeping(nodes=3, policy=MOVE_BACK):
    planner = on_demand(nodes, policy)
    planner.acts()
    return planner, planner.gets_room()[0]


def pods_in(made):
    return sum(pods for _, _, pods in made)


def steps_while_all_become_candidates(planner, nodes, **details):
    sizes = []
    while made := planner.acts():
        sizes.append(pods_in(made))
        planner.gets_room()
        planner.has("on-demand", nodes, candidates=sum(sizes), **details)
    return sizes


def until_stuck(planner):
    """Returns the keep that says so."""
    for _ in range(60):
        planner.acts_for(1)
        planner.gets_room(is_new=False)
        if not planner.jobs:
            return planner.view.memory.placeholders_of("keep")[-1]
    raise AssertionError("the round did not end")


@pytest.mark.parametrize(
    ("policy", "sizes"),
    [
        (ALL_AT_ONCE, [1, 4, 16, 9]),
        (with_keys("atOnce: 50%"), [1, 4, 10]),
        (MOVE_BACK, [1, 4]),
        (TIERS + "moveBack: {from: on-demand}", [1, 4]),
    ],
)
def test_the_room_is_quadrupled_while_the_candidates_keep_up_and_as_far_as_at_once(policy, sizes):
    planner = Planner(policy)
    planner.has("on-demand", 32, min_size=2)
    assert steps_while_all_become_candidates(planner, 32, min_size=2) == sizes

    planner.has("on-demand", 32 - sum(sizes), min_size=2)
    planner.acts()
    assert {each.result for each in planner.view.memory.placeholders_of("keep")} == {"moved"}
    assert planner.view.memory.accounts.moved == {"on-demand": sum(sizes)}
    assert moving(planner.view, planner.now).nodes == 30 - sum(sizes)


def test_the_next_round_goes_on_at_the_pace_of_the_last():
    planner = on_demand(30)
    steps_while_all_become_candidates(planner, 30)
    planner.has("on-demand", 25)
    assert pods_in(planner.acts_for(3)) == 4


def test_the_nodes_are_spread_over_the_open_pools():
    planner = on_demand(30, ALL_AT_ONCE)
    planner.has("spot-b", 6)
    steps_while_all_become_candidates(planner, 30)
    assert [planner.status[name].ready for name in SPOT] == [12, 12, 12]


def test_a_pool_that_has_not_delivered_since_it_failed_gets_one_node_first():
    planner, _ = keeping(30, ALL_AT_ONCE.replace("failover: auto\n", ""))
    planner.has("on-demand", 30, candidates=1)
    planner.acts()
    planner.gets_room()
    planner.fails("spot-c")
    planner.waits(5)
    planner.has("on-demand", 30, candidates=5)
    assert {name: pods for _, name, pods in planner.acts()}["spot-c"] == 1


@pytest.mark.parametrize(("cpu", "first_steps"), [("1", [4, 16]), ("16", [1, 1]), ("3900m", [1, 4])])
def test_room_is_sized_by_capacity(cpu, first_steps):
    nodes = {name: template(name, cpu=cpu) for name in SPOT}
    for node in (*nodes.values(), of_ours := template("on-demand")):
        del node["status"]["capacity"]["memory"]
    planner = on_demand(30, ALL_AT_ONCE, nodes=nodes | {"on-demand": of_ours})
    first = pods_in(planner.acts())
    planner.gets_room()
    planner.has("on-demand", 30, candidates=1)
    assert [first, pods_in(planner.acts())] == first_steps


def test_surplus_room_goes_when_the_candidates_fall_behind_and_the_next_step_follows_their_pace():
    planner, first = keeping(30, ALL_AT_ONCE)
    for candidates in (1, 5):
        planner.has("on-demand", 30, candidates=candidates)
        planner.acts()
        last = planner.gets_room()
    planner.has("on-demand", 30, candidates=7)
    assert planner.acts_for(5) == []
    assert pods_in(planner.acts_for(1)) == 3
    assert {planner.result(name) for name in last} == {"withdrawn"} and planner.result(first) is None


def test_room_that_is_taken_before_any_candidate_shows_is_made_again_and_larger():
    (planner, _), sizes = keeping(30, ALL_AT_ONCE), []
    for minutes in (7, 6, 6):  # the first waits out the cooldown of the group that it moves from
        sizes.append(pods_in(planner.acts_for(minutes)))
        planner.gets_room()
    assert sizes == [1, 2, 4]
    assert "new pods keep taking the room" in planner.plans().move_back_waits


def test_room_that_is_taken_from_a_candidate_is_topped_up_within_a_minute():
    planner, keep = keeping(1, ALL_AT_ONCE)
    planner.has("on-demand", 1, candidates=1)
    assert planner.acts_for(8) == []
    planner.has("on-demand", 1)
    assert (pods_in(planner.acts_for(1)), planner.result(keep)) == (2, None)


def test_a_node_whose_drain_has_just_begun_is_not_taken_for_lost_room():
    """The autoscaler drops it from the candidates a loop before it drops it from the ready nodes."""
    planner = on_demand(3, ALL_AT_ONCE)
    steps_while_all_become_candidates(planner, 3)
    planner.has("on-demand", 3, candidates=2)
    assert planner.acts() == []
    planner.has("on-demand", 2, candidates=2)
    assert planner.acts_for(2) == []


def test_a_group_that_has_just_grown_is_not_judged_by_having_no_candidates():
    planner, keep = keeping()
    planner.acts_for(4)
    planner.boots("on-demand", 2)
    assert (planner.acts_for(9), planner.result(keep)) == ([], None)
    assert planner.acts_for(1)


def test_pods_that_do_not_move_cost_one_node_and_are_tried_half_as_often_each_time_up_to_a_day():
    (planner, _), waits = keeping(), []
    for _ in range(7):
        keep = until_stuck(planner)
        assert (keep.result, keep.pods) == ("stuck", 1)
        waits.append(planner.minutes_until_it_makes("move-back"))
        planner.gets_room(is_new=False)
    assert waits == [80, 160, 320, 640, 1280, 1440, 1440]


def test_a_new_fallback_ends_the_wait():
    planner, _ = keeping()
    until_stuck(planner)
    assert "The next try is at" in planner.plans().move_back_waits and is_due(planner.view, planner.now)
    planner.fails("spot-b")
    planner.boots("on-demand", 2)
    assert planner.minutes_until_it_makes("move-back") == 1


def test_nodes_that_never_become_candidates_while_others_move_are_left_out_of_later_rounds():
    planner, _ = keeping(11, ALL_AT_ONCE)
    planner.has("on-demand", 10)
    planner.acts_for(3)
    planner.gets_room()
    assert "10 nodes never became a candidate" in until_stuck(planner).detail
    assert moving(planner.view, planner.now)[:2] == (0, "10 nodes could not be moved, and will likely stay.")
    assert not is_due(planner.view, planner.now)

    planner.fails("spot-c")
    planner.resizes("on-demand", target=3)
    planner.resizes("on-demand", ready=3)
    planner.waits(2)
    assert steps_while_all_become_candidates(planner, 13) == [1, 2]


def test_the_likely_cause_follows_what_was_seen():
    assert "Likely they are fuller than their group's utilization" in until_stuck(keeping()[0]).detail

    pinned = Planner(MOVE_BACK)
    pinned.orders("on-demand", 3, offered={"on-demand": 3})
    pinned.resizes("on-demand", ready=3)
    pinned.acts()
    pinned.gets_room()
    assert "Likely the pods are pinned" in until_stuck(pinned).detail

    for grows, words in ((True, "--scale-down-delay-type-local=true"), (False, "--scale-down-unneeded-time")):
        planner, _ = keeping(1)
        planner.has("on-demand", 1, candidates=1)
        planner.acts_for(33)
        if grows:
            planner.boots("spot-c", 2)
        assert words in planner.plans().move_back_waits and words in until_stuck(planner).detail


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
    assert moving(planner.view, planner.now).nodes == left
    if "split" not in tiers:  # there the share of a tier grows with our own nodes
        assert sum(steps_while_all_become_candidates(planner, 14)) == left
    else:
        assert planner.acts()[0][1] in SPOT


def test_a_taint_that_the_pods_tolerate_is_no_obstacle():
    nodes = {name: template(name, taints=["example.com/spot"]) for name in SPOT}
    assert "`tolerate`" in on_demand(3, nodes=nodes).plans().move_back_waits
    assert on_demand(3, with_keys("tolerate: example.com/spot"), nodes=nodes).acts()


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
    planned = on_demand(3, with_keys(f"windows: [{window}]"), now=now).plans()
    waits = f"No window is open. The next one opens at 2026-{opens}:00Z." if opens else ""
    assert (bool(planned.make), planned.move_back_waits) == (not opens, waits)


def test_an_open_round_lets_its_room_go_when_its_window_closes_or_a_person_holds_it():
    planner, keep = keeping(policy=with_keys('windows: {from: "13:00", to: "13:52"}'))
    assert (planner.acts_for(4), planner.jobs, planner.result(keep)) == ([], {}, "withdrawn")

    planner, keep = keeping()
    planner.view = after_holding_moves(planner.view, MoveHold(planner.now, planner.now + 3600, "a freeze"))
    assert (planner.acts(), planner.jobs, is_due(planner.view, planner.now)) == ([], {}, False)
    assert "a freeze" in planner.record(keep).detail
    assert planner.minutes_until_it_makes("move-back") == 60


@pytest.mark.parametrize("difference", [{"taints": ["spot"]}, {"kubernetes.io/arch": "arm64"}])
def test_room_is_made_only_where_the_pods_could_go(difference):
    nodes = {name: template(name, **difference) for name in SPOT}
    planner = on_demand(
        3, nodes=nodes | {"on-demand": template("on-demand", **{"kubernetes.io/arch": "amd64"})}
    )
    assert planner.acts() == []
    assert "taint" in planner.plans().move_back_waits
    assert on_demand(3, nodes=nodes | {"on-demand": template("on-demand", **difference)}).acts()


def test_room_is_made_in_the_zone_of_the_dearer_nodes():
    assert on_demand(1, nodes={"on-demand": template("zone-c")}).acts() == [("move-back-1", "spot-c", 1)]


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
    assert 'Group "spot-b" lost 2 nodes at' in planner.plans().move_back_waits
    assert planner.minutes_until_it_makes("move-back") == minutes


def test_a_large_group_may_lose_a_few():
    planner = on_demand(3, groups=("spot-b", "on-demand"))
    planner.has("spot-b", 40)
    planner.sees({"spot-b": group(target=40, ready=38)})
    assert planner.acts()


def test_room_that_was_lost_is_made_in_another_pool():
    planner, keep = keeping()
    planner.jobs[keep] = planner.jobs[keep]._replace(is_over=True)
    assert (planner.acts(), planner.result(keep)) == ([], "lost")
    assert planner.acts_for(2) == [("move-back-2", "spot-b", 1)]


def test_a_group_that_failed_and_delivers_later_is_not_taken_for_one_whose_nodes_do_not_fit():
    planner = on_demand(3, TIERS + "moveBack: {from: on-demand}", groups=("spot-a", "on-demand"))
    planner.acts()
    planner.fails("spot-a")
    planner.acts()
    planner.boots("spot-a", 2)
    assert planner.minutes_until_it_makes("move-back") == 3


def test_a_try_that_gets_no_node_is_covered_and_the_next_goes_to_another_group():
    planner = on_demand(3, TIERS + "moveBack: {from: on-demand}")
    assert planner.acts() == [("move-back-1", "spot-a", 1)]
    planner.resizes("spot-a", target=1)
    assert planner.acts_for(5) == [("move-back-cover-1", "spot-a", 1)]
    planner.resizes("spot-a", target=-1)
    assert planner.acts_for(22) == []
    assert planner.acts_for(1) == [("move-back-2", "spot-b", 1)]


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
        ("moveBack: {from: on-demand, tolerate: 'spot=true:NoSchedule'}", "error", 'key, as in "spot"'),
        ("moveBack: {from: on-demand, tolerate: [{key: spot}]}", "error", "the key of a taint"),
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
