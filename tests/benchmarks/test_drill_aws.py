"""The drills' Auto Scaling API, called by hand. No SDK is involved."""

import http.client
import json
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

import pytest

from benchmarks.drill.aws import Aws
from benchmarks.drill.clock import Clock
from benchmarks.drill.cloud import Cloud, Failure, Outage
from benchmarks.drill.providers import BY_FAMILY


class Account:
    def __init__(self):
        self.minute = 0
        outages = [Outage(("spot-1",), Failure.REPORTED), Outage(("spot-2",), Failure.SILENT)]
        self.cloud = Cloud(BY_FAMILY, outages, lambda: self.minute, Aws.habits)
        self.provider = Aws(self.cloud, Clock(2))
        self.url = None

    def request(self, method, path, body=None):
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as connection:
            connection.request(method, path, body)
            return connection.getresponse().read()

    def call(self, action, **query):
        return ElementTree.fromstring(self.request("POST", "/", urlencode({"Action": action, **query})))

    def name(self, group):
        return self.provider.group_id(self.cloud.groups[group])

    def resize(self, group, size):
        self.call("SetDesiredCapacity", AutoScalingGroupName=self.name(group), DesiredCapacity=size)

    def describe(self, group):
        """The desired capacity, and the instances' provider ids."""
        reply = self.call("DescribeAutoScalingGroups", **{"AutoScalingGroupNames.member.1": self.name(group)})
        (described,) = reply.findall("DescribeAutoScalingGroupsResult/AutoScalingGroups/member")
        instances = described.findall("Instances/member")
        ids = [f"aws:///{i.findtext('AvailabilityZone')}/{i.findtext('InstanceId')}" for i in instances]
        return int(described.findtext("DesiredCapacity")), ids

    def failures(self, group):
        reply = self.call("DescribeScalingActivities", AutoScalingGroupName=self.name(group))
        failed = reply.findall(".//Activities/member[StatusCode='Failed']")
        return [datetime.fromisoformat(activity.findtext("StartTime")) for activity in failed]


@pytest.fixture
def aws():
    account = Account()
    with account.provider.serving() as account.url:
        yield account


def test_a_group_spreads_its_nodes_over_its_zones(aws):
    aws.resize("spot-3", 3)
    nodes = [aws.provider.node(instance) for instance in aws.cloud.instances("spot-3")]
    assert aws.describe("spot-3") == (3, [node["spec"]["providerID"] for node in nodes])
    assert len({node["metadata"]["labels"]["topology.kubernetes.io/zone"] for node in nodes}) == 3


def test_a_shortage_is_a_failed_activity_dated_on_the_walls_clock(aws):
    aws.resize("spot-1", 1)
    assert aws.failures("spot-1") == []
    aws.minute = Aws.habits.fails_after + 0.5
    before = datetime.now(UTC)
    (started,) = aws.failures("spot-1")
    assert (before - started).total_seconds() <= 15 <= (datetime.now(UTC) - started).total_seconds()
    assert aws.describe("spot-1") == (1, [])
    aws.resize("spot-1", 0)
    assert aws.failures("spot-1") == []


def test_a_silent_shortage_shows_neither_an_instance_nor_a_failure(aws):
    aws.resize("spot-2", 1)
    aws.minute = 10
    assert (aws.describe("spot-2"), aws.failures("spot-2")) == ((1, []), [])


def test_a_lower_capacity_ends_the_newest_and_terminating_ends_the_named(aws):
    aws.resize("spot-3", 2)
    _, (first, second) = aws.describe("spot-3")
    aws.minute = 5
    aws.resize("spot-3", 3)
    aws.resize("spot-3", 2)
    aws.call("TerminateInstanceInAutoScalingGroup", InstanceId=first.rpartition("/")[2])
    assert aws.describe("spot-3") == (1, [second])


def test_eks_describes_a_managed_node_group(aws):
    described = json.loads(aws.request("GET", "/clusters/drill/node-groups/spot-1"))
    assert described["nodegroup"]["capacityType"] == "SPOT"


def test_what_is_not_there_is_an_error(aws):
    assert aws.call("DescribeImages").findtext("Error/Code") == "InvalidAction"
    missing = aws.call("TerminateInstanceInAutoScalingGroup", InstanceId="i-0")
    assert missing.findtext("Error/Code") == "ValidationError"
