"""The steps of a call. The service, `explain`, `replay`, the simulation and the tests all run this one function."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from expander.core.decide.call import Call
from expander.core.decide.decide import decide
from expander.core.decide.for_placeholders import decide_with_placeholders, with_call, without_placeholders
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.decide.tie_breakers.context import StepFunction
from expander.core.holds.view import View
from expander.core.memory.calls import with_reply, with_suspects, with_unseen_orders
from expander.core.memory.claims import templates_in_force, with_claim, with_templates
from expander.core.memory.diversions import with_offers
from expander.core.memory.memory import Memory
from expander.core.memory.merge import calls_of_use
from expander.core.model.decision import Decision, pass_through
from expander.core.model.request import PodsUnavailable, group_ids


class Decided(NamedTuple):
    decision: Decision
    call: Call
    """As it was decided: without its pods, if it was hurried."""
    decided_on: Memory
    view: View
    """With what the call has taught us. A what-if leaves it as it was."""


def answer(
    view: View, call: Call, tie_breakers: Mapping[str, StepFunction] = BUILT_IN_TIE_BREAKERS
) -> Decided:
    try:
        return _answer(view.at(call.now), call, tie_breakers)
    except PodsUnavailable as cause:
        return answer_in_a_hurry(view, call, str(cause))


def answer_in_a_hurry(view: View, call: Call, why: str) -> Decided:
    """Without the pods and the plugins, and with the labels that we know, since those are what can take long."""
    call = call._replace(request=call.request.without_pods(), is_hurried=True)
    decided = _answer(view.at(call.now), call, BUILT_IN_TIE_BREAKERS)
    return decided._replace(
        decision=decided.decision.with_remark("hurried", f"steps that read pods were skipped: {why}")
    )


def after_call(current: View, before: View, after: View) -> View:
    """Deciding takes no lock, so a status may have come meanwhile. This adds what the call changed to `current`."""
    if current is before:
        return after
    ours, taught = current.memory, after.memory
    has_read = taught.templates is not before.memory.templates
    memory = replace(
        ours,
        templates=templates_in_force(taught.templates, ours.trusted, ours.templates)
        if has_read
        else ours.templates,
        claim=taught.claim and taught.claim._replace(trusted=ours.trusted),
        templates_read_at=taught.templates_read_at,
        replies=taught.replies,
        offers=taught.offers,
        calls=calls_of_use(ours.calls, taught.calls, ours.histories),
        unseen_replies=taught.unseen_replies if ours.status is taught.status else 0,
        suspects=taught.suspects if ours.status is taught.status else ours.suspects,
    )
    return current.remembering(memory, max(current.now, after.now))


def _answer(view: View, call: Call, tie_breakers: Mapping[str, StepFunction]) -> Decided:
    policy, request, now, memory = view.policy, call.request, call.now, view.memory
    needs_labels = policy is not None and (
        policy.reads_labels or bool(memory.manual_holds or policy.move_back)
    )
    can_do_without = call.is_hurried and all(
        each.node_group_id in memory.templates for each in request.options
    )
    if (needs_labels or not call.is_what_if) and not can_do_without:
        memory = with_templates(memory, request, now, needed_now=needs_labels)
    if not call.is_what_if:
        with suppress(PodsUnavailable):
            memory = with_suspects(memory, request, now)
    taught = deciding = view.remembering(memory, now)
    if not call.is_what_if and taught.auto and taught.auto.groups:  # only then can a class be on trial
        with suppress(PodsUnavailable):
            deciding = taught.remembering(with_unseen_orders(memory, request, now), now)

    real = request
    if call.with_placeholders or call.is_what_if:
        with suppress(PodsUnavailable):
            real = without_placeholders(request)
    if policy is None:
        decision = pass_through(request, "no-config", "there is no configuration, so all options pass")
    elif real is not request:
        decision = decide_with_placeholders(deciding, call, real, tie_breakers)
    else:
        decision = decide(deciding, call, tie_breakers)
    if call.is_what_if:
        return Decided(decision, call, memory, view)

    could_grow = group_ids(request.options) if call.is_shadow or not decision.groups else decision.groups
    noted = with_offers(taught.memory, group_ids(request.options), could_grow, now)
    remembered = with_claim(noted, view.memory, could_grow, now)
    taught = (view if remembered.templates is view.memory.templates else taught).remembering(remembered, now)
    if taught.status is not None:  # without one, no pod that comes back can show a failure
        replied = set(decision.groups)
        listed = (option for option in real.options if option.node_group_id in taught.groups)
        chosen = [option for option in listed if call.is_shadow or option.node_group_id in replied]
        with suppress(PodsUnavailable):
            every_pod = policy is not None and policy.failover is not None
            taught = taught.remembering(with_reply(taught.memory, chosen, every_pod=every_pod), now)
            if call.with_placeholders and taught.auto:
                taught = taught.remembering(with_call(taught, real, decision, now), now)
    return Decided(decision, call, deciding.memory, taught)
