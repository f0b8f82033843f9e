"""Node groups that deliver instances, or fail to."""

from dataclasses import dataclass
from math import inf

from . import MINUTE

BOOT_TIME = 2 * MINUTE
REPORT_DELAY = MINUTE
ON_DEMAND = "on-demand"


def spot_groups(count: int) -> tuple[str, ...]:
    return tuple(f"spot-{number}" for number in range(1, count + 1))


@dataclass(frozen=True)
class Outage:
    """While it lasts, `groups` start no instance. Those that run already keep running."""

    groups: tuple[str, ...] = ()
    reported: bool = False
    start: float = 0
    end: float = inf

    def hits(self, group: str, now: int) -> bool:
        return group in self.groups and self.start <= now < self.end


@dataclass(eq=False)
class Instance:
    """One that was ordered and has not joined the cluster."""

    boots_at: float = inf
    fails_at: float = inf


class Cloud:
    def __init__(self, groups: tuple[str, ...], outage: Outage) -> None:
        self.groups = groups
        self.outage = outage
        self.nodes = dict.fromkeys(groups, 0)
        self.ordered: dict[str, list[Instance]] = {group: [] for group in groups}

    def target(self, group: str) -> int:
        return self.nodes[group] + len(self.ordered[group])

    def order(self, group: str, count: int, now: int) -> None:
        self.ordered[group] += [self._instance(group, now) for _ in range(count)]

    def cancel(self, group: str, instances: list[Instance]) -> None:
        for instance in instances:
            self.ordered[group].remove(instance)

    def deliver(self, now: int) -> list[str]:
        """Turn booted instances into nodes, and return the group of each."""
        delivered = []
        for group, instances in self.ordered.items():
            for instance in [instance for instance in instances if instance.boots_at < now]:
                instances.remove(instance)
                self.nodes[group] += 1
                delivered.append(group)
        return delivered

    def _instance(self, group: str, now: int) -> Instance:
        if not self.outage.hits(group, now):
            return Instance(boots_at=now + BOOT_TIME)
        if self.outage.reported:
            return Instance(fails_at=now + REPORT_DELAY)
        # A silent cloud keeps trying, so an order that still stands is filled when the outage ends.
        return Instance(boots_at=self.outage.end + BOOT_TIME)
