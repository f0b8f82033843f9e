"""During a rolling update two releases write one state, and after a rollback the older one is left with it."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from expander.core.formats.accounts import ACCOUNTS_KEY, accounts_text
from expander.core.formats.state import STATE_KEY, read_state, state_text
from expander.core.holds.changes import after_merge
from expander.core.memory.state import State
from tests.released.test_released import HERE, frozen
from tests.support.planning import GROUPS, Planner

_READ_AND_WRITE = """
import sys
sys.path.insert(0, sys.argv[1])
from expander.core.formats import state
assert state.__file__.startswith(sys.argv[1])
print(state.state_text(state.read_state({"state.json": sys.stdin.read()})), end="")
"""
SAMPLE = (HERE / "252417f/states/every-key-auto.json").read_text()


def through(core, text):
    command = [sys.executable, "-c", _READ_AND_WRITE, core]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def through_today(text):
    return state_text(read_state({STATE_KEY: text}))


def written_today():
    """An outage with a hedge, a hold, a probe and a manual hold."""
    planner = Planner()
    planner.boots(GROUPS[0], 2)
    planner.orders(GROUPS[0], 3)
    planner.acts_for(8)
    planner.fails(GROUPS[0])
    planner.fails(GROUPS[1], "TooManyRequests")
    planner.fails(GROUPS[1])
    planner.is_told_to_hold("labels", "a=b", 300, "a reason")
    planner.acts_for(30)
    assert {each.kind for each in planner.view.memory.placeholders} >= {"hedge"}
    return state_text(State(planner.view.memory))


@frozen("states/*.json")
def test_a_stored_state_is_read_whole_and_written_back_as_it_was(path):
    assert read_state({STATE_KEY: path.read_text()}).unknown == ()
    assert json.loads(through_today(path.read_text())) == json.loads(path.read_text())


@frozen("states/*/state.json")
def test_both_keys_of_a_stored_state_are_read_whole_and_written_back_as_they_were(path):
    data = {each.name: each.read_text() for each in path.parent.iterdir()}
    state = read_state(data)
    assert state.unknown == ()
    assert json.loads(state_text(state)) == json.loads(data[STATE_KEY])
    assert json.loads(accounts_text(state.memory.accounts, ())) == json.loads(data[ACCOUNTS_KEY])


@frozen("core.zip")
def test_the_release_reads_all_that_we_write_and_we_read_all_that_it_writes_back(path):
    for ours in (written_today(), through_today(SAMPLE)):
        theirs = through(path, ours)
        assert json.loads(through_today(theirs)) == json.loads(theirs)
        known_then = json.loads(ours)
        for group in known_then["groups"].values():  # the next calls teach these again
            for key in ("samples", "varying", "capacity"):
                group.pop(key, None)
        assert json.loads(theirs) == known_then


def first_history(document):
    return next(
        each["history"] for each in document["groups"].values() if each.get("history", {}).get("failures")
    )


def add_a_sign(document):
    history = first_history(document)
    history["failures"].append([document["savedAt"] - 2, document["savedAt"] - 1, "a cause"])
    history["signs"].append("from-later")


LATER_ADDITIONS = {
    "a purpose": lambda d: d["placeholders"].append(
        d["placeholders"][0] | {"purpose": "from-later", "number": 77}
    ),
    "a kind of manual hold": lambda d: d["manualHolds"].append(
        {"since": 1, "until": 2, "zone": "from-later"}
    ),
    "a sign": add_a_sign,
    "a field of the document": lambda d: d.update(later={"a": ["from-later"]}),
    "a field of a history": lambda d: first_history(d).update(later="from-later"),
    "a field of a manual hold": lambda d: d["manualHolds"][0].update(later="from-later"),
    "a field of a placeholder": lambda d: d["placeholders"][0].update(later="from-later"),
}


@pytest.mark.parametrize("addition", LATER_ADDITIONS)
def test_what_a_later_release_adds_costs_only_that_item_and_survives_our_write(addition):
    def taken_in(text):
        state = read_state({STATE_KEY: text})
        planner = Planner(now=state.saved_at)
        view = after_merge(planner.view, state.memory, planner.now)
        return view.holds, state_text(replace(state, memory=view.memory))

    document = json.loads(SAMPLE)
    LATER_ADDITIONS[addition](document)
    holds, written = taken_in(json.dumps(document))
    assert holds == taken_in(SAMPLE)[0]
    assert any(hold.is_manual for hold in holds)
    assert written.count("from-later") == through_today(written).count("from-later") == 1
