import pytest

from tests.chart.release import CONFIGMAP

BALANCE = "--balance-similar-node-groups"
CLASSES = "classes: {spot: {name: spot}, dear: {name: on-demand}}\n"
WAITS = CLASSES + "workloads: [{name: batch, pods: {namespaces: [batch]}, tiers: [spot], otherwise: wait}]"
FOR_MOVING = (
    "--scale-down-utilization-threshold=1",
    "--scale-down-delay-type-local",
    "--skip-nodes-with-local-storage=false",
)
MOVES = CLASSES + "tiers: [spot, dear]\nfailover: auto\nmoveBack: {from: [dear]}"


def test_the_latest_revision_though_no_replica_has_seen_it(patient):
    patient.configure(priorities="10:\n  - '*spot*'\n")
    patient.expect(
        "revision error: priorities line 2 ... not in force",
        "version unchecked",
        "timeout unchecked",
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
                "move-back warning ... which is 0.5 ... of dear the tag k8s.io/cluster-autoscaler/node-template/"
            ],
        ),
        (
            ["--cloud-provider=hetzner", "--scale-down-utilization-threshold=.8"],
            ["move-back warning ... is .8"],
        ),
        (["--scale-down-utilization-threshold=1.0"], []),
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
            ["move-back warning ... --new-pod-scale-up-delay=1m30s ... bootTime"],
        ),
        (["--scale-down-enabled=false"], ["move-back error ... needs scale-down"]),
    ],
)
def test_what_move_back_needs_of_the_autoscaler(patient, flags, expected):
    patient.configure(MOVES)
    patient.put_ours("--placeholders", "--placeholder-namespace=own")
    patient.put_autoscaler(*FOR_MOVING, *flags)
    patient.expect("rights error", *expected)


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
    patient.expect("rights error", *expected)


def test_groups_of_several_architectures_need_an_image_for_each(patient):
    patient.put_ours("--placeholders", "--placeholder-image=mine:1")
    patient.put_labels({name: {"kubernetes.io/arch": name} for name in ("amd64", "arm64")})
    patient.expect(
        "rights error",
        "placeholders warning ... placeholders.namespace",
        "placeholders unchecked ... linux/arm64 ... mine:1",
    )
