"""The model places and drains ordinary workloads by Kubernetes' rules, and shows them as the API server would."""

from collections import Counter
from dataclasses import replace
from math import inf

import pytest

from benchmarks.ordinary import App, draw
from benchmarks.simulation import HOUR, MINUTE, truth
from benchmarks.simulation.baselines import BuiltIn
from benchmarks.simulation.cloud import ON_DEMAND
from benchmarks.simulation.cluster import Resize, simulate
from benchmarks.simulation.listing import CANDIDATE_TAINT, DRAINING_TAINT, Listing
from benchmarks.simulation.ordinary import SPOT_RETURNS, TIMINGS, growing, measures_of, run_of, scenario_of
from benchmarks.simulation.pods import Needs, Pod
from benchmarks.simulation.provider import ZONE
from benchmarks.simulation.settings import V1_36
from expander.core.model.marks import marks
from expander.core.survey.objects import BetterGroup
from expander.core.survey.rules import Survey


def room(count, group="spot-a", at=25 * MINUTE, kept=HOUR):
    """An expander that buys room with placeholders, and then keeps it, with no thought."""

    class Buying(BuiltIn):
        def act(self, scheduler, now):
            if now == at:
                needs, labels = Needs(0, group, alone=True), marks("move-back", "order", group)
                for number in range(count):
                    scheduler.add_pod(Pod(f"order-{number}", now, inf, needs, False, labels))
            for pod, placement in list(scheduler.running.items()):
                if pod.needs.alone:
                    scheduler.remove_pod(pod)
                    keeper = replace(pod, needs=Needs(0), until=now + kept)
                    scheduler.add_pod(keeper)
                    scheduler.bind(keeper, placement.node, now)

    return Buying


def moved(app, expander=None, **flags):
    scenario = replace(scenario_of([app]), timings=replace(TIMINGS, **flags))
    return simulate(scenario, expander or room(3), 0, V1_36)


def big(replicas=1, **rest):
    return App("big", replicas, 3000, 1000, **rest)


# Measured by `make drill` on cluster-autoscaler 1.36.1.
@pytest.mark.parametrize(
    ("seed", "bill", "nodes", "restarts"), [(1, 5.88, 13, 14), (2, 6.39, 14, 17), (3, 5.99, 14, 9)]
)
def test_the_built_in_ends_as_in_the_drills(seed, bill, nodes, restarts):
    measures = measures_of(run_of(seed, BuiltIn))
    assert measures.bill == pytest.approx(bill, rel=0.05)
    assert measures.nodes_left == pytest.approx(nodes, abs=1)
    assert measures.restarts == pytest.approx(restarts, abs=5)


@pytest.mark.parametrize("seed", range(3))
def test_no_placement_breaks_a_constraint(seed):
    run = simulate(growing(scenario_of(draw(seed), seed), HOUR), room(6), seed, V1_36)
    assert not run.still_pending and truth.restarts(run) > 20
    for each in run.placements:
        app, node = each.pod.app, each.node
        running = [other for other in run.placements if other.started <= each.started < other.ends]
        beside = [other.pod.app for other in running if other.node is node]
        assert sum(other.millicpus for other in beside) <= 3820
        assert sum(other.mebibytes for other in beside) <= 15000 - 128
        assert node.zone in (each.pod.volume_zone or app.zone or "abc")
        assert not app.one_per_node or beside.count(app) == 1
        assert not app.selects_on_demand or node.group.name.startswith(ON_DEMAND)
        assert not each.was_stopped or app.can_move or app.selects_on_demand


def test_a_hard_spread_waits_for_a_node_in_each_zone():
    scenario = replace(scenario_of([App("web", 6, 250, 250, spreads_over_zones=True)]), outages=())
    groups = [replace(group, min_size=group.name.startswith("spot")) for group in scenario.groups]
    filler = Pod("filler", 0, inf, Needs(3.8, "spot-c"))
    run = simulate(
        replace(scenario, groups=groups, pods=[filler, *scenario.pods], length=9 * MINUTE), BuiltIn, 0
    )
    assert Counter(each.node.zone for each in run.placements[1:]) == {"a": 2, "b": 2, "c": 2}
    assert sum(each.wait > 0 for each in run.placements) == 4


@pytest.mark.parametrize(
    ("app", "flags", "restarts"),
    [
        (big(), {}, 1),
        (big(), {"scale_down_enabled": False}, 0),
        (big(has_empty_dir=True), {}, 1),
        (big(has_empty_dir=True), {"skips_nodes_with_local_storage": True}, 0),
        (big(max_unavailable=0), {}, 0),
        (big(kind="Job", is_protected=True), {}, 0),
        (big(kind="StatefulSet", volume_zones="a"), {}, 1),
        (big(kind="StatefulSet", volume_zones="b"), {}, 0),
    ],
)
def test_what_keeps_a_node(app, flags, restarts):
    assert truth.restarts(moved(app, **flags)) == restarts


@pytest.mark.parametrize(
    ("budget", "parallel", "least", "most"), [(None, 1, 20, 20), (None, 3, 0, 0), (1, 3, 600, 900)]
)
def test_nodes_are_drained_in_turn_and_a_budget_lets_one_be_a_candidate_at_a_time(
    budget, parallel, least, most
):
    first, second, _ = truth.moved_nodes(
        moved(big(3, max_unavailable=budget), max_drain_parallelism=parallel)
    )
    assert least <= second.drained_at - first.drained_at <= most


def test_a_job_that_is_evicted_starts_over():
    run = moved(big(kind="Job", minutes=60))
    assert run.placements[1].ends - run.placements[1].started == HOUR
    assert measures_of(run).long_job == "evicted"


def test_the_true_saving_is_net_of_all_bought_nodes_and_ends_when_the_group_grows():
    scenario = replace(scenario_of([big(zone="a")]), resizes=[Resize(100 * MINUTE, "on-demand-a", 1)])
    run = simulate(scenario, room(2), 0, V1_36)
    (drained,), (unused,), bought_at = truth.moved_nodes(run), truth.wasted_nodes(run), 27 * MINUTE + 10
    assert truth.saved(run, bought_at + MINUTE) == -2 * MINUTE
    assert truth.waste(run) == unused.deleted_at - bought_at > HOUR
    spared = 3 * (102 * MINUTE - drained.deleted_at)
    assert truth.saved(run) == spared - (run.ended - bought_at) - truth.waste(run)
    assert truth.restarts_by_moving(run) == 1


def test_the_survey_finds_in_the_listing_what_cannot_move():
    found, taints = [], set()

    class Looking(room(1, at=SPOT_RETURNS + 5 * MINUTE)):
        listing = None

        def act(self, scheduler, now):
            super().act(scheduler, now)
            self.listing = listing = self.listing or Listing(self._cloud, scheduler)
            listing.now = now
            nodes = listing.nodes()
            taints.update(taint.key for node in nodes for taint in node.taints)
            if now == 28 * MINUTE:
                (spot,) = (node for node in nodes if node.labels["node-group"] == "spot-a")
                assert [(pod.is_placeholder, pod.is_daemon) for pod in listing.pods_on(spot.name)] == [
                    (True, False),
                    (False, True),
                ]
                better = BetterGroup("spot-a", spot, neighbours=listing.pods_on(spot.name))
                survey = Survey([better], listing.budgets(), {each.claim: each for each in listing.volumes()})
                found.extend(
                    survey.of(node, listing.pods_on(node.name)) for node in nodes if node is not spot
                )

    apps = [
        replace(big(), name="free"),
        replace(big(selects_on_demand=True), name="pinned"),
        replace(big(max_unavailable=0), name="mailer"),
        replace(big(kind="Job", is_protected=True), name="training"),
        replace(big(2, kind="StatefulSet", volume_zones="ab"), name="db"),
    ]
    simulate(replace(scenario_of(apps), length=HOUR), Looking, 0, V1_36)
    assert sorted(pod.name for each in found if each.can_move for pod in each.pods) == ["db-0", "free-0-0"]
    assert len(found) == 6 and {each.node.labels[ZONE] for each in found} == set("abc")
    assert {CANDIDATE_TAINT, DRAINING_TAINT} <= taints
