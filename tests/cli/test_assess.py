"""`assess` on dumps."""

import json
import os
from collections import Counter

import pytest
import yaml
from click.testing import CliRunner

from expander.cli import main
from expander.core.config.revision import validate_data
from tests.support import ROOT
from tests.support.listed import CAPACITY, SAFE, budget, claiming, node, pod
from tests.support.status import Group, yaml_status

EXAMPLE = json.loads((ROOT / "examples/assess/cluster.json").read_text())
PRICES = "- {capacityType: spot, hourly: 1}\n- {capacityType: on-demand, hourly: 3}\n"
PINNED = {"nodeSelector": {CAPACITY: "ON_DEMAND"}}
ENDLESS = {SAFE: "on-completion"}
GPU = {"nvidia.com/gpu": "1"}
SMALL = [node("od-1"), node("od-2"), node("spot-1"), pod("full-1", "spot-1", "4")]
SMALL += [pod("web-1", "od-1", "2"), pod("web-2", "od-2", "2")]


def autoscaler(*flags, labels=(), **spec):
    container = {"name": "main", "image": "k8s/cluster-autoscaler:v1.36.1", "args": flags}
    template = {"metadata": {"labels": {"app": "scaler"}}, "spec": {"containers": [container], **spec}}
    metadata = {"namespace": "scaling", "name": "scaler", "labels": dict(labels)}
    return {"kind": "Deployment", "metadata": metadata, "spec": {"template": template}}


def configmap(name, **data):
    return {"kind": "ConfigMap", "metadata": {"name": f"cluster-autoscaler-{name}"}, "data": data}


def as_list(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


@pytest.fixture
def assess(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices").write_text(PRICES)

    def run(dump, *flags):
        (tmp_path / "dump").write_bytes(
            dump if isinstance(dump, bytes) else json.dumps(as_list(dump)).encode()
        )
        os.utime("dump", (1_800_000_000, 1_800_000_000))  # 2027-01-15T08:00:00Z
        return CliRunner().invoke(main, ["assess", "dump", *flags], catch_exceptions=False)

    return run


@pytest.fixture
def found(assess):
    return lambda dump, *flags: json.loads(assess(dump, "--format=json", *flags).stdout)


def verdicts(found):
    return {
        each["name"]: [b["reason"] for b in each["blockers"]] or each["canMove"] for each in found["nodes"]
    }


def test_the_saving_lies_between_loose_and_packed(found):
    result = found(SMALL, "--prices=prices")
    assert (result["canMove"], result["newNodes"]["nodes"]) == ({"nodes": 2, "cpus": 8, "gpus": 0}, 1)
    assert result["monthlySaving"] == {"least": (6 - 2) * 730 * 0.8, "most": (6 - 1) * 730}


def test_without_prices_it_gives_hours_and_the_command(assess):
    text = " ".join(assess(SMALL).stdout.split())
    assert "100% of them, or 1,460 node-hours a month in exchange for 730." in text
    assert "prices --cloud CLOUD --region REGION --instance-types m6i.xlarge > prices.yaml" in text


def test_gpu_nodes_are_bought_only_for_pods_that_ask(found):
    wants = {"container": {"resources": {"limits": GPU}}}
    more = [node("spot-agpu-1", **GPU), pod("busy-1", "spot-agpu-1", "4"), node("gpu-1", **GPU)]
    more += [pod("held-1", "spot-agpu-1", **wants)]
    assert found(SMALL + more)["newNodes"] == {"nodes": 1, "cpus": 4, "gpus": 0}
    result = found([*SMALL, *more, pod("train-1", "gpu-1", **wants)])
    assert (result["canMove"]["gpus"], result["newNodes"]["gpus"]) == (1, 1)
    assert "--scale-down-gpu-utilization-threshold" in [each["flag"] for each in result["flags"]]


def test_obstacles_come_by_workload_and_the_dearest_first(found):
    ledger = [
        pod(f"ledger-5d8f9-{n}", f"od-{n}", labels={"pod-template-hash": "5d8f9"}, **PINNED) for n in "12"
    ]
    result = found([*SMALL, pod("api-1"), budget("api"), *ledger], "--prices=prices")
    assert [(each["workload"], each["monthlyCost"]) for each in result["obstacles"]] == [
        ("shop/ledger", 4380),
        ("shop/api", 2190),
    ]
    assert result["nodes"][0]["blockers"][0] == {
        "reason": "disruption-budget",
        "pod": "shop/api-1",
        "message": "the budget shop/api allows no disruption",
        "fix": "Let it allow one, as with maxUnavailable: 1.",
    }


def test_a_flag_is_listed_once_and_only_if_it_is_needed(assess, found):
    scratch = [pod(f"cache-{n}", f"od-{n}", "0", volumes=[{"name": "tmp", "emptyDir": {}}]) for n in "12"]
    assert assess(SMALL + scratch).stdout.count("--skip-nodes-with-local-storage") == 1
    result = found([*SMALL, *scratch, autoscaler("--scale-down-delay-type-local")])
    assert [(each["flag"], each["nodes"]) for each in result["flags"]] == [
        ("--skip-nodes-with-local-storage", 2)
    ]
    assert verdicts(result) == {"od-1": True, "od-2": True}


def test_risks(found):
    def job(name, started):
        written = pod(name, cpu="0", owner="Job")
        written["metadata"]["creationTimestamp"] = f"2027-01-15T{started}:00Z"
        return written

    more = [job("nightly-29000000-x", "06:30"), job("quick-1", "07:30"), pod("admin-1")]
    assert {each["reason"]: each["subjects"] for each in found(SMALL + more)["risks"]} == {
        "single-replica": ["shop/admin"],
        "long-job": ["shop/nightly"],
        "no-budget": ["shop/web"],
        "few-pools": ["m6i.xlarge in a"],
    }


@pytest.mark.parametrize(
    ("dump", "words"),
    [
        (
            [node("od-1"), node("od-2"), pod("a-1"), pod("b-1", "od-2", **PINNED)],
            "no spot group.* 1 of 2 nodes",
        ),
        ([*SMALL, node("k-1", labels={"karpenter.sh/nodepool": "all"})], "Karpenter manages 1 node"),
        ([*SMALL, node("g-1", labels={"cloud.google.com/gke-nodepool": "g"})], "GKE's managed one"),
        ([*SMALL, autoscaler(labels={"addon.kops.k8s.io/name": "x"})], "kOps"),
    ],
)
def test_it_says_when_we_cannot_help(found, dump, words):
    [said] = found(dump)["cannotHelp"]
    assert all(part in said for part in words.split(".*"))


@pytest.mark.parametrize(
    ("od", "spot", "expected"),
    [
        ({"min_size": 1}, {}, {"od-1": ["may-stay-for-minimum"], "od-2": ["may-stay-for-minimum"]}),
        ({}, {"max_size": 1}, {"od-1": ["group-at-maximum"], "od-2": ["group-at-maximum"]}),
        ({"name": "eks-other-1"}, {}, {"od-1": ["not-autoscaled"], "od-2": ["not-autoscaled"]}),
    ],
)
def test_the_status_gives_the_groups_limits(found, od, spot, expected):
    groups = [Group(**{"name": "eks-od-1a2b", "target": 2} | od), Group("eks-spot-3c4d", target=1, **spot)]
    assert verdicts(found([*SMALL, configmap("status", status=yaml_status(groups))])) == expected


def test_priorities_choose_the_tiers_and_go_into_the_values(found, tmp_path):
    priorities = configmap("priority-expander", priorities="90: [^eks-reserved-]\n50: [^eks-spot-]\n10: [.*]")
    result = found([*SMALL, node("reserved-1"), pod("db-1", **PINNED), priorities], "--values=out")
    assert verdicts(result) == {"od-1": True, "od-2": True}
    values = yaml.safe_load((tmp_path / "out/priority-expander.yaml").read_text())
    written = validate_data({"priorities": values["priorities"], "policy": yaml.safe_dump(values["policy"])})
    assert ([each.name for each in written.policy.move_back.sources], written.errors) == (["10"], ())


def test_a_policy_names_the_lower_tiers_itself(found, tmp_path):
    (tmp_path / "config").write_text(
        "version: 1\nclasses: {old: {name: [od]}, new: {name: [spot]}, kept: {name: [sys]}}\n"
        "tiers: [new, old, kept]\nfailover: auto\nmoveBack: {from: [old]}\n"
    )
    assert list(verdicts(found([*SMALL, node("sys-1")], "--config=config"))) == ["od-1", "od-2"]


@pytest.mark.parametrize("is_on_host", [True, False])
def test_values_turn_placeholders_on_only_behind_a_network_policy(assess, tmp_path, is_on_host):
    assess([*SMALL, autoscaler(hostNetwork=is_on_host)], "--values=.")
    text = (tmp_path / "priority-expander.yaml").read_text()
    values = yaml.safe_load(text)
    are_on = values["networkPolicy"].get("enabled", True), values["placeholders"]["enabled"]
    assert (*are_on, "moveBack" in values["policy"]) == (not is_on_host,) * 3
    assert ("ipBlock" in text) == is_on_host


@pytest.mark.parametrize(
    ("seen", "has_priorities", "expected"),
    [
        ([], True, "grpc,priority,least-waste"),
        ([autoscaler("--expander=random")], True, "grpc,random"),
        ([autoscaler("--expander=least-nodes,priority")], True, "grpc,least-nodes,priority"),
        ([], False, "grpc,least-waste"),
    ],
)
def test_values_leave_the_priorities_as_the_fallback(assess, tmp_path, seen, has_priorities, expected):
    priorities = [configmap("priority-expander", priorities="50: [spot]\n10: [.*]")] * has_priorities
    assess([*SMALL, *seen, *priorities], "--values=.")
    wiring = yaml.safe_load((tmp_path / "cluster-autoscaler.yaml").read_text())
    assert wiring["extraArgs"]["expander"] == expected


def test_values_overwrite_nothing(assess, tmp_path):
    (tmp_path / "cluster-autoscaler.yaml").write_text("mine")
    result = assess(SMALL, "--values=.")
    assert (result.exit_code, "cluster-autoscaler.yaml exists" in result.stderr) == (1, True)
    assert [each.read_text() for each in tmp_path.glob("*.yaml")] == ["mine"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda dump: json.dumps(dump, indent=4).replace("\n", "\r\n").encode("utf-16"),
        lambda dump: json.dumps(dump).encode("utf-8-sig"),
        lambda dump: yaml.safe_dump(dump).encode(),
        lambda dump: yaml.safe_dump(dump).replace("\n", "\r\n").encode("utf-16"),
        lambda dump: yaml.safe_dump_all(dump["items"]).encode(),
        lambda dump: (json.dumps(as_list(dump["items"][:30]), indent=4) + "\n" + json.dumps(dump)).encode(),
    ],
)
def test_a_dump_reads_the_same_however_it_was_saved(assess, saved):
    assert assess(saved(as_list(EXAMPLE["items"]))).stdout == assess(EXAMPLE["items"]).stdout != ""


@pytest.mark.parametrize(
    ("dump", "cause"),
    [
        (json.dumps(as_list(SMALL)).encode()[:900], "cut off"),
        (yaml.safe_dump(as_list(SMALL)).encode().rpartition(b"- apiVersion")[0], "cut off"),
        (b"NAME   STATUS\nod-1   Ready\n", "not what kubectl prints"),
        (b"", "has no nodes"),
        (SMALL[:3], "has no pods"),
        ([*SMALL, pod("odd-1", cpu="lots")], "shop/odd-1"),
        ([*SMALL, budget("web", allowed="n/a")], "shop/web"),
    ],
)
def test_a_bad_dump_is_refused_with_the_command_that_makes_one(assess, dump, cause):
    result = assess(dump)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "kubectl get nodes,pods,pdb,pvc,pv,deployments -A -o json" in result.stderr


def test_it_says_what_a_dump_left_out(found):
    result = found([*SMALL, pod("db-1", volumes=claiming("data")), pod("lost-1", "od-9")])
    assert [each["canMove"] for each in result["nodes"]] == [None, True]
    for kind in ("poddisruptionbudgets", "persistentvolumes", "deployments", "namespace shop", "od-9"):
        assert kind in " ".join(result["unchecked"])


def test_no_secret_or_escape_sequence_is_printed_or_stored(assess, tmp_path):
    container = {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    secretive = pod(
        "\x1b[2Jbad", owner=None, container=container, annotations={"a": "hunter2", SAFE: "hunter2"}
    )
    dump = [*SMALL, secretive, autoscaler("--token=hunter2")]
    text = assess(dump, "--values=out").output + assess(dump, "--format=json").output
    text += "".join(each.read_text() for each in (tmp_path / "out").iterdir())
    assert "\\x1b[2Jbad" in text
    assert "hunter2" not in text


def test_fifty_nodes_with_many_obstacles_fit_one_screen(assess):
    more = [each for n in range(35) for each in (node(f"od-{n}"), pod(f"pinned{n}-1", f"od-{n}", **PINNED))]
    lines = assess(EXAMPLE["items"] + more).stdout.splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 110


class TestWhereARealAutoscalerDisagreed:
    """The drills' page has the cases."""

    def test_a_pinned_pod_came_from_another_node(self, found):
        for on, expected in (("od-1", [False, True]), ("od-2", [True, False])):
            assert [
                each["canMove"] for each in found([*SMALL, pod("db-1", on, **PINNED)])["nodes"]
            ] == expected

    @pytest.mark.parametrize(
        ("nodes", "least", "expected"),
        [
            (3, 3, {False: 3}),
            (3, 2, {None: 3}),
            (3, 1, {None: 3}),
            (20, 1, {True: 19, None: 1}),  # each goes 19 times in 20
        ],
    )
    def test_another_node_went_and_left_the_group_at_its_minimum(self, found, nodes, least, expected):
        groups = [Group("eks-od-1a2b", target=nodes, min_size=least), Group("eks-spot-3c4d", max_size=50)]
        full = [each for n in range(nodes) for each in (node(f"od-{n}"), pod(f"web-{n}", f"od-{n}", "4"))]
        result = found(
            [*full, *SMALL[2:4], configmap("status", status=yaml_status(groups))], "--prices=prices"
        )
        assert Counter(each["canMove"] for each in result["nodes"]) == expected
        going = nodes - least
        assert (result["canMove"]["nodes"], result["monthlySaving"]["most"]) == (going, going * (3 - 1) * 730)
        assert [(o["reason"], o["nodes"]) for o in result["obstacles"]] == [("group-at-minimum", least)]
        assert not going or f"any {going} of {nodes}" in result["nodes"][-1]["blockers"][0]["message"]

    @pytest.mark.parametrize(
        ("allowed", "beside", "is_held"),
        [
            (1, [], True),
            (1, [pod("db-1", **PINNED)], True),
            (1, [pod("db-1", annotations={SAFE: "true"}), budget("db")], True),
            (2, [], False),
            (2, [pod("web-3", "spot-1"), pod("api-2", "spot-1", annotations=ENDLESS)], True),
            (1, [pod("db-1", annotations={SAFE: "false"})], False),
            (1, [pod("db-1", owner=None)], False),
            (1, [pod("db-1"), budget("db")], False),
        ],
    )
    def test_an_endless_pod_held_the_budget_of_its_neighbours(self, found, allowed, beside, is_held):
        result = found([*SMALL, budget("web", allowed), pod("api-1", annotations=ENDLESS), *beside])
        assert verdicts(result)["od-2"] == (["budget-held"] if is_held else True)
        assert (result["nodes"][1]["canMove"], result["canMove"]["nodes"]) == (
            (None, 0) if is_held else (True, 1)
        )

    def test_a_held_budget_is_laid_to_the_endless_pod_and_not_to_a_job(self, assess, found):
        cluster = [*SMALL, budget("web", allowed=1)]
        text = " ".join(assess([*cluster, pod("api-1", annotations=ENDLESS)]).stdout.split())
        assert "shop/api (1 node, 4 CPUs): its pod never completes, and the autoscaler may keep" in text
        assert "shop/web booked for that pod's node. Remove its safe-to-evict" in text
        assert found([*cluster, pod("api-1", owner="Job", annotations=ENDLESS)])["canMove"]["nodes"] == 2

    def test_small_pods_left_no_room_for_a_large_one(self, found):
        scattered = [
            each for n in "123" for each in (node(f"spot-{n}"), pod(f"small-{n}", f"spot-{n}", "1500m"))
        ]
        assert found([node("od-1"), pod("large-1", cpu="3"), *scattered])["newNodes"]["nodes"] == 1

    def test_a_node_of_another_architecture_went(self, found):
        arm = [node("arm-1", labels={"kubernetes.io/arch": "arm64"}), pod("web-3", "arm-1")]
        assert found(SMALL + arm)["nodes"][0]["canMove"] is None
