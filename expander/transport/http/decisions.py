"""The recent decisions: this replica's whole records, and the summaries of all replicas."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from expander.core.formats.reply import Source, summary_json
from expander.core.memory.memory import Memory
from expander.core.model.digest import Digest
from expander.core.syntax import limits
from expander.transport.http.outbox import Parts
from expander.transport.http.reply_types import SummariesJson
from expander.transport.http.search import search

_BATCH_BYTES = 128 * 1024
_MOST_BYTES_REPLAYED = 64 * limits.MIB


class KeptDecision(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def source(self) -> Source: ...
    @property
    def digest(self) -> Digest: ...
    @property
    def pod_names(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def brief(self) -> bytes: ...
    def whole(self) -> bytes: ...


class RecordList:
    """GET /v1/decisions, a few records at a time. In between it holds none, so a slow reader keeps none alive."""

    def __init__(
        self,
        newest_first: Callable[[], Iterable[KeptDecision]],
        limit: int | None,
        wanted: int | None,
        *,
        is_brief: bool,
    ) -> None:
        self._newest_first, self._is_brief = newest_first, is_brief
        self._ids = deque([each.id for each in newest_first() if wanted in (None, each.id)][:limit])
        self._before = b'{"decisions":['
        self.is_done = False

    def more(self) -> Parts:
        """Records that have left the journal meanwhile are left out."""
        by_id = {record.id: record for record in self._newest_first()}
        parts: list[bytes] = []
        while self._ids and sum(map(len, parts)) < _BATCH_BYTES:
            if record := by_id.get(self._ids.popleft()):
                parts += [self._before, record.brief if self._is_brief else record.whole()]
                self._before = b","
        self.is_done = not self._ids
        if self.is_done:
            parts.append(self._before.strip(b",") + b"]}\n")
        return parts


def newest_call(records: Iterable[KeptDecision]) -> float:
    """The time of the newest record, or 0."""
    return max((each.digest.time for each in records), default=0)


def to_replay(records: Iterable[KeptDecision]) -> Iterator[bytes]:
    """The newest, as far as they can be decided again in a few seconds."""
    room = _MOST_BYTES_REPLAYED
    for record in records:
        yield record.whole()
        if (room := room - record.size) <= 0:
            return


def summaries_json(
    records: Iterable[KeptDecision],
    digests: Iterable[Digest],
    memory: Memory,
    replica: str,
    limit: int | None,
    words: Sequence[str],
) -> SummariesJson:
    own = {(each.digest.replica, each.digest.time): each for each in records}
    shared = [(each, None) for each in digests if (each.replica, each.time) not in own]
    everyone = sorted(
        [*((each.digest, each) for each in own.values()), *shared], key=lambda each: -each[0].time
    )
    found = []
    for digest, record in everyone:
        summary = summary_json(digest, memory, *((record.id, record.source) if record else (None, "grpc")))
        summary["labels"] += ["Other replica"] * (digest.replica != replica)
        result = search(summary, record.pod_names if record else "", words) if words else "yes"
        summary["labels"] += ["Perhaps this pod"] * (result == "perhaps")
        if result != "no":
            found.append(summary)
    return {
        "decisions": found[:limit],
        "total": len(everyone),
        "foundCount": len(found),
        "newestCall": newest_call(own.values()),
    }
