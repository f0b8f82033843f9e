"""What `placeholders.enabled` renders to. tests/cluster/placeholders runs it."""

import pytest

from tests.chart.release import Rejected, render

ON = {"placeholders": {"enabled": True}}


def rights_to_jobs(manifests):
    return [
        role["metadata"]["namespace"]
        for role in manifests.all("Role")
        if any("jobs" in rule["resources"] for rule in role["rules"])
    ]


def test_by_default_jobs_may_be_made_only_in_a_namespace_of_their_own():
    on, off = render(ON), render()
    own = on.one("Namespace")["metadata"]
    assert own["name"] == "priority-expander-placeholders"
    assert own["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    assert f"--placeholder-namespace={own['name']}" in on.container["args"]
    assert rights_to_jobs(on) == [own["name"]]
    assert off.one("Role") in on


def test_in_the_whole_cluster_they_add_only_the_right_to_list_what_the_survey_reads():
    rules = render(ON).one("ClusterRole")["rules"]
    assert {(*rule["apiGroups"], each, *rule["verbs"]) for rule in rules for each in rule["resources"]} == {
        ("", "nodes", "list"),
        ("", "pods", "list"),
        ("", "persistentvolumes", "list"),
        ("policy", "poddisruptionbudgets", "list"),
    }


def test_they_share_the_releases_namespace_only_if_it_is_named():
    shared = render({"placeholders": {"enabled": True, "namespace": "kube-system"}})
    assert (shared.all("Namespace"), rights_to_jobs(shared)) == ([], ["kube-system"])


def test_the_image_is_the_services_own_unless_one_is_named():
    own = render({**ON, "imagePullSecrets": [{"name": "registry"}]}).container
    assert {f"--placeholder-image={own['image']}", "--placeholder-pull-secret=registry"} <= set(own["args"])
    named = render({"placeholders": {"enabled": True, "image": "busybox:1"}}).container
    assert "--placeholder-image=busybox:1" in named["args"]


@pytest.mark.parametrize("name", ["priority-expander", "a" * 53])
def test_releases_in_two_namespaces_share_nothing_and_use_no_reserved_name(name):
    releases = [render(ON, name=name, namespace=each) for each in ("system-a", "kube-b")]
    classes, namespaces = (
        {each.one(kind)["metadata"]["name"] for each in releases} for kind in ("PriorityClass", "Namespace")
    )
    assert len(classes) == len(namespaces) == 2
    assert not any(each.startswith(("system-", "kube-")) for each in classes | namespaces)
    assert max(map(len, namespaces)) <= 63


def test_it_needs_the_state():
    with pytest.raises(Rejected, match=r"needs state\.enabled"):
        render({**ON, "state": {"enabled": False}})
