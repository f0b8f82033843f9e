"""GET /v1/status. Each section is worked out when what it follows from changes, not for each reader."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from expander.core.formats.situation import situation_json
from expander.core.holds.view import View
from expander.core.syntax import limits
from expander.service.expander import Expander
from expander.service.readiness import Readiness
from expander.service.revisions import InForce
from expander.transport.http.configuration import known_groups, revisions_json
from expander.transport.http.holds import trouble_json
from expander.transport.http.ladders import Extract, Ladders
from expander.transport.http.last_day import last_day_json
from expander.transport.http.outbox import Parts, encode
from expander.transport.http.reply_types import MomentJson

_CUT_OFF_AFTER = 30  # the source is read every ten seconds
_EXTRACTS_KEPT = 4

T = TypeVar("T")


class _Latest(Generic[T]):
    """Keeps one value for as long as its key stays equal."""

    _kept: tuple[object, T] | None = None

    def get(self, key: object, build: Callable[[], T]) -> T:
        if self._kept is None or self._kept[0] != key:
            self._kept = key, build()
        return self._kept[1]


class _Section(list[bytes]):
    """Members of the reply's object, without its braces. Unlike a list, it can be referred to weakly."""


class Statuses:
    """For one thread."""

    def __init__(
        self,
        expander: Expander,
        replica: str,
        readiness: Readiness,
        recent_groups: Callable[[], Sequence[str]],
        source: str,
        give_way: Callable[[], None] = lambda: None,
    ) -> None:
        self._expander, self._replica, self._readiness = expander, replica, readiness
        self._recent_groups, self._source, self._give_way = recent_groups, source, give_way
        self._revisions = _Latest[bytes]()
        self._situation = _Latest[bytes]()
        # A large extract lives only while someone is reading it.
        self._extracts = _Latest[WeakValueDictionary[Extract, _Section]]()
        self._small_extracts: deque[_Section] = deque(maxlen=_EXTRACTS_KEPT)

    def reply(self, extract: Extract) -> list[Parts]:
        """Shows an unchecked revision as the next call will find it, without putting it in force."""
        self._give_way()
        in_force, view = self._expander.preview()
        memory, groups = view.memory, known_groups(view, self._recent_groups)
        moment = _members(self._moment_json(in_force, view))
        revisions = self._revisions.get(
            (in_force, frozenset(groups), view.ranking.nodes),
            lambda: _members(revisions_json(in_force, view, groups)),
        )
        situation = self._situation.get(
            (view.top, memory.placeholders, memory.books, memory.round, memory.findings),
            lambda: _members(
                {**situation_json(view, self._expander.clock()), "lastDay": last_day_json(view)}
            ),
        )
        return [
            (b"{", moment, b",", revisions, b",", situation, b","),
            self._extract(in_force, view, groups, extract),
            (b"}\n",),
        ]

    def _moment_json(self, in_force: InForce, view: View) -> MomentJson:
        now, synced_at = self._expander.clock(), self._readiness.synced_at()
        return {
            "missing": None if in_force.latest else f"{self._source} does not exist.",
            "replica": self._replica,
            "shadow": self._expander.shadow,
            "now": now,
            "state": self._expander.config_state().state,
            "cutOffSince": synced_at if now - synced_at > _CUT_OFF_AFTER else None,
            "autoscalerStatus": "current" if view.status is not None else "missing-or-stale",
            "needsStatus": view.policy is not None and view.policy.needs_status,
        }

    def _extract(self, in_force: InForce, view: View, groups: Sequence[str], extract: Extract) -> _Section:
        # `top` is a new object exactly when the view has been worked out anew.
        extracts = self._extracts.get((view.top, in_force, groups), WeakValueDictionary)
        if (section := extracts.get(extract)) is None:
            self._give_way()
            ladders = Ladders(view, in_force.active_validation, groups, extract)
            section = _Section()
            section += [_members(trouble_json(view, extract.limit)), b",", _members(ladders.groups_json())]
            separated = []
            for each in ladders.each_json():
                separated += [b",", encode(each)]
                self._give_way()
            section += [b',"ladders":[', *separated[1:], b"]"]
            extracts[extract] = section
            if sum(map(len, section)) <= limits.MIB:
                self._small_extracts.append(section)
        return section


def _members(value: object) -> bytes:
    return encode(value)[1:-1]
