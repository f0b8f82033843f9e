"""What a hold is, and which of a group's failures can still cause one."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from expander.core.cluster.signs import Sign
from expander.core.memory.history import Failure, History
from expander.core.memory.memory import Memory

_WORDS: Mapping[Sign, str] = {
    Sign.REPORTED: "the cloud reported an error",
    Sign.SILENT: "its nodes did not arrive",
    Sign.OVERDUE: "its nodes are overdue",
    Sign.UNHEALTHY: "Unhealthy",
    Sign.LOCAL: "a request failed",
}
_PODS_CAME_BACK = "its pods are pending again and it is no longer offered"


class Hold(NamedTuple):
    kind: Literal["group", "class"]
    name: str
    since: float
    until: float
    last_failed: float
    group: str
    """The group whose failure began it."""
    cause: str
    """What was seen, or a person's reason."""
    ends: str
    """A sentence that says what else ends or lengthens it."""
    is_manual: bool = False


def evidence(memory: Memory, group: str, past: History, more: Iterable[Failure], now: float) -> list[Failure]:
    """The group's failures and `more`, oldest first, without those that an edit, a release or new nodes undid."""
    failures = [*past.failures, *more]
    if group in memory.suspects and memory.groups_at(now) is not None:
        failures.append(Failure(memory.suspects[group], memory.suspects[group], Sign.SILENT, _PODS_CAME_BACK))
    if (released := past.released_at) is not None:
        failures = [each for each in failures if each.start > released]
    if (cleared := memory.cleared_at) is not None:
        failures = [each._replace(start=max(each.start, cleared)) for each in failures if each.end > cleared]
    # After a delivery, missing nodes were only late, as after a resize.
    if (delivered := past.last_delivery) is not None:
        unhealthy = Sign.UNHEALTHY
        failures = [each for each in failures if each.sign is not unhealthy or each.end >= delivered]
    return sorted(failures)


def cause_of(sign: Sign, cause: str, past: History) -> str:
    """Only the newest failure keeps its words. They stand in for an older one that showed the same way."""
    newest = past.failures[-1] if past.failures else None
    return cause or (newest.cause if newest and newest.sign == sign else "") or _WORDS[sign]
