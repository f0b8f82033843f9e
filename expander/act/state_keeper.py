"""Keeps this replica's memory and the state ConfigMap in step. When that fails, the replica works from memory."""

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

from expander.act.allowance import Allowance
from expander.act.state_store import Stored, Unsaved, retrying_conflicts
from expander.core.formats.summary import unread_text
from expander.core.memory.memory import Memory
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.sharing import worth_sharing
from expander.core.memory.state import State, is_news
from expander.core.model.snapshot import Snapshot
from expander.kube.api import ApiError, KubeApi
from expander.once import Once
from expander.service.expander import Expander
from expander.service.recent import RecentDecisions
from expander.service.running import Worker

log = logging.getLogger(__name__)

_LOOK_EVERY = (0.3, 0.6)  # at random, so that one replica writes and the others find nothing to add
_USUAL_LOOP = 10
_ATTEMPTS = 4
_SECONDS_FOR_THE_LAST_WRITE = 5

_ADVICE = {
    "missing": "does not exist. Create it empty, as the chart does",
    "forbidden": "may not be written. The missing permission is: patch on that ConfigMap",
    "unreadable": "cannot be used as it is, and is being written anew",
    "newer": "is of a newer release, and is left as it is",
    "failed": "could not be written, and is being retried",
}


def _seen(memory: Memory) -> float:
    return sum(day.seen for day in memory.accounts.days)


class StateKeeper(Worker):
    def __init__(
        self,
        api: KubeApi,
        name: str,
        followed: State,
        expander: Expander,
        recent: RecentDecisions,
        on_error: Callable[[str], None],
        give_way: Callable[[], None],
    ) -> None:
        """`followed` has the names of our other two ConfigMaps, and ours as `saved_by`."""
        super().__init__("state", _SECONDS_FOR_THE_LAST_WRITE)
        self._api, self._name, self._followed = api, name, followed
        self._expander, self._recent, self._on_error = expander, recent, on_error
        self._give_way = give_way
        self._lock = threading.Lock()  # of `_stored`, and never held over the network
        self._stored: Stored | None = None
        self._was_read = False
        self._has_said_names = False
        self._settled: object = None
        self._loop = 0.0  # when the latest status came
        self._last_try = (-inf, self._loop)
        self._troubles, self._unread = Once(), Once()

    def saved_at(self) -> float | None:
        """When any replica or person last wrote it."""
        stored = self._stored
        return stored.state.saved_at if stored else None

    def placeholders(self) -> Sequence[Placeholder]:
        """As a replica that started now would find them."""
        stored = self._stored
        return stored.state.memory.placeholders if stored else ()

    def offer(self, snapshot: Snapshot | None) -> None:
        """Takes in a revision at once, since a write that hangs must not delay a manual hold."""
        with self._lock:
            self._take_in(snapshot)

    def run(self) -> None:
        allowance, rest = Allowance(), 0.0  # saving 1,000 failing groups takes half a second
        while not self.stopped.wait(rest + random.uniform(*_LOOK_EVERY)):
            before = time.thread_time()
            self._save()
            rest = allowance.rest_after(time.thread_time() - before, time.monotonic())
        self._save()

    def _take_in(self, snapshot: Snapshot | None) -> None:
        if self._stored and snapshot == self._stored.snapshot:
            return
        now = self._expander.clock()
        stored = Stored.of(snapshot, now) if snapshot else None
        if stored and stored.state != State():
            self._expander.state_changed(
                worth_sharing(stored.state.memory, self._expander.view().memory, now)
            )
            self._recent.take_in(stored.state.decisions)
            if not (unread := unread_text(stored.state)):
                self._unread.forget()
            elif self._unread.is_new():
                log.warning("the state ConfigMap %s %s. They are kept as they are", self._name, unread)
        self._stored, self._was_read = stored, True

    def _save(self) -> None:
        try:
            if self._is_our_turn():
                retrying_conflicts(_ATTEMPTS, self._read_again)(self._save_once)
        except ApiError as error:
            self._complain({403: "forbidden", 404: "missing"}.get(error.status or 0, "failed"), str(error))
        except Exception as error:
            log.debug("saving the state failed", exc_info=True)
            self._complain("failed", f"internal error: {error!r}")

    def _is_our_turn(self) -> bool:
        """One try for each status. Without new statuses, one in the time of a usual loop. And one at the end."""
        self._loop = self._expander.view().memory.written_at
        tried, loop = self._last_try
        return loop != self._loop or time.monotonic() - tried >= _USUAL_LOOP or self.stopped.is_set()

    def _save_once(self) -> None:
        with self._lock:  # or we might write over a revision that the view does not have yet
            stored, was_read, view = self._stored, self._was_read, self._expander.view()
            decisions = self._recent.newest_first()
        if stored is None:
            return self._complain("missing") if was_read else None
        if stored.is_newer:
            return self._complain("newer", stored.flaw)
        memory = replace(view.memory, status=None, written_at=0, replies=(), templates_read_at=None)
        memory = replace(memory, templates=memory.trusted, claim=None)
        inputs = (
            stored.snapshot.revision,
            replace(memory, accounts=memory.accounts.without_the_report()),
            decisions,
        )
        has_unsaved_time = self.stopped.is_set() and _seen(memory) > _seen(stored.state.memory) + _USUAL_LOOP
        if inputs == self._settled and not has_unsaved_time:
            return None
        if stored.flaw:
            self._complain("unreadable", stored.flaw)

        give_way = self._give_way
        give_way()
        now = self._expander.clock()
        shared = worth_sharing(memory, view.memory, now)
        ours = replace(self._followed, memory=shared, decisions=decisions, unknown=stored.state.unknown)
        theirs = replace(stored.state, memory=worth_sharing(stored.state.memory, view.memory, now))
        is_due = bool(stored.flaw) or has_unsaved_time or self._lacks_our_names(theirs)
        if is_due or is_news(ours, theirs):
            give_way()
            unsaved = Unsaved.of(ours, view, ours.saved_by, now, give_way)
            give_way()
            if is_due or not unsaved.state.left_out or is_news(unsaved.state, theirs):
                self._last_try = time.monotonic(), view.memory.written_at
                written = Stored(unsaved.write(self._api, stored.snapshot), unsaved.state)
                with self._lock:
                    if self._stored is stored:  # else the watch was quicker
                        self._stored = written
        self._settled, self._has_said_names = inputs, True
        if not stored.flaw and self._troubles.forget():
            log.info("the state ConfigMap %s works again", self._name)
        return None

    def _lacks_our_names(self, theirs: State) -> bool:
        """Said once, since during a rollout the replicas may differ."""
        ours = self._followed
        names = ((each.configmap, each.status_configmap, each.prices_configmap) for each in (ours, theirs))
        differ = len(set(names)) > 1
        return differ and not (self._has_said_names and theirs.configmap)

    def _read_again(self) -> None:
        """A revision that is older than the watch's does no harm: it costs one more conflict."""
        self.offer(self._api.read_configmap(self._name)[0])

    def _complain(self, reason: str, detail: str = "") -> None:
        self._last_try = time.monotonic(), self._loop
        self._on_error(reason)
        if self._troubles.is_new(reason):
            log.warning(
                "the state ConfigMap %s in namespace %s %s%s. Meanwhile this replica works from memory",
                self._name,
                self._api.namespace,
                _ADVICE[reason],
                f" ({detail.rstrip('.')})" if detail else "",
            )
