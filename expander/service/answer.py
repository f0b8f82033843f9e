"""The one record of a call, which goes to the caller and to every observer."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

from expander.core.formats.inputs import Inputs
from expander.core.formats.reply import ExplanationJson, Source, explanation_json
from expander.core.model.carried import Carried, carried_by
from expander.core.model.decision import Choice, Decision
from expander.core.model.request import Option
from expander.service.revisions import InForce


@dataclass(frozen=True)
class Answer:
    decision: Decision
    offered: tuple[Choice, ...]
    inputs: Inputs | None
    """None once dropped to save memory."""
    in_force: InForce
    source: Source
    """gRPC is the autoscaler. A call over HTTP is a what-if, and changes no hold."""
    time: float
    duration: float
    shadow: bool = False
    hurried: bool = False
    listed: Container[str] | None = None
    """The groups of the autoscaler's status, if that is current."""
    is_lost: bool = False

    def is_unlisted(self, group: str) -> bool:
        """Any pod can call us with any id. So what is kept of such a group must crowd out nothing."""
        return self.listed is not None and group not in self.listed

    @property
    def is_stray(self) -> bool:
        return self.listed is not None and all(self.is_unlisted(each.node_group_id) for each in self.offered)

    def lost(self, why: str) -> "Answer":
        """The reply came too late, so the autoscaler chose without it."""
        decision = self.decision.with_remark("late", f"the reply was lost: {why}")
        return replace(self, decision=decision, is_lost=True)

    @property
    def reply(self) -> tuple[Choice, ...]:
        return self.offered if self.shadow else self.decision.options

    @cached_property
    def carried(self) -> Carried:
        """This decodes pods, so ask after the reply."""
        return carried_by(self.carrying)

    @property
    def carrying(self) -> list[Option]:
        """The chosen options or, if none was chosen, all."""
        options = self.inputs.call.request.options if self.inputs else ()
        chosen = set(self.decision.groups)
        return [option for option in options if not chosen or option.node_group_id in chosen]

    @property
    def explanation(self) -> ExplanationJson:
        return explanation_json(self.decision, self.in_force.active_revision, self.in_force.active_validation)
