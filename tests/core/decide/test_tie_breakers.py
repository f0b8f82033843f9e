from dataclasses import replace
from decimal import Decimal
from itertools import cycle

import pytest

from expander.core.cluster.reclaims import Pool
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.holds.changes import first_view
from expander.core.model.request import Option
from tests.support.deciding import Replica, decided, group, policy_of, request_of
from tests.support.messages import node, pod, real_node

ZONE = "topology.kubernetes.io/zone"
TYPE = "node.kubernetes.io/instance-type"


def offer(**options):
    """Each keyword is a group, and its value the node count, the pods and the node."""
    return {
        "options": [
            {"nodeGroupId": name, "nodeCount": n, "pods": pods} for name, (n, pods, _) in options.items()
        ],
        "nodes": {name: template for name, (_, _, template) in options.items() if template},
    }


def by(name, more=""):
    return Replica(f"version: 1\ntieBreakers: [{name}]\n{more}")


@pytest.mark.parametrize("name", sorted(set(BUILT_IN_TIE_BREAKERS) - {"random"}))
def test_with_nothing_to_go_on_all_are_kept(name):
    decision = by(name).decides(["b", "a"])
    assert decision.groups == ("b", "a")
    assert not decision.steps[-1].failed


def test_least_waste_adds_the_unused_shares_of_cpu_and_memory():
    pods = [pod(cpu="1", memory="2Gi")] * 3
    request = offer(
        roomy=(1, pods, node(cpu="4", memory="16Gi")),  # 1/4 + 10/16
        snug=(1, pods, node(cpu="4", memory="8Gi")),  # 1/4 + 2/8
        halves=(2, pods, node(cpu="2000m", memory="4Gi")),
        unknown=(1, pods, None),
    )
    decision = by("least-waste").decides(request)
    assert decision.groups == ("snug", "halves")
    assert decision.steps[-1].dropped == {
        "roomy": "waste 0.875 is above 0.5",
        "unknown": "its waste is unknown",
    }


def test_least_nodes_and_most_pods():
    request = offer(none=(0, [], None), few=(2, [pod()], None), many=(3, [pod("a"), pod("b")], None))
    assert by("least-nodes").chooses(request) == ["few"]
    assert by("most-pods").chooses(request) == ["many"]
    assert by("most-pods, least-nodes").chooses(request) == ["many"]


def test_random_can_pick_any():
    assert {tuple(by("random").chooses("abc", seed=seed)) for seed in range(20)} == {("a",), ("b",), ("c",)}


def test_cheapest_is_per_pod_exact_and_prefers_the_priced():
    prices = "prices: [{name: ^a, hourly: 0.1}, {name: ^b, hourly: 0.3}, {name: '^[a-c]', hourly: 0.2}]"
    one, two = [pod()], [pod("x"), pod("y")]
    replica = by("cheapest", prices)
    assert replica.chooses(offer(a=(3, two, None), b=(1, two, None), c=(1, one, None))) == ["a", "b"]
    assert replica.chooses(offer(unpriced=(1, two, None), c=(9, one, None))) == ["c"]


def test_preferred_affinity_sums_over_pods():
    pods = [pod("x", prefers=[(50, ZONE, "a")]), *(pod(f"y{n}", prefers=[(20, ZONE, "b")]) for n in range(3))]
    nodes = {zone: node(labels={ZONE: zone}) for zone in "abc"}
    assert by("preferred-affinity").chooses("abc", pods=pods, nodes=nodes) == ["b"]
    assert by("preferred-affinity").chooses("abc", pods=pods[:3], nodes=nodes) == ["a"]


def test_a_weight_out_of_range_spoils_only_its_own_pod():
    pods = [pod("x", prefers=[(10**400, ZONE, "a")]), pod("y", prefers=[(1, ZONE, "b")])]
    nodes = {zone: node(labels={ZONE: zone}) for zone in "ab"}
    assert by("preferred-affinity").chooses("ab", pods=pods, nodes=nodes) == ["b"]


def test_smallest_group():
    replica = by("smallest-group")
    replica.sees({"a": group(target=3), "b": group(target=1), "c": group(target=1)})
    assert replica.chooses("abc") == ["b", "c"]


def test_zone_balance_counts_the_whole_winning_tier_and_no_other():
    replica = by("zone-balance", "classes: {spot: {name: spot}}\ntiers: [spot]")
    targets = {"spot-a": 1, "spot-full-a": 5, "spot-b": 4, "od-b": 40}
    replica.sees({name: group(target=target) for name, target in targets.items()})
    nodes = {name: node(labels={ZONE: name[-1]}) for name in targets}
    assert replica.chooses(["spot-a", "spot-b", "od-b"], nodes=nodes) == ["spot-b"]


@pytest.mark.parametrize("labels", [{}, {ZONE: "0"}], ids=["no zone", "a fault domain"])
def test_zone_balance_takes_a_group_of_no_known_zone_for_a_zone_of_its_own(labels):
    replica = by("zone-balance")
    replica.sees({"full": group(target=9), "empty": group(), "used": group(target=2)})
    nodes = {"full": node(labels={ZONE: "a"}), "empty": node(labels=labels), "used": node(labels=labels)}
    assert replica.chooses(list(nodes), nodes=nodes) == ["empty"]


def test_zone_balance_does_not_follow_the_sample_of_a_group_in_several_zones():
    replica = by("zone-balance")
    replica.sees({"only-a": group(target=9), "only-b": group(target=3), "wide": group(target=2)})
    nodes = {name: node(labels={ZONE: name[-1]}) for name in ("only-a", "only-b")}
    replica.is_shown({"wide": real_node("1", node(labels={ZONE: "c"}))})
    for zone in "ab":
        nodes["wide"] = real_node(zone, node(labels={ZONE: zone}))
        assert replica.chooses(list(nodes), nodes=nodes) == ["wide"]


def test_smallest_group_takes_one_that_the_status_does_not_list_yet_for_empty():
    replica = by("smallest-group")
    replica.sees({"old": group(target=1)})
    assert replica.chooses(["old", "new"]) == ["new"]


@pytest.mark.parametrize(
    "sample",
    [node(), real_node("2", node(labels={TYPE: "m6", ZONE: "b", "lifecycle": "spot"}))],
    ids=["emptied", "mixed"],
)
def test_a_group_is_judged_by_the_nodes_that_it_has_had(sample):
    term = {"matchExpressions": [{"key": TYPE, "operator": "In", "values": ["m5"]}]}
    wishes = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    pods = [pod(affinity={"nodeAffinity": wishes})]
    request = request_of(offer(ours=(1, pods, sample), other=(1, pods, node())))
    for name, winner in (("least-reclaimed", "other"), ("preferred-affinity", "ours")):
        replica = by(name)
        replica.is_shown({"ours": real_node("1", node(labels={TYPE: "m5", ZONE: "a", "lifecycle": "spot"}))})
        call = Call(request, replica.now, reclaimed={Pool("m5", "a"): 2})
        assert answer(replica.view, call).decision.groups == (winner,)


def test_least_gpu_waste_counts_slices_of_a_gpu():
    pods = [pod(cpu="1")]
    request = offer(sliced=(1, pods, node(capacity={"nvidia.com/mig-1g.10gb": "7"})), plain=(1, pods, node()))
    assert by("least-gpu-waste").decides(request).groups == ("plain",)


def test_least_reclaimed_blames_only_the_spot_pool():
    def template(zone, lifecycle):
        return node(labels={ZONE: zone, "node.kubernetes.io/instance-type": "m5", "lifecycle": lifecycle})

    nodes = {
        "spot-a": template("a", "spot"),
        "spot-b": template("b", "spot"),
        "od-a": template("a", "normal"),
    }
    request = request_of(list(nodes), nodes=nodes)
    decision = decided(by("least-reclaimed").policy, request, reclaimed={Pool("m5", "a"): 2})
    assert decision.groups == ("spot-b", "od-a")


@pytest.mark.parametrize(
    ("step", "note"),
    [
        (lambda options, _: 1 / 0, "raised ZeroDivisionError"),
        (lambda options, _: options.clear(), "no option"),
        (lambda options, _: [], "no option"),
        (lambda options, _: ["a"], "raised AttributeError"),
        (lambda options, _: [options[0], Option("z")], '"z", which it was not offered'),
    ],
)
def test_a_faulty_step_is_skipped_and_the_next_one_runs(step, note):
    installed = {"faulty": step, "first": lambda options, _: cycle(options[:1])}
    policy = replace(policy_of("version: 1"), tie_breakers=tuple(installed))
    decision = answer(first_view(policy, 0), Call(request_of("ab"), 0), installed).decision
    assert decision.groups == ("a",)
    assert decision.steps[0].failed
    assert note in decision.steps[0].note


def container(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu}}, **more}


@pytest.mark.parametrize(
    ("spec", "cores"),
    [
        ({"containers": [container("1"), container("250m")]}, "1.25"),
        ({"initContainers": [container("2"), container("3")]}, "3"),
        ({"initContainers": [container("1", restartPolicy="Always"), container("100m")]}, "1.5"),
        ({"initContainers": [container("1", restartPolicy="Always"), container("2")]}, "3"),
        ({"initContainers": [container("2"), container("1", restartPolicy="Always")]}, "2"),
        ({"overhead": {"cpu": "100m"}}, "0.6"),
        ({"resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "1"}}, "5"),
    ],
)
def test_requests_count_as_the_scheduler_counts_them(spec, cores):
    (option,) = request_of("a", pods=[pod(cpu="500m", **spec)]).options
    assert option.pods[0].requests["cpu"] == Decimal(cores)
