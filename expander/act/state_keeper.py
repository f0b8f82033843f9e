"""Keeps this replica's memory and the state ConfigMap in step. When that fails, the replica works from memory."""

import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from math import inf

from expander.act.allowance import Allowance
from expander.act.state_store import Stored, Unsaved, retrying_conflicts
from expander.core.holds.view import View
from expander.core.memory.series import needs_saving
from expander.core.memory.sharing import shareable
from expander.core.memory.state import State, is_news, shared_facts
from expander.core.model.snapshot import Snapshot
from expander.kube.api import ApiError, KubeApi
from expander.once import Once
from expander.service.expander import Expander
from expander.service.recent import RecentDecisions
from expander.service.running import Worker

log = logging.getLogger(__name__)

_CHECK_EVERY = (0.3, 0.6)  # at random, so that one replica writes and the others find nothing to add
_USUAL_LOOP = 10
_ATTEMPTS = 4
_SECONDS_FOR_THE_LAST_WRITE = 5

_ADVICE = {
    "missing": "does not exist. Create it empty, as the chart does",
    "forbidden": "may not be written. The missing permission is: patch on that ConfigMap",
    "unreadable": "has flaws, and is being written anew. Its key unreadable.txt gets the old text",
    "newer": "is of a newer release, and is left as it is",
    "failed": "could not be written, and is being retried",
}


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
        self._writing = threading.Lock()  # so that this replica does not conflict with itself
        self._stored: Stored | None = None
        self._has_read_books = False
        self._was_read = False
        self._has_said_names = False
        self._last_inputs: object = None  # of the last time that all was found to be saved
        self._loop = 0.0  # when the latest status came
        self._last_try = (-inf, self._loop)
        self._troubles = Once()

    def saved_at(self) -> float | None:
        """When any replica or person last wrote it."""
        stored = self._stored
        return stored.state.saved_at if stored else None

    def store(self, step: Callable[[View], View | None]) -> bool:
        """Makes a change only by storing it, so that no restart and no other replica can miss it.

        False if `step` declines, or another writer was first. Raises ApiError if the state cannot be written.
        """
        with self._writing:
            with self._lock:
                stored, view = self._stored, step(self._expander.view())
            if stored is None or stored.is_newer:
                raise ApiError(f"it {_ADVICE['newer' if stored else 'missing']}", 404)
            if view is None:
                return False
            try:
                self._write(stored, view, self._unsaved(view, self._expander.clock()))
            except ApiError as error:
                if error.status != 409:
                    raise
                self._read_again()
                return False
            self._expander.state_changed(shareable(view.memory, view.memory, view.now))
            return True

    def offer(self, snapshot: Snapshot | None) -> None:
        """Takes in a revision at once, since a write that hangs must not delay a manual hold."""
        with self._lock:
            self._take_in(snapshot)

    def run(self) -> None:
        allowance, rest = Allowance(), 0.0  # saving 1,000 failing groups takes half a second
        while not self.stopped.wait(rest + random.uniform(*_CHECK_EVERY)):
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
            memory = stored.state.memory if self._has_read_books else stored.memory_for_a_new_replica(now)
            self._expander.state_changed(shareable(memory, self._expander.view().memory, now))
            self._recent.take_in(stored.state.decisions)
        self._has_read_books |= stored is not None and not stored.is_newer
        self._stored, self._was_read = stored, True

    def _save(self) -> None:
        try:
            if self._is_our_turn():
                retrying_conflicts(_ATTEMPTS, self._read_again)(self._save_in_turn)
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

    def _save_in_turn(self) -> None:
        with self._writing:
            self._save_once()

    def _save_once(self) -> None:
        with self._lock:  # or we might write over a revision that the view does not have yet
            stored, was_read, view = self._stored, self._was_read, self._expander.view()
        if stored is None:
            return self._complain("missing") if was_read else None
        if stored.is_newer:
            return self._complain("newer", stored.flaw)
        inputs = (stored.snapshot.revision, shared_facts(view.memory), self._recent.newest_first())
        series, saved = view.memory.books.series, stored.state.memory.books.series
        is_due = bool(stored.flaw) or stored.is_older
        is_due |= needs_saving(series, saved, is_last_chance=self.stopped.is_set())
        if inputs == self._last_inputs and not is_due:
            return None
        if stored.flaw:
            self._complain("unreadable", stored.flaw)
        self._give_way()
        now = self._expander.clock()
        theirs = replace(stored.state, memory=shareable(stored.state.memory, view.memory, now))
        is_due |= self._lacks_our_names(theirs)
        if is_due or is_news(self._ours(view, now), theirs):
            self._give_way()
            unsaved = self._unsaved(view, now)
            if is_due or not unsaved.state.left_out or is_news(unsaved.state, theirs):
                self._write(stored, view, unsaved)
        self._last_inputs, self._has_said_names = inputs, True
        if not stored.flaw and self._troubles.forget():
            log.info("the state ConfigMap %s works again", self._name)
        return None

    def _ours(self, view: View, now: float) -> State:
        shared = shareable(view.memory, view.memory, now)
        return replace(self._followed, memory=shared, decisions=self._recent.newest_first())

    def _unsaved(self, view: View, now: float) -> Unsaved:
        return Unsaved.of(self._ours(view, now), view, self._followed.saved_by, now, self._give_way)

    def _write(self, stored: Stored, view: View, unsaved: Unsaved) -> None:
        self._give_way()
        self._last_try = time.monotonic(), view.memory.written_at
        written = unsaved.write(self._api, stored)
        with self._lock:
            if self._stored is stored:  # else the watch was quicker
                self._stored = written

    def _lacks_our_names(self, theirs: State) -> bool:
        """Whether to store the names that we follow. Only once, since during a rollout the replicas may differ."""
        ours = self._followed
        names = ((each.configmap, each.status_configmap, each.prices_configmap) for each in (ours, theirs))
        differ = len(set(names)) > 1
        return differ and not (self._has_said_names and theirs.configmap)

    def _read_again(self) -> None:
        """After a conflict. If the watch has a newer revision by now, this one only costs another conflict."""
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
