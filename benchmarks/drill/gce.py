"""An imitation of the autoscaler's GCE provider, over managed instance groups. Each is in one zone."""

from .cloud import SPOT, Group, Instance
from .externalgrpc import ExternalGrpc
from .provider import LINUX, older_labels, place_labels

PROJECT = "drill"
REGION = "us-central1"
SIZES = ("e2-standard-4", "n2d-standard-4", "n2-standard-4")


class Gce(ExternalGrpc):
    def group_id(self, group: Group) -> str:
        zone = f"https://www.googleapis.com/compute/v1/projects/{PROJECT}/zones/{_zone(group)}"
        return f"{zone}/instanceGroups/{_base_name(group)}-grp"

    def provider_id(self, instance: Instance) -> str:
        return f"gce://{PROJECT}/{_zone(instance.group)}/{self.node_name(instance)}"

    def node_name(self, instance: Instance) -> str:
        return f"{_base_name(instance.group)}-{instance.number:04x}"

    def node_labels(self, instance: Instance) -> dict[str, str]:
        group = instance.group
        return self.template_labels(group) | older_labels(SIZES[group.family], REGION, _zone(group))

    def template_labels(self, group: Group) -> dict[str, str]:
        spot = {"cloud.google.com/gke-spot": "true", "cloud.google.com/gke-provisioning": "spot"}
        return {
            **LINUX,
            **place_labels(SIZES[group.family], REGION, _zone(group)),
            "topology.gke.io/zone": _zone(group),
            "cloud.google.com/gke-nodepool": group.tier,  # A pool has a group in each of its zones.
            **(spot if group.tier == SPOT else {}),
        }

    def error(self, instance: Instance) -> tuple[str, str]:
        failed = f"Instance '{self.node_name(instance)}' creation failed"
        if instance.outage.over_quota:
            quota = f"Quota 'PREEMPTIBLE_CPUS' exceeded.  Limit: 100.0 in region {REGION}."
            return "QUOTA_EXCEEDED", f"{failed}: {quota}"
        return "RESOURCE_POOL_EXHAUSTED", (
            f"{failed}: The zone 'projects/{PROJECT}/zones/{_zone(instance.group)}' does not have enough "
            "resources available to fulfill the request.  Try a different zone, or try again later."
        )


def _zone(group: Group) -> str:
    (letter,) = group.zones
    return f"{REGION}-{letter}"


def _base_name(group: Group) -> str:
    return f"gke-drill-{group.name}-5ec8f1d2"
