"""Pods that decode each of their parts when it is first read."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from expander.core.model import PodsUnavailable, Preference, Resources
from expander.core.problems import InputError
from expander.transport.proto import message_class
from expander.transport.wire import views

_MOST_FLAWS = 10
_parse_identity = message_class("views.PodIdentity").FromString


class _Part(NamedTuple):
    parse: Callable[[memoryview], Any]
    convert: Callable[[Any], object]


_PARTS = {
    "labels": _Part(message_class("views.PodLabels").FromString, views.labels_of),
    "requests": _Part(message_class("views.PodRequests").FromString, views.requests_of),
    "preferences": _Part(message_class("views.PodPreferences").FromString, views.preferences_of),
}


class Decoder:
    """What the pods of one request share. It refers to none of them, so they are freed without a collection."""

    def __init__(self, give_up_at: float | None) -> None:
        self.give_up_at = give_up_at
        """By `time.monotonic`."""
        self.flaws: list[str] = []
        self._converted: dict[str, dict[bytes, object]] = {name: {} for name in _PARTS}

    def check_time(self) -> None:
        if self.give_up_at is not None and time.monotonic() > self.give_up_at:
            raise PodsUnavailable("the call's deadline was close")

    def note_flaw(self, what: str) -> None:
        if what not in self.flaws and len(self.flaws) < _MOST_FLAWS:
            self.flaws.append(what)

    def identity(self, content: memoryview) -> tuple[str, str, str]:
        self.check_time()
        try:
            metadata = _parse_identity(content).metadata
        except DecodeError:
            self.note_flaw("a pod's name")
            return "", "", ""
        return metadata.namespace or "default", metadata.name, metadata.uid

    def part(self, name: str, content: memoryview) -> object:
        self.check_time()
        parse, convert = _PARTS[name]
        converted = self._converted[name]
        try:
            # Replicas differ in little but their names. With the rest cut away, in C, equal bytes find
            # the part that an earlier pod has already turned into Python objects.
            view = parse(content)
            view.DiscardUnknownFields()
            key = view.SerializeToString()
            if key not in converted:
                converted[key] = convert(view)
            return converted[key]
        except (DecodeError, InputError):
            self.note_flaw(f"a pod's {name}")
            return convert(parse(memoryview(b"")))


class WirePod:
    __slots__ = ("_decoder", "content", "labels", "name", "namespace", "preferences", "requests", "uid")

    namespace: str
    name: str
    uid: str
    labels: Mapping[str, str]
    requests: Resources
    preferences: tuple[Preference, ...]

    def __init__(self, content: memoryview, decoder: Decoder) -> None:
        self.content = content
        self._decoder = decoder

    def __getattr__(self, name: str) -> object:
        """Python calls this only for an empty slot, so later reads cost nothing."""
        if name in _PARTS:
            part = self._decoder.part(name, self.content)
            setattr(self, name, part)
            return part
        if name not in ("namespace", "name", "uid"):
            raise AttributeError(f"a pod has no attribute {name!r}")
        self.namespace, self.name, self.uid = self._decoder.identity(self.content)
        return getattr(self, name)
