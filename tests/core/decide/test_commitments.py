"""`upTo` in any resource, a class that comes again, `least-gpu-waste`, and what `check` says of prices and splits."""

from collections import Counter

import pytest

from expander.core.config.revision import validate_data
from tests.support import messages
from tests.support.deciding import Replica, decided, policy_of, request_of
from tests.support.files import write

CLASSES = "version: 1\nclasses: {spot: {name: spot}, on-demand: {name: od}}\n"
NODES = {
    "spot": messages.node(),
    "od-small": messages.node(cpu="4"),
    "od-large": messages.node(cpu="32", memory="128Gi"),
}


def grown(tiers, times, offered=("spot", "od-small"), **sizes):
    replica, chosen = Replica(f"{CLASSES}tiers: {tiers}", groups=NODES), []
    replica.sees()
    for name, nodes in sizes.items():
        replica.resizes(name.replace("_", "-"), nodes, nodes)
    for _ in range(times):
        chosen.append(replica.chooses(list(offered), nodes=NODES)[0])
        replica.resizes(chosen[-1], 1, 1)
    return chosen


def test_a_class_that_comes_again_gets_its_share_of_the_nodes_above_its_base():
    chosen = grown("[{use: on-demand, upTo: 3}, {split: {spot: 80, on-demand: 20}}]", 23)
    assert chosen[:4] == ["od-small"] * 3 + ["spot"]
    assert Counter(chosen[3:]) == {"spot": 16, "od-small": 4}


@pytest.mark.parametrize(("limit", "nodes"), [("cpu: 64", 8), ("memory: 160Gi", 2), ("cpu: 64, nodes: 4", 3)])
def test_a_commitment_counts_groups_of_several_sizes(limit, nodes):
    chosen = grown(f"[{{use: on-demand, upTo: {{{limit}}}}}, spot]", 10, od_large=1)
    assert chosen == ["od-small"] * nodes + ["spot"] * (10 - nodes)


def test_above_its_commitment_a_class_is_the_fallback_ahead_of_groups_in_no_tier():
    replica = Replica(CLASSES + "tiers: [{use: on-demand, upTo: {cpu: 4}}, spot, on-demand]", groups=NODES)
    replica.resizes("od-small", 1, 1)
    assert replica.chooses(["other", "od-small"], nodes=NODES) == ["od-small"]


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("{cpus: 64}", 'Did you mean "cpu"'),
        ("{memory: 256}", "with a unit"),
        ("{memory: 256GB}", "not a quantity"),
        ("{cpu: -1}", "0 or more"),
        ("64Gi", "or resources such as"),
        ("{}", "or resources such as"),
    ],
)
def test_a_wrong_limit_is_an_error_at_its_line(limit, words):
    (problem,) = validate_data({"policy": f"{CLASSES}tiers:\n- use: spot\n  upTo: {limit}"}).problems
    assert (problem.severity, problem.line) == ("error", 5) and words in problem.message


@pytest.mark.parametrize(("gpus", "chosen"), [(1, ("one",)), (8, ("eight",)), (0, ("none",))])
def test_least_gpu_waste_keeps_the_group_with_the_fewest_idle_gpus(gpus, chosen):
    pod = messages.pod()
    pod["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": str(gpus)}}
    sizes = {name: count for name, count in (("none", 0), ("one", 1), ("eight", 8)) if count >= gpus}
    nodes = {name: messages.node(capacity={"nvidia.com/gpu": str(count)}) for name, count in sizes.items()}
    request = request_of(list(sizes), pods=[pod], nodes=nodes)
    assert decided(policy_of("version: 1\ntieBreakers: [least-gpu-waste]"), request).groups == chosen


def test_check_warns_of_cheapest_without_prices_unless_they_are_live(run, tmp_path):
    policy = write(tmp_path / "policy.yaml", "version: 1\ntieBreakers: [cheapest]\n")
    assert ":2: warning: cheapest does nothing" in run("check", policy).stdout
    assert run("check", policy, "--live-prices").stdout == "OK\n"


def test_check_says_what_a_workloads_split_counts_and_prints_no_affinity_for_it(run, tmp_path):
    workload = (
        "{name: web, pods: {namespaces: a}, tiers: [{split: {spot: 7, on-demand: 3}}], otherwise: wait}"
    )
    printed = run("check", write(tmp_path / "policy.yaml", f"{CLASSES}workloads: [{workload}]")).stdout
    assert "counts all nodes of its classes" in printed and "nodeAffinity" not in printed
