"""Makes the Jobs match the plan. Of two replicas, the one whose request succeeds reports what was done."""

import logging
from collections.abc import Callable, Sequence
from math import inf
from typing import Protocol

from msgspec.structs import replace

from expander.act.placeholder_store import JobStore
from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder, Result
from expander.core.placeholders.planning import Job, Wanted
from expander.core.placeholders.steps import after_looking, after_making, plan
from expander.kube.api import ApiError
from expander.once import Once
from expander.service.expander import Expander
from expander.service.running import Worker

log = logging.getLogger(__name__)

_LOOKS_IN_A_BOOT_TIME = 90
_SECONDS_BETWEEN_LOOKS = (0.1, 2.0)
_SECONDS_AFTER_A_FAILURE = 2
_SECONDS_BETWEEN_IDLE_LISTS = 60
_SECONDS_THAT_A_PLAN_HOLDS = 15
_SECONDS_TO_AWAIT_THE_STATE = 15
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
        saved: Callable[[], Sequence[Placeholder]],
    ) -> None:
        super().__init__("placeholders", grace=1)
        self._store, self._expander, self._reports = store, expander, reports
        self._is_fresh, self._saved = is_fresh, saved
        self._listed_at = -inf
        self._idle_plan: tuple[object, float] = (None, -inf)
        self._has_seen_something = False
        self._missing_since: dict[str, float] = {}
        self._warnings, self._troubles = Once(), Once()

    def run(self) -> None:
        """Stopping leaves the Jobs to the other replica, or to their deadlines."""
        least, most = _SECONDS_BETWEEN_LOOKS
        pause = least
        while not self.stopped.wait(pause):
            if not (self._is_fresh() and self._expander.knows_of_a_cluster):
                continue
            try:
                view = self._expander.view()
                pause = min(most, max(least, view.timing().guess / _LOOKS_IN_A_BOOT_TIME))
                if self._expander.shadow:
                    self._pretend(view)
                else:
                    self._reconcile(view)
            except Exception as error:
                self._complain(error)
                pause = _SECONDS_AFTER_A_FAILURE

    def _pretend(self, view: View) -> None:
        planned = plan(view, self._expander.clock())
        self._warn(planned.warnings)
        for wanted in planned.make:
            self._end_unmade(wanted.placeholder, "shadow", "Shadow mode makes none.")

    def _reconcile(self, view: View) -> None:
        now = self._expander.clock()
        is_idle = not (self._has_seen_something or view.memory.open_placeholders)
        if is_idle and now < self._listed_at + _SECONDS_BETWEEN_IDLE_LISTS and not self._has_work(view, now):
            return
        jobs, has_stray_pods = self._store.list()
        if self._was_held_up(now):
            return
        now = self._listed_at = self._expander.clock()
        self._has_seen_something = bool(jobs) or has_stray_pods
        gone = self._gone(self._expander.view(), jobs, now)
        view = self._expander.change(lambda current: after_looking(current, [*jobs, *gone], now))
        for each in view.memory.placeholders:
            if each.ended == now and any(job.placeholder.name == each.name for job in gone):
                self._report_end(each)

        planned = plan(view, now, jobs, has_stray_pods=has_stray_pods)
        self._warn(planned.warnings)
        for placeholder in planned.withdraw:
            has_bought = any(
                job.placeholder.name == placeholder.name and job.pods and not job.is_over for job in jobs
            )
            if (not has_bought or self._may_go(placeholder, now)) and self._store.delete(placeholder):
                self._report_end(placeholder)
        for wanted in planned.make:
            if self._was_held_up(now) or not self._make(wanted):
                break  # if another replica was first, the rest of the plan is its too
        self._troubles.forget()

    def _has_work(self, view: View, now: float) -> bool:
        """Planning for a large cluster takes a while, so without news it is done only at every fifth look."""
        top, planned_at = self._idle_plan
        if view.top is top and now < planned_at + view.timing().guess * 5 / _LOOKS_IN_A_BOOT_TIME:
            return False
        idle = plan(view, now)
        self._idle_plan = (None if idle.make else view.top), now
        self._warn(idle.warnings)
        return bool(idle.make)

    def _was_held_up(self, since: float) -> bool:
        return self._expander.clock() - since > _SECONDS_THAT_A_PLAN_HOLDS

    def _may_go(self, ended: Placeholder, now: float) -> bool:
        """Until the state has it, its Job is all that tells a new replica not to order the same nodes again."""
        is_saved = any(
            (each.name, each.made) == (ended.name, ended.made) and (each.result or each.purpose != "hedge")
            for each in self._saved()
        )
        return is_saved or ended.stage != "order" or now > ended.ended + _SECONDS_TO_AWAIT_THE_STATE

    def _gone(self, view: View, jobs: Sequence[Job], now: float) -> list[Job]:
        existing = {job.placeholder.name for job in jobs}
        missing = [each for each in view.memory.open_placeholders if each.name not in existing]
        self._missing_since = {each.name: self._missing_since.get(each.name, now) for each in missing}
        long_ago = now - view.timing().job_is_gone
        gone = (each for each in missing if min(self._missing_since[each.name], each.until) <= long_ago)
        return [Job(each, is_over=True) for each in gone]

    def _make(self, wanted: Wanted) -> bool:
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
            return False
        if is_ours:
            self._expander.change(lambda view: after_making(view, [placeholder], self._expander.clock()))
            self._reports.made(placeholder)
        return is_ours

    def _end_unmade(self, placeholder: Placeholder, result: Result, detail: str) -> None:
        ended = replace(placeholder, ended=placeholder.made, result=result, detail=detail)
        self._expander.change(lambda view: after_making(view, [ended], self._expander.clock()))
        self._report_end(ended)

    def _report_end(self, placeholder: Placeholder) -> None:
        known = self._expander.view().memory.placeholders
        self._reports.ended(placeholder, [each for each in known if each.made < placeholder.made])

    def _warn(self, warnings: Sequence[str]) -> None:
        for warning in self._warnings.news_in(warnings):
            self._reports.hindered(warning)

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
