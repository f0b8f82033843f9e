"""The rights of our replicas, and those of the person who runs doctor."""

from tests.chart.release import EVERYTHING, Release
from tests.doctor.patient import STATE, Patient
from tests.support.server import free_port
from tests.support.waiting import wait_for_value


def test_replicas_that_are_not_ready_or_not_there(patient):
    patient.put_ours(ready=0)
    patient.expect("replicas error ... 0 of 2 ... describe deployment priority-expander")
    patient.delete("deployments", "priority-expander")
    assert "replicas error: " in patient.complaints()[0]


def test_a_state_that_is_missing_or_garbled(patient):
    patient.delete("configmaps", STATE)
    patient.expect(f"state warning ... create configmap {STATE}")
    patient.put_data(STATE, **{"state.json": "{"})
    patient.expect("state unchecked ... cannot be read", "mixed-groups unchecked ... cannot be read")


def test_each_flag_brings_its_own_rights(patient):
    patient.put_ours(
        "--watch-nodes", "--placeholders", "--placeholder-namespace=own", "--state-configmap=other"
    )
    patient.expect(
        "rights error ... may not: patch configmaps other, list nodes in all namespaces, watch nodes ... list jobs in own"
        " ... list pods in all namespaces, list persistentvolumes in all namespaces, list poddisruptionbudgets in all",
        "state warning",
    )


def test_the_chart_grants_all_that_is_asked_for(cluster):
    patient = Patient(
        Release(cluster), EVERYTHING | {"placeholders": {"enabled": True, "namespace": "of-the-patient"}}
    )
    patient.heal()
    wait_for_value(patient.complaints, [])

    patient.release.kubectl("delete", "clusterrolebinding", f"{patient.namespace}:priority-expander")
    wait_for_value(lambda: "list pods in all namespaces" in "".join(patient.complaints()), True)

    patient.release.kubectl("delete", "rolebinding", "priority-expander")
    lost = f"list configmaps, watch configmaps, create events, patch events, patch configmaps {STATE}"
    wait_for_value(lambda: lost in "".join(patient.complaints()), True)


def test_what_the_user_may_not_read_is_unchecked_and_the_rest_is_checked(patient):
    patient.put_autoscaler("--expander=priority")
    patient.release.kubectl("create", "serviceaccount", "viewer")
    kubeconfig = patient.cluster.service_account_kubeconfig(patient.namespace, "viewer")
    found = patient.complaints(kubeconfig=kubeconfig)
    assert {each.split()[1] for each in found} == {"unchecked:"}
    assert [patient.doctor(*flags, kubeconfig=kubeconfig).exit_code for flags in ([], ["--strict"])] == [0, 1]

    resources = "--resource=deployments,services,networkpolicies,pods,configmaps"
    patient.release.kubectl("create", "role", "viewer", "--verb=get,list", resources)
    account = f"--serviceaccount={patient.namespace}:viewer"
    patient.release.kubectl("create", "rolebinding", "viewer", "--role=viewer", account)
    wait_for_value(lambda: len(patient.complaints(kubeconfig=kubeconfig)), 4)
    patient.expect(
        "rights unchecked: You may not create subjectaccessreviews",
        "expanders error",
        "certificate unchecked: You may not get secrets/priority-expander-tls",
        "restart unchecked",
        kubeconfig=kubeconfig,
    )


def test_a_cluster_that_does_not_answer_is_not_a_clean_bill(patient):
    kubeconfig = patient.cluster.write_kubeconfig({"token": "any"}, url=f"https://127.0.0.1:{free_port()}")
    result = patient.doctor(kubeconfig=kubeconfig)
    assert (result.exit_code, "no answer from the API server" in result.stderr) == (1, True)
