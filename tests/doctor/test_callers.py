"""Whether a NetworkPolicy limits who can call, and admits the autoscaler."""

import pytest

PEERS = [{"podSelector": {"matchLabels": {"app": "scaler"}}}]


def test_without_one_any_pod_can(patient):
    patient.delete("networkpolicies", "priority-expander")
    patient.expect("callers warning ... No NetworkPolicy ... networkPolicy.enabled=true")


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


def named(namespace):
    return {"matchLabels": {"kubernetes.io/metadata.name": namespace}}


def test_the_charts_default_shuts_out_an_autoscaler_on_the_host_network(patient):
    patient.put_autoscaler(hostNetwork=True, dnsPolicy="ClusterFirstWithHostNet")
    patient.expect("callers error ... shuts the autoscaler out ... host network ... ipBlock")
    patient.put_network_policy([{"from": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]}])
    patient.expect()


@pytest.mark.parametrize(
    ("peers", "expected"),
    [
        ([{"podSelector": {"matchLabels": {"app": "other"}}}], "error ... networkPolicy.grpcFrom"),
        ([{"namespaceSelector": named("other")}], "error"),
        ([{"namespaceSelector": {}, **PEERS[0]}], None),
        ([{"namespaceSelector": {"matchLabels": {"team": "platform"}}}], "unchecked ... namespace's labels"),
        ([{"namespaceSelector": {"matchLabels": {"team": "platform"}}}, *PEERS], None),
        ([{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.2.0/24"]}}], "error"),
        ([{"ipBlock": {"cidr": "fd00::/8"}}, {"ipBlock": {"cidr": "10.2.0.0/16"}}], "error"),
    ],
)
def test_whether_the_autoscaler_is_among_those_admitted(patient, peers, expected):
    patient.put_network_policy([{"from": peers}])
    patient.expect(*([f"callers {expected}"] if expected else []))


def test_one_that_opens_only_another_port_shuts_everyone_out(patient):
    patient.put_network_policy([{"from": PEERS, "ports": [{"port": "metrics"}]}])
    patient.expect("callers error")
