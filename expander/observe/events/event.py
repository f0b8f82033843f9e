"""An event, before it is addressed to the ConfigMap."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from expander.core.syntax.text import quote

log = logging.getLogger(__name__)

_NORMAL_REASONS = ("PriorityConfigMapLoaded", "NodeGroupRestored", "PlaceholderMade", "PlaceholderEnded")
_ROOM_FOR_A_LIST = 760


class Event(NamedTuple):
    reason: str
    message: str
    is_minor: bool = False
    """One of many about single groups. In a storm, all others go first."""
    identity: str = ""
    """If it is set, replicas that post the same one make one event between them."""

    @property
    def type(self) -> str:
        return "Normal" if self.reason in _NORMAL_REASONS else "Warning"

    def of_a_what_if(self) -> "Event":
        return self._replace(message=f"{self.message} Asked over HTTP.")


def logged(event: Event) -> Event:
    log.log(logging.WARNING if event.type == "Warning" else logging.INFO, "%s", event.message)
    return event


def listed_ids(groups: Sequence[str]) -> str:
    return as_many_as_fit([quote(group) for group in sorted(groups)], ", ")  # sorted, so that repeats fold


def as_many_as_fit(parts: Sequence[str], separator: str) -> str:
    shown, size = 1, len(parts[0].encode())
    while shown < len(parts) and (size := size + len(separator + parts[shown])) <= _ROOM_FOR_A_LIST:
        shown += 1
    listed = separator.join(parts[:shown])
    return listed if shown == len(parts) else f"{listed} (and {len(parts) - shown} more)"
