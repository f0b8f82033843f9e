"""A decision as the HTTP API, `explain` and the journal show it. `make openapi` publishes these types."""

from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, TypedDict

from msgspec.structs import replace

from expander.core.config.revision import Validation
from expander.core.formats.decision_text import demand_text, labels_of, why_lower
from expander.core.formats.diversions import diverted_text
from expander.core.memory.memory import Memory
from expander.core.model.carried import Carried
from expander.core.model.decision import Choice, Decision, Outcome, Placement, Step
from expander.core.model.digest import Digest
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import Problem

Source = Literal["grpc", "http"]


class ExplanationJson(TypedDict):
    outcome: Outcome
    revision: str | None
    """The revision that decided."""
    steps: Sequence[Step]
    groups: Mapping[str, Placement]
    """Where each offered group stands, by id."""
    leftBestTier: str | None
    """Why, if the choice is below the best tier that has groups."""


class BriefRecordJson(ExplanationJson, Carried):
    version: int
    id: int
    """Counts from 1 in each process."""
    time: str
    """RFC 3339."""
    replica: str
    source: Source
    """grpc is the autoscaler, and http a what-if."""
    shadow: bool
    durationSeconds: float
    offered: Sequence[Choice]
    options: Sequence[Choice]
    """The ties that were decided on, also under --shadow."""


class RecordJson(BriefRecordJson):
    inputs: NotRequired[Json | None]
    """What replay needs to decide again. Absent with brief=true, and null if it could not be kept."""


class SummaryJson(Carried):
    replica: str
    id: int | None
    """For /v1/decisions. Null if this replica has no record of it."""
    time: float
    """Unix seconds."""
    source: Source
    shadow: bool
    outcome: str
    revision: str | None
    options: Sequence[Choice]
    """The first few that were chosen."""
    optionCount: int
    offeredCount: int
    stepNames: Sequence[str]
    dropped: Mapping[str, str]
    """The reason, by id, for the first few groups that were dropped."""
    leftBestTier: str | None
    """With the failures that only the next status showed."""
    diverted: str | None
    """Which groups the autoscaler then grew, though others were chosen."""
    labels: list[str]
    """What stands out about it, in a word or two each."""
    demand: str
    """The nodes and pods, in words."""
    rules: Sequence[str]
    """Sentences that say which rule and line put the chosen groups in their tier."""


def summary_json(digest: Digest, memory: Memory, record_id: int | None, source: Source) -> SummaryJson:
    diverted = diverted_text(digest.time, memory)
    return {
        "replica": digest.replica,
        "id": record_id,
        "time": digest.time,
        "source": source,
        "shadow": digest.shadow,
        "outcome": digest.outcome,
        "revision": digest.revision,
        "options": digest.options,
        "optionCount": len(digest.options) + digest.other_options,
        "offeredCount": digest.offered,
        "stepNames": digest.steps,
        "dropped": digest.dropped,
        "leftBestTier": why_lower(digest, memory),
        "diverted": diverted,
        "labels": labels_of(digest, memory)
        + ["Diverted"] * bool(diverted)
        + ["What-if"] * (source == "http"),
        "demand": demand_text(digest),
        "rules": digest.rules,
        "pods": digest.pods,
        "otherPods": digest.other_pods,
    }


def explanation_json(
    decision: Decision, revision: str | None, validation: Validation | None
) -> ExplanationJson:
    return {
        "outcome": decision.outcome,
        "revision": revision,
        "steps": decision.steps,
        "groups": {group: located(each, validation) for group, each in decision.placements.items()},
        "leftBestTier": decision.left_best_tier or None,
    }


def located(placement: Placement, validation: Validation | None) -> Placement:
    """`validation` is that of the revision in force. It turns a line of a value into a line of a file."""
    if not (validation and placement.line and validation.origins):
        return placement
    place = validation.locate(Problem("warning", "", placement.line, placement.key))
    return replace(placement, line=place.line, key=place.key)
