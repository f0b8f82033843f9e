"""Two replicas, and the state between them."""

from dataclasses import replace
from functools import reduce
from itertools import permutations

from msgspec import structs

from expander.core.formats.state import read_state, state_data
from expander.core.formats.state_size import MOST_STATE_BYTES, fitted
from expander.core.holds.changes import after_merge
from expander.core.memory.merge import merge
from expander.core.memory.state import State, is_news
from tests.support.planning import Planner


def stored(planner):
    return read_state(state_data(State(planner.view.memory))).memory


def hedged():
    planner = Planner()
    planner.orders("spot-a", 3)
    planner.acts_for(5)
    return planner


def test_a_replica_that_got_no_call_plans_the_same_hedge_once_it_has_the_state():
    called, idle = Planner(), Planner()
    called.orders("spot-a", 3)
    idle.resizes("spot-a", target=3)
    for each in (called, idle):
        each.waits(5)
    assert idle.plans().make == []
    idle.view = after_merge(idle.view, stored(called), idle.now)
    assert idle.plans().make == called.plans().make != []


def test_a_replica_takes_over_a_job_that_the_state_does_not_have_yet():
    first, second = hedged(), Planner()
    second.orders("spot-a", 3)
    second.waits(5)
    second.jobs = dict(first.jobs)
    assert (second.acts(), second.record("hedge-1")) == ([], first.record("hedge-1"))


def test_the_first_account_of_an_end_wins_in_any_order_and_nothing_reopens_it():
    still_open, early, late = hedged(), hedged(), hedged()
    early.resizes("on-demand", target=3)
    early.acts()
    late.acts_for(5)
    assert (early.result("hedge-1"), late.result("hedge-1")) == ("ordered", "not-ordered")
    first, *others = [reduce(merge, order) for order in permutations(map(stored, (still_open, early, late)))]
    assert others == [first] * 5
    assert first.placeholders[0] == early.record("hedge-1")
    assert not is_news(State(stored(still_open)), State(first))


def test_a_state_that_is_too_large_keeps_the_open_ones_and_the_numbering():
    planner = hedged()
    hedge = planner.record("hedge-1")
    ended = [
        structs.replace(hedge, number=n, group="g" * 20_000, ended=hedge.made, result="ordered")
        for n in range(2, 48)
    ]
    memory = replace(planner.view.memory, placeholders=(hedge, *ended))
    state, data = fitted(State(memory), planner.policy)
    assert sum(map(len, data.values())) <= MOST_STATE_BYTES
    assert {hedge, ended[-1]} <= set(state.memory.placeholders)
