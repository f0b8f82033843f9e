"""The state as the JSON in its ConfigMap. What a later release has added is passed over, and written back."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from expander.core.formats.accounts import ACCOUNTS_KEY, read_accounts
from expander.core.formats.history import StoredHistory, StoredHold
from expander.core.memory.ledger import Ledger
from expander.core.memory.memory import Edit, Memory
from expander.core.memory.placeholders import Loss, PastCall, Placeholder
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.digest import Digest
from expander.core.model.request import Node, Taint, Variant
from expander.core.syntax.json_values import expect, parse_json, required
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import (
    Count,
    Positive,
    Shape,
    Time,
    Unknown,
    compact_json,
    read_known,
    with_unknown,
)

STATE_VERSION = 1
"""A new field does not raise it: an older reader passes over what it does not know."""
STATE_KEY = "state.json"
SUMMARY_KEY = "SUMMARY"  # capitals sort first


class NewerState(InputError):
    """A later release wrote it in a later format, so it is neither used nor overwritten."""


class _Node(Shape, frozen=True):
    as_of: Time
    labels: tuple[Count, ...] = ()
    """Positions in the document's `labels`. Groups share most labels, so each is written once."""
    taints: tuple[Taint, ...] = ()


class _Group(Shape, frozen=True, omit_defaults=True):
    history: StoredHistory | None = None
    node: _Node | None = None
    samples: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()
    capacity: Mapping[str, Annotated[float, Meta(gt=0, lt=1e30)]] = {}
    variants: tuple[Variant, ...] = ()


class _Call(Shape, frozen=True):
    time: Time
    workload: str = ""
    nodes: tuple[tuple[Count, Positive, bool], ...] = ()
    """For each group: its position in `askedGroups`, the nodes that it would need, and whether it was chosen."""


class _Document(Shape, frozen=True):
    version: int = STATE_VERSION
    saved_at: Time | None = None
    saved_by: str = ""
    config_map: str = ""
    status_config_map: str = ""
    prices_config_map: str | UnsetType = UNSET
    left_out: tuple[str, ...] = ()
    manual_holds: tuple[StoredHold, ...] = ()
    edit: Edit | None = None
    cleared_at: Time | None = None
    groups: Mapping[str, _Group] = {}
    labels: tuple[tuple[str, str], ...] = ()
    ledger: Ledger | None = None
    placeholders: tuple[Placeholder, ...] = ()
    asks: tuple[_Call, ...] = ()
    asked_groups: tuple[str, ...] = ()
    losses: tuple[Loss, ...] = ()
    decisions: tuple[Digest, ...] = ()


def state_text(state: State, give_way: Callable[[], object] = lambda: None) -> str:
    """ASCII, with a line for each hold, group and decision."""
    memory = state.memory
    labels, asked = _numbering(state, "labels"), _numbering(state, "askedGroups")

    def group_of(name: str) -> _Group:
        give_way()
        history = StoredHistory.of(memory.histories[name]) if name in memory.histories else None
        if name not in memory.templates:
            return _Group(history)
        as_of, node, samples, varying = memory.templates[name]
        numbers = [labels.setdefault(each, len(labels)) for each in sorted(node.labels.items())]
        capacity = {resource: float(amount) for resource, amount in sorted(node.capacity.items())}
        stored = _Node(as_of, tuple(numbers), node.taints)
        return _Group(history, stored, samples, varying, capacity, node.variants)

    def call_of(call: PastCall) -> _Call:
        nodes = ((asked.setdefault(group, len(asked)), n, group in call.chosen) for group, n in call.nodes)
        return _Call(call.time, call.workload, tuple(nodes))

    document = _Document(
        saved_at=state.saved_at,
        saved_by=state.saved_by,
        config_map=state.configmap,
        status_config_map=state.status_configmap,
        prices_config_map=state.prices_configmap or UNSET,
        left_out=state.left_out,
        manual_holds=tuple(map(StoredHold.of, memory.manual_holds)),
        edit=memory.edit,
        cleared_at=memory.cleared_at,
        groups={name: group_of(name) for name in sorted({*memory.histories, *memory.templates})},
        labels=tuple(labels),
        ledger=memory.ledger,
        placeholders=memory.placeholders,
        asks=tuple(map(call_of, memory.calls)),
        asked_groups=tuple(asked),
        losses=memory.losses,
        decisions=state.decisions,
    )
    give_way()
    members = with_unknown(
        document, (each for each in state.unknown if each.place[0] != ACCOUNTS_KEY)
    ).items()
    give_way()
    return "{" + _lines(f"{compact_json(key)}:{_spread(value)}" for key, value in members) + "}\n"


def read_state(data: Mapping[str, str]) -> State:
    """From a ConfigMap's data. The chart makes it with none. Raises InputError if nothing can be read."""
    text, (accounts, unread) = data.get(STATE_KEY, ""), read_accounts(data)
    if not text.strip():
        return State(Memory(accounts=accounts), unknown=tuple(unread))
    written = expect(parse_json(text.encode(errors="replace"), STATE_KEY), dict, STATE_KEY)
    version = required(written, "version", int)
    if version > STATE_VERSION:
        raise NewerState(f"it has version {version} of the format, and this release reads {STATE_VERSION}")
    if version != STATE_VERSION:
        raise InputError(f"there is no version {version} of the format")
    stored, unknown = read_known(written, _Document)
    labels, asked = stored.labels, stored.asked_groups
    if any(each.flaw for each in unknown):  # such an item may refer to these lists by position
        unknown += [Unknown((key,), known) for key, known in (("labels", labels), ("askedGroups", asked))]
    memory = Memory(
        histories={name: each.history.history() for name, each in stored.groups.items() if each.history},
        templates={
            name: Template(
                node.as_of,
                Node(
                    labels=dict(labels[n] for n in node.labels),
                    taints=node.taints,
                    capacity={resource: Decimal(repr(amount)) for resource, amount in each.capacity.items()},
                    variants=each.variants,
                ),
                each.samples,
                each.varying,
            )
            for name, each in stored.groups.items()
            if (node := each.node) and max(node.labels, default=-1) < len(labels)
        },
        ledger=stored.ledger or Ledger(),
        placeholders=stored.placeholders,
        calls=tuple(
            PastCall(
                call.time,
                call.workload,
                tuple(asked[n] for n, _, is_chosen in call.nodes if is_chosen),
                tuple((asked[n], nodes) for n, nodes, _ in call.nodes),
            )
            for call in stored.asks
            if all(n < len(asked) for n, _, _ in call.nodes)
        ),
        losses=stored.losses,
        accounts=accounts,
        edit=stored.edit,
        cleared_at=stored.cleared_at,
        manual_holds=tuple(each.hold() for each in stored.manual_holds),
    )
    names, saved = (
        (stored.config_map, stored.status_config_map, stored.prices_config_map or ""),
        (stored.saved_at, stored.saved_by),
    )
    return State(memory, stored.decisions, *names, *saved, stored.left_out, (*unknown, *unread))


def _numbering(state: State, key: str) -> dict[Any, int]:
    """The positions that must stay as they were stored."""
    stored: Any = next((each.value for each in state.unknown if each.place == (key,) and not each.flaw), ())
    return {value: position for position, value in enumerate(dict.fromkeys(stored))}


def _spread(value: object) -> str:
    if isinstance(value, list | tuple) and value:
        return "[" + _lines(map(compact_json, value)) + "]"
    if isinstance(value, dict) and value:
        return "{" + _lines(f"{compact_json(key)}:{compact_json(each)}" for key, each in value.items()) + "}"
    return compact_json(value)


def _lines(items: Iterable[str]) -> str:
    return "\n" + ",\n".join(items) + "\n"
