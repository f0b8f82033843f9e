"""The product's own plan of placeholders, with the model's pods for Jobs."""

from collections.abc import Callable
from types import SimpleNamespace

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.plan.looks import is_due, look_at
from expander.core.plan.steps import after_jobs, after_making, plan

from . import MINUTE
from .cloud import SPOT_PRIORITY, Cloud
from .jobs import Jobs
from .listing import Listing
from .ours import Ours
from .scheduler import Scheduler


class WithPlaceholders(Ours):
    with_placeholders = True
    longest_gap = 0  # the plan is made after every status

    def __init__(self, policy: str, cloud: Cloud, jobs: Jobs | None = None) -> None:
        super().__init__(policy, cloud)
        self.withdrawn: list[Placeholder] = []
        self.made: list[Placeholder] = []
        self.ever_held: set[str] = set()
        self.can_store = True
        """Whether the state can be written. An order is made only once it is there."""
        self._jobs = jobs or Jobs(cloud)
        self._listing: Listing | None = None
        self._wants_a_look = False

    def act(self, scheduler: Scheduler, now: int, clock_ahead: int = 0) -> None:
        """Twice, as the service looks several times between two loops of the autoscaler."""
        if self._reconcile(scheduler, now, now + clock_ahead):
            self._reconcile(scheduler, now, now + clock_ahead)

    def _reconcile(self, scheduler: Scheduler, now: int, our_time: int) -> bool:
        if is_due(self.view.at(our_time), our_time, is_wanted=self._wants_a_look):
            self._look(scheduler, now, our_time)
        jobs, before = self._jobs.listed(scheduler, now), self.view.memory.round
        self.view = after_jobs(self.view.at(our_time), jobs, our_time)
        planned = plan(self.view, our_time, jobs)
        self._wants_a_look = planned.needs_look
        for placeholder in planned.withdraw:
            self.withdrawn.append(placeholder)
            self._jobs.delete(placeholder, scheduler)
        self.ever_held.update(hold.name for hold in self.view.holds)
        for wanted in planned.make:
            if wanted.placeholder.stage == "order" and not self.can_store:
                continue
            if not self._jobs.make(wanted, scheduler, now):
                break
            self.made.append(wanted.placeholder)
            self.view = after_making(self.view, [wanted.placeholder], our_time)
        return bool(planned.withdraw or planned.make) or self.view.memory.round != before

    def _look(self, scheduler: Scheduler, now: int, our_time: int) -> None:
        def change(step: Callable[[View], View]) -> View:
            self.view = step(self.view.at(our_time))
            return self.view

        self._listing = self._listing or Listing(self._cloud, scheduler)
        self._listing.now = now
        look_at(
            self._listing,
            SimpleNamespace(view=lambda: self.view.at(our_time), change=change),
            lambda: our_time,
        )


class Restful(WithPlaceholders):
    """For runs of days. While the status and the cluster stay as they are, it looks only once a minute.

    With no node below spot and no pod waiting, it rests for as long as a status stays fresh.
    """

    def __init__(self, policy: str, cloud: Cloud) -> None:
        super().__init__(policy, cloud)
        self._looked_at: object = None

    def act(self, scheduler: Scheduler, now: int, clock_ahead: int = 0) -> None:
        if self._read_at == now or self._wants_a_look or scheduler.version != self._looked_at:
            self._looked_at = scheduler.version
            self._read_the_latest()
            super().act(scheduler, now, clock_ahead)
            below_spot = (
                name for name, group in self._cloud.groups.items() if group.priority < SPOT_PRIORITY
            )
            has_work = scheduler.pending or any(map(self._cloud.target, below_spot))
            self.longest_gap = MINUTE if has_work else Ours.longest_gap
