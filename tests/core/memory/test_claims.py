"""A call is a claim, and the status is evidence."""

import pytest

from expander.core.formats.state import state_data
from expander.core.memory.sharing import shareable
from expander.core.memory.state import State
from tests.support import messages
from tests.support.deciding import Replica, group
from tests.support.planning import AUTO, GROUPS, MOVE_BACK, Planner, template

TRUE = {name: template(name) for name in GROUPS}
SWAPPED = TRUE | {"spot-a": TRUE["on-demand"], "on-demand": TRUE["spot-a"]}


def stored_templates(replica):
    memory = replica.view.memory
    return shareable(memory, memory, replica.now).templates


def pools(replica):
    return {name: each.node.labels["pool"] for name, each in stored_templates(replica).items()}


@pytest.mark.parametrize("tried", [group("InProgress", 1), group("Backoff")])
def test_templates_are_stored_once_the_autoscaler_has_tried_a_group_that_we_chose(tried):
    replica = Replica(AUTO, groups=GROUPS)
    replica.sees()
    assert "on-demand" not in replica.chooses(list(GROUPS), nodes=TRUE)
    replica.sees({"on-demand": tried})
    assert pools(replica) == {}
    replica.sees({"spot-b": tried})
    assert pools(replica) == {name: name for name in GROUPS}


def test_an_order_that_comes_long_after_a_call_does_not_bear_it_out():
    replica = Replica(AUTO, groups=GROUPS)
    replica.sees()
    replica.chooses(list(GROUPS), nodes=TRUE)
    replica.waits(2)
    replica.resizes("spot-a", target=1)
    assert pools(replica) == {}


@pytest.mark.parametrize("false", [SWAPPED, TRUE | {"spot-a": template("spot-a", pool="not a label!")}])
def test_placeholders_go_on_as_before_a_false_call(false):
    planner = Planner(MOVE_BACK)
    planner.has("on-demand", 1)
    planner.nodes = false
    planner.is_called({"options": [{"nodeGroupId": "spot-a"}]})
    assert planner.acts() == [("move-back-1", "spot-a", 1)]
    assert planner.selectors["move-back-1"].labels == {"pool": "spot-a"}


@pytest.mark.parametrize("calls", [(TRUE, SWAPPED), (SWAPPED, TRUE), (SWAPPED, TRUE, SWAPPED)])
def test_the_order_that_follows_a_true_call_does_not_bear_out_a_false_one(calls):
    planner = Planner()
    for nodes in calls:
        planner.now += 1
        planner.chooses(list(GROUPS), nodes=nodes)
    planner.resizes("spot-a", target=1)
    assert pools(planner) == {name: name for name in GROUPS}
    assert planner.view.memory.templates == stored_templates(planner)
    assert not any(each.varying for each in planner.view.memory.templates.values())


def test_a_false_call_does_not_outlast_the_next_one():
    policy = "version: 1\nclasses: {spot: {labels: pool=spot-a}}\ntiers: [spot]"
    replica = Replica(policy, groups=GROUPS)
    assert replica.chooses(list(GROUPS), nodes=SWAPPED) == ["on-demand"]
    assert replica.chooses(list(GROUPS), nodes=TRUE) == ["spot-a"]
    assert not any(each.varying for each in replica.view.memory.templates.values())


def test_groups_that_the_status_does_not_list_are_not_stored():
    planner = Planner()
    for call in range(10):
        names = [f"spot-invented-{call}-{number}" for number in range(400)]
        planner.nodes = TRUE | {name: template(name) for name in names}
        pods = [messages.pod("web")]
        planner.is_called({"options": [{"nodeGroupId": name, "pods": pods} for name in ("spot-a", *names)]})
        planner.resizes("spot-a", target=1)
    memory = planner.view.memory
    assert "invented" not in str(state_data(State(shareable(memory, memory, planner.now))))


@pytest.mark.parametrize(("cpu", "claimed", "pods"), [("4", 90, 1), ("1", 90, 5), ("1", 3, 3), ("16", 90, 1)])
def test_a_hedge_is_sized_by_the_capacity_of_the_late_order(cpu, claimed, pods):
    planner = Planner(nodes={"on-demand": template("on-demand", cpu=cpu)})
    planner.orders("spot-a", 1, offered={"spot-a": 1, "on-demand": claimed})
    assert planner.acts_for(5) == [("hedge-1", "on-demand", pods)]
