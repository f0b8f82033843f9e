"""The scale-down half of the autoscaler's loop."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import inf
from operator import le, lt

from .cloud import Cloud, Instance
from .pods import Pod
from .rooms import Room, Trial
from .scheduler import Scheduler
from .settings import Release, Timings

DRAIN_TIME = 20


class ScaleDown:
    def __init__(self, cloud: Cloud, scheduler: Scheduler, timings: Timings, release: Release) -> None:
        self._cloud = cloud
        self._scheduler = scheduler
        self._timings = timings
        self._is_low = le if release.drains_at_the_threshold else lt
        self._removable_at: dict[Instance, float] = {}
        self._first_removable_at = inf
        self._blocked_until: dict[Instance, float] = {}
        self._hints: dict[Pod, Hashable] = {}
        self._planned_for: object = None
        self._plan_lasts_until = inf
        self.candidates: Counter[str] = Counter()
        """By group, as the status shows them."""

    def run_once(self, broken: Sequence[Instance], scaled_up_at: Mapping[str, float], now: int) -> None:
        """`broken` are the nodes that are not ready, and that no pod is expected to get."""
        timings = self._timings
        cooling = {name for name, at in scaled_up_at.items() if now < at + timings.scale_down_delay_after_add}
        passed_over = cooling if timings.scale_down_delay_is_local else set()
        cluster = (self._scheduler.version, broken, passed_over)
        if cluster != self._planned_for or now >= self._plan_lasts_until:
            self._planned_for = cluster
            self._plan(broken, passed_over, now)
        if now >= self._first_removable_at and (timings.scale_down_delay_is_local or not cooling):
            self._remove(now)

    def _remove(self, now: int) -> None:
        cloud, scheduler = self._cloud, self._scheduler
        for node in [node for node, time in self._removable_at.items() if time <= now]:
            has_pods = bool(scheduler.nodes.get(node))
            if has_pods and len(cloud.draining) >= self._timings.max_drain_parallelism:
                continue
            if self._is_above_minimum(node.group.name):
                scheduler.remove_node(node, now)
                if has_pods:
                    cloud.drain(node, now, now + DRAIN_TIME)
                else:
                    cloud.delete([node], now)

    def _plan(self, broken: Sequence[Instance], passed_over: set[str], now: int) -> None:
        self._blocked_until = {node: time for node, time in self._blocked_until.items() if now < time}
        delays = dict.fromkeys(broken, self._timings.scale_down_unready_time)
        unneeded = self._unneeded(self._eligible(passed_over), now)
        delays |= dict.fromkeys(unneeded, self._timings.scale_down_unneeded_time)
        since = self._scheduler.avoided if self._removable_at else {}  # A restart starts the clocks anew.
        since = self._scheduler.avoided = {node: since.get(node, now) for node in delays}
        self._removable_at = {node: since[node] + delay for node, delay in delays.items()}
        self._first_removable_at = min(self._removable_at.values(), default=inf)
        self._plan_lasts_until = min(self._blocked_until.values(), default=inf)
        self.candidates = Counter([node.group.name for node in delays])

    def _is_above_minimum(self, group: str) -> bool:
        leaving = sum(node.group.name == group for node in self._cloud.draining)
        return self._cloud.target(group) - leaving > self._cloud.groups[group].min_size

    def _eligible(self, passed_over: set[str]) -> list[Room]:
        """Of the little used nodes. Empty ones go first, and so offer no room. The last candidates follow."""
        thresholds = {
            name: group.scale_down_threshold
            if name not in passed_over and self._is_above_minimum(name)
            else -1
            for name, group in self._cloud.groups.items()
        }
        eligible = [
            room
            for node, room in self._scheduler.rooms.items()
            if self._is_low(room.utilization, thresholds[room.group.name]) and node not in self._blocked_until
        ]
        return sorted(eligible, key=lambda room: (room.pods > 0, room.node not in self._removable_at))

    def _unneeded(self, eligible: list[Room], now: int) -> list[Instance]:
        """Those whose pods may be evicted and fit on the others. Pods that were moved in thought move on."""
        scheduler = self._scheduler
        pods = {room.node: [each.pod for each in scheduler.nodes[room.node]] for room in eligible}
        least = min([pod.needs.cores or inf for its in pods.values() for pod in its], default=inf)
        rooms = [room.copy() for room in scheduler.rooms.values() if room.cores >= least]
        trial = Trial(rooms, scheduler.spreads.copy(), self._hints)
        disrupted = Counter([pod.app.name for pod in scheduler.pending if pod.app])
        unneeded = []
        for room in eligible:
            its = pods[room.node]
            if any(self._keeps_its_node(pod, disrupted) for pod in its) or not _move(room, pods, trial):
                self._blocked_until[room.node] = now + self._timings.unremovable_recheck
                continue
            unneeded.append(room.node)
            for pod in its:
                if pod.app:
                    disrupted[pod.app.name] += 1
        self._hints = trial.hints
        return unneeded

    def _keeps_its_node(self, pod: Pod, disrupted: Counter[str]) -> bool:
        """Each candidate's pods use up their budgets, long before they are evicted."""
        if not pod.evictable or (app := pod.app) is None:
            return not pod.evictable
        if app.has_empty_dir and self._timings.skips_nodes_with_local_storage:
            return True
        return app.max_unavailable is not None and disrupted[app.name] >= app.max_unavailable


def _move(source: Room, pods: dict[Instance, list[Pod]], trial: Trial) -> bool:
    """Place all of a node's pods on other nodes, or leave the trial as it was."""
    own_room, its, placed = trial.open.pop(source.node, None), pods[source.node], []
    for pod in its:
        trial.spreads.add(pod.needs, source, -1)
    for pod in its:
        if (room := trial.place(pod)) is None:
            break
        placed.append((pod, room))
    else:
        for pod, room in placed:
            pods.get(room.node, []).append(pod)
        return True
    for pod, room in placed:
        trial.take_off(pod, room)
    for pod in its:
        trial.spreads.add(pod.needs, source)
    if own_room:
        trial.reopen(own_room)
    return False
