"""Failover with the samples, the words and the habits of real providers."""

import json
from itertools import cycle

import pytest

from expander.core.cluster.status import parse_status
from expander.core.config.revision import validate_data
from expander.core.formats.inputs import Inputs, stored_inputs
from expander.core.formats.replay import replay
from expander.core.formats.state import read_state, state_data
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.state import State
from expander.core.syntax.shapes import compact_json
from tests.core.holds.test_auto import minutes_until_held
from tests.support.deciding import MINUTE, Replica, group, policy_of
from tests.support.messages import node, real_node

ZONE, TYPE = "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"
CLASSES = (
    "version: 1\nclasses: {spot: {name: spot}, od: {name: od}, gpu: {name: gpu}}\ntiers: [spot, gpu, od]\n"
)


def sample(zone, kind="m5.large"):
    return node(labels={ZONE: zone, TYPE: kind})


class Cluster(Replica):
    def __init__(self, spot, failover="auto"):
        self.nodes = spot | {"od": sample("us-east-1a")}
        super().__init__(f"{CLASSES}failover: {failover}", groups=self.nodes)
        self.sees()
        self.is_shown(self.nodes)

    def choice(self):
        return self.chooses(list(self.nodes), nodes=self.nodes)

    def has_nodes_in(self, name, *zones):
        for number, zone in enumerate(zones):
            self.nodes[name] = real_node(f"{name}/{number}", sample(zone))
            self.is_shown(self.nodes)

    def takes_back(self, name, scale_up="InProgress"):
        self.now += 10
        self.sees({name: group(scale_up, target=3)})
        self.waits(1)
        self.sees({name: group()})


def families():
    return {f"spot-{kind}": sample("us-east-1a", kind) for kind in ("m5", "m6a", "m6i")}


def zones():
    return {f"spot-us-east-1{letter}": sample(f"us-east-1{letter}") for letter in "abc"}


def test_the_other_families_are_tried_although_all_show_one_zone():
    cluster = Cluster(families())
    cluster.fails("spot-m6a")
    assert cluster.choice() == ["spot-m5", "spot-m6i"]
    cluster.fails("spot-m5")
    assert cluster.choice() == ["od"]


@pytest.mark.parametrize(
    ("failing", "left"),
    [
        (["m5-z1a"], ["m6-z1b"]),
        (["m5-z1a", "m6-z1a"], ["m5-z1b"]),
        (["m5-z1a", "m5-z1b"], ["m6-z1a"]),
        (["m5-z1a", "m6-z1b"], []),
    ],
    ids=["one pool", "one zone", "one type", "neither"],
)
def test_a_class_stays_open_while_one_zone_or_type_explains_its_failures(failing, left):
    cluster = Cluster(
        {f"spot-{kind}-{zone}": sample(zone, kind) for kind in ("m5", "m6") for zone in ("z1a", "z1b")}
    )
    for name in failing:
        cluster.fails(f"spot-{name}")
    assert cluster.choice() == ([f"spot-{name}" for name in left] or ["od"])


@pytest.mark.parametrize(
    ("name", "samples", "zone"),
    [
        ("spot-us-east-1a-5ec8", ["us-east-1a"], "us-east-1a"),
        ("projects/p/zones/us-central1-a/instanceGroups/spot", ["us-central1-a"], "us-central1-a"),
        ("spot-eastus-12", ["eastus-1"], None),
        ("spot", ["eastus-1"] * 2, None),
        ("spot", ["eastus-1"] * 3, "eastus-1"),
        ("spot", ["eastus-2", *["eastus-1"] * 5], None),
        ("spot-eastus-1", ["eastus-2", "eastus-1"], None),
        ("spot-0", ["0"] * 3, None),
    ],
)
def test_a_zone_counts_only_if_it_is_known_to_be_the_only_one(name, samples, zone):
    cluster = Cluster({name: sample(samples[0])})
    cluster.has_nodes_in(name, *samples)
    for _ in range(3):
        cluster.is_shown(cluster.nodes)  # the same node again proves nothing
    shared = read_state(state_data(State(cluster.view.memory))).memory
    restarted = after_merge(first_view(cluster.policy, cluster.now), shared, cluster.now)
    for view in (cluster.view, restarted):
        assert view.auto.places[name].zone == (f"zone {zone}" if zone else "")


def test_a_template_in_another_zone_at_each_call_changes_no_hold():
    cluster, drawn = Cluster({"spot-1": sample("eastus-1"), "spot-2": sample("eastus-1")}), cycle("112")
    cluster.fails("spot-1")
    for _ in range(6):
        cluster.nodes |= {name: sample(f"eastus-{next(drawn)}") for name in ("spot-1", "spot-2")}
        assert cluster.choice() == ["spot-2"]


def test_a_decision_that_rests_on_sampled_zones_replays_unchanged():
    cluster = Cluster({f"spot-{n}": sample("a") for n in range(3)})
    for name, zone in zip(cluster.nodes, "aab", strict=False):
        cluster.has_nodes_in(name, *zone * 3)
    cluster.fails("spot-0")
    cluster.fails("spot-1")
    decided = cluster.answers(list(cluster.nodes), nodes=cluster.nodes)
    assert decided.decision.groups == ("spot-2",)
    inputs = stored_inputs(Inputs(decided.call, decided.decided_on))
    line = compact_json({"version": 1, "options": decided.decision.options, "inputs": inputs})
    assert replay([line.encode()], cluster.policy) == {"total": 1, "changed": 0, "changes": [], "skipped": []}


@pytest.mark.parametrize(("spot", "failover", "attempts"), [(3, "auto", 3), (1, "auto", 2), (3, "{}", 2)])
def test_orders_that_are_taken_back_are_failures(spot, failover, attempts):
    cluster, tried = Cluster(dict(list(families().items())[:spot]), failover), 0
    while (chosen := cluster.choice()[0]) != "od" and tried < 100:
        cluster.takes_back(chosen)
        tried += 1
    assert tried == attempts
    assert "taken back" in cluster.holds["spot"].cause


def test_a_person_who_resizes_groups_back_causes_no_hold():
    cluster = Cluster(families())
    cluster.takes_back("spot-m5")  # the autoscaler's order, cancelled once
    for name in 2 * list(families()):
        cluster.takes_back(name, "NoActivity")
    assert cluster.holds == {}


def test_a_node_that_gets_ready_as_another_goes_is_no_order_taken_back():
    cluster = Cluster(families())
    cluster.resizes("spot-m5", target=11, ready=11)
    for _ in range(3):
        cluster.waits(1)
        cluster.resizes("spot-m5", target=1)
        cluster.waits(1)
        cluster.sees({"spot-m5": group("InProgress", 12, ready=11, registered=12)})
        cluster.waits(1)
        cluster.sees({"spot-m5": group(target=11, ready=11)})
    assert cluster.holds == {}


AZURE = (
    "failed to increase node group size: PUT https://x\n---\nRESPONSE {0}: {0} {1}\nERROR CODE: {2}\n---\n{3}"
)


@pytest.mark.parametrize(
    ("error", "is_a_shortage"),
    [
        (AZURE.format(409, "Conflict", "SkuNotAvailable", ""), True),
        (
            AZURE.format(409, "Conflict", "OperationNotAllowed", "exceeding approved LowPriorityCores quota"),
            True,
        ),
        (AZURE.format(409, "Conflict", "ZonalAllocationFailed", ""), True),
        (AZURE.format(409, "Conflict", "OverconstrainedAllocationRequest", ""), True),
        ('HTTPStatusCode: 409, RawError: Code="OperationNotAllowed" Message="quota limits of Core"', True),
        (AZURE.format(409, "Conflict", "Conflict", "another operation is running"), False),
        (AZURE.format(412, "Precondition Failed", "PreconditionFailed", ""), False),
        (AZURE.format(429, "", "OperationNotAllowed", ""), False),
        ("could not create server: limit of 3600 requests per hour reached (rate_limit_exceeded)", False),
        ("could not create server: error during placement (resource_unavailable)", True),
        ("could not create server: server limit reached (resource_limit_exceeded)", True),
        ("googleapi: Error 403: Quota exceeded for quota metric 'Queries', rateLimitExceeded", False),
        ("RESOURCE_OPERATION_RATE_EXCEEDED", False),
        ("googleapi: Error 400: The resource is not ready, resourceNotReady", False),
        ("QUOTA_EXCEEDED: Quota 'PREEMPTIBLE_CPUS' exceeded", True),
        ("api error RequestLimitExceeded", False),
        ("Http Status Code: 409. Error Code: LimitExceeded", True),
        ("Http Status Code: 500. Message: Out of host capacity", True),
        (AZURE.format(503, "Service Unavailable", "ServiceUnavailable", ""), False),
        ("operation error Auto Scaling: SetDesiredCapacity, https response error StatusCode: 503", False),
        ("googleapi: Error 500: Internal error. Please try again, backendError", False),
        ("googleapi: Error 503: ZONE_RESOURCE_POOL_EXHAUSTED", True),
        ("StatusCode: 500, api error InsufficientInstanceCapacity", True),
        ("rpc error: code = DeadlineExceeded desc = context deadline exceeded", False),
        ('Put "https://10.96.0.1/scale": dial tcp 10.96.0.1:443: connect: connection refused', False),
        ("net/http: TLS handshake timeout", False),
        (
            'Internal error occurred: failed calling webhook "default.machinedeployment.cluster.x-k8s.io"',
            False,
        ),
        ("the server is currently unable to handle the request", False),
        ("could not create server: an error occurred (service_error)", False),
        ("api error AccessDenied: not authorized to perform autoscaling:SetDesiredCapacity", False),
        ("googleapi: Error 403: Quota 'CPUS' exceeded", True),
        ("server type cx503 not available in region fsn1", True),
    ],
)
def test_a_shortage_holds_the_class_and_a_request_that_failed_does_not(error, is_a_shortage):
    cluster = Cluster(zones())
    for name in list(zones())[:2]:
        cluster.fails(name, error)
    assert ("spot" in cluster.holds) == is_a_shortage


def boots_in(cluster, name, seconds):
    cluster.resizes(name, target=1)
    cluster.now += seconds
    cluster.resizes(name, ready=1)


@pytest.mark.parametrize(("seconds", "overdue_at"), [(20, 5), (40, 3)])
def test_very_quick_nodes_are_not_believed_and_patience_has_a_floor(seconds, overdue_at):
    cluster = Cluster(families())
    for _ in range(3):
        boots_in(cluster, "spot-m5", seconds)
    assert minutes_until_held(cluster, "spot-m5") == overdue_at


def test_a_replacement_that_was_on_its_way_teaches_no_boot_time():
    cluster = Cluster(families())
    cluster.sees({"spot-m5": group(target=2, ready=2)})
    cluster.sees({"spot-m5": group(target=2, ready=1)})
    boots_in(cluster, "spot-m5", 50)
    assert cluster.view.timing("spot-m5").learned is None


@pytest.mark.parametrize(("timeout", "held_at"), [("", 12), (", provisionTimeout: 30m", 24)])
def test_a_long_silence_and_a_cover_end_before_the_autoscalers_timeout(timeout, held_at):
    cluster = Cluster(zones(), f"{{auto: true, bootTime: 8m{timeout}}}")
    cluster.resizes("spot-us-east-1a", target=1)
    cluster.waits(held_at - 1)
    assert "spot" not in cluster.holds
    cluster.waits(1)
    assert "spot" in cluster.holds
    assert held_at * MINUTE < cluster.view.timing().cover_until < cluster.policy.provision_timeout


def test_a_class_has_its_own_boot_time_and_editing_that_ends_no_hold():
    cluster = Cluster({"spot": sample("a"), "gpu": sample("a")}, "{auto: true, bootTimes: {gpu: 8m}}")
    assert (minutes_until_held(cluster, "spot"), minutes_until_held(cluster, "gpu")) == (5, 12)
    cluster.policy = policy_of(
        f"{CLASSES}failover: {{auto: true, bootTimes: {{gpu: 7m}}, provisionTimeout: 20m}}"
    )
    assert {"spot", "gpu"} <= cluster.holds.keys()


@pytest.mark.parametrize(
    ("failover", "words"),
    [
        ("{auto: true, bootTimes: {gpus: 8m}}", "gpus"),
        ("{auto: true, bootTimes: {gpu: 8}}", 'the boot time of "gpu"'),
        ("{auto: true, bootTimes: 8m}", "a map from class to duration"),
        ("{auto: true, provisionTimeout: 0s}", "provisionTimeout"),
        ("{provisionTimeout: 20m}", 'provisionTimeout needs "auto: true"'),
        (
            "{auto: true, bootTimes: {gpu: 12m}}",
            "no order is overdue before the autoscaler gives up after 15m",
        ),
    ],
)
def test_a_mistake_in_the_times_is_named_with_its_line(failover, words):
    problem = validate_data({"policy": f"{CLASSES}failover: {failover}"}).problems[0]
    assert (problem.line, words in problem.message) == (4, True), problem


def test_suspended_nodes_are_not_on_order():
    def status(target, ready, suspended):
        registered = {"total": ready + suspended, "ready": ready, "suspended": suspended}
        health = {"cloudProviderTarget": target, "maxSize": 50, "nodeCounts": {"registered": registered}}
        scale_up = {"status": "InProgress" if target > ready + suspended else "NoActivity"}
        return parse_status(
            json.dumps({"nodeGroups": [{"name": "spot-m5", "health": health, "scaleUp": scale_up}]})
        ).groups

    cluster = Cluster(families())
    for counts in ((3, 3, 0), (3, 1, 2), (4, 1, 2), (4, 2, 2)):
        cluster.sees(status(*counts))
        cluster.waits(2)
    cluster.waits(10)
    assert (cluster.holds, cluster.view.memory.past("spot-m5").progress.orders) == ({}, ())
