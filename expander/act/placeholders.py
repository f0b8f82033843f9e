"""Makes the Jobs match the plan. Of two replicas, the one whose request succeeds reports what was done."""

import logging
from collections.abc import Callable, Sequence
from math import inf
from typing import Protocol

from msgspec.structs import replace

from expander.act.placeholder_store import JobStore
from expander.act.state_keeper import StateKeeper
from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder, Result
from expander.core.memory.round import Phase
from expander.core.moving.phases import after_a_step
from expander.core.placeholders.planning import Job, Plan, Wanted
from expander.core.plan.steps import after_jobs, after_making, plan
from expander.kube.api import ApiError
from expander.once import Once
from expander.service.expander import Expander
from expander.service.running import Worker

log = logging.getLogger(__name__)

_SECONDS_AFTER_A_FAILURE = 2
_SECONDS_BETWEEN_IDLE_LISTS = 60
_SECONDS_THAT_A_PLAN_HOLDS = 15
_SECONDS_UNTIL_A_REMINDER = 600
_REFUSALS = (400, 403, 422)
_RIGHTS = "Placeholders need to list, create and delete Jobs, and to list pods, in their namespace."


class Reports(Protocol):
    def made(self, placeholder: Placeholder) -> None: ...
    def ended(self, placeholder: Placeholder, before: Sequence[Placeholder]) -> None: ...
    def hindered(self, why: str) -> None: ...


class Placeholders(Worker):
    def __init__(
        self,
        store: JobStore,
        expander: Expander,
        reports: Reports,
        is_fresh: Callable[[], bool],
        keeper: StateKeeper,
        ask_for_a_look: Callable[[], None],
    ) -> None:
        super().__init__("placeholders", grace=1)
        self._store, self._expander, self._reports = store, expander, reports
        self._is_fresh, self._keeper, self._ask_for_a_look = is_fresh, keeper, ask_for_a_look
        self._began, self._listed_at = expander.clock(), -inf
        self._idle_plan: tuple[object, float] = (None, -inf)
        self._has_seen_something = False
        self._seen_at: dict[str, float] = {}
        self._warnings, self._troubles, self._unstored = Once(), Once(), Once(_SECONDS_UNTIL_A_REMINDER)

    def run(self) -> None:
        """Stopping leaves the Jobs to the other replica, or to their deadlines."""
        pause = 0.1
        while not self.stopped.wait(pause):
            if not (self._is_fresh() and self._expander.knows_of_a_cluster):
                continue
            try:
                view = self._expander.view()
                pause = view.timing().jobs_every
                if self._expander.shadow:
                    self._pretend(view)
                else:
                    self._reconcile(view)
            except Exception as error:
                self._complain(error)
                pause = _SECONDS_AFTER_A_FAILURE

    def _pretend(self, view: View) -> None:
        if view.status and view.memory.round.phase is not Phase.IDLE:  # from before shadow mode
            view = self._expander.change(lambda current: after_a_step(current, self._expander.clock()))
        planned = self._heeded(plan(view, self._expander.clock(), is_shadow=True))
        for wanted in planned.make:
            self._end_unmade(wanted.placeholder, "shadow", "Shadow mode makes none.")

    def _reconcile(self, view: View) -> None:
        now = self._expander.clock()
        is_idle = (
            not (self._has_seen_something or view.memory.open_placeholders)
            and view.memory.round.phase is Phase.IDLE
        )
        if is_idle and now < self._listed_at + _SECONDS_BETWEEN_IDLE_LISTS and not self._has_work(view, now):
            return
        jobs, has_stray_pods = self._store.list()
        if self._was_held_up(now):
            return
        now = self._listed_at = self._expander.clock()
        self._has_seen_something = bool(jobs) or has_stray_pods
        gone = self._gone(self._expander.view(), jobs, now)
        view = self._expander.change(lambda current: after_jobs(current, [*jobs, *gone], now))
        for each in view.memory.placeholders:
            if each.ended == now and any(job.placeholder.name == each.name for job in gone):
                self._report_end(each)

        planned = self._heeded(plan(view, now, jobs, has_stray_pods=has_stray_pods))
        for placeholder in planned.withdraw:
            if self._store.delete(placeholder):
                self._report_end(placeholder)
        is_reserved = self._reserve(planned)
        for wanted in planned.make:
            if (is_reserved or wanted.placeholder.stage != "order") and not self._was_held_up(now):
                self._make(wanted)
        self._troubles.forget()

    def _has_work(self, view: View, now: float) -> bool:
        """Planning for a large cluster takes a while, so without news it is done only every fifth time."""
        (known, planned_at), inputs = self._idle_plan, (view.top, view.memory.look)
        if inputs == known and now < planned_at + 5 * view.timing().jobs_every:
            return False
        idle = self._heeded(plan(view, now))
        self._idle_plan = (None if idle.make else inputs), now
        return bool(idle.make)

    def _was_held_up(self, since: float) -> bool:
        return self._expander.clock() - since > _SECONDS_THAT_A_PLAN_HOLDS

    def _reserve(self, planned: Plan) -> bool:
        """Stores the orders before they are made. False if the plan is no longer good, or they cannot be stored."""
        orders = [each.placeholder for each in planned.make if each.placeholder.stage == "order"]

        def with_orders(view: View) -> View | None:
            is_as_planned = view.memory.placeholders == planned.memory.placeholders
            return after_making(view, orders, self._expander.clock()) if is_as_planned else None

        try:
            return bool(orders) and self._keeper.store(with_orders)
        except ApiError as error:
            if self._unstored.is_new(error.status):
                self._reports.hindered(f"Placeholders buy no node while the state cannot be written: {error}")
            self.stopped.wait(_SECONDS_AFTER_A_FAILURE)
            return False

    def _gone(self, view: View, jobs: Sequence[Job], now: float) -> list[Job]:
        """An order is stored before its Job is made, so one whose Job we have never seen gets longer.

        One from before our start gets until its deadline: its Job may run in the namespace that placeholders had then.
        """
        existing, opened = {job.placeholder.name for job in jobs}, view.memory.open_placeholders
        due = {
            each.name: now + _SECONDS_THAT_A_PLAN_HOLDS if each.made > self._began else inf for each in opened
        }
        self._seen_at = {
            name: now if name in existing else self._seen_at.get(name, at) for name, at in due.items()
        }
        long_ago = now - view.timing().job_is_gone
        gone = (
            each
            for each in opened
            if each.name not in existing and min(self._seen_at[each.name], each.until) <= long_ago
        )
        return [Job(each, is_over=True) for each in gone]

    def _make(self, wanted: Wanted) -> None:
        placeholder = wanted.placeholder
        self._has_seen_something = True
        try:
            is_ours = self._store.make(wanted)
        except ApiError as error:
            if error.status not in _REFUSALS:
                raise
            # Without the Job's name, the same refusal reads the same each time.
            cause = str(error).replace(self._store.settings.job_name(placeholder), "placeholder")
            self._end_unmade(placeholder, "refused", f"The API server refused the Job: {cause}")
            return
        if is_ours:
            self._expander.change(lambda view: after_making(view, [placeholder], self._expander.clock()))
            self._reports.made(placeholder)

    def _end_unmade(self, placeholder: Placeholder, result: Result, detail: str) -> None:
        ended = replace(placeholder, ended=placeholder.made, result=result, detail=detail)
        self._expander.change(lambda view: after_making(view, [ended], self._expander.clock()))
        self._report_end(ended)

    def _report_end(self, placeholder: Placeholder) -> None:
        known = self._expander.view().memory.placeholders
        self._reports.ended(placeholder, [each for each in known if each.made < placeholder.made])

    def _heeded(self, planned: Plan) -> Plan:
        """Passes on what it asks of people, and of the thread that looks at the cluster."""
        for warning in self._warnings.news_in(planned.warnings):
            self._reports.hindered(warning)
        if planned.needs_look:
            self._ask_for_a_look()
        return planned

    def _complain(self, error: Exception) -> None:
        """Once for each kind of trouble."""
        if not self._troubles.is_new((type(error), getattr(error, "status", None))):
            return
        if not isinstance(error, ApiError):
            log.error("placeholders failed, and are being retried", exc_info=error)
        elif error.status is None:
            log.warning("placeholders wait for the API server: %s", error)
        else:
            advice = _RIGHTS if error.status == 403 else "It is being retried."
            self._reports.hindered(f"A request about placeholders failed. {advice} The answer was: {error}")
