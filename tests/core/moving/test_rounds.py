"""The phases of a round, what it does when its room goes unused, and when the cluster is read."""

import pytest

from expander.core.formats.moving import is_due
from expander.core.memory.round import Phase
from expander.core.plan import looks
from expander.core.plan.steps import plan
from tests.support.planning import ALL_AT_ONCE, Planner, keeping, on_demand, pods_in


def phase(planner):
    planner.acts()
    return planner.view.memory.round.phase


def test_a_round_goes_through_its_phases_and_says_so_in_one_line():
    planner, told = on_demand(2, ALL_AT_ONCE), []
    for step in (
        lambda: None,
        planner.gets_room,
        lambda: planner.has("on-demand", 2, candidates=2),
        lambda: planner.drains(2),
    ):
        step()
        told.append((phase(planner), planner.situation()["moveBackProgress"]))
    assert told == [
        (Phase.ORDERING, "2 nodes are left to move back. Room is on order: 2 nodes."),
        (
            Phase.READY,
            "2 nodes are left to move back. Room is kept on 2 nodes, and scale-down has yet to look at it.",
        ),
        (
            Phase.DRAINING,
            "2 nodes are left to move back. Scale-down will drain 2 of them when its unneeded time is up.",
        ),
        (Phase.IDLE, None),
    ]


def test_a_replica_that_starts_during_a_round_buys_nothing_again():
    planner, keep = keeping(3, ALL_AT_ONCE)
    other = planner.restarted()
    assert (other.acts_for(5), phase(other), other.result(keep)) == ([], Phase.READY, None)


def test_room_whose_round_is_not_recorded_is_taken_over():
    planner, keep = keeping(3, ALL_AT_ONCE)
    other = Planner(ALL_AT_ONCE, now=planner.now + 1)
    other.cluster, other.jobs = planner.cluster, planner.jobs
    other.sees(planner.status)
    assert (other.acts_for(5), phase(other), other.result(keep)) == ([], Phase.READY, None)


def test_room_that_makes_no_candidate_goes_soon_and_one_node_is_tried_half_as_often_each_time():
    (planner, _), tries = keeping(3, ALL_AT_ONCE), []
    for _ in range(3):
        keep = planner.until_stuck()
        assert keep.result == "stuck" and keep.ended - keep.made <= 20 * 60
        planner.loses_its_room()
        planner = planner.restarted()
        assert "The next try is at" in planner.situation()["moveBackWaits"] and is_due(
            planner.view, planner.now
        )
        tries.append(
            (planner.minutes_until_it_makes("move-back"), sum(job.pods for job in planner.jobs.values()))
        )
        planner.gets_room()
    assert tries == [(minutes, 1) for minutes in (80, 160, 320)]


def test_when_the_one_that_is_tried_moves_all_do():
    planner, _ = keeping(4, ALL_AT_ONCE)
    planner.until_stuck()
    planner.loses_its_room()
    planner.minutes_until_it_makes("move-back")
    planner.gets_room()
    planner.drains(1)
    assert pods_in(planner.acts_for(2)) == 3


def test_new_nodes_do_not_wait_for_those_that_stayed():
    planner, _ = keeping(4, ALL_AT_ONCE)
    planner.until_stuck()
    planner.loses_its_room()
    planner.has("on-demand", 6)
    assert pods_in(planner.acts_for(1)) == 2


def test_a_group_that_has_just_grown_is_not_judged_by_having_no_candidates():
    planner, keep = keeping()
    planner.acts_for(8)
    planner.boots("on-demand", 2)
    planner.acts_for(15)
    assert planner.result(keep) is None


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        ({"cpu": "3"}, "the node is 75% full. Give the autoscaler --scale-down-utilization-threshold="),
        (
            {"cpu": "3", "volumes": [{"name": "tmp", "emptyDir": {}}]},
            "shop/web-1 has an emptyDir or a hostPath",
        ),
        ({"cpu": "1"}, "No pod explains that"),
    ],
)
def test_a_flag_is_named_only_for_a_node_that_it_could_keep(pod, words):
    planner = on_demand(1, cpu=None)
    planner.cluster.run("on-demand-001", "web-1", **pod)
    planner.acts()
    planner.gets_room()
    detail = planner.until_stuck().detail
    assert words in detail and detail.count("Give the autoscaler") <= 1


@pytest.mark.parametrize(
    ("grows", "words"), [(True, "--scale-down-delay-type-local"), (False, "unneeded time")]
)
def test_a_candidate_that_waits_out_its_time_gets_no_advice_until_within_is_over(grows, words):
    planner, keep = keeping()
    planner.has("on-demand", 1, candidates=1)
    planner.boots("spot-c", 2)
    planner.acts_for(30)
    assert "--" not in str(planner.situation())
    if grows:
        planner.boots("spot-c", 2)
    stuck = planner.until_stuck()
    assert (stuck.name, round((stuck.ended - stuck.made) / 60)) == (keep, 40) and words in stuck.detail


def is_look_due(planner):
    return looks.is_due(planner.view.at(planner.now), planner.now, is_wanted=False)


def test_nothing_is_read_while_there_is_nothing_to_move_or_settle():
    planner, due = Planner(ALL_AT_ONCE), []
    for step in (
        lambda: planner.has("spot-a", 9),
        lambda: planner.boots("spot-b", 2),
        lambda: planner.waits(60),
    ):
        step()
        due.append(is_look_due(planner))
    planner.has("on-demand", 1)
    assert (due, is_look_due(planner)) == ([False] * 3, True)

    planner.acts()
    planner.gets_room()
    planner.drains(1)
    planner.acts_for(65)
    planner.boots("spot-c", 2)
    planner.waits(60)
    assert not is_look_due(planner)


def test_only_the_pods_of_nodes_to_move_and_of_bought_ones_are_read():
    planner = on_demand(2, ALL_AT_ONCE)
    planner.has("spot-c", 5)
    others = set(planner.cluster.of("spot-c"))
    planner.waits(10)
    planner.acts()
    planner.gets_room()
    planner.acts_for(3)
    assert (
        set(planner.cluster.asked_for) - {"nodes", "none.invalid"} == planner.cluster.by_name.keys() - others
    )


def test_nothing_is_bought_on_an_old_look_or_after_one_that_failed():
    planner = on_demand(2)
    assert planner.plans().make
    failed = looks.after_failing(planner.view, "It is refused.", planner.now)
    planner.waits(3)
    for planned in (plan(failed, failed.now), plan(planner.view, planner.now)):
        assert (planned.make, planned.needs_look) == ([], True)


def test_room_that_ran_out_while_no_replica_acted_is_no_setback():
    planner, _ = keeping(3)
    planner.waits(144)
    planner.jobs.clear()
    assert pods_in(planner.acts()) and planner.view.memory.round.setback is None
