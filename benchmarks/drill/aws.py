"""The autoscaler's own AWS provider, against the Auto Scaling groups of EKS managed node groups."""

import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta

from tests.support.cluster import Cluster, Json

from . import query_api
from .cloud import SPOT, Group, Habits, Instance
from .isolation import require_only_loopback
from .provider import LINUX, Provider, Wiring, older_labels, place_labels
from .query_api import Query

CLUSTER = "drill"
REGION = "us-east-1"
SIZES = ("m5a.xlarge", "m5.xlarge", "m6i.xlarge")
_DISCOVERY_TAG = "k8s.io/cluster-autoscaler/enabled"
_THRESHOLD_TAG = "k8s.io/cluster-autoscaler/node-template/autoscaling-options/scaledownutilizationthreshold"
_ENV = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": REGION,
    "AWS_ACCESS_KEY_ID": "drill",
    "AWS_SECRET_ACCESS_KEY": "drill",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


class Aws(Provider):
    habits = Habits(fails_after=5 / 60)
    usual_speed, top_speed = 1, 2  # The provider reads its groups once a minute, and no flag shortens that.

    @classmethod
    def check_machine(cls) -> None:
        require_only_loopback("aws")

    @contextmanager
    def attached(self, cluster: Cluster) -> Iterator[Wiring]:
        self.check_machine()
        config = cluster.folder / "aws.conf"
        with self.serving() as url:
            # The provider ignores AWS_ENDPOINT_URL.
            config.write_text("".join(_override(service, url) for service in ("autoscaling", "ec2", "eks")))
            flags = {
                "cloud-provider": "aws",
                "cloud-config": config,
                "aws-use-static-instance-list": "true",
                "node-group-auto-discovery": f"asg:tag={_DISCOVERY_TAG}",
            }
            yield Wiring(flags, _ENV)

    def serving(self) -> AbstractContextManager[str]:
        actions = {
            "DescribeAutoScalingGroups": self._describe_groups,
            "DescribeScalingActivities": self._describe_activities,
            "SetDesiredCapacity": self._set_capacity,
            "TerminateInstanceInAutoScalingGroup": self._terminate,
        }
        return query_api.serving(actions, self._describe_nodegroup)

    def group_id(self, group: Group) -> str:
        return f"eks-{group.name}-{uuid.uuid5(uuid.NAMESPACE_OID, group.name)}"

    def provider_id(self, instance: Instance) -> str:
        return f"aws:///{REGION}{instance.zone}/{_instance_id(instance)}"

    def node_name(self, instance: Instance) -> str:
        return "ip-10-0-{}-{}.ec2.internal".format(*divmod(instance.number, 256))

    def node_labels(self, instance: Instance) -> dict[str, str]:
        group = instance.group
        place = SIZES[group.family], REGION, REGION + instance.zone
        return {
            **LINUX,
            **place_labels(*place),
            **older_labels(*place),
            "topology.ebs.csi.aws.com/zone": REGION + instance.zone,
            "topology.k8s.aws/zone-id": f"use1-az{'abc'.index(instance.zone) + 1}",
            "eks.amazonaws.com/nodegroup": group.name,
            "eks.amazonaws.com/nodegroup-image": "ami-0123456789abcdef0",
            "eks.amazonaws.com/capacityType": _capacity_type(group),
            "alpha.eksctl.io/instance-id": _instance_id(instance),
        }

    def _describe_groups(self, query: Query) -> Json:
        names = [name for key, name in query.items() if key.startswith("AutoScalingGroupNames.")]
        groups = [group for group in self.cloud.groups.values() if not names or self.group_id(group) in names]
        return {"AutoScalingGroups": [self._describe_group(group) for group in groups]}

    def _describe_group(self, group: Group) -> Json:
        instances = self.cloud.instances(group.name)
        tags = {_DISCOVERY_TAG: "true", "eks:cluster-name": CLUSTER, "eks:nodegroup-name": group.name}
        if group.threshold is not None:
            tags[_THRESHOLD_TAG] = str(group.threshold)
        template = {
            "LaunchTemplateSpecification": {"LaunchTemplateName": self.group_id(group), "Version": 1},
            "Overrides": [{"InstanceType": SIZES[group.family]}],
        }
        return {
            "AutoScalingGroupName": self.group_id(group),
            "MinSize": group.least,
            "MaxSize": group.most,
            "DesiredCapacity": len(instances),
            "AvailabilityZones": [REGION + zone for zone in group.zones],
            "MixedInstancesPolicy": {"LaunchTemplate": template},
            "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
            "Instances": [_describe_instance(i) for i in instances if i.launches <= self.cloud.now()],
        }

    def _describe_activities(self, query: Query) -> Json:
        """Only the failures, newest first. The group tries again each minute while its order stands."""
        now = self.cloud.now()
        instances = self.cloud.instances(self.group_with(query["AutoScalingGroupName"]).name)
        ages = sorted((now - instance.fails) % 1 for instance in instances if instance.fails <= now)
        started = [datetime.now(UTC) - timedelta(seconds=self.clock.seconds(age)) for age in ages]
        failure = {
            "StatusCode": "Failed",
            "Description": "Launching a new EC2 instance.  Status Reason: Could not launch Spot Instances. "
            "InsufficientInstanceCapacity - There is no Spot capacity available that matches your request.",
        }
        return {"Activities": [failure | {"StartTime": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}"} for time in started]}

    def _set_capacity(self, query: Query) -> Json:
        self.cloud.resize(self.group_with(query["AutoScalingGroupName"]).name, int(query["DesiredCapacity"]))
        return {}

    def _terminate(self, query: Query) -> Json:
        instance = {_instance_id(i): i for i in self.cloud.instances()}[query["InstanceId"]]
        self.cloud.delete(instance.group.name, [instance])
        return {"Activity": {"Description": f"Terminating EC2 instance: {query['InstanceId']}"}}

    def _describe_nodegroup(self, path: str) -> Json:
        """EKS's answer. The provider makes labels of it and of the `eks:` tags, most of which no node has."""
        group = self.cloud.groups[path.removeprefix(f"/clusters/{CLUSTER}/node-groups/")]
        nodegroup = {
            "nodegroupName": group.name,
            "capacityType": _capacity_type(group),
            "amiType": "AL2023_x86_64_STANDARD",
            "version": "1.34",
            "taints": [taint | {"effect": "NO_SCHEDULE"} for taint in self.taints(group)],
        }
        return {"nodegroup": nodegroup}


def _override(service: str, url: str) -> str:
    settings = {"Service": service, "Region": REGION, "SigningRegion": REGION, "URL": url}
    return f'[ServiceOverride "{service}"]\n' + "".join(f"{key}={value}\n" for key, value in settings.items())


def _describe_instance(instance: Instance) -> Json:
    return {
        "InstanceId": _instance_id(instance),
        "AvailabilityZone": REGION + instance.zone,
        "HealthStatus": "Healthy",
        "LifecycleState": "InService",
    }


def _instance_id(instance: Instance) -> str:
    return f"i-{instance.number:017x}"


def _capacity_type(group: Group) -> str:
    return "SPOT" if group.tier == SPOT else "ON_DEMAND"
