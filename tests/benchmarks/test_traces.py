"""Moving back in a busy cluster and on recorded capacity, in the model. The traces here are small ones of our own."""

import json
from dataclasses import replace
from functools import partial
from math import inf

import pytest
from click.testing import CliRunner

from benchmarks.simulation import HOUR, MINUTE
from benchmarks.simulation.__main__ import main
from benchmarks.simulation.bills import Load, scenario_of
from benchmarks.simulation.cloud import ON_DEMAND, ON_DEMAND_GROUP, Failure, Outage
from benchmarks.simulation.cluster import Scenario, simulate
from benchmarks.simulation.moving import RECOMMENDED, TIMINGS, ZONES, builds
from benchmarks.simulation.placeholders import WithPlaceholders
from benchmarks.simulation.scheduler import Needs, Pod
from benchmarks.simulation.settings import V1_36
from benchmarks.simulation.traces import read_traces
from benchmarks.simulation.waste import worst_share_of_the_bound
from expander.core.formats.report import report_json

PRICES = "\nprices: [{name: spot, hourly: 1}, {name: on-demand, hourly: 3}]"


@pytest.fixture
def traces(tmp_path):
    """Eight hours, in ten minutes each. No pool has capacity for the second."""
    (folder := tmp_path / "mine").mkdir()
    for name, out in (("a", range(6, 12)), ("b", range(5, 15))):
        data = [0 if step in out else 4 for step in range(48)]
        (folder / f"{name}.json").write_text(json.dumps({"metadata": {"gap_seconds": 600}, "data": data}))
    return tmp_path


def busy(pinned=0, hours=130 / 60, cores=4):
    pods = [Pod(f"pod-{n}", 0, inf, Needs(3), evictable=n >= pinned) for n in range(30)]
    scenario = Scenario(
        (*ZONES, replace(ON_DEMAND_GROUP, scale_down_threshold=1, cores=cores)),
        pods + builds(6 * MINUTE, hours * HOUR),
        [Outage(ZONES, Failure.REPORTED, end=30 * MINUTE)],
        nodes_go_with_pods=False,
        length=int(hours * HOUR),
        timings=TIMINGS,
    )
    run = simulate(scenario, partial(WithPlaceholders, RECOMMENDED), 0, V1_36)
    return run, {name: len(nodes) for name, nodes in run.cloud.instances.items()}


@pytest.mark.parametrize("cores", [4, 16])
def test_a_busy_cluster_moves_back_and_is_spread_over_its_pools(cores):
    _, sizes = busy(cores=cores)
    assert sizes.pop(ON_DEMAND) <= 2
    assert max(sizes.values()) <= sum(sizes.values()) / 2


def test_when_a_third_cannot_move_the_rest_does_and_little_is_wasted():
    run, sizes = busy(pinned=10, hours=6)
    assert sizes[ON_DEMAND] == 10
    assert worst_share_of_the_bound(run) < 0.25


def test_the_command_prints_the_bills_of_a_folder(traces):
    result = CliRunner().invoke(main, ["--traces", traces], catch_exceptions=False)
    name, best, *cells = result.stdout.strip().splitlines()[-1].strip("| ").split(" | ")
    built_in, auto, moving = (float(cell.split(",")[0]) for cell in cells)
    assert (name, best) == ("mine", "0.42")
    assert 0.4 < moving < 0.55 and min(built_in, auto) > 0.85


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"metadata": {"gap_seconds": 0}, "data": [1]}', '{"data": [1]}']
)
def test_a_bad_file_is_named(traces, text):
    (traces / "mine/c.json").write_text(text)
    result = CliRunner().invoke(main, ["--traces", traces])
    assert result.exit_code == 1 and "mine/c.json: " in result.output


def test_the_report_agrees_with_the_models_bill(traces):
    scenario = scenario_of(read_traces(traces)[0], Load(12))
    run = simulate(scenario, partial(WithPlaceholders, RECOMMENDED + PRICES), 0, V1_36)
    report = report_json(run.expander.view.memory.accounts.days, 1, run.ended)
    assert report["total"]["cost"] == pytest.approx(run.bill / HOUR, rel=0.03)
    assert 0 < report["outages"]["cost"] < report["savedByMovingBack"]["cost"] < 12 * 2 * 6
