"""The cluster-autoscaler's loop, in the order that the real one runs it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from math import inf
from random import Random
from typing import NamedTuple, Protocol

from .cloud import Cloud, Instance
from .group_state import GroupState
from .samples import sample_of
from .scale_down import ScaleDown
from .scheduler import Pod, Room, Scheduler, pack
from .settings import Release, Timings
from .status import GroupReport


class Option(NamedTuple):
    node_count: int
    pods: Sequence[Pod]


class Expander(Protocol):
    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]: ...

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None: ...


class ScaleUp(NamedTuple):
    at: int
    group: str
    node_count: int
    for_placeholders: int = 0
    """How many of those nodes."""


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
        self._balances = timings.balances
        self._rng = rng
        self._groups = {name: GroupState(name, cloud, timings, release) for name in cloud.groups}
        self._scale_down = ScaleDown(cloud, scheduler, timings)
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
        else:
            self._scale_down.run_once(self._broken, self._scaled_up_at, now)
        if stale:
            self._reports = self._reports | {group.name: group.report(now) for group in stale}
        for name, report in self._reports.items():
            if report.candidates != (candidates := self._scale_down.candidates[name]):
                self._reports[name] = report._replace(candidates=candidates)
        # The status comes last, so the expander was called before it could see this loop's backoffs.
        self._expander.see_status(tuple(self._reports.values()), now)
        return scale_ups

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
        pods = self._pods_without_a_node(now)
        if not pods:
            return {}
        offered = [self._new_room(name, now) for name, group in self._groups.items() if group.can_grow(now)]
        return {room.group.name: option for room in offered if (option := _estimate(room, pods)).pods}

    def _new_room(self, name: str, now: int) -> Room:
        """It takes every new node to be like the sample."""
        return Room(self._cloud.groups[name], sample_of(self._cloud, name, now).labels)

    def _pods_without_a_node(self, now: int) -> list[Pod]:
        pending = self._scheduler.pending
        if not pending:
            return []
        upcoming = [
            self._new_room(name, now)
            for name, group in self._groups.items()
            if group.target > group.ready
            for _ in range(group.upcoming(now))
        ]
        left_over = pack(pending, upcoming)
        if not left_over:
            return []
        # Pods are fitted onto upcoming nodes in no fixed order, so any of a kind may be the ones left over.
        return [
            pod
            for needs, count in Counter(pod.needs for pod in left_over).items()
            for pod in self._rng.sample([pod for pod in pending if pod.needs == needs], count)
        ]

    def _scale_up(self, options: Mapping[str, Option], now: int) -> list[ScaleUp]:
        best = self._expander.best_options(options, now)
        if not best and self._release.obeys_empty_reply:
            return []
        favourites = [name for name in best if self._cloud.groups[name].is_favourite]
        chosen = self._rng.choice(favourites or best or list(options))
        scale_ups, placeholders = [], sum(pod.is_ours for pod in options[chosen].pods)
        for name, count in self._shares(chosen, options).items():
            scale_ups.append(ScaleUp(now, name, count, min(count, placeholders)))
            placeholders -= scale_ups[-1].for_placeholders
            self._groups[name].scale_up(count, now)
            self._scaled_up_at[name] = now
            if self._cloud.refuses(name, now):
                break
        self._read_targets()
        return scale_ups

    def _shares(self, chosen: str, options: Mapping[str, Option]) -> dict[str, int]:
        """Balancing gives each node to the smallest of the look-alike groups on offer that all its pods fit."""
        groups, (count, pods) = self._cloud.groups, options[chosen]
        if not self._balances:
            return {chosen: count}
        alike = [
            name
            for name, option in options.items()
            if groups[name].looks_like(groups[chosen]) and set(pods) <= set(option.pods)
        ]
        alike.sort(key=lambda name: (self._cloud.target(name), name != chosen))
        shares = dict.fromkeys(alike, 0)
        for _ in range(count):
            shares[min(alike, key=lambda name: self._cloud.target(name) + shares[name])] += 1
        return {name: share for name, share in shares.items() if share}


def _estimate(empty: Room, pods: Sequence[Pod]) -> Option:
    fitting = [pod for pod in pods if empty.fits(pod.needs)]
    rooms: list[Room] = []
    left_over = fitting
    while left_over:
        rooms.append(copy(empty))
        left_over = pack(left_over, rooms[-1:])
    return Option(len(rooms), fitting)
