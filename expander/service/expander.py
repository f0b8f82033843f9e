"""Holds the one view, and answers calls. Whatever goes wrong on the way, the caller gets options to grow."""

import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from expander.core.books.entries import after_booked_status
from expander.core.cluster.node_cache import Nodes
from expander.core.cluster.status import Status
from expander.core.config.files import validate_file
from expander.core.config.move_back_reader import lack_of_placeholders
from expander.core.config.price_list import lack_of_prices
from expander.core.config.revision import Validation, validate_data
from expander.core.decide.answer import Decided, after_call, answer, answer_in_a_hurry
from expander.core.decide.call import Call
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.decide.tie_breakers.context import StepFunction
from expander.core.formats.inputs import Inputs
from expander.core.formats.reply import Source
from expander.core.holds.changes import after_merge, after_prices, first_view
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.model.decision import Shortlist, pass_through
from expander.core.model.request import Request
from expander.core.model.snapshot import Snapshot
from expander.core.policy.prices import PriceList
from expander.service.answer import Answer
from expander.service.deadline import Deadline, Timekeeper, with_time_limits
from expander.service.revisions import ConfigState, InForce, Revision, Revisions

log = logging.getLogger(__name__)

_BYTES_THAT_TAKE_NO_TIME = 100_000


class Expander:
    def __init__(
        self,
        tie_breakers: Mapping[str, StepFunction] = BUILT_IN_TIE_BREAKERS,
        *,
        eager: bool = False,
        keep_last_valid: bool = True,
        shadow: bool = False,
        placeholders: bool = False,
        live_prices: bool = False,
        on_validated: Callable[[InForce], None] = lambda _: None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.tie_breakers = with_time_limits(tie_breakers)
        self.shadow = shadow
        self.clock = clock
        self._placeholders, self.has_live_prices = placeholders, live_prices
        self._eager = eager
        self._on_validated = on_validated
        self._timekeeper = Timekeeper()
        self._nodes: Nodes | None = None
        # Whoever changes `_known` holds the lock. Readers, and so calls, never wait for it.
        self._changing = threading.RLock()
        self._known = Revisions(keep_last_valid), first_view(None, clock())
        self._calls: list[tuple[View, View]] = []
        """The views before and after each call that is not in `_known` yet."""
        self._announcing = threading.Lock()
        self._announced = InForce()

    def validate(self, snapshot: Snapshot) -> Validation:
        if snapshot.file is not None:
            validation = validate_file(snapshot.file, self.tie_breakers, snapshot.name)
        else:
            validation = validate_data(snapshot.data, self.tie_breakers)
        lacks = (
            None if self._placeholders else lack_of_placeholders(validation.policy),
            None if self.has_live_prices else lack_of_prices(validation.policy),
        )
        return replace(
            validation, problems=(*validation.problems, *map(validation.locate, filter(None, lacks)))
        )

    def config_changed(self, snapshot: Snapshot | None) -> None:
        with self._changing:
            revisions, view = self._known
            if revisions.is_another_object(snapshot):
                revisions, view = self._current()
                revisions = revisions._replace(last_valid=None)
            revision = Revision(snapshot, self.clock(), self.validate) if snapshot else None
            revisions = revisions.followed_by(revision)
            self._known = revisions, view
            if self._eager:
                self.put_in_force()
            elif revisions.is_backlogged:  # a storm of edits: settle it here, off the request path
                self.view()

    def status_changed(self, status: Status | None) -> None:
        self.change(lambda view: after_booked_status(view, status, self.clock()))

    def state_changed(self, shared: Memory) -> None:
        self.change(lambda view: after_merge(view, shared, self.clock()))

    def prices_changed(self, prices: PriceList) -> None:
        self.change(lambda view: after_prices(view, prices, self.clock()))

    def change(self, step: Callable[[View], View]) -> View:
        with self._changing:
            revisions, view = self._current()
            self._known = revisions, step(view)
            return self._known[1]

    def nodes_changed(self, nodes: Nodes) -> None:
        self._nodes = nodes

    def view(self) -> View:
        """What a call would find now."""
        return self._current()[1]

    def preview(self) -> tuple[InForce, View]:
        """The view with its revisions. A new revision is not announced, and stays `unchecked`."""
        revisions, view = self._current()
        return revisions.in_force, view

    def config_state(self) -> ConfigState:
        return self._known[0].state(self._announced)

    @property
    def knows_of_a_cluster(self) -> bool:
        """If not, there can be no hold, and no need to look at a revision before a call does."""
        memory = self._known[1].memory
        return bool(memory.status or memory.histories or memory.manual_holds)

    def put_in_force(self) -> tuple[InForce, View]:
        """As `preview`, and announces a revision that is new."""
        in_force, view = self.preview()
        with self._announcing:
            if in_force.latest is self._known[0].latest and in_force.latest is not self._announced.latest:
                self._announced = in_force
                if in_force.latest:
                    self._on_validated(in_force)
        return in_force, view

    def _current(self) -> tuple[Revisions, View]:
        """With the calls, the revisions and the time since the last change. It is kept only if the lock is free."""
        may_keep = self._changing.acquire(blocking=False)
        try:
            calls = self._calls.copy()  # first, since one may move to `_known` meanwhile
            revisions, view = self._known
            for before, after in calls:
                view = after_call(view, before, after)
            revisions, view = revisions.applied_to(view)
            current = revisions, view.at(self.clock())
            if may_keep:
                self._known = current
                del self._calls[: len(calls)]
            return current
        finally:
            if may_keep:
                self._changing.release()

    def answer(self, request: Request, source: Source, deadline: Deadline | None = None) -> Answer:
        started, now = time.perf_counter(), self.clock()
        in_force, inputs = InForce(), None
        try:
            in_force, view = self.put_in_force()
            now = max(now, view.now)
            decided = self._in_time(view, self._call(request, source, now), deadline)
            decision, inputs = decided.decision, Inputs(decided.call, decided.decided_on)
            if in_force.latest and not in_force.policy:
                decision = pass_through(
                    request, "invalid-config", "the configuration is invalid, so all options pass"
                )
            if source == "grpc":
                self._calls.append((view, decided.view))
        except Exception as error:
            log.exception("deciding failed, so all options pass")
            decision = pass_through(request, "error", f"internal error: {type(error).__name__}")
        offered, hurried = Shortlist(request.options).choices(), inputs is not None and inputs.call.is_hurried
        duration = time.perf_counter() - started
        listed = inputs.memory.groups_at(now) if inputs else None
        return Answer(
            decision, offered, inputs, in_force, source, now, duration, self.shadow, hurried, listed
        )

    def _call(self, request: Request, source: Source, now: float) -> Call:
        call = Call(request, now, random.getrandbits(48), is_what_if=source == "http", is_shadow=self.shadow)
        call, nodes = call._replace(with_placeholders=self._placeholders), self._nodes
        return call._replace(nodes=nodes, reclaimed=nodes.reclaimed(now)) if nodes else call

    def _in_time(self, view: View, call: Call, deadline: Deadline | None) -> Decided:
        work = partial(answer, view, call, self.tie_breakers)
        has_plugin = any(name not in BUILT_IN_TIE_BREAKERS for name in view.ranking.policy.tie_breakers)
        if deadline is None or (
            not has_plugin and deadline.request_bytes < _BYTES_THAT_TAKE_NO_TIME and deadline.seconds_left > 0
        ):
            return work()
        in_a_hurry = partial(answer_in_a_hurry, view, call, "the call's deadline was close")
        return self._timekeeper.within(deadline, work, in_a_hurry)
