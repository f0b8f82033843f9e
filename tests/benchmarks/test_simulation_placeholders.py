"""Placeholders meet their goals in the model, and do no harm in the other cases."""

from dataclasses import replace
from functools import partial
from random import Random
from statistics import fmean

import pytest

from benchmarks.simulation import HOUR, MINUTE, ordinary, stream, truth
from benchmarks.simulation.cloud import Failure, Outage
from benchmarks.simulation.cluster import simulate
from benchmarks.simulation.moving import (
    BURST,
    RECOMMENDED,
    ROWS,
    TIMINGS,
    WITH,
    WITHOUT,
    ZONES,
    back_after,
    builds,
    first_waits,
    scenario,
    silence,
)
from benchmarks.simulation.placeholders import WithPlaceholders
from benchmarks.simulation.settings import RELEASES, V1_36

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
@pytest.mark.parametrize("name", ROWS)
def test_each_goal_is_met(name, release):
    assert ROWS[name].worst(WITH, release) <= ROWS[name].goal


@each_release
def test_no_moved_pod_waits_for_a_node(release):
    run = simulate(scenario(BURST, silence(end=30 * MINUTE), hours=1.5), WITH, 0, release)
    moves = run.placements[len(BURST) :]
    assert len(moves) == len(BURST)
    assert max(each.wait for each in moves) <= run.scenario.timings.scan_interval


@pytest.mark.parametrize("minutes", [30, 50, 65])
def test_probes_leave_most_groups_out_of_backoff_so_that_the_work_is_spread(minutes):
    outage = Outage(ZONES, Failure.REPORTED, end=minutes * MINUTE)
    run = simulate(
        scenario([0] * 9, outage, hours=minutes / 60 + 0.9), partial(WithPlaceholders, RECOMMENDED), 0, V1_36
    )
    assert all(2 <= len(run.cloud.instances[group.name]) <= 4 for group in ZONES)


@pytest.mark.parametrize(("every", "outage"), [(4, 30), (7, 30)])
def test_the_last_node_goes_although_builds_keep_taking_its_room(every, outage):
    quiet = scenario(BURST, Outage(ZONES, Failure.REPORTED, end=outage * MINUTE), hours=2)
    busy = replace(quiet, pods=[*quiet.pods, *builds(every * MINUTE, 2 * HOUR)], timings=TIMINGS)
    assert back_after(simulate(busy, partial(WithPlaceholders, RECOMMENDED), 0, V1_36)) < 45


@pytest.mark.parametrize("seed", [4, 17, 22, 23])
def test_an_ordinary_cluster_moves_with_few_second_restarts_and_no_more_nodes(seed):
    run = ordinary.run_of(seed, partial(WithPlaceholders, RECOMMENDED))
    measures = ordinary.measures_of(run)
    assert measures.second_restarts <= 0.15 * measures.pods and measures.nodes_left <= measures.nodes_before
    assert (measures.on_demand_left, measures.long_job) == (measures.cannot_move, "finished")
    assert len(truth.wasted_nodes(run)) <= 1


@pytest.mark.parametrize("case", ["Nothing is wrong", "Uneven boots", "A group is resized by hand"])
def test_none_is_made_without_an_outage(case):
    run = simulate(stream.CASES[case](Random(1)), WITH, 1, V1_36)
    assert run.expander.view.memory.placeholders == ()


@each_release
@pytest.mark.parametrize(("running", "early"), [(0, 18), (100, 200)])
def test_a_burst_of_200_nodes_is_hedged_as_far_as_the_brake_allows_and_buys_each_node_once(
    release, running, early
):
    run = simulate(scenario([0] * running + [300] * 200, silence(start=300), hours=0.5), WITH, 0, release)
    assert sum(wait < 10 for wait in first_waits(run)) >= early and max(first_waits(run)) < 18
    assert sum(each.node_count for each in run.on_demand_orders) == 200


@pytest.mark.parametrize(
    "case",
    [
        "Pods stay; all spot, silent",
        "One zone, silent",
        "Nodes never become ready",
        "Three tiers; two, silent",
    ],
)
def test_a_stream_of_pods_waits_less(case):
    scenarios = [replace(stream.CASES[case](Random(seed)), length=2 * HOUR) for seed in range(2)]
    with_them, without = (
        fmean(
            wait
            for each in scenarios
            for wait in first_waits(simulate(each, expander, 0, V1_36))
            if wait >= 0
        )
        for expander in (WITH, WITHOUT)
    )
    assert with_them < without
