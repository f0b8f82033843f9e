"""The promise of what placeholders may waste, on bad days in the model. `make fuzz` tries many more."""

import os
import random

import pytest

from benchmarks.simulation import HOUR
from benchmarks.simulation.provider import GROUP_LABEL
from benchmarks.simulation.truth import bought_nodes, waste, wasted_nodes
from benchmarks.simulation.waste import CLOUDS, bad_day, worst_share_of_the_bound
from expander.core.books import purchases
from expander.core.books.brake import Brake, brake_of

pytestmark = pytest.mark.hypothesis

DAYS = [
    ("late", 1, 30),
    ("vanishing", 0, 8),
    ("false", 1, 8),
    ("growing", 1, 8),
    ("ordinary", 1, 8),
]
if os.environ.get("HYPOTHESIS_PROFILE") == "long":
    DAYS += [
        (cloud, random.Random(f"{os.getppid()} {n}").getrandbits(32), 30)
        for cloud in CLOUDS
        for n in range(8)
    ]


@pytest.mark.parametrize(("cloud", "seed", "hours"), DAYS)
def test_placeholders_waste_no_more_than_they_may(cloud, seed, hours):
    assert worst_share_of_the_bound(bad_day(cloud, seed, hours)) <= 1


@pytest.mark.parametrize(("cloud", "seed"), [("late", 0), ("vanishing", 0)])
def test_without_the_brake_they_do(cloud, seed, monkeypatch):
    monkeypatch.setattr(Brake, "left", lambda *_, **__: 1e12)
    run = bad_day(cloud, seed, 8)
    assert worst_share_of_the_bound(run) > 1

    memory = run.expander.replicas[0].view.memory
    counted, reserved = memory.books.tally.wasted, brake_of(memory, run.ended).reserved
    boots = sum(node.group.boot_time for node in wasted_nodes(run))  # The service counts from the order.
    assert waste(run) - reserved <= counted < 1.2 * (waste(run) + boots)


def test_they_do_if_a_node_counts_as_used_once_its_group_has_grown(monkeypatch):
    def seems_used(entry, name):
        nodes = entry._before.nodes
        later = (
            each for each in nodes.values() if name in nodes and each.created > nodes[name].created + 120
        )
        return has_pods(entry, name) or any(
            each.labels[GROUP_LABEL] == nodes[name].labels[GROUP_LABEL] for each in later
        )

    has_pods = purchases._Comparison._has_pods
    monkeypatch.setattr(purchases._Comparison, "_has_pods", seems_used)
    assert worst_share_of_the_bound(bad_day("growing", 1, 8)) > 1


def test_with_scale_down_off_they_stop_buying_once_a_node_has_stayed():
    run = bad_day("false", 1, 6, scales_down=False)
    stays = min(node.ordered_at for node in wasted_nodes(run) if node.deleted_at > run.ended)
    assert max(node.ordered_at for node in bought_nodes(run)) < stays + HOUR


def test_while_the_state_cannot_be_written_they_buy_nothing():
    assert bought_nodes(bad_day("vanishing", 0, 2)) and not bought_nodes(
        bad_day("vanishing", 0, 2, can_store=False)
    )
