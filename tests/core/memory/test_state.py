"""What replicas share: its format, its size, and merging it."""

import json
import os
import random
from dataclasses import replace
from functools import reduce
from itertools import permutations

import pytest
from msgspec import structs

from expander.act.state_store import Stored
from expander.core.books.brake import brake_of
from expander.core.books.entries import after_booked_status
from expander.core.formats.situation import situation_json
from expander.core.formats.state import BOOKS_KEY, STATE_KEY, NewerState, read_state, state_data
from expander.core.formats.state_size import MOST_STATE_BYTES, fitted
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.books import Books, Fallback
from expander.core.memory.memory import Memory
from expander.core.memory.merge import merge
from expander.core.memory.placeholders import PastCall
from expander.core.memory.round import Findings
from expander.core.memory.sharing import shareable, without_future_times
from expander.core.memory.state import State, is_news
from expander.core.memory.tally import Drained, NewNode, Purchase, Tally
from expander.core.memory.timing import DAY
from expander.core.model.decision import Choice
from expander.core.model.snapshot import Snapshot
from expander.service.answer import Answer
from expander.service.recent import digest_of
from expander.service.revisions import InForce
from tests.support import ROOT
from tests.support.deciding import MINUTE, Replica, group

GROUPS = ["spot-a", "spot-b", "od"]
POLICY = """
    version: 1
    classes:
      spot: {labels: tier=cheap}
      od: {name: [od]}
    tiers: [spot, od]
    prices: [{name: [od], hourly: 0.3}, {name: [spot], hourly: 0.1}]
    failover: auto
"""
SAMPLE = (ROOT / "tests/released/252417f/states/sample.json").read_text()
EVERY_FIELD = {
    each.name: each.read_text() for each in (ROOT / "tests/released/408564e/states/every-field").iterdir()
}


def nodes_of(groups, **more):
    return {
        name: {"metadata": {"labels": {"tier": "cheap" if "spot" in name else "dear", **more}}}
        for name in groups
    }


def started(policy=POLICY):
    replica = Replica(policy, groups=GROUPS)
    replica.sees()
    replica.is_shown(nodes_of(GROUPS))
    return replica


def stored(memory):
    return read_state(state_data(State(memory)))


def restarted(replica, state, policy=None):
    view = after_merge(first_view(None, replica.now), state.memory, replica.now)
    new = Replica(POLICY)
    new.now, new.view, new.status = replica.now, view, replica.status
    new.policy = policy or replica.policy
    new.sees()
    return new


def replicas_with_different_pasts(seed, statuses=25):
    """Each reads the statuses a little late, misses some, and is told its own things."""
    chance = random.Random(seed)
    cluster, replicas = started(), [started() for _ in range(3)]
    for _ in range(statuses):
        name = chance.choice(GROUPS)
        now = cluster.status[name]
        cluster.now += chance.choice([10, 70, 400])
        cluster.sees(
            {
                name: chance.choice(
                    [
                        now._replace(scale_up="Backoff", error_code=chance.choice(["SoldOut", "timeout"])),
                        group("InProgress", now.target + 1, ready=now.ready),
                        group("NoActivity", now.target, ready=now.target),
                    ]
                )
            }
        )
        for replica in replicas:
            replica.now = cluster.now + chance.random() / 20
            if chance.random() < 0.8:
                replica.reads(cluster.view.memory.status)
            match chance.randrange(12):
                case 0:
                    replica.is_told_to_hold("group", name, 60)
                case 1:
                    replica.is_told_to_release([name])
                case 2:
                    replica.answers(GROUPS, nodes=nodes_of(GROUPS, build=str(chance.randrange(3))))
    return [stored(replica.view.memory).memory for replica in replicas]


@pytest.mark.parametrize("seed", range(40))
def test_merging_is_idempotent_and_does_not_depend_on_the_order(seed):
    memories = replicas_with_different_pasts(seed)
    assert memories[0] != memories[1]
    first, *others = [reduce(merge, order) for order in permutations(memories)]
    assert [merge(a, b) for a, b in permutations(memories, 2)] == [
        merge(b, a) for a, b in permutations(memories, 2)
    ]
    assert others == [first] * 5
    assert [merge(first, each) for each in (first, *memories)] == [first] * 4
    assert not any(is_news(State(each), State(first)) for each in memories)
    assert stored(first).memory == first


@pytest.mark.parametrize("seed", range(5))
def test_with_more_failures_than_are_kept_the_writes_still_come_to_an_end(seed):
    memories, state = replicas_with_different_pasts(seed, statuses=250), State()
    assert max(len(past.failures) for past in memories[0].histories.values()) == 16
    writes = []
    for _ in range(4):
        writes.append(0)
        for number, memory in enumerate(memories):
            memories[number] = merge(memory, state.memory)
            if is_news(State(memories[number]), state):
                state, writes[-1] = stored(memories[number]), writes[-1] + 1
    assert (writes[0], writes[-1]) == (3, 0)


def test_the_first_format_is_still_read_and_means_the_same():
    state = read_state({STATE_KEY: SAMPLE})
    replica = started()
    replica.now = state.saved_at
    replica.status["od"] = group("InProgress", target=2, ready=1)
    view = restarted(replica, state).view
    assert {(hold.kind, hold.name, hold.is_manual) for hold in view.holds} == {
        ("class", "spot", False),
        ("group", "spot-a", False),
        ("group", "spot-b", False),
        ("group", "spot-b", True),
    }
    assert view.timing("od").learned == 121
    assert state.memory.books.fallback.running == {"od": 2}
    assert state.decisions[0].pods[0].names == ("web-5d8f9c-abcde",)


def test_a_restart_keeps_the_holds_and_an_edit_made_meanwhile_ends_them():
    replica = started()
    replica.fails("spot-a")
    replica.fails("spot-b")
    state = stored(replica.view.memory)
    replica.now += 30

    assert restarted(replica, state).holds == replica.holds != {}
    assert restarted(replica, state).chooses(GROUPS) == ["od"]
    edited = started(POLICY.replace("auto", "{for: 5m}")).policy
    assert restarted(replica, state, edited).chooses(GROUPS) == ["spot-a", "spot-b"]


def test_a_replica_that_missed_a_release_does_not_bring_the_hold_back():
    replica = started()
    replica.fails("spot-a")
    replica.is_told_to_hold("class", "spot", 60)
    before = stored(replica.view.memory).memory
    replica.is_told_to_release()
    assert restarted(replica, State(merge(before, replica.view.memory))).holds == {}


def test_the_same_facts_a_moment_later_are_no_news_but_another_loop_of_failing_is():
    one, other = started(), started()
    one.now += 0.99
    for change in (
        {"od": group("InProgress", 1)},
        {"od": group(target=1, ready=1)},
        {"spot-a": group("Backoff")},
    ):
        one.now += MINUTE
        one.sees(change)
        other.now, other.status = one.now + 0.02, one.status
        other.reads(one.view.memory.status)
    assert one.view.memory != other.view.memory
    state = stored(one.view.memory)
    assert not is_news(State(other.view.memory), state)
    other.waits(1)
    assert is_news(State(other.view.memory), state)


def test_vanished_groups_and_old_holds_leave_the_state_however_often_it_is_merged():
    replica = started()
    replica.fails("spot-a")
    replica.is_told_to_hold("group", "od", 5)
    state = stored(replica.view.memory)
    replica.status = {"od": group()}

    def after(days):
        replica.now += days * DAY
        replica.sees()
        known = replica.view.memory
        replica.view = after_merge(replica.view, shareable(state.memory, known, replica.now), replica.now)
        return shareable(replica.view.memory, known, replica.now)

    soon = after(0.5)
    assert (set(soon.histories), len(soon.manual_holds)) == ({"spot-a", "od"}, 1)
    late = after(7)
    assert (set(late.histories), set(late.templates), late.manual_holds) == ({"od"}, {"od"}, ())


def places_of(value, path=()):
    """Of a long list, only its ends."""
    yield path, value
    if isinstance(value, dict):
        for key, each in value.items():
            yield from places_of(each, (*path, key))
    elif isinstance(value, list):
        for key in range(len(value)) if len(value) < 8 else (0, len(value) - 1):
            yield from places_of(value[key], (*path, key))


def documents(version):
    """Short ones, with every field in use."""
    old = {key: json.loads(text) for key, text in EVERY_FIELD.items() if key.endswith(".json")}
    old["accounts.json"]["days"] = old["accounts.json"]["days"][-2:]
    old[STATE_KEY] |= {
        "decisions": old[STATE_KEY]["decisions"][:1],
        "groups": {"spot-a": old[STATE_KEY]["groups"]["spot-a"]},
    }
    old[STATE_KEY]["ledger"]["samples"] = old[STATE_KEY]["ledger"]["samples"][-2:]
    new = state_data(read_state({key: json.dumps(each) for key, each in old.items()}))
    written = old if version == 1 else {key: json.loads(text) for key, text in new.items()}
    if version == 2:
        written[BOOKS_KEY]["series"] = written[BOOKS_KEY]["series"][-2:]
    return written, written[STATE_KEY]["savedAt"]


def edited(written, path, value):
    written = json.loads(json.dumps(written))
    reduce(lambda parent, key: parent[key], path[:-1], written)[path[-1]] = value
    return {key: json.dumps(each) for key, each in written.items()}


def test_no_time_from_the_future_is_taken_in():
    written, now = documents(2)
    times = [(path, v) for path, v in places_of(written) if isinstance(v, float) and abs(v - now) < 5 * DAY]
    assert len(times) > 40
    for path, time in times:
        state = without_future_times(read_state(edited(written, path, time + 400 * DAY)), now)
        state = replace(state, memory=shareable(state.memory, Memory(), now))
        assert repr(time + 400 * DAY) not in str(state_data(state)), path
        assert state.memory.books.tally.wasted


@pytest.mark.parametrize("version", [1, 2])
def test_any_hand_edit_is_left_out_with_a_message_or_can_be_worked_with(version):
    refused, replica, (written, now) = 0, started(), documents(version)
    replica.now, chance = now, random.Random(version)
    replica.sees()
    places = list(places_of(written))[1:]
    for path, _ in chance.sample(
        places, len(places) if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 120
    ):
        for nonsense in chance.sample([None, "(\ud800", -1, 0, 10**400, float("nan"), [[]], [], {"x": 1}], 2):
            state = Stored.of(Snapshot("state", "1", data=edited(written, path, nonsense)), now).state
            refused += bool(state.flaws)
            view = after_merge(replica.view, shareable(state.memory, Memory(), now), now)
            view = after_booked_status(view, view.memory.status, now + 10)
            assert situation_json(view, now + 10)
            assert not read_state(state_data(replace(state, memory=view.memory))).flaws, (path, nonsense)
    assert refused > 100


def test_an_error_names_its_place_and_a_newer_format_is_told_apart():
    state = read_state(edited(documents(2)[0], (STATE_KEY, "groups", "spot-a", "boots"), [[1]]))
    assert state.flaws[STATE_KEY][0].startswith("groups.spot-a.boots[0]: Expected")
    assert state.memory.past("spot-a").failures
    with pytest.raises(NewerState):
        read_state({STATE_KEY: '{"version": 3, "groups": "anything"}'})


def first_read(data, now):
    return Stored.of(Snapshot("state", "1", data=data), now).memory_for_a_new_replica(now)


def test_books_that_were_deleted_put_the_brake_on_but_a_new_state_does_not():
    written, now = documents(2)
    assert brake_of(first_read({STATE_KEY: json.dumps(written[STATE_KEY])}, now), now).why_on
    assert not brake_of(first_read({}, now), now).why_on


def test_the_waste_that_follows_the_loss_of_the_tally_still_counts():
    written, now = documents(2)
    memory = first_read(edited(written, (BOOKS_KEY, "tally"), "broken"), now)
    tally = structs.replace(memory.books.tally, wasted=memory.books.tally.wasted + 3600)
    memory = replace(memory, books=structs.replace(memory.books, tally=tally))
    assert brake_of(memory, now + 2 * DAY).wasted == 3600


@pytest.mark.parametrize("version", [1, 2])
def test_a_broken_key_costs_only_itself_and_unknown_waste_puts_the_brake_on(version):
    written, now = documents(version)
    data = {key: json.dumps(each) for key, each in written.items()}
    whole, of_books = read_state(data).memory, BOOKS_KEY if version == 2 else "accounts.json"

    def without_the_last_brace(key):
        return first_read(data | {key: data[key][:-1]}, now)

    books = without_the_last_brace(STATE_KEY).books
    assert (books.tally.wasted, books.tally.purchases) == (
        whole.books.tally.wasted,
        whole.books.tally.purchases,
    )
    assert sum(each.seen for each in books.series) == pytest.approx(
        sum(each.seen for each in whole.books.series)
    )

    memory = without_the_last_brace(of_books)
    assert (memory.histories, memory.manual_holds[:2]) == (whole.histories, whole.manual_holds[:2])
    assert [bool(brake_of(memory, now + hours * 3600).why_on) for hours in (0, 23, 25)] == [True, True, False]


def size_of(data):
    return len("".join(data.values()).encode())


def crowded(count, name_length=90):
    names = [f"spot-{number}-".ljust(name_length, "x") for number in range(count)]
    replica = Replica(POLICY, groups=names)
    replica.sees()
    nodes = {
        name: nodes_of([name], **{f"noise-{n}": f"{n}-{name}"[:60] for n in range(12)}, agentpool=name[:12])[
            name
        ]
        for name in names
    }
    replica.is_shown(nodes)
    decision = replica.decides(names, nodes=nodes)
    offered = tuple(Choice(name, 1) for name in names)
    answered = Answer(decision, offered, None, InForce(), "grpc", replica.now, 0)
    for _ in range(3):
        replica.waits(1)
        replica.sees(
            {name: group("Backoff", error=f"{name[:10]} is sold out ".ljust(400, "!")) for name in names}
        )
        replica.sees({name: group() for name in names})
    replica.is_told_to_hold("labels", "noise-3", 30, "a reason")
    digests = tuple(
        structs.replace(digest_of(answered, "one"), time=replica.now - n * MINUTE) for n in range(100)
    )
    return replica, State(replica.view.memory, digests)


def test_a_thousand_failing_groups_fit_with_their_holds_and_the_labels_that_matter():
    replica, whole = crowded(1000)
    cut, data = fitted(whole, replica.policy)
    state = read_state(data)

    assert size_of(data) <= MOST_STATE_BYTES < size_of(state_data(whole))
    assert state.left_out[:2] == ("labels that nothing reads", "the ends of long errors")
    assert restarted(replica, state).view.failed.keys() == replica.view.failed.keys() == replica.status.keys()
    assert {tuple(each.node.labels) for each in state.memory.templates.values()} == {
        ("agentpool", "noise-3", "tier")
    }
    assert not is_news(cut, state)
    assert merge(state.memory, whole.memory).templates == whole.memory.templates


def test_when_groups_must_go_the_state_says_so_and_keeps_the_manual_holds():
    replica, whole = crowded(400, name_length=2000)
    _, data = fitted(whole, replica.policy)
    state = read_state(data)

    assert size_of(data) <= MOST_STATE_BYTES
    assert "the groups that failed least recently" in state.left_out
    assert 0 < len(state.memory.histories) < 400
    assert state.memory.manual_holds == whole.memory.manual_holds != ()


def test_the_books_of_very_many_groups_with_long_ids_are_cut_but_not_the_waste():
    counts = {f"{number}".ljust(1500, "x"): 1 for number in range(700)}
    tally = Tally(drained=dict.fromkeys(counts, Drained(1, 3, 0)), room=counts, moved=counts, wasted=7200)
    came = tuple(NewNode(f"node-{number}", group, 1) for number, group in enumerate(counts))
    tally = structs.replace(tally, purchases=(Purchase("hedge-1", 1, (came[0].group,), 2, 1200, came=came),))
    memory = Memory(
        books=Books(tally=tally, fallback=Fallback(1, counts, counts)),
        findings=Findings(1, counts),
        calls=(PastCall(1, "", (), tuple(counts.items())),),
    )
    _, data = fitted(State(memory), None)
    state = read_state(data)
    assert size_of(data) <= MOST_STATE_BYTES and state.left_out and state.memory.books.tally.wasted == 7200
    assert len(state.memory.books.tally.purchases[0].unused) == 2


def test_ninety_days_of_many_tiers_with_long_names_that_are_not_ascii_fit_whole():
    names = [f"{number}".ljust(150, "\U0001f4b0") for number in range(20)]
    classes = {name: {"name": f"^g{number}$"} for number, name in enumerate(names)}
    replica = Replica(json.dumps({"version": 1, "classes": classes, "tiers": names}, ensure_ascii=False))
    replica.sees({f"g{number}": group(target=1, ready=1) for number in range(20)})
    for gap in [DAY] * 90 + [8 * MINUTE] * 150:
        replica.now += gap
        replica.waits(2)
    state, data = fitted(State(replica.view.memory), replica.policy)
    assert size_of(data) < MOST_STATE_BYTES / 2 and state.left_out == ()
