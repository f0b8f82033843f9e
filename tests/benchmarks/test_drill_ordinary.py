"""How the drills draw and measure an ordinary cluster."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks import ordinary
from benchmarks.drill import moving
from benchmarks.drill.apps import Apps
from benchmarks.drill.buyers import Buyers
from benchmarks.drill.clock import Clock
from benchmarks.drill.cloud import Cloud
from benchmarks.drill.drills import IN_EVERY_ZONE
from benchmarks.drill.manifests import APP_LABEL
from benchmarks.drill.report import Node, Reading, Result
from benchmarks.drill.simulated import Simulated
from benchmarks.drill.workload import Pod
from benchmarks.ordinary import App
from expander.core.model.marks import marks


@pytest.mark.parametrize("seed", range(5))
def test_each_seed_draws_other_workloads_with_every_constraint(seed):
    apps = ordinary.draw(seed)
    assert apps == ordinary.draw(seed) != ordinary.draw(seed + 1)
    for trait in ("spreads_over_zones", "one_per_node", "has_empty_dir", "zone", "volume_zones", "minutes"):
        assert any(getattr(app, trait) for app in apps), trait
    assert sum(not app.can_move for app in apps) == 3
    assert not any(app.can_move for app in ordinary.draw_immovable(seed))


def test_prices_rise_with_the_speed_so_that_the_report_is_in_the_drills_money():
    assert Clock(30).shorten({"prices": [{"hourly": 0.06}]}) == {"prices": [{"hourly": 1.8}]}


MOVED = Result(
    minutes=140,
    late=0,
    outage_ended=20,
    apps=[
        App("web", 2, 500, 500),
        App("ledger", 1, 500, 500, selects_on_demand=True),
        App("backfill", 1, 500, 500, "Job", minutes=60),
    ],
    pods=[
        Pod(0, False, 3, "packed", 22, "web"),
        Pod(22, True, 22, "drained", 50, "web"),
        Pod(50, True, 50, "room", app="web"),
        Pod(0, False, 3, "drained", 50, "web"),
        Pod(50, True, 50, "surplus", 90, "web"),
        Pod(90, True, 90, "room", app="web"),
        Pod(0, False, 3, "stays", app="ledger"),
        Pod(0, False, 3, "job", 63, "backfill", finished=True),
    ],
    nodes=[
        Node("packed", "on-demand", 3, 22, "on-demand-a"),
        Node("drained", "on-demand", 3, 50, "on-demand-a"),
        Node("job", "on-demand", 3, 80, "on-demand-a"),
        Node("stays", "on-demand", 3, 140, "on-demand-b"),
        Node("room", "spot", 30, 140, "spot-a", "probe"),
        Node("surplus", "spot", 40, 90, "spot-b", "move-back"),
        Node("idle", "spot", 40, 60, "spot-c", "move-back"),
    ],
    readings=[Reading(140, 0.5, 2)],
    status="stays: the pod shop/ledger-5d8f9-x2x4k selects on-demand",
)


def test_the_whole_run_and_the_move_are_counted_apart():
    whole, move = moving.figures(MOVED), moving.figures_of_the_move(MOVED)
    assert [*whole.values()] == ["4", "4", "1", "1", "4", "2", "4", "2 (50%)", "1", "finished", "1.02", "0.0"]
    assert [*move.values()] == ["30", "3", "3", "1", "3", "1 (25%)", "140: 0.50, 0.09", "2", "ledger"]


def test_the_saving_is_negative_at_first_and_ends_when_the_group_grows_again():
    assert moving.saved_by(MOVED, 50) == pytest.approx(-40 / 60 * 0.06)
    grown = replace(MOVED, nodes=[*MOVED.nodes, Node("new", "on-demand", 110, 140, "on-demand-a")])
    assert moving.saved_by(grown, 140) == pytest.approx((60 * 0.18 - 180 * 0.06) / 60)


def pod_event(uid, labels, **spec):
    metadata = {"uid": uid, "name": "same", "namespace": "shop", "labels": labels}
    return {"metadata": metadata, "spec": spec, "status": {}}


def test_a_placeholders_pod_explains_one_order_of_its_own_group():
    cloud = Cloud(IN_EVERY_ZONE, [], lambda: 0)
    buyers = Buyers(Simulated(cloud, Clock(1)))
    buyers.pod_changed(pod_event("1", marks("probe", "order", "spot-a")), gone=False)
    for group in ("spot-b", "spot-a", "spot-a"):
        cloud.order(group, 1)
        buyers.follow_cloud()
    assert [buyers.purposes.get(each) for each in cloud.history[-3:]] == [None, "probe", None]


def test_a_job_that_is_evicted_starts_over():
    calls, time = [], SimpleNamespace(minute=0)
    cluster, clock = (
        SimpleNamespace(api=lambda *call: calls.append(call)),
        SimpleNamespace(now=lambda: time.minute),
    )
    apps = Apps(cluster, MOVED.apps, Simulated(Cloud([], [], clock.now), clock), clock)
    first, second = (pod_event(uid, {APP_LABEL: "backfill"}, nodeName="node") for uid in "12")
    for pod, gone, minute in ((first, False, 3), (first, True, 30), (second, False, 31)):
        apps.pod_changed(pod, gone, minute)
    for time.minute, finished in ((90, 0), (91, 1)):
        apps.finish_jobs()
        assert (len(calls), apps.are_at_rest()) == (finished, bool(finished))
    assert calls[0][2] == {"status": {"phase": "Succeeded"}, "metadata": {"uid": "2"}}
    assert moving.fate_of_the_job(replace(MOVED, pods=[*apps.pods.values()])) == "evicted at 30"
