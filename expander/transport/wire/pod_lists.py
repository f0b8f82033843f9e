"""The pods of each option, found on first use. Equal bytes give one pod object."""

from collections.abc import Iterator, Sequence
from typing import Any

from expander.core import limits
from expander.core.model import Pod, PodsUnavailable
from expander.core.problems import InputError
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
        self._by_prefix: dict[bytes, WirePod] = {}
        self._by_content: dict[memoryview, WirePod] = {}
        self._fields_read = 0

    def pods_between(self, position: int, end: int) -> list[Pod]:
        """The hot loop: a large request passes through it some 30,000 times."""
        data, by_prefix = self._data, self._by_prefix
        pods: list[Pod] = []
        wanted = data[position] if position < end else 0  # 1.34 sends each pod in both forms: take the first
        try:
            while position < end:
                self._check_limits()
                for _ in range(_FIELDS_BETWEEN_CHECKS):
                    if (
                        position + 2 < end
                        and data[position + 1] > 0x7F >= data[position + 2]
                        and data[position] in POD_TAGS
                    ):
                        field_tag, start = data[position], position + 3
                        size = (data[position + 1] & 0x7F) | data[position + 2] << 7
                        position = start + size
                        if position > end:
                            raise InputError("a pod is cut off")
                    elif position < end:
                        field_tag, start, position = read_field(data, position, end)
                        size = position - start
                    else:
                        break
                    self._fields_read += 1
                    if field_tag == wanted:
                        prefix = data[start : start + _PREFIX_BYTES if size > _PREFIX_BYTES else position]
                        pod = by_prefix.get(prefix)
                        if pod is None:
                            pod = by_prefix[prefix] = WirePod(self._view[start:position], self._decoder)
                        elif len(pod.content) != size or not data.startswith(pod.content, start):
                            pod = self._by_whole_content(self._view[start:position])
                        pods.append(pod)
        except InputError:
            self._decoder.note_flaw("the rest of an option's pods")
        return pods

    def _by_whole_content(self, content: memoryview) -> WirePod:
        return self._by_content.setdefault(content, WirePod(content, self._decoder))

    def _check_limits(self) -> None:
        self._decoder.check_time()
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
        return self._found()[index]
