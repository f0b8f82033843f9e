"""The parts of the drills that need no autoscaler."""

import re
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import grpc
import pytest
from click.testing import CliRunner

from benchmarks.drill import __main__ as command_line
from benchmarks.drill.aws import Aws
from benchmarks.drill.azure import Azure
from benchmarks.drill.clock import Clock
from benchmarks.drill.cloud import Cloud, Failure, Outage
from benchmarks.drill.drills import DRILLS, EXPANDERS, POLICY, groups
from benchmarks.drill.externalgrpc import SERVICE
from benchmarks.drill.gce import Gce
from benchmarks.drill.provider import Unsafe
from benchmarks.drill.providers import BY_FAMILY, PROVIDERS
from benchmarks.drill.report import Node, Result, figures, table
from benchmarks.drill.simulated import Simulated
from benchmarks.drill.workload import Pod
from tests.support import ROOT
from tests.support.messages import field, read_fields

RUNNING, CREATING = 1, 2


def drill(*args):
    command = [sys.executable, "-m", "benchmarks.drill", *args]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)


def test_without_an_autoscaler_it_says_what_it_needs():
    result = drill("--autoscaler", "")
    assert result.returncode == 1
    assert "make drill AUTOSCALER=PATH" in result.stderr
    assert "externalgrpc" in result.stderr


def test_a_path_that_is_no_program_is_named():
    result = drill("--autoscaler", "README.md")
    assert result.returncode == 1
    assert f"{ROOT / 'README.md'} is not a program" in result.stderr


@pytest.fixture
def refusal(monkeypatch):
    """What the command says in place of starting anything."""
    monkeypatch.setattr(command_line, "run_all", lambda *_: pytest.fail("a drill was started"))

    def refused(*args):
        result = CliRunner().invoke(command_line.main, ["--autoscaler", sys.executable, *args])
        assert result.exit_code == 1
        return result.output

    return refused


def test_aws_is_refused_where_there_is_more_than_loopback(refusal, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    said = refusal("--provider", "aws")
    assert "This one has eth0" in said
    assert "unshare --net --map-root-user sh -c 'ip link set lo up && make drill PROVIDER=aws" in said
    with pytest.raises(Unsafe), Aws(Cloud([], [], lambda: 0), Clock(1)).attached(None):
        pass


def test_aws_is_refused_while_loopback_is_down(refusal, monkeypatch):
    def unreachable(_):
        raise OSError("Network is unreachable")

    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo")])
    Aws.check_machine()
    monkeypatch.setattr(socket, "create_connection", unreachable)
    assert "loopback is down" in refusal("--provider", "aws")


def test_aws_is_refused_at_a_speed_that_its_minute_would_spoil(refusal):
    assert "2 at most" in refusal("--provider", "aws", "--speed", "3")


def test_a_drill_of_another_provider_is_refused(refusal):
    assert "It has taken-back, refused" in refusal("--provider", "azure", "--drill", "sold-out")


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_policy_finds_each_groups_tier_in_its_id(name):
    for each in PROVIDERS[name].drills.values():
        provider = PROVIDERS[name].provider(Cloud(each.groups, [], lambda: 0), Clock(1))
        for group in each.groups:
            classes = POLICY["classes"].items()
            found = [tier for tier, rule in classes if re.search(rule["name"][0], provider.group_id(group))]
            assert found == ([] if group.tier == "system" else [group.tier])
        assert {name for outage in each.outages for name in outage.groups} <= provider.cloud.groups.keys()


def test_every_drill_and_expander_is_documented():
    page = (ROOT / "benchmarks" / "drill" / "README.md").read_text()
    assert [name for name in [*DRILLS, *EXPANDERS] if f"`{name}`" not in page] == []


def test_only_durations_are_shortened():
    written = {"for": "30m", "steps": ["1h30m", "10s"], "name": "m5", "atOnce": 5}
    assert Clock(30).shorten(written) == {
        "for": "60s",
        "steps": ["180s", "0.333s"],
        "name": "m5",
        "atOnce": 5,
    }


class Caller:
    """Calls the cloud as the autoscaler does."""

    def __init__(self, channel, time, provider):
        self.provider = provider
        self.channel = channel
        self.time = time

    def call(self, method, request=b""):
        return list(read_fields(self.channel.unary_unary(f"/{SERVICE}/{method}")(request, timeout=60)))

    def resize(self, group, delta):
        method = "NodeGroupIncreaseSize" if delta > 0 else "NodeGroupDecreaseTargetSize"
        self.call(method, field(1, delta) + field(2, group))

    def target(self, group):
        return dict(self.call("NodeGroupTargetSize", field(1, group)))[1]

    def instances(self, group):
        return [dict(read_fields(instance)) for _, instance in self.call("NodeGroupNodes", field(1, group))]

    def states(self, group, minute):
        """Each instance's state, and whether it has an error."""
        self.time.minute = minute
        statuses = [dict(read_fields(instance[2])) for instance in self.instances(group)]
        return [(status[1], 2 in status) for status in statuses]


@contextmanager
def calling(kind, layout, *outages):
    time = SimpleNamespace(minute=0)
    provider = kind(Cloud(layout, outages, lambda: time.minute, kind.habits), Clock(1))
    with (
        provider.serving() as address,
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield Caller(channel, time, provider)


@pytest.fixture
def cloud():
    outages = [Outage(("spot-a",), Failure.SILENT, end=60), Outage(("spot-b",), Failure.REPORTED, end=60)]
    with calling(Simulated, groups(threshold=0.9), *outages) as caller:
        yield caller


def test_a_healthy_group_delivers_after_two_minutes_and_gives_nodes_back(cloud):
    cloud.resize("spot-c", 2)
    assert cloud.states("spot-c", 1.9) == [(CREATING, False)] * 2
    assert cloud.states("spot-c", 2) == [(RUNNING, False)] * 2
    first, second = cloud.instances("spot-c")
    node = field(1, field(1, first[1]))
    ((_, group),) = cloud.call("NodeGroupForNode", node)
    assert dict(read_fields(group)) == {1: b"spot-c", 2: 0, 3: 50}
    for _ in range(2):  # The autoscaler's cache can make it delete an instance again.
        cloud.call("NodeGroupDeleteNodes", node + field(2, "spot-c"))
        assert (cloud.target("spot-c"), cloud.instances("spot-c")) == (1, [second])


def test_a_silent_order_is_filled_after_the_outage(cloud):
    cloud.resize("spot-a", 1)
    assert cloud.states("spot-a", 61) == [(CREATING, False)]
    assert cloud.states("spot-a", 62) == [(RUNNING, False)]


def test_a_reported_order_fails_after_a_minute_and_a_later_one_is_filled(cloud):
    cloud.resize("spot-b", 1)
    assert cloud.states("spot-b", 0.9) == [(CREATING, False)]
    assert cloud.states("spot-b", 1) == [(CREATING, True)]
    cloud.time.minute = 60
    cloud.resize("spot-b", 1)
    assert cloud.states("spot-b", 62) == [(CREATING, True), (RUNNING, False)]


def test_a_lower_target_cancels_orders_and_ends_no_node(cloud):
    cloud.resize("spot-c", 1)
    cloud.time.minute = 5
    cloud.resize("spot-c", 2)
    with pytest.raises(grpc.RpcError, match="2 unfilled orders"):
        cloud.resize("spot-c", -3)
    cloud.resize("spot-c", -2)
    assert cloud.states("spot-c", 5) == [(RUNNING, False)]


def test_a_template_comes_in_the_fields_of_both_releases(cloud):
    reply = dict(cloud.call("NodeGroupTemplateNodeInfo", field(1, "spot-b")))
    assert reply[1] == reply[2]
    assert field(1, "topology.kubernetes.io/zone") + field(2, "zone-b") in reply[1]


def test_a_groups_own_threshold_overrides_only_that_default(cloud):
    defaults = b"\x09" + struct.pack("<d", 0.5) + field(10, field(1, 30))
    assert cloud.call("NodeGroupGetOptions", field(1, "spot-a") + field(2, defaults)) == []
    options = cloud.call("NodeGroupGetOptions", field(1, "on-demand") + field(2, defaults))
    assert options == [(1, defaults + b"\x09" + struct.pack("<d", 0.9))]


SCALE_SET = "aks-spot1-31415926-vmss"


@pytest.mark.parametrize(("over_quota", "code"), [(False, "SkuNotAvailable"), (True, "OperationNotAllowed")])
def test_azure_refuses_with_the_http_reply(over_quota, code):
    with calling(Azure, BY_FAMILY, Outage(("spot-1",), Failure.REFUSED, over_quota=over_quota)) as azure:
        with pytest.raises(grpc.RpcError) as refused:
            azure.resize(SCALE_SET, 1)
        assert f"RESPONSE 409: 409 Conflict\nERROR CODE: {code}\n" in refused.value.details()
        assert azure.target(SCALE_SET) == 0


def test_azure_takes_a_failed_order_back_without_a_word():
    with calling(Azure, BY_FAMILY, Outage(("spot-1",), Failure.TAKEN_BACK)) as azure:
        azure.resize(SCALE_SET, 3)
        azure.resize(SCALE_SET, -1)  # The provider ignores that.
        assert (azure.states(SCALE_SET, 0.9), azure.target(SCALE_SET)) == ([], 3)
        assert (azure.states(SCALE_SET, 1), azure.target(SCALE_SET)) == ([], 0)


def test_azures_templates_show_any_zone_or_none_and_tags_that_no_node_has():
    azure = Azure(Cloud(BY_FAMILY, [], lambda: 0), Clock(1))
    spot, on_demand = azure.cloud.groups["spot-1"], azure.cloud.groups["on-demand"]
    zone = "topology.kubernetes.io/zone"
    assert {azure.template_labels(spot)[zone] for _ in range(200)} == {"eastus-1", "eastus-2", "eastus-3"}
    assert azure.template_labels(on_demand)[zone] == "0"
    azure.cloud.order("spot-1", 1)
    node = azure.node(azure.cloud.instances("spot-1")[0])
    assert node["metadata"]["name"] == f"{SCALE_SET}000002"
    assert "aks-managed-poolName" in azure.template_labels(spot).keys() - node["metadata"]["labels"].keys()
    assert node["spec"]["taints"] == Azure.tolerations != []


@pytest.mark.parametrize(("kind", "target"), [(Azure, 0), (Aws, 2)])
def test_only_some_clouds_replace_what_they_reclaim(kind, target):
    time = SimpleNamespace(minute=0)
    cloud = Cloud(BY_FAMILY, [], lambda: time.minute, kind.habits)
    cloud.order("spot-1", 2)
    time.minute = 5
    cloud.reclaim("spot-1")
    assert [instance.boots for instance in cloud.instances("spot-1")] == [7] * target


@pytest.mark.parametrize(
    ("over_quota", "code"), [(False, b"RESOURCE_POOL_EXHAUSTED"), (True, b"QUOTA_EXCEEDED")]
)
def test_gce_gives_each_instance_its_error(over_quota, code):
    with calling(Gce, groups(), Outage(("spot-b",), Failure.REPORTED, over_quota=over_quota)) as gce:
        group = gce.provider.group_id(gce.provider.cloud.groups["spot-b"])
        assert "/zones/us-central1-b/instanceGroups/" in group
        gce.resize(group, 1)
        gce.time.minute = 1
        (instance,) = gce.instances(group)
        assert instance[1].startswith(b"gce://drill/us-central1-b/gke-")
        assert dict(read_fields(dict(read_fields(instance[2]))[2]))[1] == code


FINISHED = Result(
    minutes=60,
    late=0.1,
    pods=[Pod(0, False, started=2), Pod(10, False, started=16), Pod(30, True, started=59)],
    nodes=[Node("a", "spot", 2, 60), Node("b", "on-demand", 16, 36)],
)
CUT_SHORT = Result(minutes=60, late=0.7, pods=[Pod(40, False)], nodes=[])


def test_waits_are_of_arrivals_and_cost_is_by_tier():
    assert figures([FINISHED]) == ["4.0", "6.0", "58 (1)", "20 (1)", "0.1"]


def test_a_pod_that_never_ran_and_a_late_clock_show_in_the_means():
    assert figures([FINISHED, CUT_SHORT]) == ["over 12.0", "over 13.0", "29 (0.5)", "10 (0.5)", "0.7 spoilt"]


def test_the_table_counts_runs_and_leaves_out_a_row_without_any():
    _, _, row = table({("burst", "auto"): [FINISHED] * 2, ("burst", "built-in"): []}).splitlines()
    assert [cell.strip() for cell in row.split("|")[1:5]] == ["burst", "auto", "2", "4.0"]


MOVED_BACK = Result(
    minutes=60,
    late=0,
    pods=[Pod(0, False, 0, "least"), Pod(0, False, 5, "dear", 30), Pod(30, True, 30, "second")],
    nodes=[
        Node("least", "on-demand", 0, 60),
        Node("dear", "on-demand", 5, 31),
        Node("first", "spot", 12, 22),
        Node("second", "spot", 25, 60),
    ],
    events=[{"reason": "NodeGroupFailover", "count": 2}, {"reason": "PlaceholderMade", "count": 1}],
    outage_ended=8,
    least_on_demand=1,
)


def test_on_demand_is_counted_from_its_minimum():
    assert (MOVED_BACK.on_demand_bought(), MOVED_BACK.on_demand_left(), MOVED_BACK.back_after()) == (1, 0, 23)
    stuck = replace(MOVED_BACK, least_on_demand=0)
    assert (stuck.on_demand_bought(), stuck.on_demand_left(), stuck.back_after()) == (2, 1, None)


def test_a_node_that_was_let_go_and_bought_again_counts():
    assert (MOVED_BACK.bought_twice(), MOVED_BACK.holds(), MOVED_BACK.placeholders()) == (1, 2, 1)
    assert replace(MOVED_BACK, pods_leave=True).bought_twice() is None
