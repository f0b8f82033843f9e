"""The service runs with the installed Deployment's arguments and its ServiceAccount's token."""

import json
import ssl

from tests.chart.pod import Pod, presented_certificate
from tests.chart.release import CONFIGMAP, EVERYTHING
from tests.support.server import run_cli
from tests.support.waiting import wait_for_value, wait_until

GROUPS = ["on-demand", "spot"]
ON_LOOPBACK = {"tls": {"extraNames": ["127.0.0.1"]}}


def event_reasons(release):
    events = release.cluster.api("GET", f"/api/v1/namespaces/{release.namespace}/events")["items"]
    return {event["reason"] for event in events}


def test_default_install_passes_its_probes_and_serves_the_name_in_notes(release, start):
    release.kubectl("create", "configmap", CONFIGMAP, "--from-literal=priorities=10: [spot]")
    release.install()
    server, pod = start()
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.probe(pod.container[probe]["httpGet"]["path"]) == 200

    host = release.autoscaler_values()["extraArgs"]["grpc-expander-url"].removesuffix(":7000")
    assert presented_certificate(server, server.certs.ca.read_bytes(), host)
    request = {"options": [{"nodeGroupId": group, "nodeCount": 1} for group in GROUPS]}
    wait_for_value(lambda: server.post_json("/v1/best-options", request)["options"], request["options"][1:])
    assert server.stop() == 0
    lines = [json.loads(line) for line in server.log().splitlines()]
    assert ["spot"] in [line.get("chosen") for line in lines]


def test_everything_on_needs_no_more_than_the_chart_grants(release, start):
    release.put_secret("api-token", {"secret": "open-sesame-0123456789"})
    release.install({**EVERYTHING, **ON_LOOPBACK})
    server, pod = start()
    wait_for_value(lambda: server.best_options(GROUPS), ["spot"])
    wait_until(lambda: "PriorityConfigMapLoaded" in event_reasons(release), "the event")

    assert server.get("/v1/config").status == 401
    assert server.get("/v1/config", {"Authorization": "Bearer open-sesame-0123456789"}).status == 200
    journal = pod.path("/var/lib/priority-expander/journal.jsonl")
    wait_until(lambda: journal.exists() and "spot" in journal.read_text(), "the journal")
    token = release.cluster.token(release.namespace, pod.spec["serviceAccountName"])
    assert release.cluster.api("GET", "/api/v1/nodes", token=token)["kind"] == "NodeList"
    assert "forbidden" not in server.log().lower()


def test_an_upgrade_of_priorities_applies_without_a_rollout(release, start):
    release.install({"priorities": {10: ["spot"]}, **ON_LOOPBACK})
    server, _ = start()
    wait_for_value(lambda: server.best_options(GROUPS), ["spot"])
    release.install({"priorities": "10: [on-demand]", **ON_LOOPBACK})
    wait_for_value(lambda: server.best_options(GROUPS), ["on-demand"])
    assert release.get("deployment")["metadata"]["generation"] == 1


def test_shadow_decides_and_returns_every_option(release, start):
    release.install({"priorities": {10: ["spot"]}, "shadow": True, **ON_LOOPBACK})
    server, _ = start()
    wait_until(lambda: server.get_json("/v1/config")["revision"], "the ConfigMap")
    assert server.best_options(GROUPS) == GROUPS
    wait_for_value(lambda: server.metric("decisions_total", outcome="matched"), 1)


def test_helm_test_passes_only_while_the_server_answers(release, start, tmp_path):
    release.install(ON_LOOPBACK)
    server, _ = start()
    command, address, *flags = Pod(release, release.test_pod()["spec"], tmp_path / "test-pod").args
    assert address == release.autoscaler_values()["extraArgs"]["grpc-expander-url"]
    assert run_cli(command, server.grpc_address, *flags).returncode == 0
    server.stop()
    assert run_cli(command, server.grpc_address, *flags).returncode == 1


def test_an_existing_secret_rotates_without_a_restart(release, start, certs):
    def publish():
        release.put_secret(
            "mine", {path.name: path.read_text() for path in (certs.ca, certs.cert, certs.key)}
        )
        return ssl.PEM_cert_to_DER_cert(certs.cert.read_text())

    def presented():
        return presented_certificate(server, certs.ca.read_bytes(), "localhost")

    first = publish()
    release.install({"tls": {"existingSecret": "mine"}})
    server, pod = start()
    assert presented() == first

    certs.issue()
    second = publish()
    pod.sync_volumes()
    wait_for_value(presented, second)
