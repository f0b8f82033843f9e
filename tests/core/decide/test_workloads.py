"""Which pods a workload takes, how long they wait, and when they leak."""

import json

import msgspec
import pytest
import yaml

from expander.core.config.notes import notes_on
from expander.core.config.revision import validate_data
from expander.core.formats.inputs import StoredInputs, inputs_of
from expander.core.model.decision import Leak
from expander.core.model.request import Node
from expander.core.model.snapshot import Snapshot
from expander.observe.journal import Journal
from expander.service.expander import Expander
from tests.support.deciding import MINUTE, Replica, decided, policy_of, request_of
from tests.support.messages import pod

CLASSES = "version: 1\nclasses: {spot: {name: spot}, od: {name: od}}\ntiers: [od, spot]\nworkloads:\n"
BATCH = "- {name: batch, pods: {namespaces: batch}, tiers: spot, otherwise: wait, maxWait: 1h}\n"
PROD = "- {name: prod, pods: {namespaces: prod}, tiers: od, otherwise: wait}\n"


@pytest.mark.parametrize(
    ("rule", "selected", "others"),
    [
        (
            "{namespaces: [ci, team-*, '*-jobs-*']}",
            [{"namespace": name} for name in ("ci", "team-", "team-a", "x-jobs-y")],
            [{"namespace": name} for name in ("cid", "team", "my-team-a", "jobs")],
        ),
        (
            "{priorityClasses: [low, lower]}",
            [{"priorityClassName": "low"}, {"priorityClassName": "lower"}],
            [{"priorityClassName": "lowest"}, {"namespace": "low"}],
        ),
        (
            "{namespaces: a*, priorityClasses: ab}",
            [{"namespace": "ab", "priorityClassName": "ab"}],
            [{"namespace": "ab"}, {"priorityClassName": "ab"}],
        ),
        (
            "{requests: ['nvidia.com/*', amd.com/gpu]}",
            [
                {"requests": {name: "1"}}
                for name in ("nvidia.com/gpu", "nvidia.com/mig-3g.40gb", "amd.com/gpu")
            ],
            [{"requests": {"nvidia.com/gpu": "0"}}, {"requests": {"nvidia-com/gpu": "1"}}, {}],
        ),
        ("{resourceClaims: true}", [{"resourceClaims": [{"name": "card"}]}], [{"resourceClaims": []}, {}]),
        ("{resourceClaims: false}", [{}], [{"resourceClaims": [{"name": "card"}]}]),
        *(
            (
                f"{{namespaces: {namespaces}, labels: tier=low}}",
                [{"namespace": "ci", "labels": {"tier": "low"}}],
                [{"namespace": "ci", "labels": {"tier": "high"}}, {"labels": {"tier": "low"}}],
            )
            for namespaces in ("ci", "c*")
        ),
    ],
)
def test_a_rule_takes_its_pods_and_no_others_even_in_one_call(rule, selected, others):
    replica = Replica(CLASSES + f"- {{name: w, pods: {rule}, tiers: spot}}")
    pods = [pod(f"p{n}", **each) for n, each in enumerate(others + selected)]
    chosen = [replica.chooses(["spot", "od"], pods=[each]) for each in pods]
    assert chosen == [["od"]] * len(others) + [["spot"]] * len(selected)
    assert f"choosing for {len(selected)} pod" in replica.decides(["spot"], pods=pods).steps[0].note


@pytest.mark.parametrize(
    ("minutes", "offered", "chosen"),
    [
        (59, ["od"], []),
        (60, ["od"], ["od"]),
        (60, ["od", "spot"], ["spot"]),
        (-5, ["od"], []),
        (None, ["od"], []),
    ],
)
def test_max_wait_goes_by_the_pods_age(minutes, offered, chosen):
    replica = Replica(CLASSES + BATCH)
    created = None if minutes is None else replica.now - minutes * MINUTE
    decision = replica.decides(offered, pods=[pod(namespace="batch", created=created)])
    assert (list(decision.groups), decision.leaks) == (chosen, ())


def test_an_overdue_pod_does_not_take_held_spot_and_its_young_sibling_leaks():
    replica = Replica(CLASSES + BATCH + "failover: {}", groups=["spot-a", "spot-b", "od"])
    replica.fails("spot-a")
    young, old = (pod(f"p{age}", namespace="batch", created=replica.now - age * MINUTE) for age in (1, 61))
    assert replica.chooses(["spot-b", "od"], pods=[young]) == ["spot-b"]
    decision = replica.decides(["spot-b", "od"], pods=[young, old])
    assert (decision.groups, decision.leaks) == (("od",), (Leak("batch", ("od",), 1),))


@pytest.mark.parametrize(
    ("workloads", "leak"),
    [(BATCH + PROD, Leak("prod", ("spot",), 1)), (PROD + BATCH, Leak("batch", ("od",), 2))],
)
def test_the_later_workload_leaks_in_either_order(workloads, leak):
    pods = [pod("a", namespace="batch"), pod("b", namespace="batch"), pod("c", namespace="prod")]
    decision = Replica(CLASSES + workloads).decides(["spot", "od"], pods=pods)
    assert decision.leaks == (leak,)
    assert f"of workload {leak.workload} outside its tiers" in decision.steps[-1].note


def test_waiting_pods_are_named_alike_in_whatever_order_they_come():
    replica, pods = Replica(CLASSES + BATCH), [pod(name, namespace="batch") for name in "dbca"]
    for listed in (pods, pods[::-1]):
        (waiting,) = replica.decides(["od"], pods=listed).waiting
        assert waiting.some_pods == ("batch/a", "batch/b", "batch/c")


def test_nothing_leaks_if_the_pods_do_not_fit_or_do_not_wait():
    job, web = pod("job", namespace="batch"), pod("web", namespace="prod")
    options = [{"nodeGroupId": "spot", "pods": [job, web]}, {"nodeGroupId": "od", "pods": [web]}]
    assert Replica(CLASSES + PROD + BATCH).decides({"options": options}).leaks == ()
    patient = CLASSES + PROD + "- {name: batch, pods: {namespaces: batch}, tiers: spot}"
    assert Replica(patient).decides(["spot", "od"], pods=[job, web]).leaks == ()


@pytest.mark.parametrize(
    ("workloads", "severity", "words"),
    [
        ("- {name: w, pods: {}, tiers: od, maxWait: 1h}", "error", '"otherwise: wait"'),
        ("- {name: w, pods: {}, tiers: od, otherwise: wait, maxWait: 60}", "error", "not a duration"),
        ("- {name: w, pods: {}, tiers: od, otherwise: wait, maxWait: 0s}", "error", "longer than 0s"),
        ("- {name: w, pods: {namespaces: team-.*}, tiers: od}", "error", '"team-*"'),
        ("- {name: w, pods: {requests: nvidia.com/.*}, tiers: od}", "error", '"nvidia.com/*"'),
        ("- {name: w, pods: {resourceClaims: card}, tiers: od}", "error", "true or false"),
        ("- {name: w, pods: {priorityClasses: low-*}, tiers: od}", "error", "one exact name"),
        ("- pods: {namespaces: [*-ci]}\n  name: w\n  tiers: od", "error", '"*-ci" in single quotes'),
        ("- {name: w, pods: {}, tiers: od}\n" + PROD, "warning", 'never apply: "prod"'),
        ("- {name: w, pods: [{labels: a}, {namespaces: '*'}], tiers: od}\n" + PROD, "warning", "never apply"),
    ],
)
def test_mistakes(workloads, severity, words):
    problem = validate_data({"policy": CLASSES + workloads}).problems[0]
    assert (problem.severity, problem.line, words in problem.message) == (severity, 5, True), problem


NODES = {
    "spot-a": Node(labels={"lifecycle": "Ec2Spot", "pool": "a", "zone": "1"}),
    "spot-b": Node(labels={"lifecycle": "Ec2Spot", "pool": "b", "zone": "1"}),
    "od-a": Node(labels={"pool": "c", "zone": "2"}),
}
EKS = "eks.amazonaws.com/capacityType"


@pytest.mark.parametrize(
    ("conditions", "nodes", "expression"),
    [
        ("{labels: pool=a}", {}, ("pool", "In", ["a"])),
        ("{capacityType: spot}", {}, (EKS, "In", ["SPOT"])),
        ("{capacityType: on-demand}", {}, (EKS, "NotIn", ["SPOT"])),
        ("{name: spot}", {}, ("node-class", "In", ["c"])),
        ("{name: spot, labels: pool}", {}, ("node-class", "In", ["c"])),
        ("{capacityType: spot, labels: pool=a}", {}, ("node-class", "In", ["c"])),
        ("{name: spot}", NODES, ("lifecycle", "In", ["Ec2Spot"])),
        ("{capacityType: on-demand}", NODES, ("lifecycle", "NotIn", ["Ec2Spot"])),
        ("{name: -a}", NODES, ("pool", "In", ["a", "c"])),
    ],
)
def test_the_note_prints_an_affinity_that_allows_no_other_group(conditions, nodes, expression):
    workloads = "- {name: a, pods: {labels: a}, tiers: c}\n- {name: b, pods: {}, tiers: c, otherwise: wait}"
    (note,) = notes_on(policy_of(f"version: 1\nclasses: {{c: {conditions}}}\nworkloads:\n{workloads}"), nodes)
    affinity = yaml.safe_load(note.message.partition("affinity: ")[2])
    (term,) = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert (note.line, [tuple(each.values()) for each in term["matchExpressions"]]) == (5, [expression])


def test_a_replay_tells_pods_with_claims_from_their_like():
    expander, journal = Expander(), Journal("replica")
    policy = CLASSES + "- {name: w, pods: {resourceClaims: true}, tiers: spot}"
    expander.config_changed(Snapshot("name", "1", data={"policy": policy}))
    pods = [pod("plain"), pod("claiming", resourceClaims=[{"name": "card"}])]
    journal.answered(expander.answer(request_of(["od", "spot"], pods=pods), "grpc"), 0)
    recorded = msgspec.convert(json.loads(journal.newest_first()[0].whole())["inputs"], StoredInputs)
    assert decided(policy_of(policy), inputs_of(recorded).call.request).groups == ("spot",)
