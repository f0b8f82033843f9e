"""Pods that decode each of their parts when it is first read."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from google.protobuf.message import DecodeError

from expander.core.model.request import Pod, PodsUnavailable
from expander.core.syntax.problems import InputError
from expander.transport.proto import message_class
from expander.transport.wire import views

_MOST_FLAWS = 10
_PARSES_PER_MESSAGE = 256
_IDENTITY = message_class("views.PodIdentity")
_PARTS: dict[str, tuple[Any, Callable[[Any], object]]] = {
    "labels": (message_class("views.PodLabels"), views.labels_of),
    "owner": (message_class("views.PodOwner"), views.owner_of),
    "requests": (message_class("views.PodRequests"), views.requests_of),
    "preferences": (message_class("views.PodPreferences"), views.preferences_of),
}


def _reused(message_type: Any) -> Iterator[Any]:
    """Messages to parse into.

    protobuf trims the whole heap every few thousand messages, and the next large request must then
    fault its pages in again. A reused message keeps all that it ever parsed, so it is replaced now and then.
    """
    while True:
        yield from repeat(message_type(), _PARSES_PER_MESSAGE)


class Decoder:
    """What the pods of one request share. It refers to none of them, so they are freed without a collection."""

    def __init__(self) -> None:
        self._is_abandoned = False
        self.flaws: list[str] = []
        self._identities = _reused(_IDENTITY)
        self._parts: dict[str, tuple[Iterator[Any], dict[bytes, object]]] = {
            name: (_reused(message_type), {}) for name, (message_type, _) in _PARTS.items()
        }

    def abandon(self) -> None:
        """Called from another thread when the call's time is up. It ends whatever is reading the pods."""
        self._is_abandoned = True

    def check_wanted(self) -> None:
        if self._is_abandoned:
            raise PodsUnavailable("the call's deadline was close")

    def note_flaw(self, what: str) -> None:
        if what not in self.flaws and len(self.flaws) < _MOST_FLAWS:
            self.flaws.append(what)

    def identity(self, content: memoryview) -> tuple[str, str, str, str, float | None, bool]:
        self.check_wanted()
        view = next(self._identities)
        try:
            view.ParseFromString(content)
        except DecodeError:
            self.note_flaw("a pod's name")
            return "", "", "", "", None, False
        metadata = view.metadata
        seconds = metadata.creation_timestamp.seconds
        created = seconds if 0 < seconds < 1e11 else None
        return (
            metadata.namespace or "default",
            metadata.name,
            metadata.uid,
            view.spec.priority_class_name,
            created,
            bool(view.spec.resource_claims),
        )

    def part(self, name: str, content: memoryview) -> object:
        self.check_wanted()
        message_type, convert = _PARTS[name]
        messages, converted = self._parts[name]
        view = next(messages)
        try:
            # Replicas differ in little but their names. With the rest cut away, in C, equal bytes find
            # the part that an earlier pod has already turned into Python objects.
            view.ParseFromString(content)
            view.DiscardUnknownFields()
            key = view.SerializeToString()
            if key not in converted:
                converted[key] = convert(view)
            return converted[key]
        except (DecodeError, InputError):
            self.note_flaw(f"a pod's {name}")
            return convert(message_type())


class WirePod(Pod):
    __slots__ = ("_decoder", "content")

    def __init__(self, content: memoryview, decoder: Decoder) -> None:
        self.content = content
        self._decoder = decoder

    def __getattr__(self, name: str) -> object:
        """Python calls this only for an empty slot, so later reads cost nothing."""
        if name in _PARTS:
            part = self._decoder.part(name, self.content)
            setattr(self, name, part)
            return part
        if name not in ("namespace", "name", "uid", "priority_class", "created", "claims_devices"):
            raise AttributeError(f"a pod has no attribute {name!r}")
        identity = self._decoder.identity(self.content)
        self.namespace, self.name, self.uid, self.priority_class, self.created, self.claims_devices = identity
        return getattr(self, name)
