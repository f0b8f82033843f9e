import gc
import weakref

import pytest
from grpc_tools import protoc

from expander.core.model.request import distinct_pods
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.problems import InputError
from expander.service.expander import Expander
from expander.transport.wire.messages import read_request
from expander.transport.wire.pods import Decoder
from tests.support.deciding import request_of
from tests.support.files import DATA, ROOT, SPOT_FIRST
from tests.support.messages import GENERATIONS, encode_request, field, node, pod, read_fields, request

RICH_POD = pod(
    labels={"app": "web"},
    env={"PADDING": "x" * 20_000},
    prefers=[(7, "zone", "a")],
    initContainers=[{"restartPolicy": "Always", "resources": {"limits": {"nvidia.com/gpu": "1"}}}],
    resourceClaims=[{"name": "card", "resourceClaimTemplateName": "one"}],
    overhead={"memory": "1Mi"},
    resources={"requests": {"cpu": "3"}},
)
WORKLOADS = """
version: 1
classes: {od: {name: od}}
workloads: [{name: w, pods: {namespaces: batch}, tiers: [od]}]
tieBreakers: [least-waste]
"""


class CountingDecoder(Decoder):
    def __init__(self):
        super().__init__()
        self.reads = []

    def identity(self, content):
        self.reads.append("identity")
        return super().identity(content)

    def part(self, name, content):
        self.reads.append(name)
        return super().part(name, content)


def answer(data, policy, decoder=None):
    expander = Expander()
    expander.config_changed(Snapshot("name", "1", data={"priorities": SPOT_FIRST, "policy": policy}))
    return expander.answer(read_request(data, decoder or Decoder()), "grpc")


def described(request):
    parts = ("namespace", "name", "uid", "labels", "requests", "preferences", "claims_devices")
    return [
        (o.node_group_id, o.node_count, o.node, [[getattr(p, part) for part in parts] for p in o.pods])
        for o in request.options
    ]


@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_wire_reads_as_json_does(generation):
    written = request("ab", pods=[RICH_POD, pod("b"), {}], nodes={"a": node(labels={"k": "v"}, taints=["t"])})
    on_wire = read_request(encode_request(written, generation), Decoder())
    assert described(on_wire) == described(request_of(written))
    assert [each.claims_devices for each in on_wire.options[0].pods] == [True, False, False]


def test_the_request_recorded_from_1_31():
    recorded = read_request((DATA / "request-1.31.bin").read_bytes(), Decoder())
    assert [(o.node_group_id, o.node_count, len(o.pods)) for o in recorded.options] == [
        ("spot-1", 2, 6),
        ("spot-2", 2, 6),
        ("on-demand", 2, 6),
    ]
    assert {p.name for p in distinct_pods(recorded.options)} == {f"web-{n}" for n in range(6)}
    assert recorded.options[0].pods[0].requests == {"cpu": 1, "memory": 2**31}
    assert recorded.nodes["spot-0"].capacity["cpu"] == 4


def test_the_request_recorded_from_1_36():
    recorded = read_request((DATA / "request-1.36.bin").read_bytes(), Decoder())
    assert [(o.node_group_id, o.node_count, len(o.pods)) for o in recorded.options] == [
        ("spot-b", 3, 3),
        ("spot-c", 3, 3),
        ("on-demand", 3, 3),
    ]
    pods = distinct_pods(recorded.options)
    assert {p.name for p in pods} == {f"web-5fcc6784dd-{end}" for end in ("4lbbw", "sl2rp", "t428n")}
    assert [(p.namespace, p.labels["app"], p.requests) for p in pods] == [("default", "web", {"cpu": 3})] * 3
    assert recorded.nodes["spot-a"].labels["topology.kubernetes.io/zone"] == "zone-a"
    assert recorded.nodes["spot-a"].capacity["cpu"] == 4


@pytest.mark.parametrize(("release", "generation"), [("1.31", "1.33"), ("1.36", "1.35")])
def test_made_up_requests_use_the_fields_that_an_autoscaler_does(release, generation):
    debug = 3

    def numbers(data):
        fields = list(read_fields(data))
        return {number for number, _ in fields}, {number for number, _ in read_fields(fields[0][1])} - {debug}

    made_up = request("a", pods=[pod()], nodes={"a": node()})
    recorded = (DATA / f"request-{release}.bin").read_bytes()
    assert numbers(encode_request(made_up, generation)) == numbers(recorded)


@pytest.mark.parametrize(
    ("policy", "reads"), [("version: 1", []), (WORKLOADS, ["identity"] * 5 + ["requests"] * 5)]
)
def test_only_needed_parts_are_decoded_and_each_pod_once(policy, reads):
    groups = ["spot-a", "spot-b", "od"]
    written = request(groups, pods=[pod(f"p{n}") for n in range(5)], nodes=dict.fromkeys(groups, node()))
    decoder = CountingDecoder()
    assert answer(encode_request(written, "1.34"), policy, decoder).decision.groups == ("spot-a", "spot-b")
    assert decoder.reads == reads


def test_pods_that_start_alike_stay_apart():
    pods = [pod("n" * 200, namespace=namespace) for namespace in "aab"]
    (option,) = read_request(encode_request(request("g", pods=pods)), Decoder()).options
    assert [p.namespace for p in distinct_pods([option])] == ["a", "b"]


def test_fields_may_come_in_any_order_and_unknown_ones_are_skipped():
    option = field(5, b"") + field(9, "new") + field(2, 3) + field(1, "a") + field(5, b"")
    (read,) = read_request(field(7, 1) + field(1, option), Decoder()).options
    assert (read.node_group_id, read.node_count, len(read.pods)) == ("a", 3, 2)


def test_what_cannot_be_decoded_is_read_as_empty_and_said():
    pods = [b"\xff\xff", pod(cpu="lots"), pod(namespace="batch")]
    written = request(["spot", "od-a", "od-b"], pods=pods, nodes={"od-a": b"\x0a\x7f", "od-b": node()})
    decision = answer(encode_request(written), WORKLOADS).decision
    assert decision.groups == ("od-b",)
    assert decision.steps[-1].note == "read as empty: the node of \"od-a\", a pod's name, a pod's requests"


@pytest.mark.parametrize("data", [b"\x0a\x05ab", b"\xff", b"\x00\x00", field(1, field(1, b"\xff"))])
def test_a_broken_envelope_is_refused(data):
    with pytest.raises(InputError):
        read_request(data, Decoder())


def test_past_the_deadline_pods_are_left_unread():
    data = encode_request(request(["spot", "od"], pods=[pod(namespace="batch")]))
    assert answer(data, WORKLOADS).decision.groups == ("od",)
    abandoned = Decoder()
    abandoned.abandon()
    hurried = answer(data, WORKLOADS, abandoned)
    assert (hurried.decision.groups, hurried.decision.steps[-1].name) == (("spot",), "hurried")
    assert not answer(data, "version: 1", abandoned).hurried


def test_past_the_limit_on_pods_they_are_left_unread():
    option = field(1, "spot") + b"".join(field(5, n.to_bytes(3)) for n in range(160_000))
    decision = answer(field(1, option), WORKLOADS).decision
    assert decision.groups == ("spot",)
    assert "limit of 150,000" in decision.steps[-1].note


def test_a_request_is_freed_without_waiting_for_the_collector():
    decoder = CountingDecoder()
    watched = weakref.ref(decoder)
    gc.disable()
    try:
        answer(
            encode_request(request(["spot-a", "spot-b"], pods=[pod()], nodes={"spot-a": node()})),
            WORKLOADS,
            decoder,
        )
        del decoder
        assert watched() is None
    finally:
        gc.enable()


def test_the_descriptors_are_those_of_the_proto_files(tmp_path):
    folder = ROOT / "expander" / "transport" / "proto"
    compiled = tmp_path / "descriptors.binpb"
    assert (
        protoc.main(
            ["protoc", f"-I{folder}", f"--descriptor_set_out={compiled}", "expander.proto", "views.proto"]
        )
        == 0
    )
    assert compiled.read_bytes() == (folder / "descriptors.binpb").read_bytes(), "run `make proto`"
