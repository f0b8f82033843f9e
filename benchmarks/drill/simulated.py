"""A plain cloud of our own, whose templates tell the truth about its nodes."""

from .cloud import SPOT, Group, Instance
from .externalgrpc import ExternalGrpc
from .provider import LINUX, place_labels


class Simulated(ExternalGrpc):
    def group_id(self, group: Group) -> str:
        return group.name

    def provider_id(self, instance: Instance) -> str:
        return instance.name

    def node_name(self, instance: Instance) -> str:
        return instance.name

    def node_labels(self, instance: Instance) -> dict[str, str]:
        return _labels(instance.group, instance.zone)

    def template_labels(self, group: Group) -> dict[str, str]:
        return _labels(group, group.zones[0])

    def error(self, instance: Instance) -> tuple[str, str]:
        return "OutOfCapacity", "no capacity"


def _labels(group: Group, zone: str) -> dict[str, str]:
    return {
        **LINUX,
        **place_labels("standard-4", "region", f"zone-{zone}"),
        "eks.amazonaws.com/nodegroup": group.name,
        "eks.amazonaws.com/capacityType": "SPOT" if group.tier == SPOT else "ON_DEMAND",
    }
