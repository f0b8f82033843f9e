import json

from hypothesis import given
from hypothesis import strategies as st

from expander.core.decide.decide import by_priorities_alone
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.formats.inputs import Inputs, inputs_json
from expander.core.formats.replay import replay
from expander.core.formats.reply import choices_json
from expander.core.holds.view import look
from tests.support.deciding import Replica, group, policy_of
from tests.support.messages import node, pod

GROUPS = ["spot-a", "spot-b", "od-a", "od-b", "gpu-a", "other"]
CLASSES = {
    "spot": [{"name": ["spot"]}, {"capacityType": "spot"}],
    "od": {"name": ["od"], "except": ["gpu"]},
    "gpu": {"labels": "gpu"},
    "a": {"name": ["-a$"]},
}
PODS = [
    pod("web", prefers=[(5, "gpu", "1")]),
    pod("job", namespace="batch"),
    pod("big", cpu="3", labels={"x": "1"}),
]
NODES = [
    node(cpu="8"),
    node(labels={"gpu": "1"}),
    node(labels={"lifecycle": "spot", "topology.kubernetes.io/zone": "z"}),
]

names = st.sampled_from(list(CLASSES))
tiers = st.lists(
    names
    | st.fixed_dictionaries({"use": names, "upTo": st.integers(0, 5)})
    | st.fixed_dictionaries({"split": st.dictionaries(names, st.integers(1, 3), min_size=1)}),
    min_size=1,
    max_size=3,
)
workloads = st.lists(
    st.fixed_dictionaries(
        {
            "name": st.sampled_from("uvw"),
            "pods": st.sampled_from([{}, {"namespaces": ["batch"]}, {"labels": "x"}]),
            "tiers": tiers,
            "otherwise": st.sampled_from(["default", "wait"]),
        }
    ),
    unique_by=lambda workload: workload["name"],
)
policies = st.fixed_dictionaries(
    {"version": st.just(1), "classes": st.just(CLASSES), "prices": st.just([{"name": "-a", "hourly": 1}])},
    optional={
        "never": st.lists(names, max_size=2),
        "tiers": tiers,
        "workloads": workloads,
        "failover": st.sampled_from(
            [{}, "auto", {"auto": True, "bootTime": "30s"}, {"groups": 2}, {"for": "90s", "after": "1m"}]
        ),
        "tieBreakers": st.lists(st.sampled_from(list(BUILT_IN_TIE_BREAKERS)), max_size=3),
    },
)
priorities = st.dictionaries(st.integers(-2, 3), st.lists(st.sampled_from(["spot", "od", "-a", ".*"]))).map(
    json.dumps
)
offers = st.fixed_dictionaries(
    {
        "options": st.lists(
            st.fixed_dictionaries(
                {
                    "nodeGroupId": st.sampled_from(GROUPS),
                    "nodeCount": st.integers(0, 3),
                    "pods": st.lists(st.sampled_from(PODS), max_size=3),
                }
            ),
            min_size=1,
            unique_by=lambda option: option["nodeGroupId"],
        ),
        "nodes": st.dictionaries(st.sampled_from(GROUPS), st.sampled_from(NODES)),
    }
)
statuses = st.builds(
    group,
    st.sampled_from(["NoActivity", "InProgress", "Backoff"]),
    st.integers(0, 5),
    ready=st.integers(0, 2),
)


@st.composite
def clusters(draw):
    """A replica's memory after some statuses, calls, holds and releases, and the time."""
    replica = Replica("version: 1")
    for step in draw(
        st.lists(st.sampled_from(["status"] * 6 + ["call", "hold", "release", "silence"]), max_size=6)
    ):
        if step == "status":
            replica.sees(draw(st.dictionaries(st.sampled_from(GROUPS), statuses, max_size=3)))
        elif step == "call":
            replica.chooses(draw(offers))
        elif step == "hold":
            replica.is_told_to_hold(
                *draw(st.sampled_from([("group", "-a"), ("class", "spot"), ("labels", "gpu")])), 3
            )
        elif step == "release":
            replica.is_told_to_release(draw(st.sets(st.sampled_from(GROUPS))))
        replica.now += 400 if step == "silence" else 50
    return replica.view.memory, replica.now


def decided(policy, offer, cluster, priorities=None):
    replica = Replica("version: 1")
    memory, replica.now = cluster
    replica.view = look(memory, policy_of(policy and json.dumps(policy), priorities), replica.now)
    return replica.answers(offer, seed=7)


def decided(*inputs):
    return decided(*inputs).decision


def ids(offer):
    return [option["nodeGroupId"] for option in offer["options"]]


@given(policies, offers, clusters(), priorities)
def test_the_reply_is_a_subset_in_request_order_and_each_drop_has_a_reason(policy, offer, cluster, numbered):
    decision = decided(policy, offer, cluster, numbered)
    assert list(decision.groups) == [name for name in ids(offer) if name in decision.groups]
    explained = [name for step in decision.steps for name in step.dropped]
    assert sorted([*explained, *decision.groups]) == sorted(ids(offer))
    assert not any(step.failed for step in decision.steps)


@given(policies, offers, clusters())
def test_only_never_or_wait_empties_a_reply(policy, offer, cluster):
    decision = decided(policy, offer, cluster)
    assert (decision.outcome == "wait") == (not decision.options)
    patient = [workload | {"otherwise": "default"} for workload in policy.get("workloads", [])]
    without_wait = decided(policy | {"workloads": patient}, offer, cluster)
    barred = [name for step in without_wait.steps if step.name == "never" for name in step.dropped]
    assert bool(without_wait.options) == (barred != ids(offer))


@given(policies, offers, clusters(), st.randoms())
def test_shuffling_changes_no_set(policy, offer, cluster, rng):
    options = [option | {"pods": option["pods"][::-1]} for option in offer["options"]]
    rng.shuffle(options)
    shuffled = offer | {"options": options}
    assert set(decided(policy, shuffled, cluster).groups) == set(decided(policy, offer, cluster).groups)


@given(offers, clusters(), priorities)
def test_a_policy_of_just_its_version_changes_nothing(offer, cluster, numbered):
    decision = decided({"version": 1}, offer, cluster, numbered)
    assert decision == decided(None, offer, cluster, numbered)
    is_held_by_hand = any(step.name == "failover" for step in decision.steps)
    assert is_held_by_hand or decision.groups == by_priorities_alone(
        policy_of(priorities=numbered), ids(offer)
    )


@given(policies, offers, clusters())
def test_the_journal_keeps_all_that_any_policy_needs(policy, offer, cluster):
    _, call, memory, _ = decided({"version": 1}, offer, cluster)
    options = choices_json(decided(policy, offer, cluster).options)
    record = {"version": 1, "options": options, "inputs": inputs_json(Inputs(call, memory))}
    replayed = replay([json.dumps(record).encode()], policy_of(json.dumps(policy)))
    assert (replayed.total, replayed.changes) == (1, [])
