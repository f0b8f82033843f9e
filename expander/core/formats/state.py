"""The state as the JSON in its ConfigMap. docs/reference.md describes it. The reader raises InputError."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast, get_args

from expander.core.failover.history import History, Seen, Sign
from expander.core.failover.ledger import Ledger, Sample
from expander.core.failover.memory import Edit, Memory, Template
from expander.core.failover.state import State
from expander.core.formats.digest import digest_json, read_digest
from expander.core.formats.history import (
    history_json,
    manual_hold_json,
    read_history,
    read_manual_hold,
    rows,
    time_of,
    unless_null,
)
from expander.core.formats.placeholders import read_records, records_json
from expander.core.model.request import Node, Taint
from expander.core.policy.policy import Failover
from expander.core.syntax.json_values import Json, expect, objects, optional, parse_json, required
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

T = TypeVar("T")

STATE_VERSION = 1
"""A new field does not raise it: an older reader passes over what it does not know."""
STATE_KEY = "state.json"
SUMMARY_KEY = "SUMMARY"  # capitals sort first

_LONGEST_LIST = 100  # in a history. We write shorter ones, and a far longer one would slow every status.

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class NewerState(InputError):
    """A later release wrote it, so it is neither used nor overwritten."""


def state_text(state: State) -> str:
    """ASCII, with a line for each hold, group and decision."""
    memory = state.memory
    labels: dict[tuple[str, str], int] = {}
    groups = {
        group: _group_json(memory.histories.get(group), memory.templates.get(group), labels)
        for group in sorted({*memory.histories, *memory.templates})
    }
    document = {
        "version": STATE_VERSION,
        "savedAt": state.saved_at,
        "savedBy": state.saved_by,
        "configMap": state.configmap,
        "statusConfigMap": state.status_configmap,
        "leftOut": state.left_out,
        "manualHolds": [manual_hold_json(hold) for hold in memory.manual_holds],
        "edit": _edit_json(memory.edit) if memory.edit else None,
        "clearedAt": memory.cleared_at,
        "groups": groups,
        "labels": tuple(labels),
        "ledger": _ledger_json(memory.ledger),
        **records_json(memory.plan),
        "decisions": [digest_json(digest) for digest in state.decisions],
    }
    return "{" + _lines(f'"{key}":{_spread(value)}' for key, value in document.items()) + "}\n"


def read_state(data: Mapping[str, str]) -> State:
    """From a ConfigMap's data. The chart makes it with none."""
    text = data.get(STATE_KEY, "")
    if not text.strip():
        return State()
    written = expect(parse_json(text.encode(errors="replace"), STATE_KEY), dict, STATE_KEY)
    version = required(written, "version", int)
    if version > STATE_VERSION:
        raise NewerState(f"it has version {version} of the format, and this release reads {STATE_VERSION}")
    if version != STATE_VERSION:
        raise InputError(f"there is no version {version} of the format")
    histories, templates = _read_groups(written)
    memory = Memory(
        histories=histories,
        templates=templates,
        ledger=_within("ledger", _read_ledger, optional(written, "ledger", dict)),
        plan=read_records(written),
        edit=_within("edit", _read_edit, optional(written, "edit", dict)),
        cleared_at=unless_null(time_of, written.get("clearedAt")),
        manual_holds=tuple(
            _within("manualHolds", read_manual_hold, e) for e in objects(written, "manualHolds")
        ),
    )
    return State(
        memory,
        tuple(_within("decisions", read_digest, each) for each in objects(written, "decisions")),
        optional(written, "configMap", str),
        optional(written, "statusConfigMap", str),
        unless_null(time_of, written.get("savedAt")),
        optional(written, "savedBy", str),
        tuple(expect(each, str, "an item of leftOut") for each in optional(written, "leftOut", list)),
    )


def _spread(value: object) -> str:
    if isinstance(value, list) and value:
        return "[" + _lines(map(_encode, value)) + "]"
    if isinstance(value, dict) and value:
        return "{" + _lines(f"{_encode(key)}:{_encode(each)}" for key, each in value.items()) + "}"
    return _encode(value)


def _lines(items: Iterable[str]) -> str:
    return "\n" + ",\n".join(items) + "\n"


def _within(place: str, read: Callable[[Json], T], written: Json) -> T:
    try:
        return read(written)
    except InputError as error:
        raise InputError(f"in {place}: {error}") from None


def _count(written: object) -> int:
    if type(written) is not int or not 0 <= written < 2**53:
        raise InputError("a count must be a whole number from 0")
    return written


def _group_json(past: History | None, template: Template | None, labels: dict[tuple[str, str], int]) -> Json:
    """Groups share most labels, so each is written once, in `labels`, and a group has their numbers."""
    written: Json = {}
    if past is not None:
        facts = history_json(past) | {"asOf": past.progress.as_of, "seen": past.progress.seen}
        written["history"] = {key: value for key, value in facts.items() if value}
    if template is not None:
        numbers = [labels.setdefault(label, len(labels)) for label in sorted(template.node.labels.items())]
        written["node"] = {"asOf": template.as_of, "labels": numbers, "taints": template.node.taints}
    return written


def _read_groups(written: Json) -> tuple[dict[str, History], dict[str, Template]]:
    labels = [(key, value) for key, value in rows(written, "labels", str, str)]

    def read_template(node: Json) -> Template:
        numbers = [_count(number) for number in optional(node, "labels", list)]
        if any(number >= len(labels) for number in numbers):
            raise InputError("a label's number is out of range")
        taints = tuple(Taint(*row) for row in rows(node, "taints", str, str, str))
        return Template(
            time_of(node.get("asOf")), Node(labels=dict(labels[n] for n in numbers), taints=taints)
        )

    histories, templates = {}, {}
    for name, each in optional(written, "groups", dict).items():
        place = f"group {quote(name)}"
        group = expect(each, dict, place)
        if "history" in group:
            histories[name] = _within(place, _read_history, required(group, "history", dict, place))
        if "node" in group:
            templates[name] = _within(place, read_template, required(group, "node", dict, place))
    return histories, templates


def _read_history(written: Json) -> History:
    if any(isinstance(value, list) and len(value) > _LONGEST_LIST for value in written.values()):
        raise InputError(f"a list has more than {_LONGEST_LIST} items")
    past = read_history(written)
    seen = unless_null(_read_seen, written.get("seen"))
    return past._replace(progress=past.progress._replace(as_of=time_of(written.get("asOf", 0)), seen=seen))


def _read_seen(written: object) -> Seen:
    match written:
        case [target, registered, ready, unready, lost, bool(is_growing), sign] if sign in (
            None,
            *get_args(Sign),
        ):
            counts = _count(target), _count(registered), _count(ready), _count(unready), _count(lost)
            return Seen(*counts, is_growing, cast("Sign | None", sign))
    raise InputError("seen has the wrong form")


def _edit_json(edit: Edit) -> Json:
    settings = edit.failover and dict(zip(("for", "groups", "after", "bootTime"), edit.failover, strict=True))
    return {"at": edit.at, "failover": settings}


def _read_edit(written: Json) -> Edit | None:
    if not written:
        return None
    settings = optional(written, "failover", dict)
    if not settings:
        return Edit(time_of(written.get("at")), None)
    failover = Failover(
        time_of(settings.get("for")),
        max(1, _count(settings.get("groups"))),
        unless_null(time_of, settings.get("after")),
        unless_null(time_of, settings.get("bootTime")),
    )
    return Edit(time_of(written.get("at")), failover)


def _ledger_json(ledger: Ledger) -> Json:
    return {
        "asOf": ledger.as_of,
        "fallback": dict(ledger.fallback),
        "ordered": dict(ledger.ordered),
        "samples": ledger.samples,
    }


def _read_ledger(written: Json) -> Ledger:
    def counts(key: str) -> dict[str, int]:
        return {group: _count(nodes) for group, nodes in optional(written, key, dict).items()}

    samples = (
        Sample(
            time_of(time),
            tuple((tier, _count(count)) for tier, count in rows({"nodes": nodes}, "nodes", str, int)),
            tuple(expect(tier, str, "a held tier") for tier in held),
            _count(fallback),
            _count(unpriced),
            _money(hourly),
            _money(extra),
        )
        for time, nodes, held, fallback, unpriced, hourly, extra in rows(
            written, "samples", object, list, list, int, int, object, object
        )
    )
    return Ledger(
        tuple(sorted(samples)), time_of(written.get("asOf", 0)), counts("fallback"), counts("ordered")
    )


def _money(written: object) -> float:
    if not isinstance(written, int | float) or not abs(written) < 1e300:
        raise InputError("a price must be a number")
    return float(written)
