"""Deciding recorded requests again under another configuration."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from msgspec import Struct, field

from expander.core.decide.answer import answer
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.decide.tie_breakers.context import Context, StepFunction
from expander.core.formats.inputs import StoredInputs, inputs_of
from expander.core.holds.view import View, build_view
from expander.core.model.carried import Carried, Owner
from expander.core.model.decision import Choice, Decision, Step
from expander.core.model.request import Option, group_ids
from expander.core.policy.policy import Policy
from expander.core.syntax.json_values import Json, expect, parse_json, required
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import read_whole

JOURNAL_VERSION = 1


class ChangeJson(Carried):
    line: int
    """The record's position, from 1."""
    id: int | None
    time: str | None
    before: list[str]
    after: list[str]
    why: list[str]
    steps: Sequence[Step]


class SkippedJson(TypedDict):
    line: int
    """The record's position, from 1."""
    reason: str


class ChangesJson(TypedDict):
    total: int
    """Decisions replayed."""
    changed: int
    changes: list[ChangeJson]
    skipped: list[SkippedJson]


class _Record(Struct):
    """As far as it is read again."""

    id: int = 0
    time: str = ""
    options: tuple[Choice, ...] = ()
    steps: tuple[Step, ...] = ()
    inputs: StoredInputs | None = None
    pods: tuple[Owner, ...] = ()
    other_pods: int = field(default=0, name="otherPods")


def replay(
    lines: Iterable[bytes],
    policy: Policy,
    tie_breakers: Mapping[str, StepFunction] = BUILT_IN_TIE_BREAKERS,
    baseline: View | None = None,
) -> ChangesJson:
    """A line that cannot be read is listed and costs no other.

    Decisions are compared with those of `baseline`'s policy or, without one, with the recorded ones.
    """
    result = ChangesJson(total=0, changed=0, changes=[], skipped=[])
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = _read(expect(parse_json(line, "the record"), dict, "the record"))
            change = _replay_one(number, record, policy, tie_breakers, baseline)
        except InputError as error:
            result["skipped"].append({"line": number, "reason": str(error)})
            continue
        result["total"] += 1
        if change:
            result["changed"] += 1
            result["changes"].append(change)
    return result


def _read(written: Json) -> _Record:
    version = required(written, "version", int)
    if version != JOURNAL_VERSION:
        raise InputError(
            f"the record is of version {version}, and this release reads {JOURNAL_VERSION}. Upgrade it."
        )
    return read_whole(written, _Record)


def _replay_one(
    line: int,
    record: _Record,
    policy: Policy,
    tie_breakers: Mapping[str, StepFunction],
    baseline: View | None,
) -> ChangeJson | None:
    if record.inputs is None:
        raise InputError("the record has no inputs: its request was too large to keep, or came in a flood")
    call, memory = inputs_of(record.inputs)
    old_steps = record.steps
    tie_breakers = _with_recorded_plugins(tie_breakers, old_steps)

    def decided(under: Policy | None) -> Decision:
        decision, asked, *_ = answer(build_view(memory, under, call.now), call, tie_breakers)
        if asked.is_hurried:
            raise InputError(
                "this configuration reads pods, and the record left them out:"
                " there were many, and the configuration of that time did not read them"
            )
        return decision

    decision = decided(policy)
    before = [option.node_group_id for option in record.options]
    if baseline:
        in_force = decided(baseline.policy)
        before, old_steps = list(in_force.groups), in_force.steps
    if set(before) == set(decision.groups):
        return None
    return {
        "line": line,
        "id": record.id,
        "time": record.time,
        "before": before,
        "after": list(decision.groups),
        "why": _reasons(decision.steps, before, "is now dropped")
        + _reasons(old_steps, decision.groups, "was dropped"),
        "steps": decision.steps,
        "pods": record.pods,
        "otherPods": record.other_pods,
    }


def _reasons(steps: Iterable[Step], groups: Iterable[str], verb: str) -> list[str]:
    wanted = set(groups)
    return [
        f"{group} {verb} by {step.name}: {reason}"
        for step in steps
        for group, reason in step.dropped.items()
        if group in wanted
    ]


def _with_recorded_plugins(
    tie_breakers: Mapping[str, StepFunction], steps: Sequence[Step]
) -> dict[str, StepFunction]:
    """A plugin may have read what the journal lacks, so given the same options it repeats its recorded answer."""

    def recorded(name: str) -> StepFunction:
        def tie_breaker(options: list[Option], context: Context) -> Iterable[Option]:
            for old in steps:
                if old.name == name and {*old.kept, *old.dropped} == set(group_ids(options)):
                    context.reasons.update(old.dropped)
                    return [option for option in options if option.node_group_id not in old.dropped]
            return tie_breakers[name](options, context)

        return tie_breaker

    return {name: BUILT_IN_TIE_BREAKERS.get(name) or recorded(name) for name in tie_breakers}
