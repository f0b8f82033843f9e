"""All that went into a decision, as the journal keeps it, so that any policy can decide again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple, NoReturn

from msgspec import UNSET, Meta, UnsetType, structs

from expander.core.cluster.reclaims import Pool
from expander.core.cluster.status import GroupStatus, Status
from expander.core.decide.call import Call
from expander.core.formats.history import StoredHistory, StoredHold
from expander.core.formats.kube_json import read_node, read_selector, read_weight
from expander.core.memory.history import NO_HISTORY
from expander.core.memory.memory import Memory
from expander.core.memory.templates import Template, with_sample
from expander.core.model.capacity import spot_label
from expander.core.model.request import (
    Node,
    Pod,
    PodsUnavailable,
    Preference,
    Request,
    Resources,
    Variant,
    distinct_pods,
)
from expander.core.policy.prices import PriceList
from expander.core.syntax import limits
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.shapes import Count, Shape, Time

MOST_UNREAD_PODS = 2_000
"""More pods than this are not decoded only to be recorded."""


class Inputs(NamedTuple):
    call: Call
    memory: Memory


class _Option(Shape, frozen=True):
    node_group_id: str
    node_count: int
    pods: tuple[tuple[Count, Count], ...] = ()
    """A position in `podKinds`, and how many such pods there are."""


class _PodKind(Shape, frozen=True):
    namespace: str
    priority_class: str = ""
    created: Time | None = None
    labels: Mapping[str, str] = {}
    requests: Mapping[str, str] = {}
    preferences: tuple[Json, ...] = ()
    claims_devices: bool = False


class _GroupStatus(Shape, frozen=True):
    target: int = 0
    max_size: int = 0
    scale_up: str = ""


class _Samples(Shape, frozen=True):
    samples: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()
    variants: tuple[Variant, ...] = ()


class StoredInputs(Shape, frozen=True):
    now: Time
    seed: int
    left_out: tuple[Literal["pods"], ...] = ()
    options: tuple[_Option, ...] = ()
    pod_kinds: tuple[_PodKind, ...] = ()
    nodes: Mapping[str, Json] = {}
    """As Kubernetes JSON, like the next."""
    known_nodes: Mapping[str, Json] = {}
    samples: Mapping[str, _Samples] = {}
    """What earlier calls showed of a group's nodes, where that was more than a template."""
    status: Mapping[str, _GroupStatus] | None = None
    stale_groups: tuple[str, ...] = ()
    status_written_at: Time | None = None
    history: Mapping[str, StoredHistory] = {}
    suspects: tuple[tuple[str, Time], ...] = ()
    cleared_at: Time | None = None
    manual_holds: tuple[StoredHold, ...] = ()
    reclaimed: tuple[tuple[str, str, int], ...] | None = None
    prices: Mapping[str, Annotated[float, Meta(ge=0, lt=1e100)]] | UnsetType = UNSET
    """The live prices of the offered groups."""
    with_placeholders: bool = False


class _PodsLeftOut(Sequence[Pod]):
    def __len__(self) -> NoReturn:
        raise PodsUnavailable("the record has none")

    def __getitem__(self, _: object) -> NoReturn:
        raise PodsUnavailable("the record has none")


def stored_inputs(inputs: Inputs, *, needs_pods: bool = True) -> StoredInputs:
    """`needs_pods` says whether the policy that decided may have read them."""
    call, memory = inputs
    leaves_pods_out = not needs_pods and _has_many_pods(call.request)
    request = call.request.without_pods() if leaves_pods_out else call.request
    kinds, kind_of = _fold(distinct_pods(request.options))
    status = memory.groups_at(call.now)
    return StoredInputs(
        call.now,
        call.seed,
        left_out=("pods",) if leaves_pods_out else (),
        options=tuple(
            _Option(
                each.node_group_id,
                each.node_count,
                tuple(Counter(map(kind_of.__getitem__, each.pods)).items()),
            )
            for each in request.options
        ),
        prices=_live_prices(request, memory) or UNSET,
        pod_kinds=tuple(map(_kind_of, kinds)),
        nodes={group: node_json(node) for group, node in request.nodes.items()},
        known_nodes={
            group: node_json(each.node)
            for group, each in memory.templates.items()
            if group not in request.nodes
            or spot_label(request.nodes[group].labels) != spot_label(each.node.labels)
        },
        samples={
            group: _Samples(each.samples, each.varying, each.node.variants)
            for group, each in memory.templates.items()
            if each.real_nodes or each.varying
        },
        status=None
        if status is None
        else {g: _GroupStatus(each.target, each.max_size, each.scale_up) for g, each in status.items()},
        stale_groups=tuple(memory.status.groups) if memory.status and status is None else (),
        status_written_at=memory.written_at,
        history={
            group: structs.replace(
                StoredHistory.of(past), as_of=None, seen=None
            )  # no decision reads these two
            for group, past in memory.histories.items()
            if past.could_hold
            or past.boots
            or past.diversions
            or past.last_delivery is not None
            or past.released_at is not None
        },
        suspects=tuple(memory.suspects.items()),
        cleared_at=memory.cleared_at,
        manual_holds=tuple(StoredHold.of(each) for each in memory.manual_holds if each.is_in_force(call.now)),
        reclaimed=None if call.reclaimed is None else tuple((*pool, n) for pool, n in call.reclaimed.items()),
        with_placeholders=call.with_placeholders,
    )


def inputs_of(stored: StoredInputs) -> Inputs:
    """As a what-if, since the recorded memory has what the call showed already. Raises InputError."""
    kinds, counts = (
        list(map(_pod_of, stored.pod_kinds)),
        [row for each in stored.options for row in each.pods],
    )
    if any(kind >= len(kinds) for kind, _ in counts) or sum(n for _, n in counts) > limits.POD_ENTRIES:
        raise InputError("an item of pods is out of range")

    def pods_of(option: _Option) -> Sequence[Pod]:
        return _PodsLeftOut() if stored.left_out else [pod for k, n in option.pods for pod in [kinds[k]] * n]

    options = ((each.node_group_id, each.node_count, pods_of(each)) for each in stored.options)
    request = Request.of(options, {group: read_node(node) for group, node in stored.nodes.items()})
    losses = None if stored.reclaimed is None else {Pool(kind, zone): n for kind, zone, n in stored.reclaimed}
    groups = {
        group: GroupStatus(each.target, each.max_size, scale_up=each.scale_up)
        for group, each in (stored.status or {}).items()
    } or dict.fromkeys(stored.stale_groups, GroupStatus())
    templates = {
        g: with_sample(None, node, stored.now) for g, node in request.nodes.items() if g in stored.samples
    }
    templates |= {group: Template(stored.now, read_node(node)) for group, node in stored.known_nodes.items()}
    for group in templates.keys() & stored.samples.keys():
        seen = stored.samples[group]
        node = replace(templates[group].node, variants=seen.variants)
        templates[group] = Template(stored.now, node, seen.samples, seen.varying)
    suspects = dict(stored.suspects)
    memory = Memory(
        Status(groups) if groups else None,
        stored.now if stored.status_written_at is None else stored.status_written_at,
        bool(stored.status),
        dict.fromkeys(suspects, NO_HISTORY)
        | {group: each.history() for group, each in stored.history.items()},
        cleared_at=stored.cleared_at,
        manual_holds=tuple(each.hold() for each in stored.manual_holds),
        templates=templates,
        prices=PriceList(by_group={g: Decimal(repr(hourly)) for g, hourly in (stored.prices or {}).items()}),
        suspects=suspects,
    )
    call = Call(request, stored.now, stored.seed, is_what_if=True, reclaimed=losses)
    return Inputs(call._replace(with_placeholders=stored.with_placeholders), memory)


def _live_prices(request: Request, memory: Memory) -> dict[str, float]:
    groups = [each.node_group_id for each in request.options] if memory.prices.prices else []
    prices = (
        (g, memory.prices.hourly(g, memory.templates[g].node if g in memory.templates else None))
        for g in groups
    )
    return {group: float(hourly) for group, hourly in prices if hourly is not None}


def _has_many_pods(request: Request) -> bool:
    pods: set[Pod] = set()
    for option in request.options:
        pods.update(option.pods)
        if len(pods) > MOST_UNREAD_PODS:
            return True
    return False


def _fold(pods: list[Pod]) -> tuple[list[Pod], dict[Pod, int]]:
    """One pod of each kind, and each pod's kind. Pods are alike when no policy can tell them apart."""
    kinds: list[Pod] = []
    kind_of: dict[Pod, int] = {}
    by_content: dict[object, int] = {}
    by_shared_parts: dict[object, int] = {}  # the wire decoder shares equal parts, which saves comparing them
    for pod in pods:
        parts = (
            pod.namespace,
            pod.priority_class,
            pod.created,
            pod.claims_devices,
            id(pod.labels),
            id(pod.requests),
            id(pod.preferences),
        )
        if parts not in by_shared_parts:
            content = (
                *parts[:4],
                frozenset(pod.labels.items()),
                frozenset(pod.requests.items()),
                pod.preferences,
            )
            by_shared_parts[parts] = by_content.setdefault(content, len(kinds))
            if by_shared_parts[parts] == len(kinds):
                kinds.append(pod)
        kind_of[pod] = by_shared_parts[parts]
    return kinds, kind_of


def _kind_of(pod: Pod) -> _PodKind:
    terms = tuple(
        {"weight": weight, "matchExpressions": [each._asdict() for each in selector.requirements]}
        for weight, selector in pod.preferences
    )
    return _PodKind(
        pod.namespace,
        pod.priority_class,
        pod.created,
        dict(pod.labels),
        _amounts_json(pod.requests),
        terms,
        pod.claims_devices,
    )


def _pod_of(kind: _PodKind) -> Pod:
    return Pod(
        kind.namespace,
        labels=kind.labels,
        requests={name: parse_quantity(amount) for name, amount in kind.requests.items()},
        preferences=tuple(Preference(read_weight(term), read_selector(term)) for term in kind.preferences),
        priority_class=kind.priority_class,
        created=kind.created,
        claims_devices=kind.claims_devices,
    )


def node_json(node: Node) -> Json:
    return {
        "metadata": {"labels": dict(node.labels)},
        "spec": {"taints": [taint._asdict() for taint in node.taints]},
        "status": {"capacity": _amounts_json(node.capacity)},
    }


def _amounts_json(amounts: Resources) -> dict[str, str]:
    return {name: _amount_text(amount) for name, amount in amounts.items()}


def _amount_text(amount: Decimal) -> str:
    plain = f"{amount:f}"
    return plain if len(plain) <= 30 else str(amount)
