"""Node groups whose instances boot, or fail to. It does no I/O, and knows no provider's names."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from math import inf

BOOT_TIME = 2
SPOT, ON_DEMAND, SYSTEM = "spot", "on-demand", "system"


class Failure(Enum):
    SILENT = "silent"
    REPORTED = "reported"
    NEVER_READY = "never ready"
    REFUSED = "refused at once"
    TAKEN_BACK = "accepted, and then taken back without a word"


@dataclass(frozen=True)
class Group:
    name: str
    tier: str
    zones: str = "a"
    """A letter for each."""
    family: int = 0
    """Which of the provider's three instance families. 0 is the cheapest."""
    least: int = 0
    most: int = 50
    threshold: float | None = None
    """The group's own scale-down-utilization-threshold."""


@dataclass(frozen=True)
class Outage:
    """It spoils what is ordered while it lasts."""

    groups: tuple[str, ...]
    failure: Failure
    start: float = 0
    end: float = inf
    over_quota: bool = False
    """Whether the error blames a quota, and not a shortage."""
    reclaims: bool = False
    """Whether the cloud also takes the groups' running nodes away as it begins."""


@dataclass(frozen=True)
class Habits:
    """What differs from cloud to cloud, behind the provider."""

    fails_after: float = 1
    replaces_lost: bool = True


@dataclass(eq=False)
class Instance:
    number: int
    group: Group
    zone: str
    outage: Outage | None = None
    launches: float = inf
    boots: float = inf
    fails: float = inf
    deleted: float = inf

    @property
    def name(self) -> str:
        return f"{self.group.name}-{self.number}"

    def suffers(self, failure: Failure) -> bool:
        return self.outage is not None and self.outage.failure is failure


class Refused(Exception):
    pass


class OrderRefused(Refused):
    def __init__(self, group: Group, outage: Outage) -> None:
        super().__init__(f"{group.name} cannot grow")
        self.group = group
        self.outage = outage


class Cloud:
    def __init__(
        self,
        groups: Iterable[Group],
        outages: Iterable[Outage],
        now: Callable[[], float],
        habits: Habits | None = None,
        boot_times: Sequence[float] = (BOOT_TIME,),
    ) -> None:
        """Instances take the `boot_times` in turn."""
        self.groups = {group.name: group for group in groups}
        self.now = now
        self.history: list[Instance] = []
        """Every instance that was ever ordered."""
        self.log: list[tuple[float, str]] = []
        self._outages = tuple(outages)
        self._habits = habits or Habits()
        self._boot_times = itertools.cycle(boot_times)
        self._lock = threading.RLock()
        for group in self.groups.values():
            for _ in range(group.least):
                instance = self._add(group)
                instance.launches = instance.boots = 0

    def instances(self, group: str | None = None) -> list[Instance]:
        """Oldest first. A group's target is their number."""
        with self._lock:
            now = self.now()
            return [i for i in self.history if i.deleted > now and group in (None, i.group.name)]

    def order(self, group: str, count: int) -> None:
        with self._lock:
            now = self.now()
            outage = next((o for o in self._outages if group in o.groups and o.start <= now < o.end), None)
            if outage and outage.failure is Failure.REFUSED:
                self.log.append((now, f"{group}: {count} refused"))
                raise OrderRefused(self.groups[group], outage)
            self.log.append((now, f"{group}: {count} ordered"))
            for _ in range(count):
                instance = self._add(self.groups[group], outage)
                if instance.suffers(Failure.REPORTED):
                    instance.fails = now + self._habits.fails_after
                elif instance.suffers(Failure.TAKEN_BACK):
                    instance.deleted = now + self._habits.fails_after
                else:
                    # A silent cloud keeps trying, so an order that still stands is filled in the end.
                    instance.launches = outage.end if instance.suffers(Failure.SILENT) else now
                    instance.boots = instance.launches + next(self._boot_times)

    def cancel(self, group: str, count: int) -> None:
        """Takes back the newest orders. Like a real provider, it ends no running node for that."""
        with self._lock:
            unfilled = [instance for instance in self.instances(group) if instance.boots > self.now()]
            if count > len(unfilled):
                self.log.append((self.now(), f"{group}: refused to cancel {count}"))
                raise Refused(f"{group} has {len(unfilled)} unfilled orders, so {count} cannot be cancelled")
            self._end(group, unfilled[len(unfilled) - count :], "cancelled")

    def resize(self, group: str, target: int, first_to_go: Sequence[Instance] = ()) -> None:
        """After `first_to_go`, those go that boot last."""
        with self._lock:
            instances = self.instances(group)
            if target > len(instances):
                self.order(group, target - len(instances))
            else:
                instances.sort(key=lambda instance: (instance in first_to_go, instance.boots))
                self.delete(group, instances[target:])

    def delete(self, group: str, instances: Sequence[Instance]) -> None:
        self._end(group, instances, "deleted")

    def reclaim(self, group: str) -> None:
        """The cloud takes the group's running nodes away."""
        with self._lock:
            running = [instance for instance in self.instances(group) if instance.boots <= self.now()]
            self._end(group, running, "reclaimed")
            if running and self._habits.replaces_lost:
                self.order(group, len(running))

    def _end(self, group: str, instances: Sequence[Instance], verb: str) -> None:
        with self._lock:
            if ended := [instance for instance in self.instances(group) if instance in instances]:
                self.log.append((self.now(), f"{group}: {len(ended)} {verb}"))
            for instance in ended:
                instance.deleted = self.now()

    def _add(self, group: Group, outage: Outage | None = None) -> Instance:
        """It goes to the group's emptiest zone. Equal zones take turns."""
        number = len(self.history) + 1
        sizes = Counter(instance.zone for instance in self.instances(group.name))
        turn = number % len(group.zones)
        zone = min(group.zones[turn:] + group.zones[:turn], key=sizes.__getitem__)
        self.history.append(Instance(number, group, zone, outage))
        return self.history[-1]
