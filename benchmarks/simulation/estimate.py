"""How many nodes of a group the pending pods need."""

from collections.abc import Sequence
from typing import NamedTuple

from .pods import Needs, Pod
from .rooms import Room, Spreads


class Option(NamedTuple):
    node_count: int
    pods: Sequence[Pod]


def needs_met(empty: Room, pods: Sequence[Pod], spreads: Spreads) -> set[Needs]:
    """Those for which one more node of the group would do."""
    return {
        needs for needs in {pod.needs for pod in pods} if empty.fits(needs) and spreads.allow(needs, empty)
    }


def estimate(empty: Room, pods: Sequence[Pod], spreads: Spreads) -> Option:
    """Pack the pods first-fit, the largest first. Those that would break their spread wait for a later loop."""
    cores, mebibytes = empty.group.allocatable
    alike: dict[Needs, list[Pod]] = {}
    for pod in pods:
        alike.setdefault(pod.needs, []).append(pod)
    spreads, rooms, placed = spreads.copy([empty]), [], []
    for needs in sorted(alike, key=lambda needs: -needs.cores / cores - needs.mebibytes / mebibytes):
        first = 0
        for pod in alike[needs]:
            if not spreads.allow(needs, empty):
                break
            while first < len(rooms) and not rooms[first].fits(needs):
                first += 1
            if first == len(rooms):
                rooms.append(empty.copy())
            rooms[first].add(needs)
            spreads.add(needs, empty)
            placed.append(pod)
    return Option(len(rooms), placed)
