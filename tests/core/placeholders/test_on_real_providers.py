"""Placeholders with the labels of real providers, and among other people's scale-ups."""

import pytest

from expander.core.model.marks import marks
from tests.core.placeholders.test_hedges_and_probes import overdue
from tests.support import messages
from tests.support.deciding import group
from tests.support.planning import AUTO, MOVE_BACK, Planner, template

TWO = ("spot-a", "on-demand")


def moving_back(*samples):
    """Each sample is a node's id, or "" for the template, and its labels."""
    planner = Planner(MOVE_BACK, TWO, nodes={"spot-a": messages.node()})
    for provider_id, labels in samples:
        planner.nodes["spot-a"] = messages.real_node(provider_id, messages.node(labels=labels))
        planner.is_shown(planner.nodes)
    planner.has("on-demand", 1)
    return planner


@pytest.mark.parametrize(
    "samples",
    [
        [("1", {"doks.digitalocean.com/node-id": "1"})],
        [
            (
                "1",
                {
                    "displayName": "oke-1",
                    "internal_addr": "10.0.0.1",
                    "oci.oraclecloud.com/fault-domain": "1",
                },
            )
        ],
        [("1", {"cattle.io/machine-name": "m1"})],
        [("", {"aks-managed-poolName": "spot", "aks-managed-orchestrator": "1.36"})],
        [("", {"cluster-name": "shop", "nodegroup-name": "spot", "amiType": "AL2", "capacityType": "SPOT"})],
        [("", {"hcloud/node-group": "spot"})],
        [("1", {"machine": "1"}), ("2", {"machine": "2"}), ("2", {"machine": "2"})],
        [("", {"cost-centre": "7"}), ("1", {}), ("", {"cost-centre": "7"})],
        [("1", {"kubernetes.azure.com/scalesetpriority": "spot"}), ("", {"Name": "spot"})],
        [("1", {"lifecycle": "normal"}), ("2", {"lifecycle": "spot"})],
    ],
    ids=[
        "DigitalOcean",
        "OKE",
        "Rancher",
        "Azure",
        "EKS",
        "Hetzner",
        "of one node",
        "of the template",
        "emptied",
        "mixed",
    ],
)
def test_it_asks_only_for_labels_that_every_new_node_has(samples):
    planner = moving_back(*((name, labels | {"pool": "spot"}) for name, labels in samples))
    planner.minutes_until_it_makes("move-back")
    assert planner.selectors["move-back-1"].labels == {"pool": "spot"}


def test_a_label_that_cluster_api_copies_to_its_nodes_will_do():
    planner = moving_back(("", {"node.cluster.x-k8s.io/pool": "spot"}))
    planner.minutes_until_it_makes("move-back")
    assert planner.selectors["move-back-1"].labels == {"node.cluster.x-k8s.io/pool": "spot"}


@pytest.mark.parametrize(
    "own", [{"node-group": "od"}, {"kubernetes.azure.com/agentpool": "od"}, {"example.com/pool": "od"}, {}]
)
def test_a_hedge_for_an_empty_scale_set_selects_none_of_its_tags(own):
    tags = {"Name": "od", "Environment": "prod", "aks-managed-poolName": "od", "lifecycle": "normal"}
    planner = Planner(groups=TWO, nodes={"on-demand": messages.node(labels=tags | own)})
    planner.orders("spot-a")
    planner.acts_for(5)
    assert [each.labels for each in planner.selectors.values()] == ([own] if own else [])
    assert any("node-group" in warning for warning in planner.plans().warnings) == (not own)


def test_one_whose_node_came_and_did_not_fit_buys_no_second_and_the_next_follows_that_node():
    planner = moving_back(("", {"example.com/wrongly-declared": "1", "team": "spot"}))
    planner.minutes_until_it_makes("move-back")
    pod = messages.pod("ours", labels=dict(marks("move-back", "order", "spot-a")))
    call = {"options": [{"nodeGroupId": "spot-a", "pods": [pod]}]}
    assert planner.is_called(call).groups == ("spot-a",)
    planner.boots("spot-a", 2)
    assert planner.is_called(call).groups == ()
    planner.nodes["spot-a"] = messages.real_node("1", messages.node(labels={"team": "spot"}))
    planner.is_shown(planner.nodes)
    planner.minutes_until_it_makes("move-back")
    assert planner.result("move-back-1") == "failed"
    assert planner.selectors["move-back-2"].labels == {"team": "spot"}


def test_no_hedge_orders_what_the_autoscaler_has_ordered_again_itself():
    planner = Planner()
    planner.orders("spot-a", 3)
    planner.waits(1)
    planner.now += 10
    planner.status["spot-a"] = group("Backoff", target=3, min_size=3)
    planner.orders("on-demand", 3, offered={"on-demand": 3})
    planner.resizes("on-demand", ready=3)
    assert [name for name, _, _ in planner.acts_for(14) if name.startswith("hedge")] == []


def test_a_hedge_stays_while_its_group_grows_for_other_pods():
    planner = overdue()
    assert planner.acts() == [("hedge-1", "on-demand", 3)]
    planner.now += 1
    planner.orders("on-demand", 3, offered={"on-demand": 3})
    assert (planner.acts(), planner.result("hedge-1")) == ([], None)
    planner.resizes("on-demand", target=3)
    planner.acts()
    assert planner.record("hedge-1").detail.startswith("The autoscaler ordered 3 nodes")


def test_an_order_is_hedged_however_many_other_calls_come_first():
    planner = Planner()
    planner.orders("spot-a", 3)
    for number in range(270):
        planner.now += 1
        planner.is_called({"options": [{"nodeGroupId": "spot-b", "pods": [messages.pod(f"other-{number}")]}]})
    planner.waits(1)
    assert planner.acts() == [("hedge-1", "on-demand", 3)]
    assert len(planner.view.memory.calls) < 100


GPU_TAINT = "nvidia.com/gpu"


@pytest.mark.parametrize("is_shown_by_a_call", [True, False], ids=["by a call", "by a taint"])
@pytest.mark.parametrize(("in_use", "is_probed"), [("on-demand", False), ("on-demand-gpu", True)])
def test_only_a_class_that_work_has_left_is_probed(is_shown_by_a_call, in_use, is_probed):
    gpus = ("spot-gpu", "on-demand-gpu")
    nodes = {} if is_shown_by_a_call else {name: template(name, [GPU_TAINT]) for name in gpus}
    planner = Planner(AUTO, (*gpus, "on-demand"), nodes=nodes)
    planner.has(in_use, 2)
    if is_shown_by_a_call:
        planner.orders("spot-gpu", offered=dict.fromkeys(gpus, 1))
        planner.sees({"spot-gpu": group()})
    planner.fails("spot-gpu")
    for number in range(70):
        planner.now += 1
        planner.is_called(
            {"options": [{"nodeGroupId": "on-demand", "pods": [messages.pod(f"cpu-{number}")]}]}
        )
    assert (("probe-1", "spot-gpu", 1) in planner.acts_for(10)) == is_probed
