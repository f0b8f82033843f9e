"""Node groups that deliver instances, or fail to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from math import inf
from random import Random
from typing import NamedTuple

from . import HOUR, MINUTE
from .provider import INSTANCE_TYPE, INVENTED, Labels, Provider

BOOT_TIME = 2 * MINUTE
START_TIME = 20  # the end of the boot time, when a node has registered and is not ready yet
REPORT_DELAY = MINUTE
NODE_CORES = 4
MEBIBYTES_FOR_EACH_CORE = 4096
SPOT, ON_DEMAND = "spot", "on-demand"
SPOT_PRIORITY = 50
SPOT_PRICE = 1


class Size(NamedTuple):
    cores: float = 0
    mebibytes: int = 0


NOTHING = Size()


@dataclass(frozen=True)
class Group:
    name: str
    zone: str = "a"
    priority: int = SPOT_PRIORITY
    price: float = SPOT_PRICE
    boot_time: int = BOOT_TIME
    boot_spread: float = 0
    """The sigma of a log-normal factor on each node's boot time."""
    scale_down_threshold: float = 0.5
    other_zones: tuple[str, ...] = ()
    min_size: int = 0
    """It has so many nodes from the start."""
    is_favourite: bool = False
    """The next expander in the chain, such as least-waste, picks it from any reply that has it."""
    provider: Provider = INVENTED
    cores: int = NODE_CORES
    reserved: Size = NOTHING
    """What the kubelet keeps back."""
    daemon: Size = NOTHING
    """What the DaemonSet's pod asks for, if there is one."""

    @cached_property
    def allocatable(self) -> Size:
        mebibytes = self.cores * MEBIBYTES_FOR_EACH_CORE
        return Size(self.cores - self.reserved.cores, mebibytes - self.reserved.mebibytes)

    @property
    def zones(self) -> tuple[str, ...]:
        return (self.zone, *self.other_zones)

    def looks_like(self, other: "Group") -> bool:
        """For balancing: the same machine at the same price. A label is taken to tell spot from on-demand."""
        machine, others = (each.provider.labels.get(INSTANCE_TYPE) for each in (self, other))
        return (machine, self.cores, self.price) == (others, other.cores, other.price)

    def fill_in(self, labels: Labels, zone: str, node: int | None = None) -> Labels:
        return {key: value.format(group=self.name, zone=zone, node=node) for key, value in labels.items()}


ON_DEMAND_GROUP = Group(ON_DEMAND, priority=10, price=3 * SPOT_PRICE)


def spot_groups(count: int) -> tuple[Group, ...]:
    """Dealt out over three zones."""
    return tuple(Group(f"{SPOT}-{number + 1}", zone="abc"[number % 3]) for number in range(count))


class Failure(Enum):
    SILENT = "silent"
    REPORTED = "reported"
    NEVER_READY = "never ready"
    REFUSED = "refused"
    """At once, so the target never rises."""
    TAKEN_BACK = "taken back"
    """The target falls again, and the autoscaler hears of no error."""


@dataclass(frozen=True)
class Outage:
    """It spoils what is ordered while it lasts. Nodes that run already keep running."""

    groups: tuple[Group, ...]
    failure: Failure
    start: float = 0
    end: float = inf
    spared: int = 0
    """How many nodes of each order arrive all the same."""


_SOLD_OUT = Outage((), Failure.REPORTED)


@dataclass(eq=False)
class Instance:
    group: Group
    ordered_at: int
    number: int
    """Its place in the cloud's history."""
    zone: str
    registers_at: float = inf
    ready_at: float = inf
    fails_at: float = inf
    taken_back_at: float = inf
    drained_at: float = inf
    """When scale-down evicted its pods."""
    deleted_at: float = inf

    @property
    def name(self) -> str:
        return f"node-{self.number}"

    @property
    def provider_id(self) -> str:
        return self.group.provider.provider_id.format(zone=self.zone, node=self.number) or str(self.number)

    @cached_property
    def labels(self) -> Labels:
        provider = self.group.provider
        return self.group.fill_in({**provider.labels, **provider.node_labels}, self.zone, self.number)


class Cloud:
    def __init__(self, groups: Sequence[Group], outages: Sequence[Outage], rng: Random) -> None:
        self.groups = {group.name: group for group in groups}
        self.instances: dict[str, list[Instance]] = {name: [] for name in self.groups}
        self.history: list[Instance] = []
        self.resized: set[str] = set()
        """The groups whose target has changed since the autoscaler last looked."""
        self.draining: dict[Instance, int] = {}
        """With the time at which each will be deleted."""
        self._booting: dict[Instance, None] = {}
        self._next_delivery = inf
        self._limits: dict[str, float] = {}
        self._outages: dict[str, list[Outage]] = {name: [] for name in self.groups}
        for outage in outages:
            for group in outage.groups:
                self._outages.setdefault(group.name, []).append(outage)
        self._rng = rng
        for group in groups:
            self.order(group.name, group.min_size, -HOUR)

    def target(self, group: str) -> int:
        return len(self.instances[group])

    def outage(self, group: str, now: int) -> Outage | None:
        return next((each for each in self._outages[group] if each.start <= now < each.end), None)

    def node(self, name: str) -> Instance:
        return self.history[int(name.removeprefix("node-"))]

    def fills(self, group: str, count: int, now: int) -> bool:
        outage = self.outage(group, now)
        return outage is None or count <= outage.spared

    def refuses(self, group: str, now: int) -> bool:
        outage = self.outage(group, now)
        return outage is not None and outage.failure is Failure.REFUSED

    def order(self, group: str, count: int, now: int) -> None:
        outage, room = self.outage(group, now), self._limits.get(group, inf) - len(self._granted(group))
        for number in range(1, count + 1):
            spoilt_by = outage if outage and number > outage.spared else _SOLD_OUT if number > room else None
            instance = self._launch(self.groups[group], spoilt_by, now)
            self.instances[group].append(instance)
            self.history.append(instance)
            self._booting[instance] = None
            self._next_delivery = min(self._next_delivery, instance.ready_at, instance.taken_back_at)
        self.resized.add(group)

    def cancel(self, group: str, count: int, now: int) -> None:
        """Take back the newest orders. A provider refuses all of it if that would end a running node."""
        unfilled = [instance for instance in self.instances[group] if now <= instance.registers_at]
        if count <= len(unfilled):
            self.shrink(group, unfilled[len(unfilled) - count :], now)

    def shrink(self, group: str, instances: Sequence[Instance], now: int) -> None:
        """A provider refuses all of it if that would take the group below its minimum."""
        if self.target(group) - len(instances) >= self.groups[group].min_size:
            self.delete(instances, now)

    def reclaim(self, group: str, now: int, *, is_total: bool = False) -> list[Instance]:
        """Take away the group's running nodes, and return them."""
        lost = [instance for instance in self.instances[group] if is_total or instance.ready_at < now]
        self.delete(lost, now)
        if is_total or self.groups[group].provider.keeps_its_size:
            self.order(group, len(lost), now)
        return lost

    def limit(self, group: str, size: float, now: int) -> list[Instance]:
        """Set how many instances the pool has. Those above that are lost, and ordered again in vain."""
        self._limits[group], granted = size, self._granted(group)
        lost = self._rng.sample(granted, len(granted) - int(size)) if len(granted) > size else []
        wanted = sum(node not in self.draining for node in lost)
        self.delete(lost, now)
        if lost:
            self.order(group, wanted, now)
        return lost

    def drain(self, node: Instance, now: int, until: int) -> None:
        node.drained_at, self.draining[node] = now, until

    def delete(self, instances: Iterable[Instance], now: int) -> None:
        for instance in instances:
            if instance.deleted_at == inf:
                instance.deleted_at = now
                self.instances[instance.group.name].remove(instance)
                self.resized.add(instance.group.name)
                self._booting.pop(instance, None)
                self.draining.pop(instance, None)

    def deliver(self, now: int) -> list[Instance]:
        """The instances that have become ready nodes since the last call."""
        if self.draining:
            self.delete([node for node, until in self.draining.items() if until <= now], now)
        if now <= self._next_delivery:
            return []
        self.delete([instance for instance in self._booting if instance.taken_back_at < now], now)
        ready = [instance for instance in self._booting if instance.ready_at < now]
        for instance in ready:
            del self._booting[instance]
        times = [min(each.ready_at, each.taken_back_at) for each in self._booting]
        self._next_delivery = min(times, default=inf)
        return ready

    def _granted(self, group: str) -> list[Instance]:
        """Those that run or will."""
        return [instance for instance in self.instances[group] if instance.registers_at < inf]

    def _launch(self, group: Group, outage: Outage | None, now: int) -> Instance:
        boot_time = group.boot_time * self._rng.lognormvariate(0, group.boot_spread)
        taken = [each.zone for each in self.instances[group.name]] if group.other_zones else []
        zone = min(group.zones, key=taken.count)
        launched = partial(Instance, group, now, len(self.history), zone)
        failure = outage.failure if outage else None
        if failure is Failure.TAKEN_BACK:
            return launched(taken_back_at=now + REPORT_DELAY)
        if failure is Failure.NEVER_READY:
            return launched(registers_at=now + boot_time - START_TIME)
        fails_at = now + REPORT_DELAY if failure is Failure.REPORTED else inf
        if failure is Failure.REPORTED and not group.provider.keeps_its_size:
            return launched(fails_at=fails_at)
        # The cloud keeps trying, so an order that still stands is filled when the outage ends.
        ready_at = (outage.end if outage else now) + boot_time
        return launched(registers_at=ready_at - START_TIME, ready_at=ready_at, fails_at=fails_at)
