"""Whether a NetworkPolicy limits who can call."""

import pytest

from tests.chart.release import render

PEERS = [{"podSelector": {"matchLabels": {"app": "autoscaler"}}}]


def test_without_one_any_pod_can(patient):
    patient.delete("networkpolicies", "callers")
    patient.expect("callers warning ... No NetworkPolicy ... networkPolicy.enabled=true")


def test_the_charts_own_will_do(patient):
    spec = render({"networkPolicy": {"enabled": True}}).one("NetworkPolicy")["spec"]
    patient.put_network_policy(spec["ingress"], spec["podSelector"])
    patient.expect()


@pytest.mark.parametrize(
    ("ingress", "selector", "words"),
    [
        ([{"from": PEERS}], {"matchLabels": {"app": "other"}}, "No NetworkPolicy"),
        ([{"from": PEERS}, {"ports": [{"port": "grpc"}]}], {}, "opens our gRPC port to all"),
        ([{"from": [{"namespaceSelector": {}}], "ports": [{"port": 6000, "endPort": 8000}]}], {}, "to all"),
        ([{"from": [{"ipBlock": {"cidr": "0.0.0.0/0"}}]}], {}, "to all"),
        ([{"from": PEERS}, {"ports": [{"port": 8081}]}], {}, None),
    ],
)
def test_one_that_misses_our_pods_or_admits_everyone_will_not(patient, ingress, selector, words):
    patient.put_network_policy(ingress, selector)
    patient.expect(*([f"callers warning ... {words}"] if words else []))
