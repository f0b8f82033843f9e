"""An imitation of the autoscaler's Azure provider, over the scale sets of an AKS cluster."""

import json
import random
import string
from typing import ClassVar

from tests.support.cluster import Json

from .cloud import SPOT, SYSTEM, Failure, Group, Habits, Instance, OrderRefused
from .externalgrpc import ExternalGrpc
from .provider import LINUX, older_labels, place_labels

REGION = "eastus"
SIZES = ("Standard_D4as_v5", "Standard_D4s_v5", "Standard_D4ds_v5")
SPOT_TAINT = {"key": "kubernetes.azure.com/scalesetpriority", "value": "spot", "effect": "NoSchedule"}
_RESOURCE_GROUP = f"mc_drill_drill_{REGION}"
_SCALE_SETS = (
    f"/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/{_RESOURCE_GROUP}"
    "/providers/Microsoft.Compute/virtualMachineScaleSets"
)
_SUFFIX = "31415926"
_BASE_36 = string.digits + string.ascii_lowercase
_RULE = "-" * 80


class Azure(ExternalGrpc):
    """A group that is not spot has no zones."""

    habits = Habits(replaces_lost=False)  # An eviction lowers the scale set's capacity.
    tolerations: ClassVar[list[Json]] = [SPOT_TAINT]

    def group_id(self, group: Group) -> str:
        return f"aks-{_pool(group)}-{_SUFFIX}-vmss"

    def provider_id(self, instance: Instance) -> str:
        return f"azure://{_SCALE_SETS}/{self.group_id(instance.group)}/virtualMachines/{instance.number}"

    def node_name(self, instance: Instance) -> str:
        digits = (_BASE_36[instance.number // 36**place % 36] for place in reversed(range(6)))
        return self.group_id(instance.group) + "".join(digits)

    def node_labels(self, instance: Instance) -> dict[str, str]:
        return _labels(instance.group, instance.zone) | {
            "kubernetes.azure.com/cluster": _RESOURCE_GROUP,
            "kubernetes.azure.com/mode": "system" if instance.group.tier == SYSTEM else "user",
            "kubernetes.azure.com/node-image-version": "AKSUbuntu-2204gen2containerd-202601.07.0",
            "kubernetes.azure.com/role": "agent",
        }

    def template_labels(self, group: Group) -> dict[str, str]:
        """Every tag of the scale set becomes a label, which no real node has."""
        tags = {
            "aks-managed-poolName": _pool(group),
            "aks-managed-orchestrator": "Kubernetes:1.34.0",
            "aks-managed-resourceNameSuffix": _SUFFIX,
        }
        return tags | _labels(group, random.choice(group.zones))

    def taints(self, group: Group) -> list[Json]:
        return [SPOT_TAINT] if group.tier == SPOT else super().taints(group)

    def listed(self, group: Group) -> list[Instance]:
        """An update that will fail raises the capacity, and makes no machine."""
        return [instance for instance in super().listed(group) if not instance.suffers(Failure.TAKEN_BACK)]

    def lower_target(self, group: Group, count: int) -> None:
        """The provider only reads the size again."""

    def error(self, instance: Instance) -> tuple[str, str]:
        return "provisioning-state-failed", "Azure failed to provision a node for this node group"

    def refusal(self, refused: OrderRefused) -> str:
        """The HTTP reply, as Azure's SDK prints it."""
        if refused.outage.over_quota:
            code = "OperationNotAllowed"
            message = (
                "Operation could not be completed as it results in exceeding approved LowPriorityCores quota. "
                f"Additional details - Deployment Model: Resource Manager, Location: {REGION}, Current Limit: 100, "
                "Current Usage: 100, Additional Required: 4, (Minimum) New Limit Required: 104."
            )
        else:
            code = "SkuNotAvailable"
            message = (
                "The requested VM size for resource 'Following SKUs have failed for Capacity Restrictions: "
                f"{SIZES[refused.group.family]}' is currently not available in location '{REGION}'."
            )
        request = f"PUT https://management.azure.com{_SCALE_SETS}/{self.group_id(refused.group)}"
        body = json.dumps({"error": {"code": code, "message": message}}, indent=2)
        lines = (request, _RULE, "RESPONSE 409: 409 Conflict", f"ERROR CODE: {code}", _RULE, body, _RULE)
        return "".join(f"{line}\n" for line in lines)


def _pool(group: Group) -> str:
    return group.name.replace("-", "")


def _labels(group: Group, letter: str) -> dict[str, str]:
    is_spot = group.tier == SPOT
    zone = f"{REGION}-{'abc'.index(letter) + 1}" if is_spot else "0"
    place = SIZES[group.family], REGION, zone
    return {
        **LINUX,
        **place_labels(*place),
        **older_labels(*place),
        "topology.disk.csi.azure.com/zone": zone if is_spot else "",
        "agentpool": _pool(group),
        "kubernetes.azure.com/agentpool": _pool(group),
        **({SPOT_TAINT["key"]: "spot"} if is_spot else {}),
    }
