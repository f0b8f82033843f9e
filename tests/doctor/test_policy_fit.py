from decimal import Decimal

import pytest

from expander.core.model.request import Node
from tests.chart.release import CONFIGMAP
from tests.support.status import Group

BALANCE = "--balance-similar-node-groups"
CLASSES = "classes: {spot: {name: spot}, dear: {name: on-demand}}\n"
WAITS = CLASSES + "workloads: [{name: batch, pods: {namespaces: [batch]}, tiers: [spot], otherwise: wait}]"
FOR_MOVING = (
    "--scale-down-utilization-threshold=1.01",
    "--scale-down-delay-type-local",
    "--skip-nodes-with-local-storage=false",
    "--skip-nodes-with-system-pods=false",
    "--skip-nodes-with-custom-controller-pods=false",
)
IN_OWN_NAMESPACE = ("--placeholders", "--placeholder-namespace=own")
MOVES = CLASSES + "tiers: [spot, dear]\nfailover: auto\nmoveBack: {from: [dear]}"


def test_the_latest_revision_though_no_replica_has_seen_it(patient):
    patient.configure(priorities="10:\n  - '*spot*'\n")
    patient.expect(
        "revision error: priorities line 2 ... not in force",
        "version unchecked",
        "timeout unchecked",
        "flags unchecked",
        "move-back unchecked",
    )
    patient.configure(priorities="50: [sopt]\n10: [.*]")
    patient.expect('revision warning: priorities line 1 ... "sopt" matches no group')
    patient.delete("configmaps", CONFIGMAP)
    assert patient.complaints()[0].startswith(f"revision error: There is no ConfigMap {CONFIGMAP}")


@pytest.mark.parametrize(
    ("tag", "policy", "expected"),
    [
        (":v1.31.5", WAITS, ["version error ... 1.31 ... batch will not wait ... 1.32"]),
        (":1.9.0-eks@sha256:" + "0" * 64, WAITS, ["version error ... Autoscaler 1.9 "]),
        (":v1.31.5", CLASSES + "never: [dear]", ["version warning ... a group in never grows"]),
        (":v1.31.5", None, []),
        (":v1.32.0", WAITS, []),
        ("@sha256:" + "0" * 64, WAITS, ["version unchecked ... does not tell its release"]),
    ],
)
def test_a_release_too_old_to_wait(patient, tag, policy, expected):
    patient.configure(policy)
    patient.put_autoscaler(container={"image": f"registry.example:5000/cluster-autoscaler{tag}"})
    patient.expect(*expected)


@pytest.mark.parametrize(
    ("flags", "spot", "alike"),
    [
        ([BALANCE], {"lifecycle": "spot", "topology.kubernetes.io/zone": "b"}, True),
        ([BALANCE, "--cloud-provider=gce"], {"lifecycle": "spot"}, False),
        ([f"{BALANCE}=false"], {}, False),
        ([f"{BALANCE}=true"], {"tier": "spot"}, False),
        ([BALANCE, "--balancing-ignore-label=tier"], {"tier": "spot"}, True),
        ([BALANCE, "--balancing-label=size"], {"tier": "spot"}, True),
        ([BALANCE, "--balancing-label=size", "--balancing-label=tier"], {"tier": "spot"}, False),
    ],
)
def test_balancing_across_tiers(patient, flags, spot, alike):
    patient.put_autoscaler(*flags)
    patient.put_labels(
        {"spot-a": {"size": "m", **spot}, "spot-b": {"size": "m", **spot}, "on-demand-a": {"size": "m"}}
    )
    patient.expect(*["balancing warning ... on-demand-a with spot-a. ... a label of their own"] * alike)


def test_balancing_before_any_call_has_shown_the_labels(patient):
    patient.put_autoscaler(BALANCE)
    patient.expect("balancing unchecked ... only after a scale-up")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            ["--scale-down-utilization-threshold=0.5"],
            [
                "move-back warning ... over 50% full ... of dear the tag k8s.io/cluster-autoscaler/node-template/"
            ],
        ),
        (
            ["--cloud-provider=hetzner", "--scale-down-utilization-threshold=.8"],
            ["move-back warning ... 80% ... Set --scale-down-utilization-threshold=1.01"],
        ),
        (["--scale-down-utilization-threshold=1.0"], ["move-back warning ... threshold=1.01"]),
        (["--skip-nodes-with-system-pods"], ["move-back warning ... --skip-nodes-with-system-pods=false"]),
        (["--skip-nodes-with-custom-controller-pods"], ["move-back warning ... controller-pods=false"]),
        (["--scale-down-delay-after-failure=1h"], ["move-back warning ... after-failure=20m or less"]),
        (["--max-drain-parallelism=0"], ["move-back error ... no node is drained"]),
        (
            ["--scale-down-delay-type-local=false"],
            ["move-back warning ... --scale-down-delay-type-local=true"],
        ),
        (["--scale-down-delay-type-local=false", "--scale-down-delay-after-add=0s"], []),
        (
            ["--skip-nodes-with-local-storage"],
            ["move-back warning ... --skip-nodes-with-local-storage=false"],
        ),
        (
            ["--scale-down-unneeded-time=1h"],
            ["move-back warning ... Set --scale-down-unneeded-time=20m or less"],
        ),
        (["--scale-down-delay-after-add", "30m"], ["move-back warning ... --scale-down-delay-after-add=10m"]),
        (
            ["--scale-down-delay-after-delete=10s"],
            ["move-back warning ... --scale-down-delay-after-delete=0s"],
        ),
        (
            ["--new-pod-scale-up-delay=5m"],
            ["flags warning ... --new-pod-scale-up-delay=1m30s"],
        ),
        (["--scale-down-enabled=false"], ["move-back error ... needs scale-down"]),
    ],
)
def test_what_move_back_needs_of_the_autoscaler(patient, flags, expected):
    patient.configure(MOVES)
    patient.put_ours(*IN_OWN_NAMESPACE)
    patient.put_autoscaler(*FOR_MOVING, *flags)
    patient.expect("rights error", *expected)


@pytest.mark.parametrize(("tag", "is_enough"), [("1.33.3", False), ("1.33.4", True), ("1.36.1", True)])
def test_a_threshold_of_1_drains_a_full_node_only_in_later_releases(patient, tag, is_enough):
    patient.configure(MOVES)
    patient.put_ours(*IN_OWN_NAMESPACE)
    image = {"image": f"cluster-autoscaler:v{tag}"}
    patient.put_autoscaler(*FOR_MOVING, "--scale-down-utilization-threshold=1", container=image)
    patient.expect("rights error", *([] if is_enough else ["move-back warning ... =1.01"]))


@pytest.mark.parametrize(("group", "warnings"), [("on-demand-a", 1), ("spot-a", 0)])
def test_groups_with_gpus_that_should_move_have_a_threshold_of_their_own(patient, group, warnings):
    patient.configure(MOVES)
    patient.put_ours(*IN_OWN_NAMESPACE)
    patient.put_autoscaler(*FOR_MOVING)
    patient.put_nodes({group: Node(capacity={"nvidia.com/gpu": Decimal(1)})})
    warning = (
        "move-back warning ... --scale-down-gpu-utilization-threshold ... /scaledowngpuutilizationthreshold="
    )
    patient.expect("rights error", *[warning] * warnings)


@pytest.mark.parametrize(
    ("flags", "expected", "stops_failover"),
    [
        (["--new-pod-scale-up-delay=10m"], "warning ... placeholders give up", False),
        (["--allowed-scheduler-names=volcano"], "error ... Add default-scheduler", False),
        (["--allowed-scheduler-names=volcano,default-scheduler"], None, False),
        (["--allowed-scheduler-names=default-scheduler", "--allowed-scheduler-names", "b"], None, False),
        (["--expendable-pods-priority-cutoff=2000000000"], "error ... order no node", False),
        (["--scheduler-config-file=/etc/scheduler.yaml"], "unchecked ... InterPodAffinity", False),
        (["--scan-interval=2m"], "warning ... --scan-interval=1m30s", False),
        (["--max-node-group-backoff-duration=3h"], "warning ... stays out", True),
        (["--max-total-unready-percentage=10"], "warning ... nothing fails over", True),
        (["--max-nodes-total=21"], "warning ... allows 21, and the groups have 20", True),
        (["--cores-total=0:80"], "warning ... allows 80, and the groups have 80", True),
        (["--memory-total=0:330"], "warning ... the groups have 320", True),
        (["--max-nodes-total=0", "--cores-total=0:320000", "--memory-total=8:6400000"], None, False),
    ],
)
def test_flags_that_stop_failover_or_a_placeholder(patient, flags, expected, stops_failover):
    patient.configure("failover: auto")
    patient.put_autoscaler(*flags)
    patient.put_status(groups=[Group("spot-a", target=20), Group("on-demand-a")])
    patient.put_nodes({"spot-a": Node(capacity={"cpu": Decimal(4), "memory": Decimal(16 * 2**30)})})
    patient.expect(*[f"flags {expected}"] * stops_failover)
    patient.put_ours(*IN_OWN_NAMESPACE)
    patient.expect("rights error", *([f"flags {expected}"] if expected else []))


def test_what_balancing_costs_failover_without_placeholders(patient):
    patient.configure("failover: auto")
    patient.put_autoscaler(BALANCE)
    patient.put_labels({"spot-a": {"tier": "spot"}, "on-demand-a": {}})
    patient.expect("balancing warning ... silently out ... placeholders.enabled=true ... zone-balance")
    patient.put_ours(*IN_OWN_NAMESPACE)
    patient.expect("rights error")


def test_a_pull_secret_that_the_placeholders_namespace_lacks(patient):
    patient.put_data("login", "secrets")
    patient.put_ours(*IN_OWN_NAMESPACE, "--placeholder-pull-secret=login")
    patient.expect("rights error", 'placeholders warning ... Namespace own lacks the Secret "login"')
    patient.put_ours("--placeholders", "--placeholder-pull-secret=login")
    patient.expect("rights error", "placeholders warning ... any service account")


def test_move_back_without_placeholders(patient):
    patient.configure(MOVES)
    patient.put_autoscaler(*FOR_MOVING)
    patient.expect("move-back error ... placeholders.enabled=true")


@pytest.mark.parametrize(
    ("failover", "flags", "expected"),
    [
        ("auto", ["--max-node-provision-time=8m"], ["timeout warning ... is 15m ... provisionTimeout: 8m"]),
        ("{auto: true, provisionTimeout: 8m}", [], ["timeout warning ... provisionTimeout: 15m"]),
        ("{auto: true, provisionTimeout: 8m}", ["--max-node-provision-time=480s"], []),
        ("{}", ["--max-node-provision-time=8m"], []),
    ],
)
def test_the_policys_timeout_is_the_autoscalers(patient, failover, flags, expected):
    patient.configure(f"failover: {failover}")
    patient.put_autoscaler(*flags)
    patient.expect(*expected)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"min": {"memory": "64Mi"}}, ['placeholders error ... "limits" ... the minimum is 64Mi']),
        ({"maxLimitRequestRatio": {"cpu": "10"}}, ["placeholders error ... too far above"]),
        ({"min": {"memory": "8Mi"}, "max": {"cpu": "2"}}, []),
    ],
)
def test_a_limit_range_that_refuses_placeholders(patient, limit, expected):
    patient.put_ours("--placeholders", f"--placeholder-namespace={patient.namespace}")
    limits = [{"type": "Container", **limit}]
    patient.put("limitranges", {"metadata": {"name": "limits"}, "spec": {"limits": limits}})
    patient.expect("rights error", "placeholders warning ... any service account", *expected)


def test_groups_of_several_architectures_need_an_image_for_each(patient):
    patient.put_ours("--placeholders", "--placeholder-image=mine:1")
    patient.put_labels({name: {"kubernetes.io/arch": name} for name in ("amd64", "arm64")})
    patient.expect(
        "rights error",
        "placeholders warning ... placeholders.namespace",
        "placeholders unchecked ... mine:1 ... PLATFORMS=linux/amd64,linux/arm64",
    )
