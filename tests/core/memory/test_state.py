"""What replicas share: its format, its size, and merging it."""

import json
import random
from dataclasses import replace
from functools import reduce
from itertools import permutations

import pytest
from msgspec import structs

from expander.core.formats.accounts import ACCOUNTS_KEY, accounts_text
from expander.core.formats.state import STATE_KEY, NewerState, read_state, state_text
from expander.core.formats.state_size import MOST_STATE_BYTES, fitted
from expander.core.holds.changes import after_merge, after_status, first_view
from expander.core.memory.memory import Memory
from expander.core.memory.merge import merge
from expander.core.memory.sharing import without_future_times, worth_sharing
from expander.core.memory.state import State, is_news
from expander.core.memory.timing import DAY
from expander.core.model.decision import Choice
from expander.core.syntax.problems import InputError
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
SAMPLE = (ROOT / "tests/data/state-v1.json").read_text()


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
    return read_state(
        {STATE_KEY: state_text(State(memory)), ACCOUNTS_KEY: accounts_text(memory.accounts, ())}
    )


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
    sample, again = json.loads(SAMPLE), json.loads(state_text(state))
    assert {key: again[key] for key in sample} == sample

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
    assert state.memory.ledger.fallback == {"od": 2}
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
        replica.view = after_merge(replica.view, worth_sharing(state.memory, known, replica.now), replica.now)
        return worth_sharing(replica.view.memory, known, replica.now)

    soon = after(0.5)
    assert (set(soon.histories), len(soon.manual_holds)) == ({"spot-a", "od"}, 1)
    late = after(7)
    assert (set(late.histories), set(late.templates), late.manual_holds) == ({"od"}, {"od"}, ())


def places_of(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places_of(each, (*path, key))


def sample_with(path, value):
    document = json.loads(SAMPLE)
    reduce(lambda parent, key: parent[key], path[:-1], document)[path[-1]] = value
    return {STATE_KEY: json.dumps(document)}


def test_no_time_from_the_future_is_taken_in():
    now = json.loads(SAMPLE)["savedAt"]
    times = [(path, v) for path, v in places_of(json.loads(SAMPLE)) if isinstance(v, float) and v > 900_000]
    assert len(times) > 25
    for path, time in times:
        state = without_future_times(read_state(sample_with(path, time + 400 * DAY)), now)
        state = replace(state, memory=worth_sharing(state.memory, Memory(), now))
        assert repr(time + 400 * DAY) not in state_text(state), path
        assert state.memory.templates


def test_any_hand_edit_is_set_aside_with_a_message_or_can_be_worked_with():
    refused, replica = 0, started()
    now = replica.now = json.loads(SAMPLE)["savedAt"]
    for path, _ in list(places_of(json.loads(SAMPLE)))[1:]:
        for nonsense in (None, "(\ud800", -1, 10**400, float("nan"), [[]], {"x": 1}):
            try:
                state = without_future_times(read_state(sample_with(path, nonsense)), now)
            except InputError:
                assert path == ("version",)
                continue
            refused += any(each.flaw for each in state.unknown)
            view = after_merge(replica.view, worth_sharing(state.memory, Memory(), now), now)
            view = after_status(view, view.memory.status, now)
            view.memory.ledger.cost(now)
            assert read_state({STATE_KEY: state_text(replace(state, memory=view.memory))})
    assert refused > 500


def test_an_error_names_its_place_and_a_newer_format_is_told_apart():
    state = read_state(sample_with(("groups", "spot-a", "history", "boots"), [[1]]))
    assert str(state.unknown[0]).startswith("groups.spot-a.history.boots[0]: Expected")
    with pytest.raises(NewerState):
        read_state({STATE_KEY: '{"version": 2, "groups": "anything"}'})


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
    cut, text = fitted(whole, replica.policy)
    state = read_state({STATE_KEY: text, ACCOUNTS_KEY: accounts_text(cut.memory.accounts, ())})

    assert len(text.encode()) <= MOST_STATE_BYTES < len(state_text(whole))
    assert state.left_out[:2] == ("labels that nothing reads", "the ends of long errors")
    assert restarted(replica, state).view.failed.keys() == replica.view.failed.keys() == replica.status.keys()
    assert {tuple(each.node.labels) for each in state.memory.templates.values()} == {
        ("agentpool", "noise-3", "tier")
    }
    assert not is_news(cut, state)
    assert merge(state.memory, whole.memory).templates == whole.memory.templates


def test_when_groups_must_go_the_state_says_so_and_keeps_the_manual_holds():
    replica, whole = crowded(400, name_length=2000)
    _, text = fitted(whole, replica.policy)
    state = read_state({STATE_KEY: text})

    assert len(text) <= MOST_STATE_BYTES
    assert "the groups that failed least recently" in state.left_out
    assert 0 < len(state.memory.histories) < 400
    assert state.memory.manual_holds == whole.memory.manual_holds != ()
