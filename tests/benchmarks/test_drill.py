"""The parts of the drills that need no autoscaler."""

import struct
import subprocess
import sys
from types import SimpleNamespace

import grpc
import pytest

from benchmarks.drill.clock import Clock
from benchmarks.drill.cloud import Cloud, Failure, Outage
from benchmarks.drill.drills import DRILLS, EXPANDERS, groups
from benchmarks.drill.provider import SERVICE, Provider
from benchmarks.drill.report import Node, Result, figures, table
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

    def __init__(self, channel, time):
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


@pytest.fixture
def cloud():
    time = SimpleNamespace(minute=0)
    outages = [Outage(("spot-a",), Failure.SILENT, end=60), Outage(("spot-b",), Failure.REPORTED, end=60)]
    provider = Provider(Cloud(groups(threshold=0.9), outages, lambda: time.minute))
    with (
        provider.serving() as address,
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield Caller(channel, time)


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
