"""Moving back in a busy cluster and on recorded capacity, in the model. The traces here are small ones of our own."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks.simulation import DAY, HOUR, MINUTE, savings, truth
from benchmarks.simulation import __main__ as command
from benchmarks.simulation.baselines import BuiltIn
from benchmarks.simulation.bills import Case, Load, best_possible, measure, scenario_of
from benchmarks.simulation.cloud import ON_DEMAND, ON_DEMAND_GROUP, Failure, Outage
from benchmarks.simulation.cluster import Scenario, simulate
from benchmarks.simulation.moving import RECOMMENDED, TIMINGS, ZONES, builds
from benchmarks.simulation.placeholders import Restful, WithPlaceholders
from benchmarks.simulation.pods import Needs, Pod
from benchmarks.simulation.settings import V1_36
from benchmarks.simulation.traces import read_traces
from benchmarks.simulation.waste import worst_share_of_the_bound
from benchmarks.simulation.workloads import WORKLOADS
from expander.core.formats.report import report_json

PRICES = "\nprices: [{name: spot, hourly: 1}, {name: on-demand, hourly: 3}]"


@pytest.fixture
def traces(tmp_path):
    """Eight hours, in ten minutes each. No pool has capacity for the second."""
    (folder := tmp_path / "mine").mkdir()
    for name, out in (("a", range(6, 12)), ("b", range(5, 15))):
        data = [0 if step in out else 1 for step in range(48)]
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
    run = simulate(scenario, partial(Restful, RECOMMENDED), 0, V1_36)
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


def printed(*arguments):
    result = CliRunner().invoke(command.main, arguments, catch_exceptions=False)
    return result.stdout.strip().splitlines()[-1].strip("| ").split(" | ")


def test_the_command_prints_the_bills_of_one_load(traces):
    _, name, best, *cells = printed("--traces", traces, "--workload", "staying", "--pods", "12")
    built_in, auto, moving = (float(cell.split(",")[0]) for cell in cells)
    assert (name, best) == ("mine", "0.42")
    assert 0.4 < moving < 0.55 and min(built_in, auto) > 0.85


def test_a_pool_of_limited_size_loses_only_the_nodes_above_it(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"metadata": {"gap_seconds": 1800}, "data": [9, 4]}))
    (trace,), load = read_traces(tmp_path), Load("staying", 10)
    run = simulate(scenario_of(trace, load), BuiltIn, 0, V1_36)
    assert (run.cloud.target("spot-1"), run.cloud.target(ON_DEMAND), truth.restarts(run)) == (4, 6, 5)
    assert best_possible(trace, load) == pytest.approx(1 - (9 + 4) / 20 * 2 / 3, abs=0.01)


def test_services_follow_the_day_and_are_deployed_anew():
    pods = WORKLOADS["services"].pods(60, 7 * DAY)
    wanted = [
        median(sum(pod.arrives <= day * DAY + hour * HOUR < pod.until for pod in pods) for day in range(7))
        for hour in (5, 17)
    ]
    assert wanted == [60, 30]
    replaced = [pod for pod in pods if pod.name.split("-")[2] == "0" and pod.arrives]
    assert len(replaced) == pytest.approx(10 * 7, rel=0.3)


def test_publishing_rewrites_the_readme_the_page_and_the_picture(tmp_path, monkeypatch):
    (folder := tmp_path / "r&d").mkdir()
    (folder / "a.json").write_text(json.dumps({"metadata": {"gap_seconds": 1200}, "data": [0, 1, 1]}))
    for name in ("PAGE", "README", "SAVINGS"):
        monkeypatch.setattr(command, name, Path(shutil.copy(getattr(command, name), tmp_path / name)))
    monkeypatch.setattr(command, "_publish_outages", lambda: None)  # test_simulation.py has those
    monkeypatch.setattr(savings, "MAIN_LOADS", (Load("services", 6), Load("staying")))
    monkeypatch.setattr(savings, "OTHER_LOADS", {"2 pods": Load("staying", 2)})
    printed("--traces", folder, "--publish")

    (row,) = re.findall(
        r"\| Pods that never end \| r&d \|.* \| (\d\.\d\d), [^|]*\|\n", command.PAGE.read_text()
    )
    share = f"{float(row):.0%}"
    assert re.search(rf"\| Pods that never end \| \d+% \| \d+% \| {share} \|", command.README.read_text())
    assert {"r&d", share} <= set(ElementTree.parse(command.SAVINGS).getroot().itertext())


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"metadata": {"gap_seconds": 0}, "data": [1]}', '{"data": [1]}']
)
def test_a_bad_file_is_named(traces, text):
    (traces / "mine/c.json").write_text(text)
    result = CliRunner().invoke(command.main, ["--traces", traces])
    assert result.exit_code == 1 and "mine/c.json: " in result.output


def test_the_report_agrees_with_the_models_bill(traces):
    scenario = scenario_of(read_traces(traces)[0], Load("staying", 12))
    run = simulate(scenario, partial(Restful, RECOMMENDED + PRICES), 0, V1_36)
    report = report_json(run.expander.view.memory.books.series, 1, run.ended)
    assert report["total"]["cost"] == pytest.approx(run.bill / HOUR, rel=0.03)
    assert 0 < report["outages"]["cost"] < report["savedByMovingBack"]["cost"] < 12 * 2 * 6


def test_a_service_that_rests_between_changes_gets_nearly_the_same_bill(traces):
    trace = read_traces(traces)[0].part(0, 3 * HOUR)
    resting, awake = (
        measure(Case(trace, Load("services", 12), partial(each, RECOMMENDED)))
        for each in (Restful, WithPlaceholders)
    )
    # A minute later, its one move can miss a recheck of the autoscaler's, which comes every five, or wait less for it.
    assert resting.bill == pytest.approx(awake.bill, abs=5 / 180)
