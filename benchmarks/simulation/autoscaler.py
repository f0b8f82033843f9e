"""The scale-up half of the cluster-autoscaler's loop, in the order that release 1.31 runs it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from random import Random
from typing import NamedTuple, Protocol

from . import HOUR, MINUTE
from .cloud import Cloud, Instance

TOLERATED_MISSING_NODES = 3  # --ok-total-unready-count
TOLERATED_MISSING_SHARE = 0.45  # --max-total-unready-percentage


@dataclass(frozen=True)
class Timings:
    """The autoscaler's flags, at their defaults."""

    scan_interval: int = 10
    max_node_provision_time: int = 15 * MINUTE
    initial_backoff: int = 5 * MINUTE
    max_backoff: int = 30 * MINUTE
    backoff_reset_timeout: int = 3 * HOUR


class GroupReport(NamedTuple):
    """What the status ConfigMap says of one group."""

    name: str
    scale_up: str
    target: int
    registered: int
    unregistered: int
    long_unregistered: int


class ScaleUp(NamedTuple):
    at: int
    group: str


class Expander(Protocol):
    def best_options(self, groups: Sequence[str], pods: Sequence[str], now: int) -> Sequence[str]: ...

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None: ...


@dataclass
class Backoff:
    timings: Timings
    length: int = 0
    last_failure: float = -inf

    def active(self, now: int) -> bool:
        return now <= self.last_failure + self.length

    def record_failure(self, now: int) -> None:
        if now > self.last_failure + self.timings.backoff_reset_timeout:
            self.length = self.timings.initial_backoff
        elif not self.active(now):
            self.length = min(2 * self.length, self.timings.max_backoff)
        self.last_failure = now


@dataclass
class GroupState:
    """What the autoscaler believes of one group. `target` is as last read, which can lag the cloud."""

    backoff: Backoff
    target: int = 0
    registered: int = 0
    long_unregistered: int = 0
    requested: int = 0
    deadline: int = 0
    unregistered_since: dict[Instance, int] = field(default_factory=dict)

    @property
    def upcoming(self) -> int:
        return max(0, self.target - self.registered - self.long_unregistered)

    @property
    def healthy(self) -> bool:
        missing = self.upcoming - self.requested
        return missing <= max(TOLERATED_MISSING_NODES, TOLERATED_MISSING_SHARE * self.registered)

    def scale_up_status(self, now: int) -> str:
        if self.requested and self.target > self.registered:
            return "InProgress"
        if not self.healthy:
            return "Unhealthy"
        return "Backoff" if self.backoff.active(now) else "NoActivity"


class Autoscaler:
    def __init__(self, cloud: Cloud, expander: Expander, timings: Timings, rng: Random) -> None:
        self.scale_ups: list[ScaleUp] = []
        self._cloud = cloud
        self._expander = expander
        self._timings = timings
        self._rng = rng
        self._groups = {name: GroupState(Backoff(timings)) for name in cloud.groups}

    def run_once(self, pending_pods: Sequence[str], now: int) -> None:
        for name, group in self._groups.items():
            self._read_cloud(name, group, now)
            self._settle_request(group, now)
            self._remove_long_unregistered(name, group, now)
            self._remove_failed(name, group, now)
        self._scale_up(pending_pods, now)
        # The status comes last, so the expander was called before it could see this loop's backoffs.
        self._expander.see_status([self._report(name, now) for name in self._groups], now)

    def _read_cloud(self, name: str, group: GroupState, now: int) -> None:
        group.target = self._cloud.target(name)
        group.registered = self._cloud.nodes[name]
        group.unregistered_since = {
            instance: group.unregistered_since.get(instance, now)
            for instance in self._cloud.ordered[name]
            if now <= instance.fails_at
        }

    def _settle_request(self, group: GroupState, now: int) -> None:
        if group.target <= group.registered:
            group.requested = 0
        elif group.requested and now > group.deadline:
            group.requested = 0
            group.backoff.record_failure(now)

    def _remove_long_unregistered(self, name: str, group: GroupState, now: int) -> None:
        """Each instance has its own clock. Removing one frees its pod but backs nothing off."""
        cutoff = now - self._timings.max_node_provision_time
        overdue = [instance for instance, since in group.unregistered_since.items() if since < cutoff]
        group.long_unregistered = len(overdue)
        self._cloud.cancel(name, overdue)

    def _remove_failed(self, name: str, group: GroupState, now: int) -> None:
        failed = [instance for instance in self._cloud.ordered[name] if instance.fails_at < now]
        if not failed:
            return
        if group.requested:
            group.requested = max(0, group.requested - len(failed))
            group.backoff.record_failure(now)
        self._cloud.cancel(name, failed)
        group.target = self._cloud.target(name)

    def _scale_up(self, pending_pods: Sequence[str], now: int) -> None:
        shortfall = len(pending_pods) - sum(group.upcoming for group in self._groups.values())
        if shortfall <= 0:
            return
        offered = [
            name for name, group in self._groups.items() if group.healthy and not group.backoff.active(now)
        ]
        if not offered:
            return
        # Pods are fitted onto upcoming nodes in no fixed order, so any of them may be the ones left over.
        pods = self._rng.sample(pending_pods, shortfall)
        name = self._rng.choice(self._expander.best_options(offered, pods, now) or offered)
        self._cloud.order(name, shortfall, now)
        self.scale_ups.append(ScaleUp(now, name))
        group = self._groups[name]
        group.target = self._cloud.target(name)
        group.requested += shortfall
        # A group has one deadline, and every further scale-up pushes it back.
        group.deadline = now + self._timings.max_node_provision_time

    def _report(self, name: str, now: int) -> GroupReport:
        group = self._groups[name]
        return GroupReport(
            name=name,
            scale_up=group.scale_up_status(now),
            target=group.target,
            registered=group.registered,
            unregistered=len(group.unregistered_since) - group.long_unregistered,
            long_unregistered=group.long_unregistered,
        )
