"""The model's providers behave as the real ones do."""

from dataclasses import replace
from math import inf
from random import Random

import pytest

from benchmarks.simulation import HOUR, MINUTE
from benchmarks.simulation.baselines import BuiltIn
from benchmarks.simulation.cloud import ON_DEMAND, Cloud, Failure, Outage
from benchmarks.simulation.clouds import (
    AWS_ZONES,
    AZURE_ZONES,
    GCE_ZONES,
    NO_AZURE_ZONE,
    aws,
    azure,
    cluster_api,
    digital_ocean,
    gce,
)
from benchmarks.simulation.cluster import Reclaim, Scenario, simulate
from benchmarks.simulation.pods import Needs, Pod
from benchmarks.simulation.provider import ZONE
from benchmarks.simulation.provider_cases import CASES
from benchmarks.simulation.samples import SAMPLE_LABEL, sample_of
from benchmarks.simulation.settings import V1_36
from benchmarks.simulation.status import group_status

ON_AWS = aws("spot", "m6i.xlarge", AWS_ZONES)
ON_AZURE = azure("spot", "Standard_D4s_v5", AZURE_ZONES)
ON_GCE = gce("spot", "n2-standard-4", GCE_ZONES[0])
ON_CLUSTER_API = cluster_api("spot", "m1.xlarge", "zone-a")
ONE_POD = (Pod("pod", 0, inf),)


def watch(groups, failure=None, pods=ONE_POD, outage_end=inf, seed=0, **rest):
    """The run, and what the status said of the first group, by time."""
    statuses = {}

    class Watching(BuiltIn):
        def see_status(self, reports, now):
            statuses[now] = group_status(reports[0])

    outages = [Outage(groups[:1], failure, end=outage_end)] if failure else []
    scenario = Scenario(groups, pods, outages, nodes_go_with_pods=False, length=HOUR // 2, **rest)
    return simulate(scenario, Watching, seed, V1_36), statuses


def samples(cloud, group, since):
    return [sample_of(cloud, group.name, now) for now in range(since, since + 5 * MINUTE, 10)]


@pytest.mark.parametrize(
    ("group", "zones"),
    [
        (ON_AWS, AWS_ZONES[:1]),
        (ON_AZURE, AZURE_ZONES),
        (azure("spot", "Standard_D4s_v5", NO_AZURE_ZONE), ["0"]),
        (ON_GCE, GCE_ZONES[:1]),
        (ON_CLUSTER_API, [None]),
    ],
)
def test_the_zones_that_a_template_shows(group, zones):
    templates = samples(Cloud([group], [], Random(0)), group, 0)
    assert {each.labels.get(ZONE) for each in templates} == set(zones)
    assert not any(each.provider_id for each in templates)


def test_the_sample_is_any_settled_node_and_stays_one_when_all_have_gone():
    cloud = Cloud([ON_AWS], [], Random(0))
    cloud.order(ON_AWS.name, 3, 0)
    assert "cluster-name" in sample_of(cloud, ON_AWS.name, 150).labels
    nodes = samples(cloud, ON_AWS, 4 * MINUTE)
    assert {each.labels[ZONE] for each in nodes} == set(AWS_ZONES)
    assert len({each.provider_id for each in nodes}) == 3
    assert not any("cluster-name" in each.labels for each in nodes)
    cloud.delete(cloud.history, 10 * MINUTE)
    (last,) = {each.provider_id for each in samples(cloud, ON_AWS, HOUR)}
    assert last.startswith("aws:///us-east-1")


@pytest.mark.parametrize(
    ("group", "code"), [(ON_AWS, "placeholder-cannot-be-fulfilled"), (ON_GCE, "RESOURCE_POOL_EXHAUSTED")]
)
def test_a_shortage_is_reported_after_a_minute(group, code):
    _, statuses = watch((group,), Failure.REPORTED)
    assert statuses[60].is_growing
    assert statuses[70].failure.startswith(f"Backoff ({code}: ")
    assert statuses[70].target == 0


def test_azure_refuses_at_once_in_words_that_also_name_a_conflict():
    run, statuses = watch((ON_AZURE,), Failure.REFUSED)
    assert "409 Conflict\nERROR CODE: SkuNotAvailable" in statuses[0].failure
    assert not any(each.target or each.is_growing for each in statuses.values())
    assert [each.at // MINUTE for each in run.scale_ups] == [0, 5, 15]


def test_an_order_that_azure_takes_back_causes_no_backoff():
    other = azure("spot-b", "Standard_D4s_v4", AZURE_ZONES)
    run, statuses = watch((ON_AZURE, other), Failure.TAKEN_BACK, seed=2)
    assert [(each.at, each.group) for each in run.scale_ups] == [(0, ON_AZURE.name), (70, other.name)]
    assert (statuses[60].target, statuses[60].scale_up) == (1, "InProgress")
    assert (statuses[70].target, statuses[70].scale_up) == (0, "NoActivity")
    assert not any(each.failure for each in statuses.values())


def test_the_status_hides_it_when_the_same_group_is_ordered_again():
    run, statuses = watch((ON_AZURE,), Failure.TAKEN_BACK)
    assert len(run.scale_ups) > 20
    assert len(set(statuses.values())) == 1


def test_cluster_api_says_nothing_until_the_timeout():
    _, statuses = watch((ON_CLUSTER_API,), Failure.SILENT)
    assert all(each.is_growing for now, each in statuses.items() if now <= 15 * MINUTE)


@pytest.mark.parametrize(("group", "scale_ups"), [(ON_AWS, 1), (ON_AZURE, 2)])
def test_only_aws_replaces_a_lost_node_by_itself(group, scale_ups):
    pods = [Pod("pod", 0, 3 * MINUTE), Pod("later", 9 * MINUTE)]
    run, _ = watch((group,), pods=pods, reclaims=[Reclaim(6 * MINUTE, group.name)])
    assert len(run.placements) == 2
    assert len(run.scale_ups) == scale_ups


def test_a_group_below_its_minimum_keeps_a_failed_order_that_nobody_waits_for():
    groups = (replace(ON_AWS, min_size=1), aws(ON_DEMAND, "m6i.xlarge", AWS_ZONES))
    run, statuses = watch(
        groups, Failure.REPORTED, outage_end=10 * MINUTE, reclaims=[Reclaim(60, ON_AWS.name)]
    )
    assert [each.group for each in run.scale_ups] == [each.name for each in groups]
    late = statuses[5 * MINUTE]
    assert (late.target, late.ready, late.min_size, late.scale_up) == (2, 0, 1, "Backoff")
    assert statuses[13 * MINUTE].ready == 2


@pytest.mark.parametrize(
    ("group", "key", "runs"),
    [
        (ON_AWS, "eks.amazonaws.com/nodegroup", True),
        (ON_AWS, "cluster-name", False),
        (ON_AWS, SAMPLE_LABEL, False),
        (ON_AZURE, "aks-managed-poolName", False),
    ],
)
def test_a_pod_that_fits_the_template_gets_a_node_but_runs_only_if_that_has_its_label(group, key, runs):
    value = sample_of(Cloud([group], [], Random(0)), group.name, 0).labels[key]
    run, _ = watch((group,), pods=[Pod("pod", 0, needs=Needs(selector=frozenset({(key, value)})))])
    assert run.scale_ups
    assert bool(run.placements) is runs


def test_a_pod_that_asks_for_one_nodes_label_fits_none_of_the_nodes_that_it_causes():
    group = replace(digital_ocean("spot", "s-4vcpu-8gb", "fra1"), min_size=1)
    needs = Needs(selector=frozenset({("doks.digitalocean.com/node-id", "node-0")}))
    run, _ = watch((group,), pods=[*ONE_POD, Pod("choosy", 10, needs=needs)])
    assert run.scale_ups
    assert [each.pod for each in run.placements] == list(ONE_POD)


@pytest.mark.parametrize("name", CASES)
def test_each_case_meets_its_goals(name):
    for goal, built_in, ours in CASES[name].results():
        assert ours <= (built_in if goal.at_most is None else goal.at_most), goal.what
