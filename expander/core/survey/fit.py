"""Whether a pod may run on a node, and whether the node has room for it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Literal, NamedTuple

from expander.core.model.request import CANDIDATE_TAINT, DRAIN_TAINT, HOSTNAME_LABEL, ZONE_LABELS, Node, Taint
from expander.core.survey.objects import Apart, BetterGroup, ClusterNode, Constraints, RunningPod, Volumes
from expander.core.syntax.selectors import Selector

Misfit = Literal["node-affinity", "platform", "volume", "zone", "taint", "too-large"]

PLATFORM_LABELS = ("kubernetes.io/arch", "kubernetes.io/os")
# A disk's driver labels each node with its zone, which a group's template does not show.
_ZONE_LABELS = (
    *ZONE_LABELS,
    "topology.ebs.csi.aws.com/zone",
    "topology.gke.io/zone",
    "topology.disk.csi.azure.com/zone",
)
_PASSING_TAINTS = (
    *(f"node.kubernetes.io/{state}" for state in ("not-ready", "unreachable", "unschedulable", "network-")),
    *(f"node.kubernetes.io/{resource}-pressure" for resource in ("memory", "disk", "pid")),
    "node.cloudprovider.kubernetes.io/",
    CANDIDATE_TAINT,
    DRAIN_TAINT,
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
)
_NOTHING = Decimal(0)


class Room:
    """A node, real or still to be bought, as it fills."""

    __slots__ = ("free", "group", "node", "pods", "residents", "shunned")

    def __init__(self, node: ClusterNode, residents: Iterable[RunningPod], group: str = "") -> None:
        self.node = node
        self.group = group
        """Empty for a real node."""
        self.free = {"pods": Decimal("Infinity"), **node.allocatable}
        self.shunned: list[Apart] = []
        self.pods: list[RunningPod] = []
        """Those that move here."""
        for pod in residents:
            self.take(pod)
        self.residents, self.pods = self.pods, []

    def holds(self, pod: RunningPod) -> bool:
        free = self.free
        for name, amount in pod.requests.items():
            if amount and amount > free.get(name, _NOTHING):
                return False
        wants = pod.placement
        if not (wants.apart or wants.host_ports or self.shunned):
            return free["pods"] > 0
        others = self.residents + self.pods
        return (
            free["pods"] > 0
            and all(wants.host_ports.isdisjoint(other.placement.host_ports) for other in others)
            and all(sum(map(rule.counts, others)) < rule.limit for rule in wants.apart)
            and not any(rule.limit == 1 and rule.counts(pod) for rule in self.shunned)
        )

    def take(self, pod: RunningPod) -> None:
        for name, amount in pod.requests.items():
            self.free[name] = self.free.get(name, _NOTHING) - amount
        self.free["pods"] -= 1
        self.shunned += pod.placement.apart
        self.pods.append(pod)

    def give_back_last(self) -> None:
        pod = self.pods.pop()
        for name, amount in pod.requests.items():
            self.free[name] += amount
        self.free["pods"] += 1
        del self.shunned[len(self.shunned) - len(pod.placement.apart) :]


def lasting_taints(node: Node) -> tuple[Taint, ...]:
    """Those that the next node of its group will have too."""
    return tuple(taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINTS))


def empty_rooms(group: BetterGroup) -> Iterator[Room]:
    """A new node of the group in each of its zones, with only its daemons."""
    sample = group.sample
    for zone in group.zones or [sample.zone or ""]:
        labels = {**sample.labels, HOSTNAME_LABEL: ""}
        if zone:
            labels |= {key: zone for key in _ZONE_LABELS if labels.get(key) in (None, sample.zone)}
        node = replace(sample, name="", labels=labels, taints=lasting_taints(sample))
        daemons = [pod for pod in group.neighbours if pod.is_daemon and pod.is_load]
        yield Room(node, [pod for pod in daemons if _selects(pod, node) and _tolerates(pod, node)], group.id)


class Mover(NamedTuple):
    """A pod that is to leave its node."""

    pod: RunningPod
    home: ClusterNode
    volumes: Volumes

    @property
    def kind(self) -> tuple[object, ...]:
        """Equal for pods that suit the same nodes. It holds only while the pod is kept."""
        pod, labels = self.pod, self.home.labels
        return (
            id(pod.placement),
            id(pod.requests),
            pod.placement.keeps_zone and self.home.zone,
            labels.get(PLATFORM_LABELS[0]),
            labels.get(PLATFORM_LABELS[1]),
            pod.claims and tuple(self.volume_affinities()),
        )

    def volume_affinities(self) -> list[tuple[Selector, ...]]:
        claims = (f"{self.pod.namespace}/{claim}" for claim in self.pod.claims)
        return [self.volumes[claim].affinity for claim in claims if claim in self.volumes]

    def suits(self, room: Room) -> bool:
        return all(passes(self, room) for passes in _FILTERS.values())

    def narrow(self, rooms: Sequence[Room]) -> tuple[Sequence[Room], Misfit | None]:
        """The rooms that can take the pod; or the last that were left, and what ruled those out."""
        for misfit, passes in _FILTERS.items():
            if not (left := [room for room in rooms if passes(self, room)]):
                return rooms, misfit
            rooms = left
        return rooms, None


def untolerated(placement: Constraints, node: Node) -> list[str]:
    """The keys of the taints that keep such a pod off the node."""
    repelling = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return [taint.key for taint in repelling if not any(it.tolerates(taint) for it in placement.tolerations)]


def _tolerates(pod: RunningPod, node: Node) -> bool:
    return not untolerated(pod.placement, node)


def _selects(pod: RunningPod, node: ClusterNode) -> bool:
    return pod.placement.selector.matches(node.labels) and matches_one(pod.placement.affinity, node)


def matches_one(affinity: Sequence[Selector], node: Node) -> bool:
    return not affinity or any(term.matches(node.labels) for term in affinity)


def _runs_on_platform(mover: Mover, room: Room) -> bool:
    """An image is known to run only where it runs now, unless the pod itself names its platforms."""
    wants = mover.pod.placement
    return all(
        len({mover.home.labels.get(key), room.node.labels.get(key)} - {None}) < 2
        or any(each.key == key for term in wants.affinity for each in term.requirements)
        for key in PLATFORM_LABELS
    )


# The last two are our own caution, which the scheduler does not share. So they must not hide what is certain.
_FILTERS: Mapping[Misfit, Callable[[Mover, Room], bool]] = {
    "node-affinity": lambda mover, room: _selects(mover.pod, room.node),
    "volume": lambda mover, room: all(matches_one(each, room.node) for each in mover.volume_affinities()),
    "taint": lambda mover, room: _tolerates(mover.pod, room.node),
    "too-large": lambda mover, room: room.holds(mover.pod),
    "platform": _runs_on_platform,
    "zone": lambda mover, room: not mover.pod.placement.keeps_zone or room.node.zone == mover.home.zone,
}
