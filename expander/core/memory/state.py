"""What replicas and people share through the state ConfigMap, and which of it is news."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct, structs

from expander.core.memory.memory import Memory
from expander.core.memory.merge import merge
from expander.core.memory.timing import SAME_MOMENT
from expander.core.model.digest import Digest, newest_first


@dataclass(frozen=True)
class State:
    memory: Memory = field(default_factory=Memory)
    """Only the fields that `merge` joins count."""
    decisions: tuple[Digest, ...] = ()
    configmap: str = ""
    status_configmap: str = ""
    """With `configmap`, what the replicas follow. It saves the commands two flags."""
    prices_configmap: str = ""
    saved_at: float | None = None
    saved_by: str = ""
    left_out: tuple[str, ...] = ()
    """What did not fit."""
    flaws: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By key of the ConfigMap: what could not be read."""


def is_news(ours: State, stored: State) -> bool:
    """Whether a reader would learn anything. What `ours` lacks is no news, so two replicas cannot take turns."""
    joined = merge(stored.memory, ours.memory)
    return newest_first((*stored.decisions, *ours.decisions)) != newest_first(stored.decisions) or not _alike(
        shared_facts(joined), shared_facts(stored.memory)
    )


def shared_facts(memory: Memory) -> tuple[object, ...]:
    """What causes a write when it changes. Not the series, which changes with every status."""
    books, tally = memory.books, memory.books.tally
    if not any(each.is_open for each in tally.purchases):  # while nodes may come, each look is news
        tally = structs.replace(tally, changed_at=0, looked_at=0)
    return (
        set(memory.manual_holds),  # compared exactly, since a person may act twice in a moment
        memory.histories,
        memory.trusted,
        (memory.edit, memory.cleared_at),
        (memory.placeholders, memory.calls, memory.losses, memory.round, memory.findings),
        structs.replace(books, series=(), tally=tally),
    )


def _alike(one: object, other: object) -> bool:
    """Equal, but for the moments by which two replicas' times for one fact differ."""
    if one == other:
        return True
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < SAME_MOMENT
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_alike(value, other[key]) for key, value in one.items())
    if isinstance(one, Struct) and isinstance(other, Struct):
        return _alike(structs.astuple(one), structs.astuple(other))
    return False
