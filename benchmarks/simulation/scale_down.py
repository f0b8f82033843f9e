"""The scale-down half of the autoscaler's loop."""

from collections.abc import Sequence
from copy import copy

from .cloud import NODE_CORES, Cloud, Instance
from .scheduler import Scheduler, pack
from .settings import Timings


class ScaleDown:
    def __init__(self, cloud: Cloud, scheduler: Scheduler, timings: Timings) -> None:
        self._cloud = cloud
        self._scheduler = scheduler
        self._timings = timings
        self._removable_at: dict[Instance, float] = {}
        self._planned_for: object = None

    def run_once(self, broken: Sequence[Instance], last_scale_up: float, now: int) -> None:
        """`broken` are the nodes that are not ready, and that no pod is expected to get."""
        if (cluster := (self._scheduler.version, broken)) != self._planned_for:
            self._planned_for = cluster
            delays = dict.fromkeys(broken, self._timings.scale_down_unready_time)
            delays |= dict.fromkeys(self._unneeded(), self._timings.scale_down_unneeded_time)
            self._removable_at = {
                node: self._removable_at.get(node, now + delay) for node, delay in delays.items()
            }
        if not self._removable_at or now < last_scale_up + self._timings.scale_down_delay_after_add:
            return
        due = [node for node, time in self._removable_at.items() if time <= now]
        empty = [node for node in due if not self._scheduler.nodes.get(node)]
        drained = [node for node in due if node not in empty][:1]
        for node in empty + drained:
            if self._is_above_minimum(node):
                self._scheduler.remove_node(node, now)
                self._cloud.delete([node], now)

    def _is_above_minimum(self, node: Instance) -> bool:
        return self._cloud.target(node.group.name) > node.group.min_size

    def _unneeded(self) -> list[Instance]:
        """Little used nodes whose pods fit on the others. Empty ones go first, and so offer no room."""
        nodes = self._scheduler.nodes
        unneeded = [node for node in nodes if not nodes[node] and self._is_above_minimum(node)]
        rooms = {
            node: room for node, room in self._scheduler.rooms.items() if room.cores and node not in unneeded
        }
        for node in list(filter(self._is_above_minimum, rooms)):
            if 1 - rooms[node].cores / NODE_CORES >= node.group.scale_down_threshold:
                continue
            pods = [placement.pod for placement in nodes[node]]
            others = {other: copy(room) for other, room in rooms.items() if other is not node}
            if all(pod.evictable for pod in pods) and not pack(pods, list(others.values())):
                unneeded.append(node)
                rooms = others
        return unneeded
