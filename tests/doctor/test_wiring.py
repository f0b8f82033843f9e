import pytest

from tests.doctor.patient import STATUS

URL = "--grpc-expander-url"


def test_wired_as_the_notes_say_nothing_is_wrong_or_unchecked(patient):
    result = patient.doctor("--strict")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "0 errors, 0 warnings, 0 unchecked")


def test_an_autoscaler_that_is_not_wired_yet_is_told_each_flag(patient):
    patient.put_autoscaler(without=["expander", "grpc-expander-url", "grpc-expander-cert"])
    patient.expect(
        "expanders error ... never calls us ... --expander=grpc,priority",
        f"url error ... {URL}=priority-expander.{patient.namespace}.svc:7000",
        "certificate error ... --grpc-expander-cert is not set",
        "restart unchecked",
    )
    assert f"Fix: Set {URL}=" in patient.doctor().stdout


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("priority,least-waste", "expanders error ... never calls us ... =grpc,priority,least-waste"),
        ("priority,grpc", "expanders error ... asks priority first ... =grpc,priority"),
        ("grpc, priority", "expanders error ... cannot start"),
        ("grpc", "expanders warning ... while we are down"),
        ("grpc,least-waste,priority", "expanders warning ... =grpc,priority,least-waste"),
    ],
)
def test_the_order_of_expanders(patient, order, expected):
    patient.put_autoscaler(f"--expander={order}")
    patient.expect(expected)


def test_only_strict_fails_on_a_warning(patient):
    patient.put_autoscaler("--expander=grpc")
    assert (patient.doctor().exit_code, patient.doctor("--strict").exit_code) == (0, 1)


def test_a_fallback_with_no_priorities_to_read(patient):
    patient.configure("classes: {all: {name: .*}}\ntiers: [all]", priorities=None)
    patient.expect("expanders warning ... has no priorities")


def test_each_way_to_name_the_service(patient):
    name = f"priority-expander.{patient.namespace}"
    for url in ["priority-expander:7000", f"{name}:7000", f"dns:///{name}.svc.cluster.local.:7000"]:
        patient.put_autoscaler(f"{URL}={url}")
        patient.expect()
    for url in [f"{name}.svc:8081", f"{name}.svc"]:
        patient.put_autoscaler(f"{URL}={url}")
        patient.expect(f"url error ... {url} is not ... ={name}.svc:7000")
    patient.put_autoscaler(f"{URL}=priority-expander.kube-system.svc:7000")
    patient.expect("url error", "certificate error ... not for priority-expander.kube-system.svc")


def test_a_scheme_that_grpc_does_not_know(patient):
    patient.put_autoscaler(f"{URL}=https://priority-expander:7000")
    patient.expect("url error", "certificate error")


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ({"dnsPolicy": "Default"}, ["dns error ... dnsPolicy: ClusterFirst. ... service.clusterIP"]),
        ({"hostNetwork": True}, ["dns error ... host network ... ClusterFirstWithHostNet"]),
        ({"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}, []),
        ({"dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.1"]}}, ["dns unchecked"]),
    ],
)
def test_dns(patient, pod, expected):
    patient.put_network_policy([{"from": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]}])
    patient.put_autoscaler(**pod)
    patient.expect(*expected)


def test_an_address_needs_no_dns_but_must_be_in_the_certificate(patient):
    address = patient.release.get("service")["spec"]["clusterIP"]
    patient.put_autoscaler(f"{URL}={address}:7000", dnsPolicy="Default")
    patient.expect(f"certificate error ... add {address} to tls.extraNames")


def test_flags_as_people_write_them(patient):
    rest = f"--namespace {patient.namespace} {URL} priority-expander:7000"
    root = "--grpc_expander_cert=/etc/priority-expander//ca.crt"
    mirrored = {"image": "registry.example/scaler:1.34"}
    script = f"exec /bin/cluster-autoscaler \\\n  --expander 'grpc,priority' {root} \\\n  {rest}\n# --expander=random"
    for container in [
        {"command": None, "args": ["--expander=random", "--expander", "grpc,priority", root, *rest.split()]},
        {"command": ["/bin/sh", "-ec"], "args": [script], **mirrored},
    ]:
        patient.put_autoscaler(container=container)
        patient.expect()


def test_a_flag_from_the_environment_is_unchecked_and_the_environment_is_not_shown(patient):
    patient.put_autoscaler("--expander=$(ORDER)", container={"env": [{"name": "ORDER", "value": "hunter2"}]})
    patient.expect("expanders unchecked ... environment variable")
    assert "hunter2" not in patient.doctor().output


def test_none_or_several_autoscalers(patient):
    patient.put_autoscaler("--expander=grpc", name="second")
    try:
        assert "autoscaler error: " in (several := patient.complaints()[0])
        assert "scaler, second. Choose with --autoscaler" in several
        patient.expect(flags=[f"--autoscaler={patient.namespace}/scaler"])
        patient.expect("expanders warning", "restart unchecked ... No pod", flags=["--autoscaler=second"])
    finally:
        patient.delete("deployments", "second")
    patient.delete("deployments", "scaler")
    first, *others = patient.complaints()
    assert first.startswith(
        f"autoscaler error: Namespace {patient.namespace} has no Deployment of the autoscaler"
    )
    assert {each.split()[1] for each in others} == {"unchecked:"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--status-config-map-name=other"], f"writes other, and we read {STATUS} ... statusConfigMap=other"),
        (["--write-status-configmap=false"], "writes no status"),
        (["--cloud-provider=clusterapi", "--kubeconfig=/etc/workload"], "workloadCluster.kubeconfigSecret"),
    ],
)
def test_a_status_that_does_not_reach_us_is_an_error_once_the_policy_needs_it(patient, flags, words):
    patient.put_autoscaler(*flags)
    patient.expect(f"status warning ... {words}")
    patient.configure("failover: auto")
    patient.expect(f"status error ... {words}")


def test_the_autoscalers_namespace_is_kube_system_unless_its_flag_says_otherwise(patient):
    patient.put_autoscaler(without=["namespace"])
    patient.expect(f"status warning ... in namespace kube-system ... --namespace={patient.namespace}")


def test_the_statuss_name_comes_from_both_deployments(patient):
    patient.delete("configmaps", STATUS)
    patient.expect(f"status warning ... There is no ConfigMap {STATUS}")
    patient.put_autoscaler("--status-config-map-name=other")
    patient.put_ours("--status-configmap=other")
    patient.put_status(name="other")
    patient.expect()


def test_a_status_that_is_old_or_is_none(patient):
    patient.put_status(age=3600)
    patient.expect("status warning ... last written 1h")
    patient.put_autoscaler("--scan-interval=30m")
    patient.expect("status warning ... --scan-interval")
    patient.put_data(STATUS, status="fine")
    patient.expect("status warning ... cannot be read")
