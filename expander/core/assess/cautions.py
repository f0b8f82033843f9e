"""What is at risk on spot, and where we cannot help."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from expander.core.assess.assessment import Assessment, workload_of
from expander.core.assess.inventory import KARPENTER_LABEL
from expander.core.syntax.text import plural

_LONG_JOB = 3600
_ENOUGH_POOLS = 4
_MANAGED = {"cloud.google.com/gke-nodepool": "GKE", "kubernetes.azure.com/cluster": "AKS"}


class Risk(NamedTuple):
    reason: str
    what: str
    subjects: Sequence[str]
    fix: str


def risks(found: Assessment) -> list[Risk]:
    inventory = found.inventory
    replicas = Counter(workload_of(pod) for pods in inventory.pods.values() for pod in pods if pod.is_load)
    moving = [pod for each in found.movable for pod in (*each.pods, *each.waits_for)]
    jobs = {
        workload_of(p) for p in moving if p.owner_kind == "Job" and 0 < p.created < inventory.now - _LONG_JOB
    }
    services = {workload_of(pod): pod for pod in moving if pod.owner_kind != "Job"}
    lone = {name for name in services if replicas[name] == 1}
    bare = {name for name, pod in services.items() if not found.survey.budgets_of(pod)} - lone
    spot = [node for group in found.tiers.better if group.is_spot for node in group.nodes]
    pools = {f"{node.instance_type or 'one type'} in {node.zone or 'one zone'}" for node in spot}
    rows = (
        ("single-replica", "One replica", lone, "Each is down until it has started again. Add a replica."),
        (
            "long-job",
            "Jobs of over an hour",
            jobs,
            "A run starts over. Save checkpoints, or select on-demand.",
        ),
        (
            "no-budget",
            "No disruption budget",
            bare if inventory.budgets is not None else (),
            "A drain may stop all replicas at once. Add a budget.",
        ),
        (
            "few-pools",
            f"Only {plural(len(pools), 'spot pool')}",
            pools if len(pools) < _ENOUGH_POOLS else (),
            "A pool runs out as one. Add instance types or zones.",
        ),
    )
    return [Risk(reason, what, sorted(subjects), fix) for reason, what, subjects, fix in rows if subjects]


def limits(found: Assessment) -> Iterator[str]:
    """Why this service would not help, or not everywhere."""
    nodes, autoscaler = found.inventory.nodes, found.inventory.autoscaler
    by_karpenter = sum(KARPENTER_LABEL in node.labels for node in nodes)
    if by_karpenter:
        yield f"Karpenter manages {plural(by_karpenter, 'node')}. It has no expanders, so we cannot help there."
    if not found.tiers.better and len(found.nodes) > by_karpenter:
        yield (
            "There is no spot group with a node, so nothing can move. With spot groups like the present ones,"
            f" {found.movable_to_twins()} of {plural(len(found.nodes), 'node')} could."
            " Add such groups, or let each that you have grow by one node."
        )
    cloud = next((name for node in nodes for key, name in _MANAGED.items() if key in node.labels), None)
    if cloud and not autoscaler:
        yield (
            f"No autoscaler of your own was seen. The flags of {cloud}'s managed one cannot be set, so it cannot"
            " call us. Turn it off, and install the autoscaler's chart."
        )
    if autoscaler and autoscaler.is_kops_addon:
        yield "The flags of kOps's add-on cannot be set to call us. Turn it off, and install the autoscaler's chart."
