"""Placeholders in a call. Real pods are decided as if there were none, and go first."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from math import ceil

from expander.core.decide.call import Call
from expander.core.decide.decide import decide
from expander.core.decide.tie_breakers.context import StepFunction
from expander.core.decide.workloads import pending_demands
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.merge import calls_of_use
from expander.core.memory.placeholders import PastCall
from expander.core.model.decision import Decision, Shortlist
from expander.core.model.marks import GROUP_LABEL, PURPOSE_LABEL, STAGE_LABEL, fingerprint, is_placeholder
from expander.core.model.request import Option, Request, distinct_pods, group_ids
from expander.core.placeholders.own_order import nodes_ordered_for

_MOST_GROUPS_OF_A_CALL = 24


def without_placeholders(request: Request) -> Request:
    """The same object if it has none."""
    ours = set(filter(is_placeholder, distinct_pods(request.options)))
    if not ours:
        return request
    options = []
    for each in request.options:
        if pods := [pod for pod in each.pods if pod not in ours]:
            own_nodes = len(each.pods) - len(pods)  # each of our pods needs one to itself
            options.append(replace(each, pods=pods, node_count=max(1, each.node_count - own_nodes)))
    return replace(request, options=tuple(options))


def decide_with_placeholders(
    view: View, call: Call, real: Request, tie_breakers: Mapping[str, StepFunction]
) -> Decision:
    for_real_pods = decide(view, call._replace(request=real), tie_breakers) if real.options else None
    if for_real_pods and for_real_pods.options:
        return for_real_pods.with_remark("placeholders", "they wait for the next call: real pods go first")
    waiting = set(group_ids(real.options))
    chosen = Shortlist(call.request.options).narrow(
        "placeholders", lambda option: _objection(option, view, waiting), "choosing for our own placeholders"
    )
    if for_real_pods and not chosen:
        return for_real_pods
    demands = pending_demands(view.ranking.policy, real.options, call.now)
    grown = Shortlist(tuple(each for each in real.options if each.node_group_id in group_ids(chosen.options)))
    return Decision(
        chosen.choices(),
        "placeholder",
        chosen.steps,
        {
            group: view.ranking.barred(group) or view.top.placement(group)
            for group in group_ids(call.request.options)
        },
        leaks=tuple(filter(None, (demand.leak(grown, view.ladders[demand.workload]) for demand in demands))),
    )


def _objection(option: Option, view: View, with_waiting_pods: set[str]) -> str | None:
    """An automatic hold is none: a probe is there to try a held class."""
    group = option.node_group_id
    if barred := view.ranking.barred(group):
        return f"class {barred.tier} is in never"
    if (hold := view.own_hold(group)) and hold.is_manual:
        return "it is held by hand"
    wanted = (fingerprint(group), "order")
    labels = [pod.labels for pod in option.pods]
    purposes = {
        each.get(PURPOSE_LABEL) for each in labels if (each.get(GROUP_LABEL), each.get(STAGE_LABEL)) == wanted
    }
    if not purposes:
        return "no placeholder asks for a node of it"
    asking = [each for each in view.memory.open_placeholders if each.group == group and each.stage == "order"]
    if asking and all(nodes_ordered_for(view, each) >= each.pods for each in asking):
        return "its placeholder's nodes have been ordered already"
    if group in with_waiting_pods and "hedge" not in purposes:
        return "it would also grow for pods that wait for other groups"
    return None


def with_call(view: View, real: Request, decision: Decision, now: float) -> Memory:
    """Remembers where else the pods could have gone. If they are of several workloads, the largest counts."""
    memory, replied = view.memory, set(decision.groups)
    carried = set(distinct_pods(each for each in real.options if each.node_group_id in replied))
    if decision.outcome == "placeholder" or not carried:
        return memory
    demands = [
        (each.workload, carried.intersection(each.pods) if each.pods else carried)
        for each in pending_demands(view.ranking.policy, real.options, now)
    ]
    workload, pods = max(
        (each for each in demands if each[1]),
        key=lambda each: (not (each[0] and each[0].waits), len(each[1])),
    )
    tiers, by_rank = view.ladders[workload], dict[int, list[Option]]()
    listed = (each for each in real.options if each.node_group_id in (view.status or {}))
    for option in sorted(listed, key=lambda each: each.node_group_id not in replied):
        by_rank.setdefault(tiers.rank(option.node_group_id), []).append(option)
    # Some of every tier, since a hedge most often goes to the next.
    in_turn = (
        each for row in zip_longest(*(by_rank[rank] for rank in sorted(by_rank))) for each in row if each
    )
    nodes: dict[str, int] = {}
    for option in in_turn:
        if len(nodes) < _MOST_GROUPS_OF_A_CALL and (fitting := len(pods.intersection(option.pods))):
            nodes[option.node_group_id] = max(1, ceil(option.node_count * fitting / len(option.pods)))
    chosen = tuple(group for group in nodes if group in replied)
    if not chosen:
        return memory
    call = PastCall(now, workload.name if workload else "", chosen, tuple(nodes.items()))
    return replace(memory, calls=calls_of_use(memory.calls, (call,), memory.histories))
