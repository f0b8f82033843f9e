"""Failover behind an autoscaler that gives each new node to the smallest look-alike of the chosen group."""

import pytest

from expander.core.cluster.status import Status
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.diversions import diverted_text
from expander.core.formats.inputs import Inputs, inputs_of, stored_inputs
from expander.core.formats.story import story
from expander.core.holds.changes import after_merge
from expander.core.holds.view import build_view
from expander.core.model.snapshot import Snapshot
from expander.observe.events.of_holds import HoldEvents
from expander.service.expander import Expander
from tests.support.deciding import Replica, group, request_of
from tests.support.files import SPOT_FIRST
from tests.support.messages import node, pod

SPOT = ["spot-a", "spot-b", "spot-c"]
ALL = [*SPOT, "od"]
AUTO = "version: 1\nfailover: auto\n"


def of_types(**types):
    key = "node.kubernetes.io/instance-type"
    return {name: node(labels={key: types.get(name[-1], "m5.xlarge")}) for name in ALL}


def cluster(a=2, b=5, c=5, nodes=None, policy=AUTO):
    """spot-a has had a node on order for a minute, so a call chooses the others."""
    replica = Replica(policy, SPOT_FIRST, ALL)
    replica.is_shown(nodes or of_types())
    sizes = zip(SPOT, (a - 2, b, c), strict=True)
    replica.sees({name: group(target=size, ready=size) for name, size in sizes})
    replica.resizes("spot-a", target=1)
    replica.waits(1)
    return replica


def diverts(replica):
    """Returns the time of the call."""
    called_at = replica.now
    assert "spot-a" not in replica.chooses(ALL, pods=[pod("first")])
    replica.resizes("spot-a", target=1)
    return called_at


def silently_out(**details):
    replica = cluster(**details)
    diverts(replica)
    replica.waits(5)
    assert list(replica.holds) == ["spot-a"]
    return replica


@pytest.mark.parametrize(
    ("sizes", "nodes", "chosen"),
    [
        ((2, 5, 5), 1, ["od"]),
        ((2, 5, 5), 4, ["od"]),
        ((2, 5, 5), 5, ["spot-b", "spot-c"]),
        ((2, 2, 2), 1, ["spot-b", "spot-c"]),
        ((2, 3, 2), 1, ["spot-c"]),
        ((2, 3, 1), 1, ["spot-b", "spot-c"]),
    ],
)
def test_the_tier_is_left_only_if_the_whole_order_would_go_to_the_dead_group(sizes, nodes, chosen):
    replica = silently_out(**dict(zip("abc", sizes, strict=True)))
    assert replica.chooses(ALL, pods=[pod()], node_count=nodes) == chosen


def test_the_decision_and_the_story_name_the_group_that_would_take_the_order():
    replica = silently_out()
    assert "its whole order to what is held: spot-a" in replica.decides(ALL, pods=[pod()]).left_best_tier
    assert "also orders from what is held: spot-a." in " ".join(story(replica.view, replica.now)["sentences"])


def test_without_a_sign_of_balancing_the_other_zones_are_used():
    replica = cluster()
    replica.waits(5)
    assert (list(replica.holds), replica.chooses(ALL, pods=[pod()])) == (["spot-a"], ["spot-b", "spot-c"])


def test_a_sign_of_balancing_is_forgotten_after_a_day():
    replica = cluster()
    diverts(replica)
    replica.resizes("spot-a", ready=2)
    for hours, chosen in ((23, ["od"]), (1, ["spot-b", "spot-c"])):
        replica.now += hours * 3600
        replica.sees()
        replica.resizes("spot-a", target=1)
        replica.waits(6)
        assert replica.chooses(ALL, pods=[pod()]) == chosen
        replica.resizes("spot-a", ready=1)


def test_a_release_sets_the_sign_of_balancing_aside():
    replica = silently_out()
    replica.is_told_to_release()
    replica.resizes("spot-a", target=1)
    replica.waits(6)
    assert (list(replica.holds), replica.chooses(ALL, pods=[pod()])) == (["spot-a"], ["spot-b", "spot-c"])


def test_an_order_that_times_out_in_this_loop_no_longer_counts_towards_the_groups_size():
    replica = silently_out(b=2, c=2)
    replica.waits(7)
    replica.boots("spot-b", 0)
    assert replica.chooses(ALL, pods=[pod()]) == ["spot-c"]
    replica.waits(2)
    assert replica.chooses(ALL, pods=[pod()]) == ["od"]


def test_a_group_that_reports_errors_costs_no_on_demand_node():
    replica = cluster()
    diverts(replica)
    replica.fails("spot-a")
    assert (list(replica.holds), replica.chooses(ALL, pods=[pod()])) == (["spot-a"], ["spot-b", "spot-c"])


def test_a_dead_group_takes_no_order_when_it_is_not_offered_or_a_pod_does_not_fit_it():
    replica = silently_out()
    assert replica.chooses(ALL[1:], pods=[pod()]) == ["spot-b", "spot-c"]
    pods = {"spot-a": [pod("any")], "spot-b": [pod("any"), pod("zonal")], "od": [pod("any"), pod("zonal")]}
    options = [{"nodeGroupId": name, "nodeCount": 1, "pods": fitting} for name, fitting in pods.items()]
    assert replica.chooses({"options": options}) == ["spot-b"]


def test_with_no_lower_tier_the_order_is_placed_all_the_same():
    decision = silently_out().decides(SPOT, pods=[pod()])
    assert (decision.groups, decision.steps[-1].name) == (("spot-b", "spot-c"), "priority")


def test_another_instance_type_is_used_unless_balancing_has_crossed_types():
    assert silently_out(nodes=of_types(c="m6i.xlarge")).chooses(ALL, pods=[pod()]) == ["spot-c"]
    crossed = silently_out(nodes=of_types(b="m5a.xlarge", c="m6i.xlarge"))
    assert crossed.chooses(ALL, pods=[pod()]) == ["od"]


@pytest.mark.parametrize(("with_placeholders", "chosen"), [(False, ("od",)), (True, ("spot-b", "spot-c"))])
def test_placeholders_keep_the_tier_and_a_record_replays_either_way(with_placeholders, chosen):
    replica = silently_out()
    call = Call(request_of(ALL, pods=[pod()]), replica.now, with_placeholders=with_placeholders)
    decided = answer(replica.view, call)
    recorded, memory = inputs_of(stored_inputs(Inputs(decided.call, decided.decided_on)))
    replayed = answer(build_view(memory, replica.policy, recorded.now), recorded)
    assert decided.decision.groups == replayed.decision.groups == chosen


def test_another_replica_learns_which_group_grew():
    replica, other = cluster(), cluster()
    called_at = diverts(replica)
    other.view = after_merge(other.view, replica.view.memory, replica.now)
    assert diverted_text(called_at, other.view.memory).startswith("The autoscaler grew spot-a (+1), which")
    assert diverted_text(called_at - 1, other.view.memory) is None


def resized_by_hand(replica):
    replica.sees({"spot-a": group(target=2)})


def grown_past_the_chosen(replica):
    replica.resizes("spot-a", target=6)


def grown_two_loops_later(replica):
    replica.sees()
    replica.sees()
    replica.resizes("spot-a", target=1)


def grown_while_unwatched(replica):
    replica.now += 120
    replica.resizes("spot-a", target=1)


@pytest.mark.parametrize(
    "change", [resized_by_hand, grown_past_the_chosen, grown_two_loops_later, grown_while_unwatched]
)
def test_growth_that_balancing_does_not_explain_is_no_sign_of_it(change):
    replica = cluster()
    replica.chooses(ALL, pods=[pod()])
    change(replica)
    assert replica.view.memory.past("spot-a").diversions == ()


def test_a_status_that_comes_one_call_late_is_no_sign_of_balancing():
    replica = cluster()
    assert replica.chooses(["spot-a", "od"], pods=[pod("first")]) == ["spot-a"]
    replica.sees()
    assert replica.chooses(ALL, pods=[pod("second")]) == ["spot-b", "spot-c"]
    replica.resizes("spot-a", target=1)
    assert replica.view.memory.past("spot-a").diversions == ()


def test_an_order_that_goes_to_a_held_group_is_announced_once():
    now, events = 1000.0, []
    expander = Expander(clock=lambda: now)
    announcer = HoldEvents(expander, events.append)
    expander.config_changed(Snapshot("name", "1", "uid", {"priorities": SPOT_FIRST, "policy": AUTO}))
    others = {name: group(target=5, ready=5) for name in ALL[1:]}
    for minute, target in enumerate((0, 1, 2, 2, 2, 2, 2, 3, 3, 3)):
        now += 60
        expander.status_changed(Status(others | {"spot-a": group("InProgress", target)}))
        announcer.tick()
        if minute in (1, 6):
            expander.answer(request_of(ALL, pods=[pod()], node_count=9), "grpc")
    (event,) = [each for each in events if each.reason == "ScaleUpDiverted"]
    assert "held. The autoscaler grew spot-a (+1)" in event.message
