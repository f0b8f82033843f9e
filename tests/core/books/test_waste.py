"""What placeholders may buy, and how their waste is measured."""

import pytest

from expander.core.books.brake import brake_of
from expander.core.formats.report import report_json
from expander.core.holds.changes import after_merge
from tests.support.deciding import group
from tests.support.planning import ALL_AT_ONCE, Planner, keeping

HOUR = 3600


def brake(planner):
    return brake_of(planner.view.memory, planner.now)


def hedges(planner, nodes):
    """An order is late, and the hedge's nodes come. Returns how many."""
    planner.is_told_to_release()
    planner.orders("spot-a", nodes, offered={"spot-a": nodes, "on-demand": nodes})
    pods = sum(pods for _, _, pods in planner.acts_for(5))
    planner.resizes("on-demand", target=pods)
    planner.acts()
    planner.has("spot-a", 0)
    planner.acts_for(2)
    planner.resizes("on-demand", ready=pods)
    return pods


def wastes(planner, nodes, minutes=20):
    pods = hedges(planner, nodes)
    planner.has("on-demand", pods, candidates=pods)
    planner.acts_for(minutes - 2)
    planner.has("on-demand", 0)
    planner.acts()
    return pods


@pytest.mark.parametrize(("cluster", "pods"), [(0, 18), (5, 36), (20, 50)])
def test_a_hedge_is_cut_to_what_the_allowance_covers(cluster, pods):
    planner = Planner()
    planner.has("spot-c", cluster)
    assert hedges(planner, 50) == pods


def test_a_nodes_reserve_comes_back_when_a_real_pod_is_seen_on_it():
    planner = Planner()
    hedges(planner, 10)
    planner.acts_for(3)
    assert brake(planner).reserved == pytest.approx(10 * 20 * 60, rel=0.02)
    for node in planner.cluster.of("on-demand"):
        planner.cluster.run(node)
    planner.acts_for(2)
    assert brake(planner)[1:] == (0, 0, "")
    planner.has("on-demand", 0)
    planner.acts()
    assert brake(planner).wasted == 0


@pytest.mark.parametrize(
    "pod", [None, {"owner": "DaemonSet"}, {"labels": {"priority-expander/stage": "keep"}}]
)
def test_a_node_that_no_real_pod_used_is_wasted_for_its_whole_life(pod):
    planner = Planner()
    hedges(planner, 6)
    for node in planner.cluster.of("on-demand") if pod else ():
        planner.cluster.run(node, **pod)
    planner.acts_for(13)
    planner.has("on-demand", 0)
    planner.acts_for(1)
    assert brake(planner).wasted == pytest.approx(6 * 16 * 60, rel=0.01)
    assert "wasted 1.6 node-hours, of 6.0" in brake(planner).text
    planner.waits(25 * 60)
    report = report_json(planner.view.memory.books.series, 3, planner.now)
    assert (brake(planner).wasted, round(report["wastedNodeHours"], 1)) == (0, 1.6)


@pytest.mark.parametrize("minutes_later", [0, 8])
def test_unused_nodes_count_although_their_group_grows_for_a_real_pod(minutes_later):
    planner = Planner()
    hedges(planner, 18)
    planner.acts_for(minutes_later)
    planner.resizes("on-demand", target=1)
    planner.resizes("on-demand", ready=1)
    nodes = planner.cluster.of("on-demand")
    planner.cluster.run(nodes[0])
    planner.acts_for(18 - minutes_later)
    for node in nodes[1:]:
        planner.cluster.remove(node)
    planner.has("on-demand", 1)
    planner.acts()
    assert brake(planner).wasted / HOUR == pytest.approx(6 if minutes_later == 0 else 17 / 3, rel=0.02)


def test_a_spent_allowance_stops_placeholders_but_not_failover_and_outlasts_a_restart():
    planner = Planner()
    wastes(planner, 18)
    assert "so they buy no node" in brake(planner).why_on

    restarted = planner.restarted()
    restarted.waits(120)
    restarted.orders("spot-b", 1)
    assert restarted.acts_for(10) == []
    assert "spot-b" in restarted.holds
    restarted.has("spot-b", 0)
    restarted.waits(23 * 60)
    assert hedges(restarted, 1) == 1


def test_with_scale_down_off_unused_nodes_are_waste_and_stop_placeholders():
    planner = Planner()
    planner.has("spot-c", 40)
    allowance = brake(planner).allowance
    hedges(planner, 2)
    planner.acts_for(50)
    assert (brake(planner).why_on, brake(planner).allowance) == ("", allowance)
    planner.acts_for(127)
    assert 'an unused node that hedge-1 bought in "on-demand"' in brake(planner).why_on
    assert brake(planner).wasted / HOUR == pytest.approx(2 * 3, rel=0.02)
    planner.has("on-demand", 0)
    planner.acts()
    assert brake(planner).why_on == ""


def test_nodes_that_came_and_went_while_nobody_could_look_count_in_full():
    planner = Planner()
    planner.orders("spot-a", 3, offered={"spot-a": 3, "on-demand": 3})
    planner.acts_for(5)
    planner.boots("on-demand", 2)
    planner.waits(30)
    planner.has("on-demand", 0)
    planner.acts_for(3)
    assert brake(planner).wasted == 3 * 20 * 60


@pytest.mark.parametrize(("are_gone", "minutes"), [(True, 20), (False, 3 * 24 * 60)])
def test_after_days_without_a_replica_unused_nodes_cost_their_reserve_or_all_their_life(are_gone, minutes):
    planner = Planner()
    hedges(planner, 3)
    planner.acts_for(2)
    planner.now += 3 * 24 * HOUR
    restarted = planner.restarted()
    restarted.has("on-demand", 0 if are_gone else 3)
    restarted.acts()
    assert brake(restarted).wasted == pytest.approx(3 * minutes * 60, rel=0.01)


def test_moving_back_leaves_a_quarter_for_hedges():
    planner = Planner(ALL_AT_ONCE)
    planner.has("on-demand", 10)
    left = brake(planner).left
    assert (left(for_room=True), left(for_room=False)) == (13.5 * HOUR, 18 * HOUR)


@pytest.mark.parametrize("has_moved", [False, True])
def test_room_that_the_cloud_takes_is_waste_unless_it_had_taken_work(has_moved):
    planner, _ = keeping()
    if has_moved:
        planner.drains(1)
    planner.acts_for(2)
    planner.sees({"spot-a": group(target=1)})
    planner.acts_for(1)
    assert bool(brake(planner).wasted) != has_moved


@pytest.mark.parametrize("shares_first", [False, True])
def test_two_replicas_that_look_on_either_side_of_the_hour_count_waste_once(shares_first):
    one = Planner(now=100 * HOUR - 21 * 60)
    hedges(one, 6)
    one.acts_for(13)
    other = one.restarted()
    one.now, other.now = 100 * HOUR - 2, 100 * HOUR + 1
    for each, peer in ((one, other), (other, one)):
        each.has("on-demand", 0)
        each.looks()
        if shares_first:
            peer.view = after_merge(peer.view, each.view.memory, peer.now)
    for each, peer in ((one, other), (other, one)):
        each.waits(2)
        peer.view = after_merge(peer.view, each.view.memory, peer.now)
    for each in (one, other):
        reported = report_json(each.view.memory.books.series, 2, each.now)["wastedNodeHours"]
        assert (brake(each).wasted / HOUR, reported) == pytest.approx((1.6, 1.6), rel=0.02)
