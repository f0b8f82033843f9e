"""The recent decisions: this replica's whole records, and the summaries of all replicas."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from expander.core.formats.reply import SummaryJson, summary_json
from expander.core.model.digest import Digest
from expander.core.syntax import limits
from expander.transport.http.outbox import Parts
from expander.transport.http.reply_types import SummariesJson

_BATCH_BYTES = 128 * 1024
_MOST_BYTES_REPLAYED = 64 * limits.MIB


class Record(Protocol):
    @property
    def summary(self) -> SummaryJson: ...
    @property
    def size(self) -> int: ...
    @property
    def brief(self) -> bytes: ...
    def whole(self) -> bytes: ...


class RecordList:
    """GET /v1/decisions, a few records at a time. In between it holds none, so a slow reader keeps none alive."""

    def __init__(
        self,
        newest_first: Callable[[], Iterable[Record]],
        limit: int | None,
        wanted: int | None,
        *,
        is_brief: bool,
    ) -> None:
        self._newest_first, self._is_brief = newest_first, is_brief
        self._ids = deque([each for each in map(_id_of, newest_first()) if wanted in (None, each)][:limit])
        self._before = b'{"decisions":['
        self.is_done = False

    def more(self) -> Parts:
        """Records that have left the journal meanwhile are left out."""
        by_id = {_id_of(record): record for record in self._newest_first()}
        parts: list[bytes] = []
        while self._ids and sum(map(len, parts)) < _BATCH_BYTES:
            if record := by_id.get(self._ids.popleft()):
                parts += [self._before, record.brief if self._is_brief else record.whole()]
                self._before = b","
        self.is_done = not self._ids
        if self.is_done:
            parts.append(self._before.strip(b",") + b"]}\n")
        return parts


def _id_of(record: Record) -> int | None:
    return record.summary["id"]


def to_replay(records: Iterable[Record]) -> Iterator[bytes]:
    """The newest, as far as they can be decided again in a few seconds."""
    room = _MOST_BYTES_REPLAYED
    for record in records:
        yield record.whole()
        if (room := room - record.size) <= 0:
            return


def summaries_json(
    records: Iterable[Record], digests: Iterable[Digest], limit: int | None, words: Sequence[str]
) -> SummariesJson:
    own = [record.summary for record in records]
    recorded = {(each["replica"], each["time"]) for each in own}
    shared = [summary_json(each) for each in digests if (each.replica, each.time) not in recorded]
    everyone = sorted(own + shared, key=lambda each: each["time"], reverse=True)
    found = [each for each in everyone if _mentions(each, words)] if words else everyone
    return {"decisions": found[:limit], "total": len(everyone), "foundCount": len(found)}


def _mentions(summary: SummaryJson, words: Sequence[str]) -> bool:
    terms = [summary["replica"], summary["outcome"], *summary["stepNames"]]
    terms += ["what-if"] if summary["source"] == "http" else []
    terms += [each.node_group_id for each in summary["options"]]
    for each in summary["pods"]:
        terms += [each.namespace, each.owner or "", *each.names]
    text = " ".join(terms).lower()
    return all(word in text for word in words)
