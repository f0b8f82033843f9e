"""The scale-down half of the autoscaler's loop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from math import inf

from .cloud import Cloud, Instance
from .scheduler import Scheduler, pack
from .settings import Timings

DRAIN_TIME = 20


class ScaleDown:
    def __init__(self, cloud: Cloud, scheduler: Scheduler, timings: Timings) -> None:
        self._cloud = cloud
        self._scheduler = scheduler
        self._timings = timings
        self._removable_at: dict[Instance, float] = {}
        self._blocked_until: dict[Instance, float] = {}
        self._planned_for: object = None
        self._plan_lasts_until = inf
        self._draining_until = -inf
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
        if cooling and not timings.scale_down_delay_is_local:
            return
        for node in [node for node, time in self._removable_at.items() if time <= now]:
            has_pods = bool(self._scheduler.nodes.get(node))
            if self._is_above_minimum(node) and not (has_pods and now < self._draining_until):
                self._draining_until = now + DRAIN_TIME if has_pods else self._draining_until
                self._scheduler.remove_node(node, now)
                self._cloud.delete([node], now)

    def _plan(self, broken: Sequence[Instance], passed_over: set[str], now: int) -> None:
        self._blocked_until = {node: time for node, time in self._blocked_until.items() if now < time}
        delays = dict.fromkeys(broken, self._timings.scale_down_unready_time)
        delays |= dict.fromkeys(self._unneeded(passed_over, now), self._timings.scale_down_unneeded_time)
        self._removable_at = {
            node: self._removable_at.get(node, now + delay) for node, delay in delays.items()
        }
        self._plan_lasts_until = min(self._blocked_until.values(), default=inf)
        self._scheduler.avoided = set(delays)
        self.candidates = Counter(node.group.name for node in delays)

    def _is_above_minimum(self, node: Instance) -> bool:
        return self._cloud.target(node.group.name) > node.group.min_size

    def _unneeded(self, passed_over: set[str], now: int) -> list[Instance]:
        """Little used nodes whose pods fit on the others. Empty ones go first, and so offer no room."""
        nodes, all_rooms = self._scheduler.nodes, self._scheduler.rooms
        eligible = [
            node
            for node, room in all_rooms.items()
            if node not in self._blocked_until
            and node.group.name not in passed_over
            and room.used / node.group.cores < node.group.scale_down_threshold
            and self._is_above_minimum(node)
        ]
        eligible.sort(key=lambda node: (bool(nodes[node]), node not in self._removable_at))
        least = min((each.pod.needs.cores or inf for its in nodes.values() for each in its), default=inf)
        rooms = {node: room for node, room in all_rooms.items() if room.cores >= least}
        unneeded = []
        for node in eligible:
            pods = [placement.pod for placement in nodes[node]]
            others = {
                other: copy(room) if pods else room for other, room in rooms.items() if other is not node
            }
            has_been_given_pods = node in rooms and rooms[node].used > all_rooms[node].used
            if has_been_given_pods:
                continue
            if all(pod.evictable for pod in pods) and not pack(pods, list(others.values())):
                unneeded.append(node)
                rooms = others
            else:
                self._blocked_until[node] = now + self._timings.unremovable_recheck
        return unneeded
