"""What replicas and people share through the state ConfigMap, and which of it is news."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from msgspec import Struct, structs

from expander.core.memory.memory import Memory
from expander.core.memory.merge import merge
from expander.core.memory.timing import SAME_MOMENT
from expander.core.model.digest import Digest, newest_first
from expander.core.syntax.shapes import Unknown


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
    unknown: tuple[Unknown, ...] = ()
    """What this release cannot read. It is written back as it was."""


def is_news(ours: State, stored: State) -> bool:
    """Whether a reader would learn anything. What `ours` lacks is no news, so two replicas cannot take turns."""
    joined = merge(stored.memory, ours.memory)
    return (
        newest_first((*stored.decisions, *ours.decisions)) != newest_first(stored.decisions)
        or set(joined.manual_holds) != set(stored.memory.manual_holds)
        or not _alike(_facts(joined), _facts(stored.memory))
    )


def _facts(memory: Memory) -> Mapping[str, object]:
    """Two replicas may enter one change of sizes in different seconds."""
    changes = tuple(next(same) for _, same in groupby(memory.ledger.samples, key=lambda sample: sample[1:]))
    return vars(
        replace(
            memory,
            manual_holds=(),
            accounts=memory.accounts.without_the_report(),
            ledger=structs.replace(memory.ledger, samples=changes),
        )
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
