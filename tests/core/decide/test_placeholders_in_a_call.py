"""Real pods go first, and a placeholder gets only its own group."""

import json

import pytest

from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.inputs import Inputs, StoredInputs, inputs_of, stored_inputs
from expander.core.model.carried import carried_by
from expander.core.model.marks import marks
from expander.core.syntax.shapes import compact_json, read_whole
from tests.support import messages
from tests.support.deciding import request_of
from tests.support.planning import AUTO, Planner

WEB = messages.pod("web", owner="ReplicaSet/web")
ALL_WAIT = AUTO + "workloads: [{name: all, pods: {namespaces: '*'}, tiers: [on-demand], otherwise: wait}]\n"


def ours(group, purpose="probe", stage="order"):
    return messages.pod("placeholder", labels=dict(marks(purpose, stage, group)), owner="Job/placeholder")


def offer(**pods):
    return {
        "options": [{"nodeGroupId": g.replace("_", "-"), "nodeCount": 1, "pods": p} for g, p in pods.items()]
    }


def with_spot_held(policy=AUTO):
    planner = Planner(policy)
    planner.fails("spot-a")
    planner.fails("spot-b")
    return planner


def test_a_probe_is_let_through_to_its_own_group_of_the_held_class():
    probe = ours("spot-c")
    decision = with_spot_held().is_called(offer(spot_a=[probe], spot_c=[probe]))
    assert (decision.groups, decision.outcome, decision.left_best_tier) == (("spot-c",), "placeholder", "")


def test_real_pods_go_first_and_never_ride_along_with_a_probe():
    assert with_spot_held().is_called(offer(spot_c=[ours("spot-c"), WEB], on_demand=[WEB])).groups == (
        "on-demand",
    )
    assert Planner().is_called(offer(spot_a=[ours("spot-a")], on_demand=[WEB])).groups == ("on-demand",)


def test_a_placeholder_is_no_workloads_pod():
    decision = Planner(ALL_WAIT).is_called(offer(spot_a=[ours("spot-a")]))
    assert (decision.groups, decision.waiting) == (("spot-a",), ())


def test_pods_that_wait_keep_no_placeholder_waiting():
    assert Planner(ALL_WAIT).is_called(offer(spot_a=[ours("spot-a")], spot_b=[WEB])).groups == ("spot-a",)


@pytest.mark.parametrize(("purpose", "groups"), [("probe", ()), ("move-back", ()), ("hedge", ("spot-a",))])
def test_only_a_hedge_may_carry_waiting_pods_outside_their_tiers_and_it_says_so(purpose, groups):
    decision = Planner(ALL_WAIT).is_called(offer(spot_a=[ours("spot-a", purpose), WEB]))
    assert decision.groups == groups
    assert [leak.groups for leak in decision.leaks] == ([groups] if groups else [])


def test_a_cover_orders_nothing():
    assert Planner().is_called(offer(spot_a=[ours("spot-a", stage="cover")])).groups == ()


def test_never_and_a_manual_hold_stop_a_placeholder():
    request, held = offer(spot_a=[ours("spot-a")]), Planner()
    held.is_told_to_hold("class", "spot", 10)
    assert held.is_called(request).groups == Planner(AUTO + "never: spot").is_called(request).groups == ()


def test_a_placeholder_is_not_among_the_pods_that_a_decision_carried():
    carried = carried_by(request_of(offer(spot_a=[ours("spot-a"), WEB])).options)
    assert ([each.owner for each in carried["pods"]], carried["otherPods"]) == (["ReplicaSet/web"], 0)


def test_a_replay_decides_the_same():
    planner, probe = with_spot_held(), ours("spot-c")
    call = Call(request_of(offer(spot_a=[probe], spot_c=[probe])), planner.now, with_placeholders=True)
    first = answer(planner.view, call)
    recorded = inputs_of(
        read_whole(
            json.loads(compact_json(stored_inputs(Inputs(first.call, first.decided_on)))), StoredInputs
        )
    )
    assert (
        answer(planner.view.remembering(recorded.memory, planner.now), recorded.call).decision
        == first.decision
    )
