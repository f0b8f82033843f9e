"""A view reuses the work of the one before it, and is the same as one that is worked out from nothing."""

from random import Random

import pytest

from expander.core.decide.answer import answer_in_a_hurry
from expander.core.decide.call import Call
from expander.core.holds.view import look
from tests.support.deciding import Replica, group, request_of
from tests.support.messages import node

POLICY = """
version: 1
classes:
  spot: {name: spot}
  od: {name: od}
  red: {labels: team=red}
  blue: {labels: team=blue}
  banned: {labels: team=none}
never: [banned]
tiers: [spot, od]
workloads:
  - {name: red, pods: {namespaces: [red]}, tiers: [red]}
  - {name: both, pods: {namespaces: [blue]}, tiers: [blue, red]}
"""
GROUPS = [*(f"spot-{n}" for n in range(6)), "od-0", "od-1"]


def labelled(rng):
    team, zone = rng.choice(["red", "blue", "green", "none"]), rng.choice("ab")
    return node(labels={"team": team, "topology.kubernetes.io/zone": zone})


def shown(view):
    return view.holds, view.expires, [(t.members, t.class_holds) for t in view.ladders.values()]


def members_one_by_one(view, tiers):
    members = {}
    for name in view.groups:
        if tiers.class_of(name) and not view.ranking.barred(name):
            members[tiers.class_of(name)] = (*members.get(tiers.class_of(name), ()), name)
    return members


@pytest.mark.parametrize("failover", ["auto", "{for: 4m}", "{for: 4m, groups: 2, after: 3m}"])
@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens(failover, seed):
    rng, replica = Random(seed), Replica(f"{POLICY}failover: {failover}", groups=GROUPS)
    nodes, held_classes = {name: labelled(rng) for name in GROUPS}, set()
    happenings = [
        lambda name: replica.fails(name),
        lambda name: replica.sees({name: group("Backoff", error="no capacity")}),
        lambda name: replica.resizes(name, target=1),
        lambda name: replica.boots(name, 2),
        lambda name: replica.answers(GROUPS, nodes=nodes | {name: labelled(rng)}),
        lambda _: replica.waits(2),
        lambda _: setattr(replica, "now", replica.now + rng.uniform(0, 400)),
    ]
    for _ in range(120):
        rng.choice(happenings)(rng.choice(GROUPS))
        view = replica.view = replica.view.at(replica.now)
        assert shown(view) == shown(look(view.memory, view.policy, replica.now))
        assert all(each.members == members_one_by_one(view, each) for each in view.ladders.values())
        assert all(t.rank(g) == t.position(g).rank for t in view.ladders.values() for g in GROUPS)
        held_classes |= {hold.name for hold in view.holds if hold.kind == "class"}
    assert "spot" in held_classes


@pytest.mark.parametrize(
    ("labels", "expected", "unknown"),
    [
        ({"team": "red", "size": "big"}, "both", ()),
        ({"team": "blue", "size": "small"}, "either", ()),
        ({"team": "green", "size": "big"}, "not-red", ()),
        ({"team": "red"}, "either", ()),
        ({"size": ""}, "empty", ()),
        ({}, "not-red", ()),
        (None, None, ("both", "either", "empty", "not-red")),
    ],
)
def test_the_index_of_labels_passes_over_no_class(labels, expected, unknown):
    classes = """
      both: {labels: 'team=red,size=big'}
      either: {labels: 'team in (red, blue)'}
      empty: {labels: size=}
      not-red: {labels: team!=red}
    """
    replica = Replica(f"version: 1\nclasses:{classes}\ntiers: [both, either, empty, not-red]", groups=["a"])
    replica.answers(["a"], nodes={} if labels is None else {"a": node(labels=labels)})
    assert (replica.view.top.class_of("a"), replica.view.top.position("a").unknown) == (expected, unknown)


def test_new_labels_of_one_group_classify_no_other_group_again(monkeypatch):
    replica = Replica(f"{POLICY}failover: auto", groups=GROUPS)
    nodes = {name: node(labels={"team": "red"}) for name in GROUPS}
    replica.sees()
    replica.answers(GROUPS, nodes=nodes)
    asked, ladder = [], type(replica.view.top.ladder)
    classes_of = ladder.classes_of
    monkeypatch.setattr(ladder, "classes_of", lambda *args: asked.append(args[1]) or classes_of(*args))
    replica.answers(GROUPS, nodes=nodes | {"od-1": node(labels={"team": "blue"})})
    assert asked == ["od-1"]


def test_a_hurried_call_reads_labels_only_if_a_group_is_new():
    replica = Replica(POLICY, groups=GROUPS)
    replica.answers(GROUPS, nodes=dict.fromkeys(GROUPS, node()))
    banned = node(labels={"team": "none"})

    def chooses(*groups):
        call = Call(request_of(groups, nodes={groups[0]: banned}), replica.now)
        return answer_in_a_hurry(replica.view, call, "late").decision.groups

    assert (chooses("spot-0", "od-0"), chooses("spot-new", "od-0")) == (("spot-0",), ("od-0",))


def test_labels_of_groups_that_came_and_went_do_not_pile_up():
    replica = Replica(POLICY, groups=GROUPS)
    replica.sees()
    replica.answers(GROUPS, nodes=dict.fromkeys(GROUPS, node()))
    for number in range(100):
        replica.answers([f"new-{number}"], nodes={f"new-{number}": node()})
    assert set(GROUPS) < set(replica.view.memory.templates)
    assert len(replica.view.memory.templates) < 40
