"""The rules and the packing, from the API server's JSON."""

import json

import pytest

from expander.core.formats.cluster_objects import BUDGETS, NODES, PODS, VOLUMES
from expander.core.model.marks import STAGE_LABEL
from expander.core.survey.objects import BetterGroup
from expander.core.survey.packing import Packing
from expander.core.survey.rules import Survey
from expander.core.survey.scale_down import ScaleDown
from expander.core.syntax.problems import InputError
from tests.support.listed import (
    CAPACITY,
    HOST,
    REQUIRED,
    SAFE,
    ZONE,
    about_pods,
    budget,
    claiming,
    node,
    pod,
    spread,
    terms,
    volume,
)

SCRATCH = [{"name": "tmp", "emptyDir": {}}]
ARM = {"kubernetes.io/arch": "arm64"}


def read(kind, *items):
    return kind.page(json.dumps({"items": items}).encode()).items


def group(name="spot", zones=(), may_add=None, neighbours=(), **sample):
    return BetterGroup(
        name, *read(NODES, node(f"{name}-1", **sample)), zones, may_add, read(PODS, *neighbours)
    )


def surveyed(*pods, home=None, groups=None, budgets=(), volumes=(), **flags):
    claims = {each.claim: each for each in read(VOLUMES, *volumes)}
    survey = Survey(
        [group()] if groups is None else groups, read(BUDGETS, *budgets), claims, ScaleDown(**flags)
    )
    return survey.of(*read(NODES, home or node("od-1")), read(PODS, *pods))


def web(**more):
    return pod("web-1", **more)


@pytest.mark.parametrize(
    ("reason", "can_move", "written", "cluster"),
    [
        ("no-controller", False, web(owner=None), {}),
        ("not-safe-to-evict", False, web(owner="Job", annotations={SAFE: "false"}), {}),
        ("not-safe-to-evict", False, web(annotations={SAFE: "on-completion"}), {}),
        ("disruption-budget", False, web(annotations={SAFE: "true"}), {"budgets": [budget("web")]}),
        ("budget-in-use", None, web(), {"budgets": [budget("web", desired=1)]}),
        ("several-budgets", False, web(), {"budgets": [budget("web", 1), budget("web", 1, name="all")]}),
        ("no-group", False, web(), {"groups": []}),
        ("node-affinity", False, web(nodeSelector={CAPACITY: "ON_DEMAND"}), {}),
        ("node-affinity", False, web(affinity={"nodeAffinity": {REQUIRED: terms(ZONE, "b")}}), {}),
        ("node-affinity", False, web(nodeSelector={HOST: "spot-1"}), {}),
        ("platform", None, web(), {"groups": [group(labels=ARM)]}),
        ("volume", False, web(volumes=claiming("data")), {"volumes": [volume("data", "b")]}),
        ("volume", False, web(volumes=claiming("data")), {"volumes": [volume("data", "od-1", HOST)]}),
        ("zone", None, web(topologySpreadConstraints=spread("web", ZONE)), {"groups": [group(zone="b")]}),
        ("taint", False, web(), {"groups": [group(taints=["node.kubernetes.io/lifecycle"])]}),
        ("too-large", False, web(cpu="4"), {"groups": [group(neighbours=[pod("log-1", owner="DaemonSet")])]}),
        ("too-large", False, web(container={"resources": {"limits": {"nvidia.com/gpu": 1}}}), {}),
        ("too-large", False, web(cpu="5"), {"groups": [group(labels=ARM)]}),
        ("unknown-volume", None, web(volumes=claiming("data")), {}),
        ("unjudged", None, web(affinity=about_pods("podAffinity", "cache")), {}),
        ("unjudged", None, web(resourceClaims=[{"name": "gpu"}]), {}),
    ],
)
def test_what_keeps_a_node_is_named(reason, can_move, written, cluster):
    found = surveyed(written, pod("other-1", "od-1", "0", "DaemonSet"), **cluster)
    [blocker] = found.blockers
    assert (blocker.reason, blocker.pod.name, found.can_move) == (reason, "web-1", can_move)
    assert "{" not in blocker.cause + blocker.cure


@pytest.mark.parametrize(
    ("written", "cluster"),
    [
        (web(owner=None, volumes=SCRATCH, annotations={SAFE: "true"}), {}),
        (web(owner=None, labels={STAGE_LABEL: "x"}, cpu="4"), {}),
        (web(owner=None, priority=-11), {}),
        (web(owner=None) | {"status": {"phase": "Succeeded"}}, {}),
        (web(owner="Node", annotations={"kubernetes.io/config.mirror": "1"}), {}),
        (web(volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}]), {}),
        (web(volumes=SCRATCH, annotations={f"{SAFE}-local-volumes": "cache,tmp"}), {}),
        (web(), {"budgets": [budget("web", 1), budget("mailer")]}),
        (web(tolerations=[{"operator": "Exists"}]), {"groups": [group(taints=["spot"])]}),
        (web(), {"groups": [group(taints=["node.kubernetes.io/not-ready"])]}),
        (web(volumes=claiming("d")), {"volumes": [volume("d", "b")], "groups": [group(zones=["a", "b"])]}),
        (
            web(topologySpreadConstraints=spread("web", ZONE, when="ScheduleAnyway")),
            {"groups": [group(zone="b")]},
        ),
        (
            web(affinity={"nodeAffinity": {REQUIRED: terms("kubernetes.io/arch", "amd64", "arm64")}}),
            {"groups": [group(labels=ARM)]},
        ),
    ],
)
def test_what_only_looks_like_an_obstacle(written, cluster):
    found = surveyed(written, **cluster)
    assert (found.can_move, found.by_flags) == (True, ())


def test_a_node_can_keep_itself():
    marked = node("od-1", annotations={"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"})
    assert [each.reason for each in surveyed(home=marked).blockers] == ["scale-down-disabled"]


def test_what_a_flag_cures_is_no_blocker():
    pods = (web(volumes=SCRATCH), pod("dns-1", namespace="kube-system"), pod("db-1", owner="Postgres"))
    found = surveyed(*pods)
    assert found.can_move
    assert [each.reason for each in found.by_flags] == [
        "too-busy",
        "local-storage",
        "system-pod",
        "custom-controller",
    ]
    assert found.by_flags[1].cure == "Give the autoscaler --skip-nodes-with-local-storage=false."
    advised = {"skips_custom_controllers": False, "skips_system_pods": False, "skips_local_storage": False}
    assert not surveyed(*pods, threshold=1, **advised).by_flags


@pytest.mark.parametrize(
    ("version", "stays"), [((1, 34, 2), True), ((), True), ((1, 33, 4), False), ((1, 35, 0), False)]
)
def test_a_full_node_stays_at_a_threshold_of_one_on_older_autoscalers(version, stays):
    assert bool(surveyed(web(cpu="4"), threshold=1, version=version).by_flags) == stays


def test_a_job_finishes_first_and_needs_no_room():
    found = surveyed(pod("long-1", owner="Job"), pod("short-1", owner="Job", annotations={SAFE: "true"}))
    assert (found.can_move, found.waits_for[0].name, [each.name for each in found.pods]) == (
        True,
        "long-1",
        ["short-1"],
    )


def test_no_secret_is_kept_and_like_pods_share_their_parts():
    secret = {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    one, two = read(PODS, *(pod(f"web-{n}", container=secret, annotations={SAFE: "hunter2"}) for n in "12"))
    assert "hunter2" not in repr(one)
    assert (id(one.labels), id(one.requests), id(one.placement)) == (
        id(two.labels),
        id(two.requests),
        id(two.placement),
    )


@pytest.mark.parametrize("body", [b'{"items": [{', b'{"items": [{"metadata": {}}]}', b'{"items": [null]}'])
def test_a_broken_page_is_an_input_error(body):
    with pytest.raises(InputError, match="Pod"):
        PODS.page(body)


def leaving(*pods, zone="a"):
    return [(*read(NODES, node("od-1", zone)), read(PODS, *pods))]


@pytest.mark.parametrize(
    ("nodes", "each", "better"),
    [
        (2, {}, {}),
        (3, {}, {"neighbours": [pod("log-1", cpu="1500m", owner="DaemonSet"), web()]}),
        (2, {}, {"neighbours": [pod("gpu-1", cpu="2", owner="DaemonSet", nodeSelector={"gpu": "yes"})]}),
        (3, {}, {"pods": "2"}),
        (6, {"affinity": about_pods("podAntiAffinity", "web")}, {}),
        (3, {"topologySpreadConstraints": spread("web", HOST, 2)}, {}),
        (6, {"container": {"ports": [{"hostPort": 80}]}}, {}),
    ],
)
def test_six_pods_are_packed(nodes, each, better):
    packing = Packing([group(**better)])
    assert packing.add(leaving(*(pod(f"web-{n}", **each) for n in range(6)))) is None
    assert packing.bought == {("spot", "a"): nodes}


def test_the_largest_go_first_and_free_room_is_used_first():
    existing = [
        (*read(NODES, node("spot-7")), read(PODS, web(cpu="2"), pod("p-1", labels={STAGE_LABEL: "x"})))
    ]
    packing = Packing([group()], existing)
    packing.add(leaving(*(pod(f"p-{n}", cpu=cpu) for n, cpu in enumerate("11332"))))
    assert [[each.name for each in room.pods] for room in packing.rooms] == [
        ["p-4"],
        ["p-2", "p-0"],
        ["p-3", "p-1"],
    ]


def test_small_pods_stay_mixed_so_that_no_node_is_full_of_the_smallest():
    packing = Packing([group(pods="20")])
    packing.add(leaving(*(pod(f"p-{n}", cpu=("390m", "10m")[n % 2]) for n in range(60))))
    assert packing.bought.total() == 3


def test_a_node_that_does_not_fit_leaves_no_trace():
    packing = Packing([group(may_add=1), group("other", zones=["a", "b"])])
    assert packing.add(leaving(web(cpu="3")), most=2) is None
    assert packing.add(leaving(web(cpu="4"), web(), pod("last-1", cpu="4")), most=2).name == "last-1"
    assert packing.bought == {("spot", "a"): 1}
    assert packing.add(leaving(web(), web(cpu="4"), web(cpu="4"))) is None
    assert packing.bought == {("spot", "a"): 1, ("other", "a"): 1, ("other", "b"): 1}


def test_a_spread_pod_stays_in_its_zone_whatever_the_caller_prefers():
    packing = Packing([group(zones=["a", "b", "c"])], prefer=lambda room, _: room.node.zone != "c")
    packing.add(leaving(web(cpu="4", topologySpreadConstraints=spread("web", ZONE)), web(), zone="b"))
    assert packing.bought == {("spot", "b"): 1, ("spot", "c"): 1}


@pytest.mark.parametrize(("version", "can_move"), [((1, 35, 2), True), ((1, 36, 0), False), ((), False)])
def test_on_completion_keeps_a_node_only_for_an_autoscaler_that_knows_it(version, can_move):
    assert surveyed(web(annotations={SAFE: "on-completion"}), version=version).can_move is can_move
