"""Groups as real providers have them: their ids, their labels and their words for a shortage."""

from dataclasses import replace
from uuid import NAMESPACE_DNS, uuid5

from expander.core.model.request import Taint

from .cloud import ON_DEMAND, ON_DEMAND_GROUP, Group
from .provider import INSTANCE_TYPE, ZONE, Provider

AWS_ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
AZURE_ZONES = ("eastus-1", "eastus-2", "eastus-3")
NO_AZURE_ZONE = ("0",)
GCE_ZONES = ("us-central1-a", "us-central1-b", "us-central1-c")
_PLATFORM = {"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
_LONGEST_MESSAGE = 500
_CUT = "<truncated>"


def aws(pool: str, instance_type: str, zones: tuple[str, ...]) -> Group:
    """A managed node group of EKS."""
    provider = Provider(
        labels={
            **_PLATFORM,
            INSTANCE_TYPE: instance_type,
            ZONE: "{zone}",
            "eks.amazonaws.com/nodegroup": pool,
            "eks.amazonaws.com/capacityType": "ON_DEMAND" if pool == ON_DEMAND else "SPOT",
        },
        template_labels={"cluster-name": "shop", "nodegroup-name": pool, "amiType": "AL2023_x86_64_STANDARD"},
        node_labels={"eks.amazonaws.com/nodegroup-image": "ami-0a1b2c3d4e5f60718"},
        provider_id="aws:///{zone}/i-{node:017x}",
        shortage=(
            "placeholder-cannot-be-fulfilled",
            "AWS cannot provision any more instances for this node group",
        ),
        keeps_its_size=True,
    )
    return _group(pool, f"eks-{pool}-5cc8f1d2-7a41-93be-60d5-e2b7a9c4f013", zones, provider)


def azure(pool: str, instance_type: str, zones: tuple[str, ...]) -> Group:
    """A scale set of AKS, whose tags declare the spot label and taint."""
    short = pool.replace("-", "")
    name = f"aks-{short}-31415926-vmss"
    spot = {} if pool == ON_DEMAND else {"kubernetes.azure.com/scalesetpriority": "spot"}
    provider = Provider(
        labels={
            **_PLATFORM,
            **spot,
            INSTANCE_TYPE: instance_type,
            ZONE: "{zone}",
            "agentpool": short,
            "kubernetes.azure.com/agentpool": short,
        },
        template_labels={"aks-managed-poolName": short, "aks-managed-orchestrator": "Kubernetes:1.36.1"},
        node_labels={"kubernetes.azure.com/node-image-version": "AKSUbuntu-2204gen2containerd"},
        taints=tuple(Taint(key, value, "NoSchedule") for key, value in spot.items()),
        provider_id=f"azure://{_scale_set(name)}/virtualMachines/{{node}}",
        shortage=("cloudProviderError", _azure_refusal(name)),
        shows_any_zone=True,
    )
    return _group(pool, name, zones, provider)


def gce(pool: str, instance_type: str, zone: str) -> Group:
    """A pool has one instance group in each zone, and its label names them all."""
    spot = {} if pool == ON_DEMAND else {"cloud.google.com/gke-spot": "true"}
    provider = Provider(
        labels={
            **_PLATFORM,
            **spot,
            INSTANCE_TYPE: instance_type,
            ZONE: zone,
            "cloud.google.com/gke-nodepool": pool,
        },
        provider_id=f"gce://shop/{zone}/{pool}-{{node}}",
        shortage=("RESOURCE_POOL_EXHAUSTED", f"The zone '{zone}' does not have enough resources available"),
    )
    name = f"https://www.googleapis.com/compute/v1/projects/shop/zones/{zone}/instanceGroups/{pool}-grp"
    return _group(pool, name, (zone,), provider)


def cluster_api(pool: str, instance_type: str, zone: str) -> Group:
    """A MachineDeployment. Its template has only the labels that an annotation declares."""
    provider = Provider(
        labels={**_PLATFORM, "node-group": pool},
        node_labels={INSTANCE_TYPE: instance_type, ZONE: zone},
        provider_id="openstack:///{node}",
        shortage=("ProvisioningFailed", "Machine provisioning failed"),
    )
    return _group(pool, f"MachineDeployment/default/{pool}", (zone,), provider)


def digital_ocean(pool: str, instance_type: str, zone: str) -> Group:
    """With a label of the user's. Each node also has one with its own id."""
    provider = Provider(
        labels={**_PLATFORM, "team-pool": pool},
        node_labels={INSTANCE_TYPE: instance_type, "doks.digitalocean.com/node-id": "node-{node}"},
        provider_id="digitalocean://{node}",
        shortage=("cloudProviderError", "failed to increase node group size: 422 over the droplet limit"),
    )
    return _group(pool, str(uuid5(NAMESPACE_DNS, pool)), (zone,), provider)


def hetzner(pool: str, instance_type: str, zone: str) -> Group:
    """With a label of the user's. The provider's own label for the group never reaches a node."""
    provider = Provider(
        labels={INSTANCE_TYPE: instance_type, "team-pool": pool},
        template_labels={"hcloud/node-group": pool},
        node_labels={**_PLATFORM, ZONE: zone},
        provider_id="hcloud://{node}",
        shortage=(
            "cloudProviderError",
            f"failed to increase node group size: could not create server type {instance_type}:"
            " error during placement (resource_unavailable)",
        ),
    )
    return _group(pool, pool, (zone,), provider)


def _group(pool: str, name: str, zones: tuple[str, ...], provider: Provider) -> Group:
    like = ON_DEMAND_GROUP if pool == ON_DEMAND else Group(pool)
    return replace(like, name=name, zone=zones[0], other_zones=zones[1:], provider=provider)


def _scale_set(name: str) -> str:
    return (
        "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/MC_shop_shop_eastus"
        f"/providers/Microsoft.Compute/virtualMachineScaleSets/{name}"
    )


def _azure_refusal(name: str) -> str:
    """The whole HTTP reply, of which the status has room for little more than the code."""
    lines = (
        f"failed to increase node group size: PUT https://management.azure.com{_scale_set(name)}",
        "-" * 80,
        "RESPONSE 409: 409 Conflict",
        "ERROR CODE: SkuNotAvailable",
        "-" * 80,
        '{\n  "error": {\n    "code": "SkuNotAvailable",\n    "message": "The requested VM size is not available."',
    )
    return "\n".join(lines)[: _LONGEST_MESSAGE - len(_CUT)] + _CUT
