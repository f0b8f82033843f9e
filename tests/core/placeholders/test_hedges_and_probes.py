"""When a hedge, a cover and a probe are made, where they go, and how they end."""

import pytest

from tests.support import messages
from tests.support.deciding import group, policy_of
from tests.support.planning import AUTO, GROUPS, SPOT, TIERS, Planner, template

BATCH = AUTO + "workloads: [{name: batch, pods: {namespaces: batch}, tiers: [spot], otherwise: wait}]\n"


def overdue(nodes=3, policy=AUTO, **details):
    planner = Planner(policy)
    planner.orders("spot-a", nodes, **details)
    planner.waits(5)
    return planner


def with_spot_held(policy=AUTO):
    """For 7.5 minutes, with a node of on-demand in use."""
    planner = Planner(policy)
    planner.has("on-demand", 1)
    planner.fails("spot-a")
    planner.fails("spot-b")
    return planner


def test_nothing_is_made_while_nodes_come_in_time():
    planner = Planner()
    planner.orders("spot-a", 3)
    assert planner.acts_for(4) == []
    planner.resizes("spot-a", ready=3)
    assert planner.acts_for(60) == []


def test_an_overdue_order_is_hedged_once_and_then_covered_until_just_before_its_timeout():
    planner = overdue()
    assert planner.acts() == [("hedge-1", "on-demand", 3)]
    planner.resizes("on-demand", target=3)
    assert planner.acts() == [("hedge-cover-1", "spot-a", 3)]
    assert planner.result("hedge-1") == "ordered"
    planner.resizes("on-demand", ready=3)
    assert planner.acts_for(9) == []
    assert list(planner.jobs) == ["hedge-cover-1"]
    assert planner.acts_for(1) == []
    assert (planner.jobs, planner.result("hedge-cover-1")) == ({}, "covered")


@pytest.mark.parametrize("change", [{"ready": 1}, {"target": -3}])
def test_a_cover_goes_once_a_node_comes_or_the_order_is_dropped(change):
    planner = overdue()
    planner.acts()
    planner.resizes("on-demand", target=3)
    planner.acts()
    planner.resizes("spot-a", **change)
    assert (planner.acts(), planner.jobs) == ([], {})


def test_only_the_missing_nodes_are_hedged_in_the_size_of_the_other_group():
    planner = Planner()
    planner.orders("spot-a", 8, offered={"spot-a": 8, "on-demand": 4})
    planner.waits(2)
    planner.resizes("spot-a", ready=2)
    assert planner.acts_for(3) == [("hedge-1", "on-demand", 3)]


def test_a_sibling_that_has_delivered_since_is_preferred_to_the_next_tier():
    planner = overdue()
    planner.boots("spot-c", 2)
    assert planner.acts() == [("hedge-1", "spot-c", 3)]


def test_a_hedge_goes_only_where_the_pods_were_offered():
    assert overdue(offered={"spot-a": 3}).acts() == []
    assert overdue(offered={"spot-a": 3, "spot-b": 3}).acts() == [("hedge-1", "spot-b", 3)]


def test_a_group_that_was_offered_for_other_pods_gets_no_hedge():
    planner = Planner()
    web, other = messages.pod("web"), messages.pod("other")
    options = [
        {"nodeGroupId": g, "nodeCount": 1, "pods": [p]} for g, p in (("spot-a", web), ("on-demand", other))
    ]
    planner.is_called({"options": options})
    planner.resizes("spot-a", target=1)
    assert planner.acts_for(10) == []


def test_a_waiting_workload_is_hedged_only_within_its_tiers():
    assert overdue(policy=BATCH, namespace="batch").acts() == [("hedge-1", "spot-b", 3)]
    assert overdue(policy=BATCH, namespace="batch", offered={"spot-a": 3, "on-demand": 3}).acts() == []


def test_a_resize_by_hand_is_not_hedged():
    planner = Planner()
    planner.orders("spot-b")
    planner.waits(2)
    planner.resizes("spot-b", ready=1)
    planner.resizes("spot-a", target=5)
    assert planner.acts_for(10) == []


@pytest.mark.parametrize("policy", [TIERS, TIERS + "failover: {}", AUTO + "never: [on-demand]"])
def test_a_hedge_needs_auto_and_respects_never(policy):
    assert overdue(policy=policy, offered={"spot-a": 3, "on-demand": 3}).acts() == []


def test_a_hedge_respects_up_to_and_the_maximum():
    capped = AUTO.replace("[spot, on-demand]", "[spot, {use: on-demand, upTo: 2}]")
    assert overdue(policy=capped).acts() == [("hedge-1", "on-demand", 2)]
    planner = overdue()
    planner.sees({"on-demand": group(max_size=1)})
    assert planner.acts() == [("hedge-1", "on-demand", 1)]


def test_a_hedge_is_withdrawn_when_the_nodes_come_after_all():
    planner = overdue()
    planner.acts()
    planner.resizes("spot-a", ready=3)
    assert (planner.acts(), planner.jobs, planner.result("hedge-1")) == ([], {}, "withdrawn")


def test_a_hedge_that_is_ignored_tries_each_other_group_once():
    planner = overdue(offered={"spot-a": 3, "spot-b": 3, "on-demand": 3})
    assert planner.acts() + planner.acts_for(10) == [("hedge-1", "on-demand", 3), ("hedge-2", "spot-b", 3)]
    assert planner.result("hedge-1") == "not-ordered"


def test_a_hedge_whose_own_order_is_overdue_is_hedged():
    planner = Planner(groups=("spot-a", "on-demand-a", "on-demand-b"))
    planner.orders("spot-a", 2)
    assert planner.acts_for(5) == [("hedge-1", "on-demand-a", 2)]
    planner.resizes("on-demand-a", target=2)
    assert planner.acts() + planner.acts_for(5) == [
        ("hedge-cover-1", "spot-a", 2),
        ("hedge-2", "on-demand-b", 2),
    ]


def test_a_probe_is_the_trial_and_real_pods_go_to_the_next_tier_meanwhile():
    planner = with_spot_held()
    assert planner.acts_for(6) == []
    assert planner.acts_for(1) == [("probe-1", "spot-c", 1)]
    planner.resizes("spot-c", target=1)
    planner.acts_for(2)
    assert planner.chooses(GROUPS) == ["on-demand"]
    planner.resizes("spot-c", ready=1)
    assert (planner.acts(), planner.result("probe-1")) == ([], "delivered")
    assert set(planner.chooses(GROUPS)) <= set(SPOT)


def test_a_silent_probe_is_covered_and_the_next_waits_for_the_longer_hold():
    planner = with_spot_held()
    planner.acts_for(7)
    planner.resizes("spot-c", target=1)
    assert planner.acts_for(5) == [("probe-cover-1", "spot-c", 1)]
    assert planner.result("probe-1") == "failed"
    planner.resizes("spot-c", target=-1)
    assert planner.minutes_until_it_makes("probe-2") == 44


def test_with_move_back_a_long_hold_is_probed_halfway():
    planner = with_spot_held(AUTO + "moveBack: {from: on-demand}")
    planner.acts_for(7)
    planner.resizes("spot-c", target=1)
    planner.acts_for(5)
    planner.resizes("spot-c", target=-1)
    assert planner.minutes_until_it_makes("probe-2") == 23


def test_there_is_no_probe_while_no_lower_tier_is_in_use():
    planner = with_spot_held()
    planner.has("on-demand", 1, min_size=1)
    assert planner.acts_for(30) == []


def test_a_probe_that_lands_on_an_old_node_proves_nothing_and_is_not_repeated_at_once():
    planner = with_spot_held()
    planner.acts_for(7)
    planner.binds("probe-1", "old")
    assert (planner.acts(), planner.result("probe-1")) == ([], "no-new-node")
    assert planner.minutes_until_it_makes("probe-2") == 23


def test_leaving_auto_withdraws_a_hedge():
    planner = overdue()
    planner.acts()
    planner.policy = policy_of(TIERS)
    assert (planner.acts(), planner.jobs) == ([], {})


def test_without_a_status_nothing_is_made_or_withdrawn():
    planner = overdue()
    planner.acts()
    planner.reads(None)
    assert (planner.acts(), list(planner.jobs)) == ([], ["hedge-1"])


@pytest.mark.parametrize(
    ("on_demand", "spot", "selector"),
    [
        ({"eks.amazonaws.com/nodegroup": "od", "team": "x"}, {}, {"eks.amazonaws.com/nodegroup": "od"}),
        (
            {"eks.amazonaws.com/capacityType": "ON_DEMAND"},
            {},
            {"eks.amazonaws.com/capacityType": "ON_DEMAND"},
        ),
        ({"lifecycle": "normal", "team": "x"}, {"team": "x"}, {"lifecycle": "normal"}),
        ({}, {"lifecycle": "spot"}, None),
        ({"topology.kubernetes.io/zone": "z"}, {}, None),
        ({"node.kubernetes.io/instance-type": "m5.large", "alpha.eksctl.io/instance-id": "i-1"}, {}, None),
    ],
)
def test_a_selector_uses_only_labels_that_every_node_of_the_group_will_have(on_demand, spot, selector):
    nodes = {
        "on-demand": messages.real_node("1", messages.node(labels=on_demand)),
        "spot-a": messages.node(labels=spot),
    }
    planner = Planner(groups=tuple(nodes), nodes=nodes)
    planner.orders("spot-a")
    planner.acts_for(5)
    assert [each.labels for each in planner.selectors.values()] == ([selector] if selector else [])
    assert any("node-group" in warning for warning in planner.plans().warnings) == (selector is None)


def test_groups_of_one_tier_that_look_alike_get_a_probe_unless_one_is_held_by_hand():
    planner = Planner(nodes=dict.fromkeys(SPOT, template("spot")))
    planner.has("on-demand", 1)
    planner.fails("spot-b")
    planner.fails("spot-c")
    planner.waits(7)
    assert [each.selector.others for each in planner.plans().make] == [("spot-b", "spot-c")]
    planner.acts()
    planner.is_told_to_hold("group", "spot-c", 60)
    assert (planner.acts_for(30), planner.result("probe-1")) == ([], "withdrawn")


def test_a_group_whose_labels_are_unknown_could_look_like_any_other():
    named = {"on-demand": messages.node(labels={"node-group": "od"})}
    for nodes, made in (({}, []), (named, [("hedge-1", "on-demand", 1)])):
        planner = Planner(nodes=nodes)
        planner.orders("spot-a")
        planner.sees({"newcomer": group()})
        assert planner.acts_for(5) == made
