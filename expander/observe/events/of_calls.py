"""The events about a revision, and about what a call found."""

from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse

from expander.core.config.audit import outranked_rules
from expander.core.syntax.problems import Problem
from expander.core.syntax.text import quote
from expander.observe.dispatcher import Observer
from expander.observe.events.event import Event, as_many_as_fit, listed_ids, logged
from expander.service.answer import Answer
from expander.service.expander import Expander
from expander.service.revisions import InForce

_MOST_GROUPS_NAMED_APART = 10


class CallEvents(Observer):
    def __init__(self, expander: Expander, post: Callable[[Event], None]) -> None:
        self._expander = expander
        self._post = post
        self._audited: tuple[object, tuple[str, ...]] = (None, ())
        self._just_validated: InForce | None = None

    def validated(self, in_force: InForce) -> None:
        if in_force.latest is None:
            return
        self._just_validated = in_force
        if in_force.state == "invalid":
            self._post(_invalid(in_force))
            return
        self._post(Event("PriorityConfigMapLoaded", f"Revision {in_force.active_revision} is in force."))
        if warnings := in_force.latest.validation.problems:
            self._post(_suspicious(in_force, warnings))

    def answered(self, answer: Answer, request_bytes: int) -> None:
        # Repeated at each call, as by the built-in, so that the event does not expire while the fault lasts.
        if answer.in_force.state == "invalid" and answer.in_force != self._just_validated:
            self._post(_invalid(answer.in_force))
        self._just_validated = None
        for event in () if answer.is_stray else _of_decision(answer):
            self._post(event if answer.source == "grpc" else event.of_a_what_if())
        self._audit(answer)

    def _audit(self, answer: Answer) -> None:
        """Once for each revision and set of groups."""
        in_force, view = answer.in_force, self._expander.view()
        groups = view.groups
        if in_force.policy is None or in_force.active is None or self._audited == (in_force.active, groups):
            return
        self._audited = (in_force.active, groups)
        found = outranked_rules(in_force.policy, groups, view.ranking.nodes)
        if warnings := list(map(in_force.active.validation.locate, found)):
            self._post(logged(_suspicious(in_force, warnings)))


def consequence(in_force: InForce) -> str:
    """Of an invalid revision."""
    if in_force.active is None:
        return "All options pass."
    if in_force.active is in_force.latest:
        return "Its priorities alone are in force."
    return f"Revision {in_force.active_revision} stays in force."


def _invalid(in_force: InForce) -> Event:
    assert in_force.latest
    errors = as_many_as_fit([str(error) for error in in_force.latest.validation.errors], " ")
    revision = in_force.latest.snapshot.revision
    return Event(
        "PriorityConfigMapInvalid", f"Revision {revision} is invalid. {consequence(in_force)} {errors}"
    )


def _suspicious(in_force: InForce, warnings: Sequence[Problem]) -> Event:
    listed = as_many_as_fit(list(map(str, warnings)), " ")
    return Event(
        "PriorityConfigMapSuspicious", f"Revision {in_force.active_revision} is in force, but: {listed}"
    )


def _of_decision(answer: Answer) -> Iterator[Event]:
    decision = answer.decision
    unmatched = list(filterfalse(answer.is_unlisted, decision.unmatched))
    named, others = unmatched[:_MOST_GROUPS_NAMED_APART], unmatched[_MOST_GROUPS_NAMED_APART:]
    for subject in [*map(quote, named), *([listed_ids(others)] if others else [])]:
        message = (
            f"Nothing in the configuration matches node group {subject}; it grows only when no other can."
        )
        yield Event("PriorityConfigMapNotMatchedGroup", message, is_minor=True)

    offered = [
        choice.node_group_id for choice in answer.offered if not answer.is_unlisted(choice.node_group_id)
    ]
    if decision.nothing_matched:
        message = (
            f"No offered node group is in a tier, so none is preferred. The ids were: {listed_ids(offered)}."
        )
        yield Event("PriorityConfigMapNoGroupMatched", message, is_minor=True)
    for leak in decision.leaks:
        message = (
            f"A scale-up for other pods also carries pods of workload {quote(leak.workload)} outside its tiers."
            " Only node affinity on its pods rules that out: `priority-expander check` prints it."
            f" The groups were: {listed_ids(leak.groups)}."
        )
        yield Event("WorkloadLeaked", message)
