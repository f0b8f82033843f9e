"""The cluster-autoscaler's loop, in the order that the real one runs it."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import inf
from random import Random
from typing import NamedTuple, Protocol

from expander.core.model.marks import PURPOSE_LABEL

from .cloud import Cloud, Instance
from .estimate import Option, estimate, needs_met
from .group_state import GroupState
from .pods import Needs, Pod
from .rooms import Room, Spreads, Trial
from .samples import sample_of
from .scale_down import ScaleDown
from .scheduler import Scheduler
from .settings import Release, Timings
from .status import GroupReport


class Expander(Protocol):
    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]: ...

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None: ...


class ScaleUp(NamedTuple):
    at: int
    group: str
    node_count: int
    purposes: tuple[str, ...] = ()
    """Of the placeholders for which some of those nodes are, one for each node."""


class Autoscaler:
    """One process. All that it knows is lost in a restart."""

    def __init__(
        self,
        cloud: Cloud,
        scheduler: Scheduler,
        expander: Expander,
        timings: Timings,
        release: Release,
        rng: Random,
    ) -> None:
        self._cloud = cloud
        self._scheduler = scheduler
        self._expander = expander
        self._release = release
        self._timings = timings
        self._rng = rng
        self._groups = {name: GroupState(name, cloud, timings, release) for name in cloud.groups}
        self._scale_down = ScaleDown(cloud, scheduler, timings, release)
        self._hints: dict[Pod, Hashable] = {}
        self._needs_met: dict[str, set[Needs]] = {}
        self._scaled_up_at: dict[str, float] = {}
        self._unchanged_until = -inf
        self._settled_version: int | None = None
        self._broken: list[Instance] = []
        self._reports: dict[str, GroupReport] = {}

    def run_once(self, now: int) -> list[ScaleUp]:
        """Return what was ordered. Only balancing orders from several groups at once."""
        stale = self._update_groups(now)
        scale_ups = []
        if stale or self._scheduler.version != self._settled_version:
            options = self._options(now)
            self._settled_version = None if options else self._scheduler.version
            scale_ups = self._scale_up(options, now) if options else []
        if scale_ups:
            stale = [*stale, *(self._groups[each.group] for each in scale_ups)]
        elif self._timings.scale_down_enabled:
            self._scale_down.run_once(self._broken, self._scaled_up_at, now)
        if stale:
            self._reports = self._reports | {group.name: group.report(now) for group in stale}
        for name, report in self._reports.items():
            if report.candidates != (candidates := self._scale_down.candidates[name]):
                self._reports[name] = report._replace(candidates=candidates)
        # The status comes last, so the expander was called before it could see this loop's backoffs.
        self._expander.see_status(tuple(self._reports.values()), now)
        return scale_ups

    def grow(self, name: str, count: int, now: int) -> None:
        self._groups[name].scale_up(count, now)
        self._scaled_up_at[name] = now

    def _update_groups(self, now: int) -> list[GroupState]:
        """Return the groups that can have changed. In most loops there is none."""
        if not self._cloud.resized and now <= self._unchanged_until:
            return []
        groups = self._groups.values()
        stale = [each for each in groups if each.name in self._cloud.resized or now > each.unchanged_until]
        self._cloud.resized.clear()
        errors = [group.update(now) for group in stale]
        if any(errors):
            self._read_targets()
        self._unchanged_until = min([group.unchanged_until for group in groups])
        self._broken = [node for group in groups for node in group.unready]
        self._broken += [node for each in groups for node in each.not_started if not each.upcoming(now)]
        return stale

    def _read_targets(self) -> None:
        for name in self._cloud.resized:
            self._groups[name].target = self._cloud.target(name)

    def _options(self, now: int) -> dict[str, Option]:
        if not self._scheduler.pending:
            return {}
        pods, spreads = self._pods_without_a_node(now)
        options = {}
        for name in [name for name, group in self._groups.items() if pods and group.can_grow(now)]:
            (empty,) = self._new_rooms(name, 1, now)
            met = self._needs_met[name] = needs_met(empty, pods, spreads)
            if met:
                options[name] = estimate(empty, [pod for pod in pods if pod.needs in met], spreads)
        return options

    def _new_rooms(self, name: str, count: int, now: int) -> list[Room]:
        """It takes every new node to be like the sample."""
        labels = sample_of(self._cloud, name, now).labels if count else {}
        return [Room((name, number), self._cloud.groups[name], labels) for number in range(count)]

    def _pods_without_a_node(self, now: int) -> tuple[list[Pod], Spreads]:
        """Those that the nodes on their way have no room for, and the spreads with the others placed."""
        pending, groups = self._scheduler.queue(), self._groups.items()
        upcoming = [
            room for name, group in groups for room in self._new_rooms(name, group.upcoming(now), now)
        ]
        trial = Trial(upcoming, self._scheduler.spreads.copy(upcoming), self._hints)
        left_over = Counter([pod.needs for pod in pending if not trial.place(pod)])
        self._hints = trial.hints
        # Pods are fitted onto upcoming nodes in no fixed order, so any of a kind may be the ones left over.
        return [
            pod
            for needs, count in left_over.items()
            for pod in self._rng.sample([pod for pod in pending if pod.needs == needs], count)
        ], trial.spreads

    def _scale_up(self, options: Mapping[str, Option], now: int) -> list[ScaleUp]:
        best = self._expander.best_options(options, now)
        if not best and self._release.obeys_empty_reply:
            return []
        favourites = [name for name in best if self._cloud.groups[name].is_favourite]
        chosen = self._rng.choice(favourites or best or list(options))
        scale_ups, purposes = [], [pod.labels[PURPOSE_LABEL] for pod in options[chosen].pods if pod.is_ours]
        for name, count in self._shares(chosen, options).items():
            scale_ups.append(ScaleUp(now, name, count, tuple(purposes[:count])))
            del purposes[:count]
            self.grow(name, count, now)
            if self._cloud.refuses(name, now):
                break
        self._read_targets()
        return scale_ups

    def _shares(self, chosen: str, options: Mapping[str, Option]) -> dict[str, int]:
        """Balancing gives each node to the smallest of the look-alike groups on offer that all its pods fit."""
        groups, count, met = self._cloud.groups, options[chosen].node_count, self._needs_met
        if not self._timings.balances:
            return {chosen: count}
        alike = [
            name for name in options if groups[name].looks_like(groups[chosen]) and met[chosen] <= met[name]
        ]
        alike.sort(key=lambda name: (self._cloud.target(name), name != chosen))
        shares = dict.fromkeys(alike, 0)
        for _ in range(count):
            shares[min(alike, key=lambda name: self._cloud.target(name) + shares[name])] += 1
        return {name: share for name, share in shares.items() if share}
