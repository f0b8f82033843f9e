"""The pods of each option, found on first use. Equal bytes give one pod object."""

from collections.abc import Iterator, Sequence
from typing import Any

from expander.core.model.request import Pod, PodsUnavailable
from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.transport.wire.framing import read_field, tag
from expander.transport.wire.pods import Decoder, WirePod

POD_TAGS = (tag(4), tag(5))
_PREFIX_BYTES = 96  # a pod starts with its name, so this tells most apart without hashing kilobytes
_FIELDS_BETWEEN_CHECKS = 2_000


class PodFinder:
    def __init__(self, data: bytes, decoder: Decoder) -> None:
        self._data = data
        self._view = memoryview(data)
        self._decoder = decoder
        # Each pod with its whole field, and the size of that.
        self._by_prefix: dict[bytes, tuple[WirePod, memoryview, int]] = {}
        self._by_content: dict[memoryview, WirePod] = {}
        self._fields_read = 0

    def pods_between(self, position: int, end: int, most: int = limits.POD_ENTRIES + 1) -> list[Pod]:
        pods: list[Pod] = []
        start = position
        try:
            while position < end and len(pods) < most:
                self._check_limits()
                position = self._known_pods(position, end, pods, most, form=self._data[start])
                if position == end or len(pods) == most:
                    break
                field_tag, content_start, stop = read_field(self._data, position, end)
                self._fields_read += 1
                if field_tag == self._data[start]:
                    pods.append(self._new_pod(position, content_start, stop))
                elif field_tag in POD_TAGS and position - start == end - position:
                    break  # 1.34 sends the same pods again in the other form
                position = stop
        except InputError:
            self._decoder.note_flaw("the rest of an option's pods")
        return pods

    def _known_pods(self, position: int, end: int, pods: list[Pod], most: int, form: int) -> int:
        """The hot loop: steps over a run of pods seen before, with one look-up and one comparison for each."""
        data, look_up, found = self._data, self._by_prefix.get, len(pods)
        for _ in range(min(_FIELDS_BETWEEN_CHECKS, most - found)):
            known = look_up(data[position : position + _PREFIX_BYTES])
            if known is None:
                break
            pod, field, size = known
            if data[position] != form or not data.startswith(field, position, end):
                break
            pods.append(pod)
            position += size
        self._fields_read += len(pods) - found
        return position

    def _new_pod(self, position: int, content_start: int, stop: int) -> WirePod:
        field, pod = self._view[position:stop], WirePod(self._view[content_start:stop], self._decoder)
        if len(field) >= _PREFIX_BYTES:
            entry = (pod, field, len(field))
            known = self._by_prefix.setdefault(self._data[position : position + _PREFIX_BYTES], entry)
            if known is entry or self._data.startswith(known[1], position, stop):
                return known[0]
        return self._by_content.setdefault(field, pod)

    def _check_limits(self) -> None:
        self._decoder.check_wanted()
        if self._fields_read > limits.POD_ENTRIES:
            raise PodsUnavailable(f"the options list more pods than the limit of {limits.POD_ENTRIES:,}")
        if len(self._by_prefix) + len(self._by_content) > limits.DISTINCT_PODS:
            raise PodsUnavailable(f"there are more distinct pods than the limit of {limits.DISTINCT_PODS:,}")


class PodList(Sequence[Pod]):
    __slots__ = ("_end", "_finder", "_pods", "_start")

    def __init__(self, finder: PodFinder, start: int, end: int) -> None:
        self._finder, self._start, self._end = finder, start, end
        self._pods: list[Pod] | None = None

    def _found(self) -> list[Pod]:
        if self._pods is None:
            self._pods = self._finder.pods_between(self._start, self._end)
        return self._pods

    def __iter__(self) -> Iterator[Pod]:
        return iter(self._found())

    def __len__(self) -> int:
        return len(self._found())

    def __getitem__(self, index: Any) -> Any:
        if (
            self._pods is None
            and isinstance(index, slice)
            and index == slice(index.stop)
            and (index.stop or 0) > 0
        ):
            # The first few, without the rest.
            return self._finder.pods_between(self._start, self._end, index.stop)
        return self._found()[index]
