"""What the autoscaler believes of one group. Its source calls this the cluster state registry."""

from dataclasses import dataclass
from math import inf

from .cloud import Cloud, Instance
from .settings import Release, Timings
from .status import TIMEOUT, GroupReport

TOLERATED_MISSING_NODES = 3  # --ok-total-unready-count
TOLERATED_MISSING_SHARE = 0.45  # --max-total-unready-percentage


@dataclass
class Backoff:
    timings: Timings
    length: int = 0
    last_failure: float = -inf
    error: tuple[str, str] = TIMEOUT

    @property
    def until(self) -> float:
        return self.last_failure + self.length

    def active(self, now: int) -> bool:
        return now <= self.until

    def record_failure(self, now: int, error: tuple[str, str] = TIMEOUT) -> None:
        if now > self.last_failure + self.timings.backoff_reset_timeout:
            self.length = self.timings.initial_backoff
        elif not self.active(now):
            self.length = min(2 * self.length, self.timings.max_backoff)
        self.last_failure, self.error = now, error


class GroupState:
    """The counts are as read at the start of the loop, so they can lag the cloud."""

    def __init__(self, name: str, cloud: Cloud, timings: Timings, release: Release) -> None:
        self.name = name
        self.backoff = Backoff(timings)
        self.target = self.ready = self.requested = self.deadline = 0
        self.not_started: list[Instance] = []
        self.unready: list[Instance] = []
        self.long_unregistered: list[Instance] = []
        self.failed: list[Instance] = []
        self.unregistered_since: dict[Instance, int] = {}
        self.unchanged_until = -inf
        """Unless the group is resized, reading the cloud again before then would find nothing new."""
        self._cloud = cloud
        self._group = cloud.groups[name]
        self._timings = timings
        self._release = release

    @property
    def healthy(self) -> bool:
        missing = self.target - len(self.long_unregistered) - self.requested - self.ready
        registered = self.ready + len(self.not_started) + len(self.unready)
        return missing <= max(TOLERATED_MISSING_NODES, TOLERATED_MISSING_SHARE * registered)

    def can_grow(self, now: int) -> bool:
        return self.healthy and not self.backoff.active(now)

    def upcoming(self, now: int) -> int:
        """The nodes that pending pods are expected to get."""
        if self._release.doubts_upcoming_nodes and (not self.requested or self.backoff.active(now)):
            return 0
        return max(0, self.target - self.ready - len(self.unready) - len(self.long_unregistered))

    def update(self, now: int) -> bool:
        """Read the cloud and clear away what failed. Return whether the cloud had reported an error."""
        failed_before = self.failed
        self._read_cloud(now)
        self._settle_request(now)
        if self.requested and (newly_failed := set(self.failed).difference(failed_before)):
            self.requested = max(0, self.requested - len(newly_failed))
            self.backoff.record_failure(now, self._group.provider.shortage)
        # Each instance has its own clock. Removing one frees its pod but backs nothing off.
        self._cloud.shrink(self.name, [*self.long_unregistered, *self.failed], now)
        self.unchanged_until = min((time for time in self._turning_points() if time >= now), default=inf)
        return bool(self.failed)

    def scale_up(self, count: int, now: int) -> None:
        if self._cloud.refuses(self.name, now):
            self.backoff.record_failure(now, self._group.provider.shortage)
            self._cloud.resized.add(self.name)  # so that the next loop finds when the backoff ends
            return
        self._cloud.order(self.name, count, now)
        self.requested += count
        # A group has one deadline, and every further scale-up pushes it back.
        self.deadline = now + self._timings.max_node_provision_time

    def report(self, now: int) -> GroupReport:
        healthy = self.healthy
        if self.requested and self._lacks_nodes():
            scale_up = "InProgress"
        elif not healthy:
            scale_up = "Unhealthy"
        else:
            scale_up = "Backoff" if self.backoff.active(now) else "NoActivity"
        return GroupReport(
            name=self.name,
            scale_up=scale_up,
            healthy=healthy,
            error=self.backoff.error if scale_up == "Backoff" else None,
            target=self.target,
            ready=self.ready,
            not_started=len(self.not_started),
            unready=len(self.unready),
            unregistered=len(self.unregistered_since) - len(self.long_unregistered),
            long_unregistered=len(self.long_unregistered),
            min_size=self._group.min_size,
        )

    def _read_cloud(self, now: int) -> None:
        missing = [instance for instance in self._cloud.instances[self.name] if now <= instance.ready_at]
        self.target = self._cloud.target(self.name)
        self.ready = self.target - len(missing)
        self.not_started, self.unready, self.long_unregistered, self.failed = [], [], [], []
        seen_before, self.unregistered_since = self.unregistered_since, {}
        for instance in missing:
            if instance.fails_at < now <= instance.registers_at:
                self.failed.append(instance)
            elif instance.registers_at + self._timings.max_node_startup_time < now:
                self.unready.append(instance)
            elif instance.registers_at < now:
                self.not_started.append(instance)
            else:
                since = self.unregistered_since[instance] = seen_before.get(instance, now)
                if since + self._timings.max_node_provision_time < now:
                    self.long_unregistered.append(instance)

    def _lacks_nodes(self) -> bool:
        given_up = len(self.long_unregistered) if self._release.ends_request_with_its_instances else 0
        return self.target > self.ready + len(self.unready) + given_up

    def _settle_request(self, now: int) -> None:
        if not self._lacks_nodes():
            self.requested = 0
        elif self.requested and now > self.deadline:
            if self._release.reverts_timeouts:
                self._cloud.cancel(self.name, self.requested, now)
            self.requested = 0
            self.backoff.record_failure(now)

    def _turning_points(self) -> list[float]:
        times = [self.backoff.until, self.deadline]
        for instance, since in self.unregistered_since.items():
            times += [instance.fails_at, instance.registers_at, since + self._timings.max_node_provision_time]
        times += [instance.registers_at for instance in self.failed]
        for instance in self.not_started:
            times += [instance.ready_at, instance.registers_at + self._timings.max_node_startup_time]
        return times + [instance.ready_at for instance in self.unready]
