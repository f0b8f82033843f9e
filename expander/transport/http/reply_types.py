"""The JSON of the HTTP API's replies. `make openapi` publishes these types and docstrings."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from expander.core.formats.replay import ChangesJson
from expander.core.formats.reply import ExplanationJson, RecordJson, SummaryJson
from expander.core.formats.situation import SituationJson
from expander.core.model.decision import Choice, Placement
from expander.core.syntax.problems import Problem
from expander.service.revisions import Validity


class ErrorJson(TypedDict):
    error: str


class ShadowJson(TypedDict):
    shadow: NotRequired[Literal[True]]
    """Present only under --shadow."""
    wouldChoose: NotRequired[Sequence[Choice]]
    """Under --shadow, the ties that were decided on."""


class BestOptionsJson(ExplanationJson, ShadowJson):
    options: Sequence[Choice]
    """All ties. Under --shadow, every option offered."""


class BestOptionJson(ExplanationJson, ShadowJson):
    option: Choice | None
    """One of the options that /v1/best-options would return."""


class FindingsJson(TypedDict):
    valid: bool
    problems: Sequence[Problem]
    """With the warnings that need the cluster's groups, as `check --groups` gives them."""
    notes: Sequence[Problem]
    """What is valid and may be meant, but often is not."""
    unchecked: str | None
    """A sentence on what could not be compared with the node groups."""


class ReplayJson(FindingsJson, ChangesJson):
    """If the configuration is not valid, nothing is replayed."""

    newestCall: float
    """As in /v1/summaries, when the replay began."""


class DecisionsJson(TypedDict):
    decisions: list[RecordJson]


class SummariesJson(TypedDict):
    decisions: list[SummaryJson]
    """Newest first."""
    total: int
    foundCount: int
    """Those that `find` matches."""
    newestCall: float
    """When this replica last decided, in Unix seconds. 0 is never."""


class ConfigJson(TypedDict):
    state: Validity
    """Of the latest revision. It is unchecked until a call needs it."""
    revision: str | None
    """The latest seen: a resourceVersion, or a hash of the --config file."""
    activeRevision: str | None
    """The one in force."""
    problems: Sequence[Problem]


class DocumentJson(TypedDict):
    key: str
    """Empty for a whole file."""
    text: str
    unreadable: NotRequired[str]
    """Why the file is no text. `text` then has a mark for each byte that could not be read."""


class RevisionJson(FindingsJson):
    revision: str
    documents: list[DocumentJson]


class RevisionsJson(TypedDict):
    latest: RevisionJson | None
    active: RevisionJson | None
    """What the next call will use. If it is not valid, only its priorities are in force."""


class SomeGroupsJson(TypedDict):
    ids: list[str]
    """The first few."""
    count: int


class _AnyHoldJson(TypedDict):
    since: float
    """Unix seconds."""
    until: float
    """Unix seconds."""
    cause: str
    """What was seen, or a person's reason."""
    manual: bool
    atLeast: bool
    """Whether its group is failing still, so that `until` keeps moving."""


class HoldJson(_AnyHoldJson):
    group: str
    """The group whose failure began it."""
    ends: str
    """A sentence that says what ends it."""


class ListedHoldJson(_AnyHoldJson):
    kind: str
    """It is "group", "class" or, for a manual hold, "labels" or "move-back"."""
    name: str
    """For a manual hold, the pattern, class or selector as it was typed."""
    group: str | None
    """The group whose failure began it."""
    ends: str | None
    """A sentence that says what ends it. Null while it covers no group."""
    groups: SomeGroupsJson
    failingSince: float | None
    """When the trouble began, however many holds have followed. Null for a manual hold."""


class HeldJson(SomeGroupsJson):
    firstEnd: float
    """When the first of them is free again, in Unix seconds."""
    lastEnd: float


class FailingJson(SomeGroupsJson):
    failure: str
    """Of the first one."""


class TroubleJson(TypedDict):
    holds: list[ListedHoldJson]
    """The manual ones first, then those on classes."""
    holdCount: int
    held: HeldJson | None
    """The groups that any hold covers."""
    failing: FailingJson | None
    """The other groups that the autoscaler reports as failing."""


class GroupJson(Placement, frozen=True, kw_only=True):
    """`target`, `maxSize`, `scaleUp` and `failure` come from the autoscaler's status, and are null without it."""

    id: str
    target: int | None
    max_size: int | None
    scale_up: str | None
    failure: str | None
    """Backoff, with the cloud's error, or Unhealthy."""
    hold: HoldJson | None
    boot_seconds: float | None
    """How long its nodes usually take to become ready. Null until one has been seen to."""


class ClassJson(TypedDict):
    name: str
    weight: float | None
    """In a split."""
    target: int | None
    """The sum of its groups' targets, less the nodes that count in an earlier tier."""
    hold: HoldJson | None


class TierJson(TypedDict):
    name: str
    position: int
    """From 1."""
    upTo: int | None
    """In nodes."""
    upToResources: dict[str, str]
    full: bool
    """Whether it has reached its upTo."""
    classes: list[ClassJson]
    groups: list[GroupJson]
    groupCount: int


class NextJson(SomeGroupsJson):
    tier: str | None
    """Null for the groups in no tier."""
    lastResort: bool
    """Whether every group that can grow is held or over its upTo."""


class LadderJson(TypedDict):
    """If the `workload` parameter leaves it out, its lists are empty and their counts 0."""

    workload: str | None
    waits: bool
    next: NextJson | None
    """Where a scale-up would go if its pods fitted every group, before split and tie-breakers. Null if nowhere."""
    tiers: list[TierJson]
    """Best first."""
    tierCount: int
    otherGroups: list[GroupJson]
    """Those in no tier."""
    otherGroupCount: int
    groupsLackingLabels: int
    """How many groups might stand higher if their labels were known."""


class GroupsJson(TypedDict):
    groupCount: int
    """All known groups."""
    foundCount: int
    """Those that `find` matches."""
    sizesAsOf: float | None
    """When the autoscaler's last status was written, if it is no longer current. In Unix seconds."""
    never: list[GroupJson]
    neverCount: int


class SampleJson(TypedDict):
    time: float
    """Unix seconds. The sample holds until the next one."""
    nodes: list[int]
    """The nodes that ran in each of `tiers`, and then of all other groups."""
    held: list[int]
    """The indexes in `nodes` at which a group or a class was held."""


class LastDayJson(TypedDict):
    tiers: list[str]
    """The best few default tiers that had nodes or holds."""
    samples: list[SampleJson]
    """Oldest first."""


class MomentJson(TypedDict):
    missing: str | None
    """Why there is no configuration, if there is none."""
    replica: str
    shadow: bool
    now: float
    """The replica's clock, in Unix seconds."""
    state: Validity
    """Of the latest revision. It is unchecked until a call needs it."""
    cutOffSince: float | None
    """When the API server, or the --config file, was last read, if that is over 30 seconds ago. 0 is never."""
    autoscalerStatus: Literal["current", "missing-or-stale"]
    needsStatus: bool
    """Whether the policy uses failover, upTo or split."""


class StatusJson(MomentJson, SituationJson, RevisionsJson, TroubleJson, GroupsJson):
    """Beside each list that `limit` can shorten, a count tells its whole length."""

    lastDay: LastDayJson
    ladders: list[LadderJson]
    """First for the pods of no workload, then for each workload."""
