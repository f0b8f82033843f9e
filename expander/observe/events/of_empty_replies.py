"""Says why a reply was empty, unless the autoscaler has shown that it grows a group all the same."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus
from expander.core.syntax.text import quote, some_of
from expander.observe.dispatcher import Observer
from expander.observe.events.event import Event, listed_ids, logged
from expander.service.answer import Answer
from expander.service.expander import Expander

_SHOWS_WITHIN = 60  # seconds for a scale-up to reach the status, with room for a slow loop


class _Withheld(NamedTuple):
    at: float
    sizes: Mapping[str, range]
    """By offered group: the targets that it can have if the autoscaler takes the option after all."""


class EmptyReplyEvents(Observer):
    def __init__(self, expander: Expander, post: Callable[[Event], None]) -> None:
        self._expander = expander
        self._post = post
        self._chosen_at: dict[str, float] = {}
        self._withheld: _Withheld | None = None
        self._is_ignored = False

    def answered(self, answer: Answer, request_bytes: int) -> None:
        if answer.is_stray:
            return
        if answer.source != "grpc":
            for event in _withheld(answer):
                self._post(event.of_a_what_if())
            return
        status = answer.inputs.memory.groups_at(answer.time) if answer.inputs else None
        self._look(status, answer.time)
        self._chosen_at = {
            group: at for group, at in self._chosen_at.items() if answer.time - at < _SHOWS_WITHIN
        }
        if answer.reply:
            self._chosen_at |= {choice.node_group_id: answer.time for choice in answer.reply}
            self._withheld = None
        elif status is not None:
            sizes = {
                group: range(status[group].target + 1, status[group].target + choice.node_count + 1)
                for choice in answer.offered
                # The growth of a group that we chose lately may be our own doing.
                if (group := choice.node_group_id) in status and group not in self._chosen_at
            }
            self._withheld = _Withheld((self._withheld.at if self._withheld else answer.time), sizes)
        if not self._is_ignored:
            for event in _withheld(answer):
                self._post(event)

    def tick(self) -> None:
        if self._withheld:
            self._look(self._expander.view().status, self._expander.clock())

    def _look(self, status: Mapping[str, GroupStatus] | None, now: float) -> None:
        if self._withheld is None:
            return
        at, sizes = self._withheld
        grown = [
            group for group in sizes if status and group in status and status[group].target in sizes[group]
        ]
        if grown and not self._is_ignored:
            message = (
                f"The autoscaler grew {quote(grown[0])} although we replied with no group. Before 1.32 it takes an"
                ' empty reply for all options, so "never" and "otherwise: wait" cannot stop it. Upgrade it, or give'
                " the pods node affinity. ScaleUpWithheld is left out while this lasts."
            )
            self._post(logged(Event("EmptyReplyIgnored", message)))
        if grown or now - at > _SHOWS_WITHIN:
            if status and sizes:  # else nothing was learnt
                self._is_ignored = bool(grown)
            self._withheld = None


def _withheld(answer: Answer) -> Iterator[Event]:
    decision = answer.decision
    for workload, pods in decision.waiting:
        examples = f" Its pods include {some_of(pods)}." if pods else ""
        yield Event(
            "ScaleUpWithheld", f"Workload {quote(workload)} waits: none of its tiers can grow.{examples}"
        )
    if decision.outcome == "wait" and not decision.waiting:
        offered = listed_ids([choice.node_group_id for choice in answer.offered])
        yield Event("ScaleUpWithheld", f"Every group that would help is in never. The ids were: {offered}.")
