"""The survey of all lower nodes, with their pods packed and priced."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from expander.core.assess.inventory import KARPENTER_LABEL, Group, Inventory, groups_of, tiers_of
from expander.core.assess.rivals import held_budgets, left_to_chance
from expander.core.model.capacity import CAPACITY_LABELS
from expander.core.model.request import is_gpu
from expander.core.placeholders.labels import NAMES_A_GROUP
from expander.core.policy.policy import Policy
from expander.core.policy.prices import NO_PRICES, PriceList
from expander.core.policy.ranking import Ranking
from expander.core.survey import scale_down
from expander.core.survey.blockers import Blocker
from expander.core.survey.fit import Room
from expander.core.survey.objects import BetterGroup, ClusterNode, RunningPod
from expander.core.survey.packing import Bought, Packing, pool_of
from expander.core.survey.rules import Survey, Surveyed

HOURS_A_MONTH = 730
WORST_AVAILABILITY = Decimal("0.8")
_SCHEDULED_RUN = re.compile(r"-[0-9]{8}$")


class Obstacle(NamedTuple):
    """One cause, at one workload or group."""

    subject: str
    blocker: Blocker
    nodes: Sequence[ClusterNode]
    monthly: Decimal | None


class Assessment:
    def __init__(self, inventory: Inventory, prices: PriceList = NO_PRICES) -> None:
        self.inventory, self._prices = inventory, prices
        self.groups = groups_of(inventory)
        self.tiers = tiers_of(self.groups, inventory.policy)
        self.group_of = {node.name: group for group in self.groups for node in group.nodes}
        self.flags = inventory.autoscaler.flags if inventory.autoscaler else scale_down.ScaleDown()
        self.unpriced: set[str] = set()
        """Instance types whose price was asked for in vain."""
        self._hourly: dict[object, Decimal | None] = {}
        self._better = {f"{group.name}/{group.is_spot}": group for group in self.tiers.better}
        self._offers = [self._offer(key, group) for key, group in self._better.items()]
        self.survey = Survey(self._offers, inventory.budgets or (), inventory.volumes, self.flags)
        self._held = held_budgets(self.survey, ((node, self._pods_on(node)) for node in inventory.nodes))
        self.nodes = [each for group in self.tiers.lower for each in self._survey(group)]
        """The lower ones, as they are counted: the last of a group stand for those that its minimum keeps."""
        self.new_nodes = self._pack()

    @property
    def movable(self) -> list[Surveyed]:
        return [each for each in self.nodes if each.can_move]

    def verdicts(self) -> list[Surveyed]:
        """The nodes, with what can be told of each one alone."""
        groups = groupby(self.nodes, lambda each: self.group_of[each.node.name])
        return [each for _, nodes in groups for each in left_to_chance(list(nodes))]

    def advice(self) -> Mapping[str, tuple[scale_down.Advice, int]]:
        """Each flag that this cluster needs, with the number of nodes that it keeps."""
        hopeful = [each for each in self.nodes if each.can_move is not False]
        kept = Counter(flag for each in hopeful for flag in {blocker.flag for blocker in each.by_flags})
        kept[scale_down.ENABLED] = kept[scale_down.LOCAL_DELAY] = len(hopeful)
        return {flag: (advice, kept[flag]) for flag, advice in self.flags.advice().items() if kept[flag]}

    def flags_met(self) -> set[str] | None:
        """Those that keep a node now, or would if the better groups' pods fell back. None if there is no pod."""
        better = (self._surveyed(node) for group in self.tiers.better for node in group.nodes)
        busy = [each for each in (*self.nodes, *better) if each.pods]
        stuck = {each.node.name for each in self.nodes if each.can_move is False}
        met = {blocker.flag for each in busy if each.node.name not in stuck for blocker in each.by_flags}
        return met if busy else None

    def saving(self) -> tuple[Decimal, Decimal] | None:
        """A month's least and most. The least gains nothing from packing or free room, and spot is not always there."""
        moved = [each.node for each in self.movable]
        packing = self._packing([offer._replace(may_add=None) for offer in self._offers], ())
        packing.add((each.node, each.pods) for each in self.movable)
        now = self.monthly(moved)
        tight, alone = (self._monthly_of(rooms) for rooms in (self.new_nodes, packing.rooms))
        if now is None or tight is None or alone is None:
            return None
        slack = max(Decimal(1), cpus(moved) / (cpus(room.node for room in packing.rooms) or 1))
        least, most = sorted(((now - alone * slack) * WORST_AVAILABILITY, now - tight))
        return least, most

    def obstacles(self) -> list[Obstacle]:
        """The dearest first."""
        found: dict[object, tuple[str, Blocker]] = {}
        kept: dict[object, dict[str, ClusterNode]] = defaultdict(dict)
        for each in self.nodes:
            for blocker in each.blockers:
                subject = (
                    workload_of(blocker.pod) if blocker.pod else f"group {self.group_of[each.node.name].name}"
                )
                found.setdefault(key := (subject, blocker.reason, blocker.detail), (subject, blocker))
                kept[key][each.node.name] = each.node
        obstacles = [
            Obstacle(*found[key], list(nodes.values()), self.monthly(nodes.values()))
            for key, nodes in kept.items()
        ]
        is_priced = all(each.monthly is not None for each in obstacles)
        return sorted(
            obstacles,
            key=lambda o: (-((is_priced and o.monthly) or 0), -gpus(o.nodes), -cpus(o.nodes), o.subject),
        )

    def movable_to_twins(self) -> int:
        """How many nodes could move if each lower group had a spot group that is otherwise like it."""
        twins = [self._offer("", group) for group in self.tiers.lower]
        twins = [
            each._replace(sample=replace(each.sample, labels=_as_spot(each.sample.labels))) for each in twins
        ]
        survey = Survey(twins, self.inventory.budgets or (), self.inventory.volumes, self.flags)
        return sum(bool(survey.of(each.node, self._pods_on(each.node)).can_move) for each in self.nodes)

    def monthly(self, nodes: Iterable[ClusterNode]) -> Decimal | None:
        return _monthly([self._price(self.group_of[node.name], node) for node in nodes])

    def _monthly_of(self, rooms: Iterable[Room]) -> Decimal | None:
        return _monthly([self._price(self._better[room.group], room.node) for room in rooms])

    def _price(self, group: Group, node: ClusterNode) -> Decimal | None:
        if (key := (group, node.instance_type, node.zone)) not in self._hourly:
            ranking = Ranking(self.inventory.policy or Policy(), {group.id: node}, live_prices=self._prices)
            self._hourly[key] = ranking.hourly_price(group.id)
            if self._hourly[key] is None:
                self.unpriced.add(node.instance_type or group.name)
        return self._hourly[key]

    def _pods_on(self, node: ClusterNode) -> Sequence[RunningPod]:
        return self.inventory.pods.get(node.name, ())

    def _surveyed(self, node: ClusterNode) -> Surveyed:
        return self.survey.of(node, self._pods_on(node))

    def _offer(self, key: str, group: Group) -> BetterGroup:
        zones = sorted({node.zone for node in group.nodes if node.zone})
        may_add = max(0, group.status.max_size - group.status.target) if group.status else None
        return BetterGroup(key, sample := group.sample, zones, may_add, self._pods_on(sample))

    def _survey(self, group: Group) -> list[Surveyed]:
        spare = len(group.nodes) - (group.status.min_size if group.status else 0)
        is_unlisted = (
            self.inventory.statuses and not group.status and group.name != group.sample.instance_type
        )
        found = []
        for node in group.nodes:
            each = self._surveyed(node)
            budgets = (budget for pod in each.pods for budget in self.survey.budgets_of(pod))
            if KARPENTER_LABEL in node.labels:
                each = each._replace(blockers=(Blocker("karpenter"),))
            elif each.can_move and is_unlisted:
                each = each._replace(blockers=(Blocker("not-autoscaled"),))
            elif each.can_move and (held := next(filter(None, map(self._held.get, budgets)), None)):
                each = each._replace(blockers=(held,))
            elif each.can_move and (spare := spare - 1) < 0:
                each = each._replace(blockers=(Blocker("group-at-minimum", detail=group.name),))
            found.append(each)
        return found

    def _pack(self) -> list[Room]:
        """All at once packs best. If the groups cannot grow that far, nodes move for as long as they can."""
        existing = [node for group in self.tiers.better for node in group.nodes]
        packing = self._packing(self._offers, existing)
        if packing.add((each.node, each.pods) for each in self.movable):
            for index, each in enumerate(self.nodes):
                if each.can_move and (pod := packing.add([(each.node, each.pods)])):
                    self.nodes[index] = each._replace(blockers=(Blocker("group-at-maximum", pod),))
        return [room for room in packing.rooms if room.group]

    def _packing(self, offers: Sequence[BetterGroup], existing: Iterable[ClusterNode]) -> Packing:
        def prefer(room: Room, bought: Bought) -> tuple[float, ...]:
            return (
                float(gpus([room.node])),
                self.tiers.ranks.get(self._better[room.group], 0),
                bought[pool_of(room)],
            )

        return Packing(
            offers, [(node, self._pods_on(node)) for node in existing], self.inventory.volumes, prefer
        )


def workload_of(pod: RunningPod) -> str:
    """The name that people know: a Deployment's or a CronJob's, not that of what it made."""
    name = pod.owner.partition("/")[2] or pod.name
    name = name.removesuffix(f"-{pod.labels.get('pod-template-hash', '/')}")
    return f"{pod.namespace}/{_SCHEDULED_RUN.sub('', name) if pod.owner_kind == 'Job' else name}"


def cpus(nodes: Iterable[ClusterNode]) -> Decimal:
    return Decimal(sum((node.capacity or node.allocatable).get("cpu", 0) for node in nodes))


def gpus(nodes: Iterable[ClusterNode]) -> Decimal:
    return Decimal(sum(amount for node in nodes for name, amount in node.allocatable.items() if is_gpu(name)))


def _monthly(hourly: Sequence[Decimal | None]) -> Decimal | None:
    return None if None in hourly else sum(filter(None, hourly), Decimal(0)) * HOURS_A_MONTH


def _as_spot(labels: Mapping[str, str]) -> Mapping[str, str]:
    """Without the labels that a pod would select to stay on these very nodes."""
    return {key: value for key, value in labels.items() if key not in (*CAPACITY_LABELS, *NAMES_A_GROUP)}
