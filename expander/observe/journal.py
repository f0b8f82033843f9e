"""The decision journal: recent records in bounded memory, each also handed to an optional file."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from expander.core.formats.inputs import stored_inputs
from expander.core.formats.replay import JOURNAL_VERSION
from expander.core.formats.reply import BriefRecordJson, Source
from expander.core.model.carried import pod_names
from expander.core.model.digest import MOST_STRAYS, Digest
from expander.core.model.request import PodsUnavailable
from expander.core.syntax import limits
from expander.core.syntax.shapes import compact_json, large_json
from expander.observe.dispatcher import Observer
from expander.observe.log_format import timestamp
from expander.observe.packing import Packed, Packer
from expander.service.answer import Answer
from expander.service.recent import digest_of

MOST_RECORDS = 200
_MOST_BYTES = 16 * limits.MIB
_MOST_GROUPS = 2_000
_LONGEST_ID = 1_000


class Record(NamedTuple):
    """Kept as JSON text, whose size is known. Each use unpacks it, so use one record at a time."""

    id: int
    source: Source
    digest: Digest
    packed_pod_names: Packed
    packed_brief: Packed
    packed_inputs: Packed

    @property
    def brief(self) -> bytes:
        return self.packed_brief.text()

    @property
    def pod_names(self) -> str:
        return self.packed_pod_names.text().decode()

    @property
    def size(self) -> int:
        """Of its JSON."""
        return self.packed_brief.size + self.packed_inputs.size

    @property
    def bytes_kept(self) -> int:
        return sum(
            len(each.content) for each in (self.packed_pod_names, self.packed_brief, self.packed_inputs)
        )

    def whole(self, *, with_inputs: bool = True) -> bytes:
        inputs = self.packed_inputs.text() if with_inputs else b"null"
        return b"".join((self.brief[:-1], b',"inputs":', inputs, b"}"))


class Journal(Observer):
    def __init__(
        self,
        replica: str,
        on_record: Callable[[Record], None] = lambda _: None,
        on_call: Callable[[Iterable[Digest]], None] = lambda _: None,
    ) -> None:
        self._replica = replica
        self._on_record, self._on_call = on_record, on_call
        self._ids = count(1)
        self._records: deque[Record] = deque()
        self._bytes = 0
        self._names, self._briefs, self._inputs = Packer(), Packer(), Packer()
        self.offered_groups: tuple[str, ...] = ()
        """By any call so far. One call leaves out the groups that are failing, full or no fit for its pods."""

    def newest_first(self) -> list[Record]:
        return list(self._records.copy())

    def answered(self, answer: Answer, request_bytes: int) -> None:
        offered = (each.node_group_id for each in answer.offered if len(each.node_group_id) <= _LONGEST_ID)
        self.offered_groups = tuple(dict.fromkeys((*self.offered_groups, *offered)))[-_MOST_GROUPS:]
        digest = digest_of(answer, self._replica)
        if answer.source == "grpc":
            self._on_call([digest])
        brief: BriefRecordJson = {
            "version": JOURNAL_VERSION,
            "id": next(self._ids),
            "time": timestamp(answer.time),
            "replica": self._replica,
            "source": answer.source,
            "shadow": answer.shadow,
            "durationSeconds": round(answer.duration, 6),
            "offered": answer.offered,
            "options": answer.decision.options,
            **answer.explanation,
            **answer.carried,
        }
        record = Record(
            brief["id"],
            answer.source,
            digest,
            self._names.pack(" ".join(pod_names(answer.carrying)).encode(errors="replace")),
            self._briefs.pack(compact_json(brief).encode()),
            self._inputs.pack(_inputs(answer)),
        )
        self._on_record(record)
        self._records.appendleft(record)
        self._bytes += record.bytes_kept
        while surplus := self._surplus():
            self._records.remove(surplus)
            self._bytes -= surplus.bytes_kept

    def _surplus(self) -> Record | None:
        """The next to go. Stray calls have a limit of their own, and are the first to make room."""
        strays = [each for each in self._records if each.digest.is_stray]
        usual = [each for each in self._records if not each.digest.is_stray]
        is_too_large = self._bytes > _MOST_BYTES and len(self._records) > 1
        if len(strays) > (0 if is_too_large else MOST_STRAYS):
            return strays[-1]
        return usual[-1] if is_too_large or len(usual) > MOST_RECORDS else None


def _inputs(answer: Answer) -> bytes:
    if answer.inputs is None:
        return b"null"
    policy = answer.in_force.policy
    needs_pods = policy is not None and bool(policy.workloads or policy.tie_breakers)
    try:
        content = large_json(stored_inputs(answer.inputs, needs_pods=needs_pods))
    except PodsUnavailable:
        return b"null"
    return content if len(content) <= _MOST_BYTES else b"null"
