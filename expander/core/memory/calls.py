"""What a call teaches us: whose pods came back, and which pods we chose a group for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from expander.core.memory.history import Order
from expander.core.memory.memory import Memory
from expander.core.model.request import Option, Pod, Request, distinct_pods, group_ids

_MOST_REPLIES = 64
_MOST_REMEMBERED_PODS = 200_000
_SAMPLE_OF_PODS = 8


def with_suspects(memory: Memory, request: Request, now: float) -> Memory:
    """Notices a failure one loop before the status shows it: pods are back, and their group is off the offer."""
    if not memory.replies:
        return memory
    offered = set(group_ids(request.options))
    absent = {
        name
        for name, group in (memory.groups_at(now) or {}).items()
        if name not in offered and group.is_growing and group.target < group.max_size
    }
    if not any(absent.intersection(reply) for reply in memory.replies):
        return memory

    returned = set(_keys(distinct_pods(request.options)))
    suspects: dict[str, float] = {}
    for reply in memory.replies:
        suspects |= {name: now for name in absent.intersection(reply) if not returned.isdisjoint(reply[name])}
        returned.difference_update(*reply.values())  # only the last choice for a pod counts
    return replace(memory, suspects={**suspects, **memory.suspects}) if suspects else memory


def with_unseen_orders(memory: Memory, request: Request, now: float) -> Memory:
    """For one decision only. With --salvo-scale-up, several calls come before the status shows any of their orders."""
    if not memory.unseen_replies:
        return memory
    pending = set(_keys(distinct_pods(request.options)))
    ordered = {}
    for reply in memory.replies[: memory.unseen_replies]:
        for group, pods in reply.items():
            if pending and pending.isdisjoint(pods) and (past := memory.histories.get(group)):
                orders = (*past.progress.orders, Order(now, 1, is_timed=False))
                ordered[group] = past._replace(progress=past.progress._replace(orders=orders))
    return replace(memory, histories={**memory.histories, **ordered}) if ordered else memory


def with_reply(memory: Memory, chosen: Collection[Option], *, every_pod: bool) -> Memory:
    """Without failover a few pods of each option do: they let `replay` try it, and cost the call little."""
    carried: dict[str, Sequence[Pod]] = {
        option.node_group_id: option.pods if every_pod else option.pods[:_SAMPLE_OF_PODS] for option in chosen
    }
    distinct: dict[Pod, None] = {}
    for pods in carried.values():
        distinct.update(dict.fromkeys(pods))
    if not distinct:
        return memory
    key_of = dict(zip(distinct, _keys(distinct), strict=True))
    shared: dict[frozenset[int], frozenset[int]] = {}
    reply = {}
    for group, pods in carried.items():
        keys = frozenset(map(key_of.__getitem__, pods))
        reply[group] = shared.setdefault(keys, keys)

    replies: list[Mapping[str, frozenset[int]]] = [reply]
    size = _size(reply)
    for older in memory.replies[: _MOST_REPLIES - 1]:
        size += _size(older)
        if size > _MOST_REMEMBERED_PODS:
            break
        if older != reply:
            replies.append(older)
    is_new = reply not in memory.replies[: memory.unseen_replies]
    return replace(memory, replies=tuple(replies), unseen_replies=memory.unseen_replies + is_new)


def _keys(pods: Iterable[Pod]) -> list[int]:
    return [hash((pod.namespace, pod.name, pod.uid)) for pod in pods]


def _size(reply: Mapping[str, frozenset[int]]) -> int:
    return len(reply) + sum(map(len, set(reply.values())))
