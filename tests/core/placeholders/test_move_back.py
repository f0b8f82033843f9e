"""The rounds of moving back, and its waits."""

import pytest

from expander.core.config.revision import validate_data
from tests.support.deciding import group, policy_of
from tests.support.planning import AUTO, MOVE_BACK, SPOT, TIERS, Planner, template


def on_demand(count, policy=MOVE_BACK, **details):
    planner = Planner(policy, **details)
    planner.has("on-demand", count)
    return planner


def keeps(planner):
    """Takes the open round to its second placeholder, and returns that."""
    (name,) = planner.jobs
    planner.delivers(name)
    ((keep, _, _),) = planner.acts()
    planner.binds(keep, *planner.record(keep).nodes)
    return keep


def keeping(nodes=3):
    planner = on_demand(nodes)
    planner.acts()
    return planner, keeps(planner)


@pytest.mark.parametrize("policy", [MOVE_BACK, TIERS + "moveBack: {from: on-demand}"])
def test_rounds_double_up_to_at_once_until_the_minimum_is_reached(policy):
    planner, left, sizes = Planner(policy), 16, []
    planner.has("on-demand", left, min_size=2)
    while made := planner.acts_for(2):
        sizes.append(made[0][2])
        keep, left = keeps(planner), left - sizes[-1]
        planner.has("on-demand", left, min_size=2)
        planner.acts()
        assert planner.result(keep) == "moved"
    assert sizes == [1, 2, 4, 5, 2]


def test_pods_that_do_not_move_are_tried_half_as_often_each_time_up_to_a_day():
    (planner, keep), waits = keeping(), []
    for _ in range(7):
        planner.acts_for(40)
        assert (planner.result(keep), planner.jobs) == ("stuck", {})
        waits.append(planner.minutes_until_it_makes("move-back"))
        keep = keeps(planner)
    assert waits == [80, 160, 320, 640, 1280, 1440, 1440]
    assert "The next try is in 2h40m" in planner.record("move-back-keep-2").detail


def test_a_new_fallback_ends_the_wait():
    planner, _ = keeping()
    planner.acts_for(41)
    assert "did not move" in planner.plans().move_back_waits
    planner.fails("spot-b")
    planner.boots("on-demand", 2)
    assert planner.minutes_until_it_makes("move-back") == 1


def test_the_likely_cause_follows_what_was_seen():
    def likely(planner, keep):
        planner.acts_for(40)
        return planner.record(keep).detail.partition("Most likely ")[2].partition(". Else")[0]

    assert "threshold" in likely(*keeping())

    pinned = Planner(MOVE_BACK)
    pinned.orders("on-demand", 3, offered={"on-demand": 3})
    pinned.resizes("on-demand", ready=3)
    pinned.acts()
    assert "pinned" in likely(pinned, keeps(pinned))

    partly, _ = keeping()
    partly.has("on-demand", 2)
    partly.acts_for(3)
    assert "disruption budget" in likely(partly, keeps(partly))

    busy, keep = keeping()
    busy.acts_for(33)
    busy.boots("spot-c", 2)
    assert "keeps growing" in likely(busy, keep)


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


def test_it_waits_while_the_better_tier_keeps_losing_nodes_but_not_for_a_scale_down():
    planner = on_demand(3)
    planner.has("spot-b", 6)
    planner.has("spot-b", 4)
    assert planner.plans().make
    for ready in (3, 2):
        planner.now += 1
        planner.sees({"spot-b": group(target=4, ready=ready)})
    assert planner.plans().move_back_waits == "The better tier keeps losing nodes."
    assert planner.minutes_until_it_makes("move-back") == 40


def test_a_large_tier_may_lose_a_few():
    planner = on_demand(3)
    planner.has("spot-b", 40)
    planner.sees({"spot-b": group(target=40, ready=38)})
    assert planner.acts()


def test_a_lost_node_ends_the_round_and_the_next_waits():
    planner, keep = keeping()
    planner.jobs[keep] = planner.jobs[keep]._replace(is_over=True)
    assert (planner.acts(), planner.result(keep)) == ([], "lost")
    assert planner.minutes_until_it_makes("move-back") == 40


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
