"""What each release stored opens whole, through the one migration."""

import json

import pytest

from expander.core.books.brake import brake_of
from expander.core.formats.history import StoredHistory
from expander.core.formats.report import report_json
from expander.core.formats.situation import situation_json
from expander.core.formats.state import STATE_KEY, read_state, state_data
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.manual import MOVING_BACK
from expander.core.memory.sharing import without_future_times
from expander.core.placeholders.planning import Job
from expander.core.syntax.shapes import compact_json
from tests.released.test_released import HERE
from tests.support.planning import GROUPS, Planner, template, with_keys

HOUR = 3600
FOLDERS = sorted(path.parent for path in HERE.glob("*/states/*/state.json"))
STATES = {
    f"{path.parts[-3]}/{path.stem}": {STATE_KEY: path.read_text()} for path in HERE.glob("*/states/*.json")
} | {
    f"{path.parts[-3]}/{path.name}": {each.name: each.read_text() for each in path.iterdir()}
    for path in FOLDERS
}
WITH_ACCOUNTS = sorted(name for name, data in STATES.items() if "accounts.json" in data)


def as_json(value):
    return json.loads(compact_json(value))


def migrated(name):
    """As it is after its first write in today's format."""
    state = read_state(STATES[name])
    assert state.flaws == {} and without_future_times(state, state.saved_at) == state
    again = read_state(state_data(state))
    assert again == state
    return again, *(json.loads(STATES[name].get(key, "{}")) for key in (STATE_KEY, "accounts.json"))


@pytest.mark.parametrize("name", sorted(STATES))
def test_holds_failures_labels_placeholders_and_decisions_are_all_there(name):
    state, old, _ = migrated(name)
    memory, new = state.memory, json.loads(state_data(state)[STATE_KEY])
    histories = {group: as_json(StoredHistory.of(past)) for group, past in memory.histories.items()}
    assert histories == {
        group: each["history"] for group, each in old["groups"].items() if each.get("history")
    }
    assert [each for each in new["manualHolds"] if "moveBack" not in each] == old["manualHolds"]
    assert {g: dict(each.node.labels) for g, each in memory.templates.items()} == {
        g: dict(old["labels"][n] for n in each["node"]["labels"])
        for g, each in old["groups"].items()
        if "node" in each
    }
    for key in ("savedAt", "savedBy", "configMap", "statusConfigMap", "edit", "clearedAt", "losses"):
        assert new[key] == old[key]
    assert (new["calls"], new["calledGroups"]) == (old["asks"], old["askedGroups"])
    assert all(
        was.items() <= now.items() for was, now in zip(old["decisions"], new["decisions"], strict=True)
    )
    for was, now in zip(old["placeholders"], new["placeholders"], strict=True):
        assert (now.pop("parts", None), now.pop("calledAt", None)) == (
            was.pop("shares", None),
            was.pop("asked", None),
        )
        assert now == {key: value for key, value in was.items() if key not in ("move", "fallbacks")}
    fallback = memory.books.fallback
    assert (fallback.running, fallback.ordered) == (old["ledger"]["fallback"], old["ledger"]["ordered"])


@pytest.mark.parametrize("name", WITH_ACCOUNTS)
def test_each_day_of_the_books_keeps_its_figures(name):
    state, _, accounts = migrated(name)
    days = report_json(state.memory.books.series, 90, state.saved_at)["days"]
    assert len(days) == len(accounts["days"])
    for day, old in zip(days, accounts["days"], strict=True):
        usages = {
            **day["tiers"],
            "f": day["outages"],
            "m": day["savedByMovingBack"],
            "b": day["belowAnOpenTier"],
        }
        old_usages = old["tiers"] | {
            key[0]: old.get(key, [0, 0, 0]) for key in ("fallback", "moved", "belowAnOpenTier")
        }
        for key, (seconds, _, money) in old_usages.items():
            assert (usages[key]["nodeHours"], usages[key]["cost"] or 0) == pytest.approx(
                (seconds / HOUR, money), abs=1e-3
            )
        assert day["wastedNodeHours"] == pytest.approx(old.get("wasted", 0) / HOUR, abs=1e-3)


@pytest.mark.parametrize("name", WITH_ACCOUNTS)
def test_the_spent_allowance_the_open_purchases_the_outage_and_the_hold_on_moving_back_are_kept(name):
    state, _, accounts = migrated(name)
    books, brake = state.memory.books, brake_of(state.memory, state.saved_at)
    assert brake.wasted == sum(
        wasted for start, _, wasted in accounts["hours"] if start > state.saved_at - 25 * HOUR
    )
    assert [each.name for each in books.tally.purchases] == [
        p["name"] for p in accounts["purchases"] if "closedAt" not in p
    ]
    assert (books.tally.wasted, books.tally.moved) == (accounts["wasted"], accounts["moved"])
    assert books.paused_until == (accounts["pause"] or [0, 0])[1]
    assert [as_json(each) for each in books.outages] == [accounts["outage"] | {"number": 1}]
    holds = [each[1:4] for each in state.memory.manual_holds if each.selection == MOVING_BACK]
    assert holds == [tuple(hold.values()) for hold in filter(None, [accounts["moveHold"]])]


@pytest.mark.parametrize("name", sorted(STATES.keys() - set(WITH_ACCOUNTS)))
def test_a_state_with_no_books_keeps_its_last_day(name):
    state, old, _ = migrated(name)
    samples = old["ledger"]["samples"]
    ends = [each[0] for each in samples[1:]] + [state.saved_at]
    hours = sum(sample[3] * (end - sample[0]) for sample, end in zip(samples, ends, strict=True)) / HOUR
    view = after_merge(Planner(now=state.saved_at).view, state.memory, state.saved_at)
    assert (
        situation_json(view, state.saved_at)["fallback"]["nodeHours"] == pytest.approx(hours, abs=1e-3) != 0
    )


def test_an_upgrade_takes_over_an_open_round_and_buys_no_room_again():
    state = read_state(STATES["408564e/moving-back"])
    memory, [keep] = state.memory, state.memory.open_placeholders
    nodes = {name: template(name, **memory.templates[name].node.labels) for name in GROUPS}
    planner = Planner(with_keys("atOnce: 1"), nodes=nodes, now=state.saved_at - HOUR)
    for name in GROUPS:
        planner.has(name, memory.past(name).progress.seen.ready - (name == keep.group))
    planner.now = keep.made
    planner.cluster.add(keep.group, nodes[keep.group], keep.made, *keep.nodes)
    planner.has(keep.group, memory.past(keep.group).progress.seen.ready)

    planner.now, planner.jobs = state.saved_at, {keep.name: Job(keep, 1, keep.nodes)}
    planner.view = after_merge(first_view(planner.policy, planner.now), memory, planner.now)
    planner.sees()
    assert planner.acts_for(1) == []
    assert brake_of(planner.view.memory, planner.now).reserved == 45 * 60
    planner.drains(1)
    planner.acts()
    tally = planner.view.memory.books.tally
    assert (tally.moved, tally.restarted, tally.wasted) == ({"on-demand": 3}, 1, 0)
