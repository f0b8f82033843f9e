"""The model of the autoscaler behaves as the real one does."""

from dataclasses import replace
from math import inf
from statistics import fmean, median

import pytest

from benchmarks.simulation import HOUR, MINUTE
from benchmarks.simulation.balancing import one_zone_out, waits_in
from benchmarks.simulation.baselines import BuiltIn, Foresight
from benchmarks.simulation.burst import PODS, SHORT_TIMEOUT, Burst
from benchmarks.simulation.cloud import ON_DEMAND, ON_DEMAND_GROUP, Failure, Outage, spot_groups
from benchmarks.simulation.cluster import Resize, Scenario, simulate
from benchmarks.simulation.contenders import AUTO, BUILT_IN, CONTENDERS, FIXED
from benchmarks.simulation.group_state import Backoff
from benchmarks.simulation.pods import Needs, Pod
from benchmarks.simulation.settings import V1_31, V1_36, Timings
from benchmarks.simulation.status import group_status

SPOT = spot_groups(1)
HEALTHY = Scenario((*SPOT, ON_DEMAND_GROUP), PODS, length=2 * HOUR)
STAYING = replace(HEALTHY, nodes_go_with_pods=False)


def failing(failure, **rest):
    return replace(HEALTHY, outages=[Outage(SPOT, failure, **rest)])


def spot_reports(scenario, release=V1_31):
    """What the status said of the spot group, by time."""
    seen = {}

    class Watching(BuiltIn):
        def see_status(self, reports, now):
            seen[now] = reports[0] if reports else None

    simulate(scenario, Watching, 0, release)
    return seen


def waits(run):
    return [round(each.wait / MINUTE) for each in run.placements]


BURST, TRICKLE = (0, 0, 0), range(0, 30, 3)


# The mean waits were measured by `make drill`, on cluster-autoscaler 1.31.5 and 1.36.1. A drill adds some tenths.
@pytest.mark.parametrize(
    ("contender", "arrivals", "failure", "measured"),
    [
        (BUILT_IN, BURST, Failure.SILENT, (63.4, 62.9)),
        (BUILT_IN, TRICKLE, Failure.SILENT, (49.5, 49.7)),
        (BUILT_IN, TRICKLE, Failure.REPORTED, (3.6, 3.4)),
        (BUILT_IN, BURST, Failure.NEVER_READY, (71.0, 63.5)),
        (BUILT_IN, range(10), None, (2.3, 2.4)),
        (AUTO, BURST, Failure.SILENT, (17.5, 18.2)),
        (AUTO, TRICKLE, Failure.SILENT, (6.8, 6.8)),
        (AUTO, TRICKLE, Failure.REPORTED, (2.5, 2.5)),
        (AUTO, BURST, Failure.NEVER_READY, (19.5, 17.5)),
        (FIXED, BURST, Failure.SILENT, (17.7, 32.5)),
        (FIXED, TRICKLE, Failure.SILENT, (12.9, 12.8)),
        (FIXED, TRICKLE, Failure.REPORTED, (2.6, 2.6)),
        (FIXED, BURST, Failure.NEVER_READY, (20.0, 18.0)),
    ],
)
def test_pods_wait_as_long_as_in_the_drills(contender, arrivals, failure, measured):
    groups = spot_groups(3)
    pods = [Pod(f"pod-{number}", minute * MINUTE, inf) for number, minute in enumerate(arrivals)]
    outages = [Outage(groups, failure, end=HOUR)] if failure else []
    scenario = Scenario((*groups, ON_DEMAND_GROUP), pods, outages, length=75 * MINUTE)
    for release, minutes in zip((V1_31, V1_36), measured, strict=True):
        runs = [simulate(scenario, CONTENDERS[contender], seed, release) for seed in range(3)]
        waited = median(fmean(each.wait for each in run.placements) for run in runs) / MINUTE
        assert waited == pytest.approx(minutes, rel=0.06, abs=0.4), release.name


def test_balancing_gives_a_silent_group_order_after_order_as_in_the_drill():
    assert waits_in(one_zone_out(Failure.SILENT), BuiltIn) == pytest.approx((18.5, 55, 0), rel=0.1)


@pytest.mark.parametrize(("group", "sizes"), [(None, [3, 2, 2, 0]), ("spot-2", [3, 4, 0, 0])])
def test_balancing_fills_the_smallest_of_the_look_alike_groups_that_the_pods_fit(group, sizes):
    groups = (replace(SPOT[0], min_size=3), *spot_groups(3)[1:], ON_DEMAND_GROUP)
    pods = [Pod(f"pod-{n}", 0, inf, Needs(3, group)) for n in range(4 if group else 7)]
    run = simulate(replace(STAYING, groups=groups, pods=pods, timings=Timings(balances=True)), BuiltIn, 0)
    assert [run.cloud.target(each.name) for each in groups] == sizes


@pytest.mark.parametrize(("release", "state"), [(V1_31, "Backoff"), (V1_36, "InProgress")])
def test_the_newer_release_orders_from_a_silent_group_again_without_a_backoff(release, state):
    assert spot_reports(failing(Failure.SILENT), release)[16 * MINUTE].scale_up == state


# The minutes were measured on cluster-autoscaler 1.31.5. With nine groups, its random picks move them.
@pytest.mark.parametrize(
    ("burst", "minutes", "tolerance"),
    [
        (Burst(1, Failure.SILENT), 15.2, 0.3),
        (Burst(3, Failure.REPORTED), 3.4, 0.3),
        (Burst(9, Failure.REPORTED), 20.3, 3),
    ],
)
def test_the_built_in_tries_on_demand_when_the_real_one_does(burst, minutes, tolerance):
    assert burst.median_run(BUILT_IN).on_demand_tried_at / MINUTE == pytest.approx(minutes, abs=tolerance)


@pytest.mark.parametrize(
    "burst",
    [Burst(3, Failure.SILENT), Burst(9, Failure.SILENT, replace(SHORT_TIMEOUT, initial_backoff=30 * MINUTE))],
)
def test_the_built_in_goes_round_silent_groups_as_the_real_one_does(burst):
    run = burst.run(BUILT_IN, seed=0)
    assert run.on_demand_tried_at is None
    assert run.scale_ups[-1].at > 100 * MINUTE


def test_two_waves_of_pods_keep_a_silent_group_out_of_backoff_as_in_the_real_one():
    pods = (*PODS, Pod("late-0", 5 * MINUTE), Pod("late-1", 5 * MINUTE))
    run = simulate(replace(failing(Failure.SILENT), pods=pods), BuiltIn, seed=0)
    assert [attempt.group for attempt in run.scale_ups] == ["spot-1"] * 16


def test_a_backoff_doubles_to_its_maximum_and_starts_afresh_after_a_quiet_time():
    backoff, lengths = Backoff(Timings()), []
    for hour in (0, 1, 2, 3, 4, 8):
        backoff.record_failure(hour * HOUR)
        lengths.append(backoff.length // MINUTE)
    assert lengths == [5, 10, 20, 30, 30, 5]


@pytest.mark.parametrize(
    ("failure", "minute", "code"),
    [(Failure.SILENT, 16, "timeout"), (Failure.REPORTED, 2, "InsufficientInstanceCapacity")],
)
def test_the_status_tells_a_timeout_from_an_error_of_the_cloud(failure, minute, code):
    status = group_status(spot_reports(failing(failure))[minute * MINUTE])
    assert (status.scale_up, status.target) == ("Backoff", 0)
    assert status.error_code == code


def test_nodes_that_never_become_ready_are_not_started_then_unready_then_removed():
    reports = spot_reports(failing(Failure.NEVER_READY))
    counts = [reports[minute * MINUTE] for minute in (1, 5, 20, 40)]
    assert [(each.unregistered, each.not_started, each.unready, each.ready) for each in counts] == [
        (2, 0, 0, 0),
        (0, 2, 0, 0),
        (0, 0, 2, 0),
        (0, 0, 0, 0),
    ]


@pytest.mark.parametrize(("release", "seconds"), [(V1_31, 1010), (V1_36, 910)])
def test_only_the_newer_release_stops_counting_on_the_nodes_of_a_group_in_backoff(release, seconds):
    assert simulate(failing(Failure.NEVER_READY), BuiltIn, 0, release).on_demand_tried_at == seconds


@pytest.mark.parametrize(("release", "left"), [(V1_31, 2), (V1_36, 0)])
def test_only_the_newer_release_takes_back_an_order_that_timed_out(release, left):
    release = replace(release, loops_again_after_a_scale_up=False)
    assert spot_reports(failing(Failure.SILENT), release)[920].long_unregistered == left


@pytest.mark.parametrize(("release", "minute"), [(V1_31, 20), (V1_36, 5)])
def test_after_a_restart_only_the_older_release_waits_for_what_it_had_ordered(release, minute):
    run = simulate(replace(failing(Failure.SILENT), restarts=[5 * MINUTE]), BuiltIn, 0, release)
    assert run.scale_ups[1].at // MINUTE == minute


@pytest.mark.parametrize(("release", "ordered"), [(V1_31, True), (V1_36, False)])
def test_only_the_newer_release_obeys_an_empty_reply(release, ordered):
    class Refusing(BuiltIn):
        def best_options(self, *_):
            return []

    assert bool(simulate(HEALTHY, Refusing, 0, release).scale_ups) is ordered


def test_a_group_that_is_resized_by_hand_is_unhealthy_until_its_nodes_arrive():
    reports = spot_reports(replace(HEALTHY, pods=[Pod("late", HOUR)], resizes=[Resize(0, "spot-1", 6)]))
    states = [(reports[minute * MINUTE].scale_up, reports[minute * MINUTE].ready) for minute in (1, 3, 20)]
    assert states == [("Unhealthy", 0), ("NoActivity", 6), ("NoActivity", 0)]


def test_a_partly_filled_order_leaves_the_other_pod_waiting_for_the_timeout():
    assert waits(simulate(failing(Failure.SILENT, spared=1), BuiltIn, 0)) == [2, 18]


def test_small_pods_share_a_node():
    pods = [Pod(f"pod-{number}", 0, needs=Needs(cores=2)) for number in range(3)]
    run = simulate(replace(HEALTHY, pods=pods), BuiltIn, 0)
    assert [each.node_count for each in run.scale_ups] == [2]
    assert run.cost == pytest.approx(4 / 3, abs=0.02)


@pytest.mark.parametrize(("evictable", "nodes"), [(True, 1), (False, 2)])
def test_scale_down_drains_a_little_used_node_if_its_pods_may_move(evictable, nodes):
    pods = [
        Pod("short", 0, 5 * MINUTE, Needs(cores=2)),
        Pod("half", 0, inf, Needs(cores=2)),
        Pod("small", 3 * MINUTE, inf, Needs(cores=1), evictable),
    ]
    run = simulate(replace(STAYING, pods=pods), BuiltIn, 0)
    assert (len(run.cloud.history), run.cloud.target("spot-1")) == (2, nodes)
    assert waits(run)[3:] == [0] * evictable


def test_an_expander_that_knows_the_future_makes_no_failed_attempt():
    pods = [Pod("during", 0), Pod("after", 20 * MINUTE)]
    run = simulate(replace(failing(Failure.SILENT, end=10 * MINUTE), pods=pods), Foresight, 0)
    assert [each.group for each in run.scale_ups] == [ON_DEMAND, "spot-1"]
