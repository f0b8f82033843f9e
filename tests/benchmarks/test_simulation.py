"""Failover meets its goals in the model, and the docs show what the model gives."""

import json
import os
from dataclasses import replace
from functools import partial
from random import Random

import pytest

from benchmarks.simulation import HOUR, MINUTE, stream
from benchmarks.simulation.__main__ import PAGE, PICTURE
from benchmarks.simulation.burst import PODS, SHORT_TIMEOUT, Burst
from benchmarks.simulation.cloud import ON_DEMAND, ON_DEMAND_GROUP, Failure, Outage, spot_groups
from benchmarks.simulation.cluster import Scenario, simulate
from benchmarks.simulation.contenders import AUTO, BUILT_IN, FIXED
from benchmarks.simulation.ours import Ours, WithoutBooks
from benchmarks.simulation.picture import draw
from benchmarks.simulation.pods import Pod
from benchmarks.simulation.settings import RELEASES, V1_31, V1_36
from benchmarks.simulation.tables import TABLES, with_table

STALE = "out of date: run `make simulate`"
ALL_SLOW = ("All three boot in 10 min", "The only group boots in 10 min")
CLOSE_CALLS = ("Pods stay; one zone, silent", "Orders half filled, reported", "Comes and goes, reported")
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture(autouse=True)
def each_run_is_made_once(tmp_path_factory, monkeypatch):
    """The goals, the page and the picture rest on the same runs, and may be tested by different workers."""
    ours, summary = tmp_path_factory.getbasetemp(), stream.summary_of_one_run
    folder = ours.parent if "PYTEST_XDIST_WORKER" in os.environ else ours

    def shared(case, contender, release, seed):
        path = folder / f"{case} {contender} {release.name} {seed}.json"
        if not path.exists():
            (ours / "summary").write_text(json.dumps(summary(case, contender, release, seed)))
            (ours / "summary").replace(path)
        return stream.Summary(*json.loads(path.read_text()))

    monkeypatch.setattr(stream, "summary_of_one_run", shared)


def all_spot(count, failure, pods=PODS, **outage):
    groups = spot_groups(count)
    return Scenario((*groups, ON_DEMAND_GROUP), pods, [Outage(groups, failure, **outage)], length=2 * HOUR)


def ours(failover):
    return partial(Ours, f"failover: {failover}")


def groups_of(run):
    return [each.node.group.name for each in run.placements]


@each_release
@pytest.mark.parametrize(
    ("case", "wait", "spot_share"),
    [
        ("All spot, silent", 5.8, 0.63),
        ("All spot, reported", 2.8, 0.63),
        ("One zone, silent", 3.6, 0.99),
        ("One zone, reported", 2.5, 0.99),
    ],
)
def test_auto_meets_its_goals(case, wait, spot_share, release):
    summary = stream.summarize(case, AUTO, release, stream.GOAL_SEEDS)
    assert summary.wait <= wait
    assert summary.spot_share >= spot_share


@pytest.mark.parametrize(
    ("case", "release"),
    [(case, V1_36) for case in stream.HARDER_OUTAGES | stream.NO_OUTAGE]
    + [(case, V1_31) for case in CLOSE_CALLS],
    ids=lambda value: getattr(value, "name", value),
)
def test_auto_is_never_both_slower_and_dearer_than_the_built_in(case, release):
    auto, built_in = (stream.summarize(case, each, release, stream.SEEDS) for each in (AUTO, BUILT_IN))
    assert auto.wait <= built_in.wait or auto.cost <= built_in.cost


@pytest.mark.parametrize("case", [case for case in stream.NO_OUTAGE if case not in ALL_SLOW])
def test_auto_buys_no_on_demand_without_an_outage(case):
    assert stream.summarize(case, AUTO, V1_36, stream.SEEDS).spot_share == 1


@each_release
@pytest.mark.parametrize("case", ALL_SLOW)
def test_auto_mistakes_a_slow_group_only_until_its_second_node(case, release):
    """One very slow boot may have waited out an outage."""
    run = stream.run(case, AUTO, release, seed=1)
    spot = {each.group for each in run.cloud.history} - {ON_DEMAND_GROUP}
    seconds = [
        sorted(each.ready_at for each in run.cloud.history if each.group == group)[1] for group in spot
    ]
    assert 0 < run.on_demand_orders[-1].at <= max(seconds) + 10


def test_auto_takes_spot_again_while_broken_nodes_stay():
    assert stream.summarize("Nodes never become ready", AUTO, V1_36, stream.SEEDS).spot_share > 0.55


@each_release
@pytest.mark.parametrize("failure", [Failure.SILENT, Failure.NEVER_READY])
def test_under_auto_a_burst_waits_out_one_timeout_and_no_second(failure, release):
    run = Burst(3, failure).run(AUTO, 0, release)
    assert len(run.failed_attempts) == 1
    assert groups_of(run) == [ON_DEMAND, ON_DEMAND]


@pytest.mark.parametrize("failure", [Failure.SILENT, Failure.REPORTED])
def test_auto_tries_a_second_zone_and_no_third(failure):
    run = Burst(9, failure, SHORT_TIMEOUT).run(AUTO, 0, V1_36)
    zones = [run.cloud.groups[attempt.group].zone for attempt in run.failed_attempts]
    assert len(set(zones)) == len(zones) == 2


class Unhurried(Ours):
    longest_gap = 0


@pytest.mark.parametrize(
    ("settings", "case", "release"),
    [
        ("auto", "Comes and goes, silent", V1_36),
        ("auto", "Comes and goes, reported", V1_31),
        ("auto", "Autoscaler restarts; all spot, silent", V1_31),
        ("auto", "Nodes never become ready", V1_36),
        ("{after: 5m}", "All spot, silent", V1_36),
    ],
)
def test_skipping_repeated_statuses_changes_no_decision(settings, case, release):
    scenario = replace(stream.CASES[case](Random(1)), length=2 * HOUR)
    quick, unhurried = (
        simulate(scenario, partial(each, f"failover: {settings}"), 0, release)
        for each in (WithoutBooks, Unhurried)
    )
    assert quick.failed_attempts
    assert quick.scale_ups == unhurried.scale_ups


@pytest.mark.parametrize(("failover", "failed_attempts"), [("{}", 3), ("{after: 5m}", 2)])
def test_failover_leaves_a_silent_group_that_never_backs_off(failover, failed_attempts):
    pods = (*PODS, Pod("late-0", 5 * MINUTE), Pod("late-1", 5 * MINUTE))
    run = simulate(all_spot(1, Failure.SILENT, pods), ours(failover), seed=0)
    assert len(run.failed_attempts) <= failed_attempts
    assert groups_of(run) == [ON_DEMAND] * 4


@pytest.mark.parametrize("failure", [Failure.SILENT, Failure.REPORTED])
@pytest.mark.parametrize("groups", [1, 2, 3, 9, 30])
def test_exactly_one_attempt_fails_however_many_spot_groups_there_are(groups, failure):
    run = Burst(groups, failure).run(FIXED, seed=0)
    assert len(run.failed_attempts) == 1
    assert groups_of(run) == [ON_DEMAND, ON_DEMAND]


@pytest.mark.parametrize("failure", [Failure.SILENT, Failure.REPORTED])
def test_groups_sets_the_number_of_failed_attempts(failure):
    assert len(simulate(all_spot(9, failure), ours("{groups: 3}"), seed=0).failed_attempts) == 3


def test_a_healthy_cloud_gets_no_on_demand_nodes():
    assert stream.summarize("Nothing is wrong", FIXED, V1_31, seeds=1).spot_share == 1


def test_spot_is_used_again_once_the_hold_has_ended():
    pods = [Pod(f"pod-{minute}", minute * MINUTE) for minute in (0, 20, 40)]
    run = simulate(all_spot(3, Failure.REPORTED, pods, end=10 * MINUTE), ours("{}"), seed=0)
    assert [group == ON_DEMAND for group in groups_of(run)] == [True, True, False]


@pytest.mark.parametrize("name", TABLES)
def test_the_page_has_the_figures_of_the_model(name):
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_table(page, name, TABLES[name]()), STALE


def test_the_picture_is_the_one_that_the_model_draws():
    assert PICTURE.read_text(encoding="utf-8") == draw(), STALE
