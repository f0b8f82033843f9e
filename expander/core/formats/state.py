"""The state as the JSON in its ConfigMap. The books have a key of their own, so that either can break alone."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, structs, to_builtins

from expander.core.formats import state_v1
from expander.core.formats.history import StoredHold
from expander.core.memory.books import Books
from expander.core.memory.history import NO_HISTORY, SHORT, Boot, Diversion, Failure, History, Progress
from expander.core.memory.memory import Edit, Memory
from expander.core.memory.placeholders import Loss, PastCall, Placeholder
from expander.core.memory.round import Findings, Round
from expander.core.memory.series import Period
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.digest import Digest
from expander.core.model.request import Node, Taint, Variant
from expander.core.syntax.json_values import Json, expect, parse_json, required
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import Count, Positive, Shape, Time, compact_json, read_by_item

T = TypeVar("T")

STATE_VERSION = 2
STATE_KEY = "state.json"
BOOKS_KEY = "books.json"
SUMMARY_KEY = "SUMMARY"  # capitals sort first


class NewerState(InputError):
    """A later release wrote it in a later format, so it is neither used nor overwritten."""


class _Node(Shape, frozen=True):
    as_of: Time
    labels: tuple[Count, ...] = ()
    """Positions in the document's `labels`. Groups share most labels, so each is written once."""
    taints: tuple[Taint, ...] = ()


class _Group(Shape, frozen=True, omit_defaults=True):
    """The fields of a History in their order, and then those of a Template."""

    failures: Annotated[tuple[Failure, ...], SHORT] = ()
    progress: Progress = NO_HISTORY.progress
    boots: Annotated[tuple[Boot, ...], SHORT] = ()
    last_delivery: Time | None = None
    released_at: Time | None = None
    diversions: Annotated[tuple[Diversion, ...], SHORT] = ()
    node: _Node | None = None
    samples: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()
    capacity: Mapping[str, Annotated[float, Meta(gt=0, lt=1e30)]] = {}
    variants: tuple[Variant, ...] = ()

    def history(self) -> History:
        return History(*structs.astuple(self)[: len(History._fields)])

    def template(self, labels: tuple[tuple[str, str], ...]) -> Template | None:
        if self.node is None or max(self.node.labels, default=-1) >= len(labels):
            return None
        node = Node(
            labels=dict(labels[n] for n in self.node.labels),
            taints=self.node.taints,
            capacity={resource: Decimal(repr(amount)) for resource, amount in self.capacity.items()},
            variants=self.variants,
        )
        return Template(self.node.as_of, node, self.samples, self.varying)


class _Call(Shape, frozen=True):
    time: Time
    workload: str = ""
    nodes: tuple[tuple[Count, Positive, bool], ...] = ()
    """For each group: its position in `calledGroups`, the nodes that it would need, and whether it was chosen."""

    def call(self, groups: tuple[str, ...]) -> PastCall | None:
        if any(n >= len(groups) for n, _, _ in self.nodes):
            return None
        chosen = tuple(groups[n] for n, _, is_chosen in self.nodes if is_chosen)
        return PastCall(
            self.time, self.workload, chosen, tuple((groups[n], count) for n, count, _ in self.nodes)
        )


class _Document(Shape, frozen=True):
    version: int = STATE_VERSION
    saved_at: Time | None = None
    saved_by: str = ""
    config_map: str = ""
    status_config_map: str = ""
    prices_config_map: str = ""
    left_out: tuple[str, ...] = ()
    manual_holds: tuple[StoredHold, ...] = ()
    edit: Edit | None = None
    cleared_at: Time | None = None
    groups: Mapping[str, _Group] = {}
    labels: tuple[tuple[str, str], ...] = ()
    round: Round = Round()
    findings: Findings = Findings()
    placeholders: tuple[Placeholder, ...] = ()
    calls: tuple[_Call, ...] = ()
    called_groups: tuple[str, ...] = ()
    losses: tuple[Loss, ...] = ()
    decisions: tuple[Digest, ...] = ()


class _Books(Books, frozen=True):
    tiers: Mapping[str, str] = {}
    """Their names, by the numbers that stand for them in the series."""


def state_data(state: State, give_way: Callable[[], object] = lambda: None) -> dict[str, str]:
    """Both keys, in ASCII, with a line for each hold, group, decision and period."""
    memory, labels, called = state.memory, dict[tuple[str, str], int](), dict[str, int]()

    def group_of(name: str) -> _Group:
        give_way()
        if name not in memory.templates:
            return _Group(*memory.past(name))
        as_of, node, samples, varying = memory.templates[name]
        numbers = [labels.setdefault(each, len(labels)) for each in sorted(node.labels.items())]
        capacity = {resource: float(amount) for resource, amount in sorted(node.capacity.items())}
        stored = _Node(as_of, tuple(numbers), node.taints)
        return _Group(*memory.past(name), stored, samples, varying, capacity, node.variants)

    def call_of(call: PastCall) -> _Call:
        nodes = ((called.setdefault(group, len(called)), n, group in call.chosen) for group, n in call.nodes)
        return _Call(call.time, call.workload, tuple(nodes))

    document = _Document(
        saved_at=state.saved_at,
        saved_by=state.saved_by,
        config_map=state.configmap,
        status_config_map=state.status_configmap,
        prices_config_map=state.prices_configmap,
        left_out=state.left_out,
        manual_holds=tuple(map(StoredHold.of, memory.manual_holds)),
        edit=memory.edit,
        cleared_at=memory.cleared_at,
        groups={name: group_of(name) for name in sorted({*memory.histories, *memory.templates})},
        labels=tuple(labels),
        round=memory.round,
        findings=memory.findings,
        placeholders=memory.placeholders,
        calls=tuple(map(call_of, memory.calls)),
        called_groups=tuple(called),
        losses=memory.losses,
        decisions=state.decisions,
    )
    give_way()
    names = dict.fromkeys(name for period in memory.books.series for name in period.tiers)
    numbers = {name: str(number) for number, name in enumerate(names)}
    series = tuple(_with_tiers_renamed(period, numbers) for period in memory.books.series)
    tiers = {number: name for name, number in numbers.items()}
    books = _Books(**structs.asdict(structs.replace(memory.books, series=series)), tiers=tiers)
    return {STATE_KEY: _text(document), BOOKS_KEY: _text(books)}


def read_state(data: Mapping[str, str]) -> State:
    """From a ConfigMap's data, as far as it can be read. The chart makes it with none. Raises NewerState."""
    keys = _Keys(data)
    written = keys.json(STATE_KEY)
    version = written.get("version")
    is_first_version = version == 1 or (version is None and BOOKS_KEY not in data)
    stored = keys.read(STATE_KEY, state_v1.renamed(written) if is_first_version else written, _Document)
    histories = {name: past for name, each in stored.groups.items() if (past := each.history()) != NO_HISTORY}
    manual_holds = tuple(each.hold() for each in stored.manual_holds)
    if is_first_version:
        old = keys.read(STATE_KEY, written, state_v1.OldState)
        accounts = keys.read(state_v1.ACCOUNTS_KEY, keys.json(state_v1.ACCOUNTS_KEY), state_v1.OldAccounts)
        histories, books = old.histories(), state_v1.books_of(old, accounts)
        manual_holds += accounts.manual_holds()
    else:
        if written and not data.get(BOOKS_KEY, "").strip():
            keys.flaws[BOOKS_KEY] = ["it is missing"]
        books = _books(keys.read(BOOKS_KEY, keys.json(BOOKS_KEY), _Books))

    memory = Memory(
        histories=histories,
        templates={
            name: its for name, each in stored.groups.items() if (its := each.template(stored.labels))
        },
        books=books,
        round=stored.round,
        findings=stored.findings,
        placeholders=stored.placeholders,
        calls=tuple(filter(None, (each.call(stored.called_groups) for each in stored.calls))),
        losses=stored.losses,
        edit=stored.edit,
        cleared_at=stored.cleared_at,
        manual_holds=manual_holds,
    )
    names = stored.config_map, stored.status_config_map, stored.prices_config_map
    return State(
        memory, stored.decisions, *names, stored.saved_at, stored.saved_by, stored.left_out, keys.flaws
    )


def is_waste_unknown(state: State) -> bool:
    """Whether a flaw may hide what placeholders have bought or wasted."""
    harmless = ("series", "outages", "fallback", *state_v1.HARMLESS_FLAWS)
    flaws = (flaw for key, its in state.flaws.items() if key != STATE_KEY for flaw in its)
    return not all(flaw.startswith(harmless) for flaw in flaws)


class _Keys:
    """Reads the keys of the ConfigMap, and notes their flaws."""

    def __init__(self, data: Mapping[str, str]) -> None:
        self._data = data
        self.flaws: dict[str, list[str]] = {}

    def json(self, key: str) -> Json:
        """Empty if it is missing or broken."""
        if not (text := self._data.get(key, "").strip()):
            return {}
        try:
            written: Json = expect(parse_json(text.encode(errors="replace"), "it"), dict, "it")
            version = required(written, "version", int) if key == STATE_KEY else STATE_VERSION
        except InputError as error:
            self.flaws[key] = [str(error)]
            return {}
        if version > STATE_VERSION:
            raise NewerState(
                f"it has version {version} of the format, and this release reads {STATE_VERSION}"
            )
        return written

    def read(self, key: str, written: Json, shape: type[T]) -> T:
        value, flaws = read_by_item(written, shape)
        if flaws:
            self.flaws.setdefault(key, []).extend(flaws)
        return value


def _books(stored: _Books) -> Books:
    series = tuple(_with_tiers_renamed(period, stored.tiers) for period in stored.series)
    # If the tally was lost, its totals go on from the series. Else the brake would miss waste until they caught up.
    tally = structs.replace(
        stored.tally,
        wasted=max([stored.tally.wasted, *(each.wasted for each in series)]),
        restarted=max([stored.tally.restarted, *(each.restarted for each in series)]),
    )
    return Books(stored.paused_until, tally, stored.fallback, stored.outages, series)


def _with_tiers_renamed(period: Period, names: Mapping[str, str]) -> Period:
    tiers = {names.get(name, name): usage for name, usage in period.tiers.items()}
    return structs.replace(period, tiers=tiers, held=tuple(names.get(name, name) for name in period.held))


def _text(value: Struct) -> str:
    members = (f"{compact_json(key)}:{_item_by_line(each)}" for key, each in to_builtins(value).items())
    return "{" + _lines(members) + "}\n"


def _item_by_line(value: object) -> str:
    if isinstance(value, list | tuple) and value:
        return "[" + _lines(map(compact_json, value)) + "]"
    if isinstance(value, dict) and value:
        return "{" + _lines(f"{compact_json(key)}:{compact_json(each)}" for key, each in value.items()) + "}"
    return compact_json(value)


def _lines(items: Iterable[str]) -> str:
    return "\n" + ",\n".join(items) + "\n"
