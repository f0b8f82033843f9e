"""What the values render to. No cluster is needed."""

import json
import re
import subprocess
from importlib.metadata import version

import pytest
import yaml

from tests.chart.release import CHART, EVERYTHING, Rejected, render
from tests.support import ROOT
from tests.support.server import isolated_env, run_cli
from tests.support.tools import tool

DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())


def selects(selector, labels):
    return selector.items() <= labels.items()


def test_lint_finds_nothing():
    result = subprocess.run(
        [tool("helm"), "lint", "--strict", CHART], env=isolated_env(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def test_default_image_tag_is_the_version_of_the_package():
    assert render().container["image"] == f"priority-expander:{version('priority-expander')}"


def test_digest_wins_over_tag():
    digest = "sha256:" + "a" * 64
    image = {"repository": "mine", "tag": "1", "digest": digest}
    assert render({"image": image}).container["image"] == f"mine@{digest}"


def test_default_is_namespaced_and_has_no_configmap_but_the_state():
    manifests = render(None, "--skip-tests")
    assert {manifest["kind"] for manifest in manifests} == {
        *("Deployment", "Service", "Secret", "PodDisruptionBudget", "NetworkPolicy"),
        *("ServiceAccount", "Role", "RoleBinding", "ConfigMap"),
    }
    assert manifests.all("ConfigMap") == []
    assert {manifest["metadata"]["namespace"] for manifest in manifests} == {"kube-system"}
    assert manifests.one("Role")["rules"] == [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch"]},
        {
            "apiGroups": [""],
            "resources": ["configmaps"],
            "resourceNames": ["priority-expander-state"],
            "verbs": ["patch"],
        },
    ]


def test_watch_nodes_adds_the_flag_and_one_cluster_role_per_namespace():
    here, there = (render({"watchNodes": True}, namespace=namespace) for namespace in ("a", "b"))
    assert "--watch-nodes" in here.container["args"]
    assert here.one("ClusterRole")["rules"] == [
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]}
    ]
    assert here.one("ClusterRole")["metadata"]["name"] != there.one("ClusterRole")["metadata"]["name"]


@pytest.mark.parametrize(("replicas", "budgets"), [(1, 0), (2, 1)])
def test_disruption_budget_only_above_one_replica(replicas, budgets):
    assert len(render({"replicaCount": replicas}).all("PodDisruptionBudget")) == budgets


def test_selectors_take_the_server_and_not_the_test_pod():
    manifests = render({**EVERYTHING, "podLabels": {"app.kubernetes.io/name": "other", "team": "a"}})
    for selector in (
        manifests.one("Service")["spec"]["selector"],
        manifests.one("PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        manifests.one("NetworkPolicy")["spec"]["podSelector"]["matchLabels"],
        manifests.pod["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"],
    ):
        assert selects(selector, manifests.pod["metadata"]["labels"])
        assert not selects(selector, manifests.one("Pod")["metadata"]["labels"])


@pytest.mark.parametrize(("address", "host"), [("0.0.0.0", "0.0.0.0"), ("::", "[::]")])
def test_service_ports_lead_to_the_listeners(address, host):
    manifests = render({**EVERYTHING, "listenAddress": address, "service": {"port": 443}})
    ports = {port["name"]: port["containerPort"] for port in manifests.container["ports"]}
    targets = {port["port"]: ports[port["targetPort"]] for port in manifests.one("Service")["spec"]["ports"]}
    assert {
        f"--grpc-listen={host}:{targets[443]}",
        f"--http-listen={host}:{targets[8080]}",
        f"--health-listen={host}:{targets[8081]}",
    } <= set(manifests.container["args"])


def test_http_stays_on_loopback_without_a_token():
    manifests = render()
    assert "--http-listen=127.0.0.1:8080" in manifests.container["args"]
    assert [port["name"] for port in manifests.one("Service")["spec"]["ports"]] == ["grpc", "metrics"]


def test_service_links_cannot_set_our_flags():
    manifests = render()
    assert manifests.pod["spec"]["enableServiceLinks"] is False
    assert manifests.one("Pod")["spec"]["enableServiceLinks"] is False


def memory_limit_mib(values):
    return int(render(values).container["resources"]["limits"]["memory"].removesuffix("Mi"))


def test_memory_limit_follows_the_largest_request_the_node_cache_and_placeholders():
    small = memory_limit_mib({"maxRequestBytes": 100 * 2**20})
    # Receiving a request takes four to five times its size.
    assert memory_limit_mib({"maxRequestBytes": 200 * 2**20}) >= small + 500
    assert memory_limit_mib({"maxRequestBytes": 100 * 2**20, "watchNodes": True}) > small
    assert memory_limit_mib({"maxRequestBytes": 100 * 2**20, "placeholders": {"enabled": True}}) > small


def test_a_memory_limit_of_the_users_wins():
    limits = render({"resources": {"limits": {"memory": "300Mi"}}}).container["resources"]["limits"]
    assert limits == {"memory": "300Mi"}


def test_large_numbers_stay_integers():
    args = render({"maxRequestBytes": 10**9, "journal": {"enabled": True, "maxBytes": 10**8}}).container[
        "args"
    ]
    assert {"--max-request-bytes=1000000000", "--journal-max-bytes=100000000"} <= set(args)


def test_priorities_as_a_map_keep_integer_keys():
    priorities = {10_000_000: [r"^eks-\d+: #x", "*"], 5: ["true"], 0: [], -1: [".*"]}
    assert (
        yaml.safe_load(render({"priorities": priorities}).one("ConfigMap")["data"]["priorities"])
        == priorities
    )


@pytest.mark.parametrize("text", ["10: [a]", "  10:\n  - a  # why\n\n", "---\n10: ['{{ a }}']\n"])
def test_strings_reach_the_configmap_unchanged(text):
    assert render({"priorities": text, "policy": text}).one("ConfigMap")["data"] == {
        "priorities": text,
        "policy": text,
    }


def test_maps_render_to_a_configmap_without_problems():
    policy = {
        "version": 1,
        "classes": {"spot": {"capacityType": "spot"}, "reserved": {"name": ["^r-"]}},
        "tiers": [{"use": "reserved", "upTo": 1_000_000}, "spot"],
        "failover": {},
        "tieBreakers": ["cheapest"],
        "prices": [{"capacityType": "spot", "hourly": 0.00001}],
    }
    configmap = render({"priorities": EVERYTHING["priorities"], "policy": policy}).one("ConfigMap")
    assert yaml.safe_load(configmap["data"]["policy"])["failover"] == {}
    result = run_cli("check", "-", "--format=json", input=json.dumps(configmap))
    assert json.loads(result.stdout)["problems"] == []


def test_configuration_does_not_touch_the_pods():
    assert render({"priorities": "1: [a]"}).pod == render({"policy": {"version": 1}}).pod


def test_by_default_only_our_namespace_may_call_and_any_pod_may_scrape():
    calls, scrapes = render().one("NetworkPolicy")["spec"]["ingress"]
    assert calls["ports"] == [{"port": "grpc"}]
    assert {"podSelector": {}} in calls["from"]
    assert {key for peer in calls["from"] for key in peer} == {"podSelector"}
    assert scrapes == {"ports": [{"port": "metrics"}], "from": [{"namespaceSelector": {}}]}


def test_an_empty_list_of_peers_admits_nobody_but_the_test_pod():
    nobody = {"grpcFrom": [], "metricsFrom": [], "httpFrom": []}
    manifests = render({**EVERYTHING, "networkPolicy": nobody})
    (rule,) = manifests.one("NetworkPolicy")["spec"]["ingress"]
    (peer,) = rule["from"]
    assert rule["ports"] == [{"port": "grpc"}]
    assert selects(peer["podSelector"]["matchLabels"], manifests.one("Pod")["metadata"]["labels"])


def test_service_monitor_finds_the_metrics_port():
    manifests = render({"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}})
    monitor, service = manifests.one("ServiceMonitor"), manifests.one("Service")
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert selects(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"])
    assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"shadows": True}, "shadows"),
        ({"tls": {"certManager": {"enable": True}}}, "enable"),
        ({"shadow": "yes"}, "shadow"),
        ({"priorities": {"high": ["a"]}}, "high"),
        ({"priorities": {10: "a"}}, "array"),
        ({"maxRequestBytes": "256Mi"}, "maxRequestBytes"),
        ({"tls": {"existingSecret": "a", "certManager": {"enabled": True}}}, "not both"),
        ({"placeholders": {"enabled": True, "createNamespace": False}}, "needs placeholders.namespace"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name is required"),
    ],
)
def test_mistakes_are_refused_by_name(values, message):
    with pytest.raises(Rejected, match=message):
        render(values)


def test_schema_and_values_list_the_same_keys():
    def compare(schema, values):
        assert schema["additionalProperties"] is False
        assert set(schema["properties"]) == set(values)
        for key, value in values.items():
            if value and "properties" in schema["properties"][key]:
                compare(schema["properties"][key], value)

    from_a_parent_chart = {"global": {}, "enabled": True}
    compare(json.loads((CHART / "values.schema.json").read_text()), DEFAULTS | from_a_parent_chart)


def test_every_value_is_in_the_docs():
    section = (ROOT / "docs/reference.md").read_text().split("\n## Chart values\n")[1].split("\n## ")[0]
    documented = set(re.findall(r"`(\w+)[.`]", section))
    assert set(DEFAULTS) - documented == set()
