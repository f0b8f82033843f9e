"""What placeholders may buy, and how their waste is counted from the status."""

import pytest

from expander.core.formats.accounts import ACCOUNTS_KEY, accounts_text
from expander.core.formats.moving import spending_text
from expander.core.formats.state import STATE_KEY, read_state, state_text
from expander.core.holds.changes import after_merge
from expander.core.memory.accounts import joined_accounts
from expander.core.memory.brake import brake_of
from expander.core.memory.state import State, is_news
from tests.core.placeholders.test_move_back import ALL_AT_ONCE, keeping
from tests.support.deciding import group
from tests.support.planning import Planner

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
    return pods


def data_of(planner):
    memory = planner.view.memory
    return {STATE_KEY: state_text(State(memory)), ACCOUNTS_KEY: accounts_text(memory.accounts, ())}


@pytest.mark.parametrize(("cluster", "pods"), [(0, 18), (5, 36), (20, 50)])
def test_a_hedge_is_cut_to_what_the_allowance_covers(cluster, pods):
    planner = Planner()
    planner.has("spot-c", cluster)
    assert hedges(planner, 50) == pods


def test_nodes_that_are_no_candidates_were_used_and_their_reserve_comes_back():
    planner = Planner()
    hedges(planner, 10)
    assert brake(planner).reserved == 10 * 20 * 60
    planner.acts_for(10)
    assert (brake(planner).reserved, brake(planner).wasted, spending_text(planner.view, planner.now)) == (
        0,
        0,
        "",
    )
    planner.has("on-demand", 0)
    assert brake(planner).wasted == 0


def test_a_node_that_scale_down_takes_again_is_wasted_for_its_whole_life():
    planner = Planner()
    wastes(planner, 6, minutes=15)
    assert brake(planner).wasted == pytest.approx(6 * 15 * 60, rel=0.01)
    assert "wasted up to 1.5 node-hours, of 6.0" in spending_text(planner.view, planner.now)
    planner.waits(25 * 60)
    assert (brake(planner).wasted, round(planner.view.memory.accounts.wasted / HOUR, 1)) == (0, 1.5)


def test_a_spent_allowance_stops_placeholders_but_not_failover_and_outlasts_a_restart():
    planner = Planner()
    wastes(planner, 18)
    assert brake(planner).is_on(planner.now)
    assert "they buy no node before" in spending_text(planner.view, planner.now)

    restarted = Planner(now=planner.now)
    restarted.view = after_merge(restarted.view, read_state(data_of(planner)).memory, restarted.now)
    restarted.waits(120)
    restarted.orders("spot-b", 1)
    assert restarted.acts_for(10) == []
    assert "spot-b" in restarted.holds
    restarted.has("spot-b", 0)
    restarted.waits(23 * 60)
    assert hedges(restarted, 1) == 1


def test_a_node_that_scale_down_leaves_too_long_stops_them_and_the_pause_doubles_while_it_stays():
    planner, pauses = Planner(), {}
    planner.has("spot-c", 40)
    hedges(planner, 1)
    planner.has("on-demand", 1, candidates=1)
    planner.acts_for(50)
    assert not brake(planner).is_on(planner.now)
    for _ in range(4 * 6):
        planner.acts_for(10)
        pause = planner.view.memory.accounts.pause
        pauses[pause.start] = (pause.end - pause.start) / HOUR
    assert list(pauses.values()) == [1, 2, 4]
    assert 'unused nodes that hedge-1 bought in "on-demand"' in spending_text(planner.view, planner.now)


def test_moving_back_leaves_a_quarter_for_hedges():
    planner = Planner(ALL_AT_ONCE)
    planner.has("on-demand", 10)
    left = brake(planner).left
    assert (left(planner.now, for_room=True), left(planner.now, for_room=False)) == (13.5 * HOUR, 18 * HOUR)


@pytest.mark.parametrize(("left", "is_waste"), [(3, True), (2, False)])
def test_room_that_the_cloud_takes_is_waste_unless_a_node_had_moved_to_it(left, is_waste):
    planner, _ = keeping()
    planner.has("on-demand", left)
    planner.sees({"spot-a": group(target=1)})
    assert bool(brake(planner).wasted) == is_waste


def test_two_replicas_count_nothing_twice():
    one, other = Planner(), Planner()
    for planner in (one, other):
        wastes(planner, 6)
    accounts = one.view.memory.accounts
    assert joined_accounts(accounts, other.view.memory.accounts) is accounts
    assert not is_news(State(other.view.memory), read_state(data_of(one)))


@pytest.mark.parametrize("text", ["[", "[]", '{"hours": [[1, -1]], "later": 1}'])
def test_accounts_that_cannot_be_read_cost_no_manual_hold(text):
    planner = Planner()
    planner.is_told_to_hold("group", "spot", 60)
    state = read_state(data_of(planner) | {ACCOUNTS_KEY: text})
    assert state.memory.manual_holds == planner.view.memory.manual_holds
    assert ("later" in accounts_text(state.memory.accounts, state.unknown)) == ("later" in text)
    assert "later" not in state_text(state)
