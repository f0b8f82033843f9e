"""The check `balancing`, on the labels that real providers give their groups."""

from dataclasses import fields

import pytest

from expander.core.config.revision import validate_data
from expander.core.doctor import examine
from expander.core.doctor.facts import Facts
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Unknown
from expander.core.model.request import Node

AWS, AZURE, GCE = (f"--cloud-provider={name}" for name in ("aws", "azure", "gce"))
HETZNER, CLUSTER_API = "--cloud-provider=hetzner", "--cloud-provider=clusterapi"
EVERYWHERE = [
    "kubernetes.io/hostname",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
]
IGNORED = {
    AWS: [
        "lifecycle",
        "eks.amazonaws.com/nodegroup",
        "alpha.eksctl.io/nodegroup-name",
        "alpha.eksctl.io/instance-id",
        "k8s.amazonaws.com/eniConfig",
        "topology.ebs.csi.aws.com/zone",
        "topology.k8s.aws/zone-id",
    ],
    AZURE: [
        "agentpool",
        "poolName",
        "aksEngineVersion",
        "creationSource",
        "resourceNameSuffix",
        "kubernetes.azure.com/agentpool",
        "kubernetes.azure.com/node-image-version",
        "kubernetes.azure.com/consolidated-additional-properties",
        "topology.disk.csi.azure.com/zone",
    ],
    GCE: ["topology.gke.io/zone"],
}


def verdict(spot, on_demand, *flags):
    container = {"image": "cluster-autoscaler:v1.36.1", "args": ["--balance-similar-node-groups", *flags]}
    deployment = {
        "metadata": {"name": "autoscaler", "namespace": "kube-system"},
        "spec": {"template": {"spec": {"containers": [container], "dnsPolicy": "ClusterFirst"}}},
    }
    unread = {field.name: Unknown("Not read.", "") for field in fields(Facts)}
    read = {
        "now": 0,
        "autoscaler": Program(deployment, container),
        "configuration": validate_data({"priorities": "50: [spot]\n10: [on-demand]"}),
        "nodes": {"spot": Node(labels=spot), "on-demand": Node(labels=on_demand)},
    }
    return dict(examine(Facts(**unread | read)))["balancing"][0]


def differing_in(keys):
    return dict.fromkeys(keys, "one"), dict.fromkeys(keys, "another")


@pytest.mark.parametrize("provider", [*IGNORED, HETZNER, CLUSTER_API])
def test_each_provider_ignores_the_common_labels_and_only_its_own(provider):
    assert verdict(*differing_in([*EVERYWHERE, *IGNORED.get(provider, ())]), provider) == "warning"
    for key in (key for other, keys in IGNORED.items() if other != provider for key in keys):
        assert verdict(*differing_in([key]), provider) == "ok", key


def test_an_image_built_for_one_provider_needs_no_flag():
    assert verdict(*differing_in(["lifecycle"])) == "warning"
    assert verdict(*differing_in(["tier"])) == "ok"


@pytest.mark.parametrize(
    ("provider", "keys"),
    [
        (AWS, ["lifecycle", "eks.amazonaws.com/nodegroup", "nodegroup-name"]),
        (AZURE, ["agentpool", "aks-managed-poolName", "aks-managed-resourceNameSuffix", "max"]),
        (HETZNER, ["hcloud/node-group"]),
    ],
)
def test_labels_that_go_with_the_first_node_do_not_tell_tiers_apart(provider, keys):
    assert verdict(*differing_in(keys), provider) == "warning"


def test_a_template_is_not_told_from_a_node_by_what_the_provider_adds_later():
    template = {"lifecycle": "spot", "cluster-name": "shop"}
    node = {"eks.amazonaws.com/nodegroup-image": "ami-1", "k8s.io/cloud-provider-aws": "1"}
    assert verdict(template, node, AWS) == "warning"


@pytest.mark.parametrize(
    ("provider", "label"),
    [
        (AWS, {"tier": "spot"}),
        (AWS, {"node-role.kubernetes.io/batch": ""}),
        (AZURE, {"kubernetes.azure.com/scalesetpriority": "spot"}),
        (GCE, {"cloud.google.com/gke-spot": "true"}),
    ],
)
def test_a_label_that_only_one_tier_has_by_design(provider, label):
    assert verdict(label, {}, provider) == "ok"


@pytest.mark.parametrize("key", ["agentpool", "kubernetes.azure.com/agentpool"])
def test_azure_takes_groups_of_one_pool_for_alike_whatever_else_differs(key):
    groups = {key: "work", "tier": "spot"}, {key: "work", "tier": "on-demand"}
    assert verdict(*groups, AZURE) == "warning"
    assert verdict(*groups, AWS) == "ok"
    assert verdict(*groups, AZURE, "--balancing-label=tier") == "ok"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "ok"),
        (["--balancing-ignore-label=tier"], "ok"),
        (["--balancing-ignore-label=tier", "--balancing-ignore-label", "team"], "warning"),
        (["--balancing-label=size"], "warning"),
        (["--balancing-label=size", "--balancing-label=lifecycle"], "ok"),
        (["--balancing-label=size", "--balancing-label=team"], "ok"),
        (["--balancing-label=left-out-of-the-state"], "unchecked"),
    ],
)
def test_the_flags_that_choose_the_labels(flags, expected):
    spot = {"size": "m", "tier": "spot", "lifecycle": "spot", "team": "shop"}
    on_demand = {"size": "m", "tier": "on-demand", "lifecycle": "normal"}
    assert verdict(spot, on_demand, AWS, *flags) == expected
