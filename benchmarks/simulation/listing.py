"""The model's cluster as the service would list it from the API server. Each object is converted once."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from math import inf
from typing import NamedTuple

from benchmarks.ordinary import App
from expander.core.model.request import HOSTNAME_LABEL, Resources, Taint
from expander.core.survey import objects
from expander.core.survey.objects import Apart, Budget, ClusterNode, RunningPod, Toleration, Volume
from expander.core.syntax.selectors import Requirement, Selector

from .cloud import MEBIBYTES_FOR_EACH_CORE, NOTHING, Cloud, Instance
from .pods import Needs, Pod
from .provider import GROUP_LABEL, ZONE
from .scheduler import Placement, Scheduler

NAMESPACE = "shop"
APP_LABEL = "app.kubernetes.io/name"
CANDIDATE_TAINT, DRAINING_TAINT = "DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler"
_NOT_READY = Taint("node.kubernetes.io/not-ready", "", "NoSchedule")
_OWNERS = {"Deployment": "ReplicaSet", "StatefulSet": "StatefulSet", "Job": "Job"}


class _Phase(NamedTuple):
    is_ready: bool
    candidate_since: int | None
    drained_at: float


class Listing:
    def __init__(self, cloud: Cloud, scheduler: Scheduler) -> None:
        self._cloud, self._scheduler = cloud, scheduler
        self._nodes: dict[Instance, tuple[tuple, ClusterNode]] = {}
        self._pods: dict[Placement, RunningPod] = {}
        self.now = 0

    def nodes(self) -> list[ClusterNode]:
        """All that are registered, be they starting, ready or being drained."""
        now, avoided, known, self._nodes = self.now, self._scheduler.avoided, self._nodes, {}
        for instances in self._cloud.instances.values():
            for node in instances:
                if node.registers_at < now:
                    phase, last = (node.ready_at < now, avoided.get(node), node.drained_at), known.get(node)
                    self._nodes[node] = (
                        last if last and last[0] == phase else (phase, _node(node, _Phase(*phase)))
                    )
        return [node for _, node in self._nodes.values()]

    def pods_on(self, name: str) -> list[RunningPod]:
        """With placeholders and the DaemonSet's pod. A node that has gone has none."""
        if not name.startswith("node-"):
            return []
        node = self._cloud.node(name)
        placements = self._scheduler.nodes.get(node, ())
        self._pods |= {each: _pod(each) for each in placements if each not in self._pods}
        has_daemon = node.group.daemon != NOTHING and node.deleted_at == inf
        return [self._pods[each] for each in placements] + ([_daemon(node)] if has_daemon else [])

    def budgets(self) -> list[Budget]:
        waiting = Counter(pod.app for pod in self._scheduler.pending)
        apps = dict.fromkeys(
            pod.app for pod in self._all_pods() if pod.app and pod.app.max_unavailable is not None
        )
        return [_budget(app, waiting[app]) for app in apps]

    def volumes(self) -> list[Volume]:
        return [_volume(pod.name, pod.volume_zone) for pod in self._all_pods() if pod.volume_zone]

    def _all_pods(self) -> list[Pod]:
        return [*self._scheduler.running, *self._scheduler.pending]


def _node(node: Instance, phase: _Phase) -> ClusterNode:
    group, taints = node.group, [] if phase.is_ready else [_NOT_READY]
    if phase.candidate_since is not None:
        taints.append(Taint(CANDIDATE_TAINT, str(phase.candidate_since), "PreferNoSchedule"))
    if phase.drained_at < inf:
        taints.append(Taint(DRAINING_TAINT, str(phase.drained_at), "NoSchedule"))
    return ClusterNode(
        node.name,
        {**node.labels, HOSTNAME_LABEL: node.name},
        (*group.provider.taints, *taints),
        _resources(group.cores, group.cores * MEBIBYTES_FOR_EACH_CORE),
        node.provider_id,
        allocatable=_resources(*group.allocatable),
        is_ready=phase.is_ready,
        created=node.registers_at,
    )


def _pod(placement: Placement) -> RunningPod:
    """After a restart it has another uid, and another name unless it is a StatefulSet's."""
    pod, uid = placement.pod, f"{placement.pod.name}-{placement.restarts}"
    kind, owner = (
        (pod.app.kind, pod.app.name) if pod.app else ("Job" if pod.is_ours else "Deployment", pod.name)
    )
    may_go = pod.has_checkpoints or pod.needs.alone
    return RunningPod(
        NAMESPACE,
        pod.name if kind == "StatefulSet" else uid,
        placement.node.name,
        owner=f"{_OWNERS[kind]}/{owner}",
        requests=_resources(pod.needs.cores, pod.needs.mebibytes),
        labels=pod.labels or _labels(pod.app.name if pod.app else "shop"),
        placement=_constraints(pod.needs, pod.volume_zone),
        claims=(f"data-{pod.name}",) if pod.volume_zone else (),
        safe_to_evict="true" if may_go else "" if pod.evictable else "false",
        has_local_storage=bool(pod.app and pod.app.has_empty_dir),
        created=placement.pending_since,
        uid=uid,
    )


def _daemon(node: Instance) -> RunningPod:
    name = f"log-agent-{node.number}"
    pod = RunningPod(NAMESPACE, name, node.name, "DaemonSet/log-agent", _resources(*node.group.daemon))
    placement = _constraints(Needs(), "")
    return pod._replace(placement=placement, is_daemon=True, created=node.registers_at, uid=name)


@cache
def _constraints(needs: Needs, volume_zone: str) -> objects.Constraints:
    selected = needs.selector - {(ZONE, volume_zone)} | (
        {(GROUP_LABEL, needs.group)} if needs.group else set()
    )
    return objects.Constraints(
        _selector(selected),
        tolerations=(Toleration(operator="Exists"),),  # The model's scheduler reads no taints.
        apart=(Apart(_selector([(APP_LABEL, needs.apart)]), (NAMESPACE,)),) if needs.apart else (),
        keeps_zone=bool(needs.spread),
    )


@cache
def _budget(app: App, waiting: int) -> Budget:
    selector, most = _selector([(APP_LABEL, app.name)]), app.max_unavailable
    return Budget(NAMESPACE, app.name, selector, max(0, most - waiting), most)


@cache
def _volume(pod: str, zone: str) -> Volume:
    return Volume(f"{NAMESPACE}/data-{pod}", (_selector([(ZONE, zone)]),))


@cache
def _resources(cores: float, mebibytes: int) -> Resources:
    return {"cpu": Decimal(round(cores * 1000)) / 1000, "memory": Decimal(mebibytes * 2**20)}


@cache
def _labels(app: str) -> dict[str, str]:
    return {APP_LABEL: app}


def _selector(labels: Iterable[tuple[str, str]]) -> Selector:
    labels = sorted(labels)
    requirements = tuple(Requirement(key, "In", (value,)) for key, value in labels)
    return Selector(requirements, ",".join(map("=".join, labels)))
