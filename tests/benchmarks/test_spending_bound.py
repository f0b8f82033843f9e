"""The promise of what placeholders may waste, on bad days in the model. `make fuzz` tries many more."""

import os
import random

import pytest

from benchmarks.simulation.truth import waste, wasted_nodes
from benchmarks.simulation.waste import CLOUDS, bad_day, worst_share_of_the_bound
from expander.core.memory.brake import Brake

pytestmark = pytest.mark.hypothesis

DAYS = [
    ("late", 1, 30),
    ("late", 2, 8),
    ("vanishing", 0, 8),
    ("vanishing", 2, 8),
    ("false", 1, 8),
    ("false", 2, 8),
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


@pytest.mark.parametrize(("cloud", "seed"), [("late", 2), ("vanishing", 0)])
def test_without_the_brake_they_do(cloud, seed, monkeypatch):
    monkeypatch.setattr(Brake, "left", lambda *_, **__: 1e12)
    run = bad_day(cloud, seed, 8)
    assert worst_share_of_the_bound(run) > 1

    counted = run.expander.replicas[0].view.memory.accounts.wasted
    boots = sum(node.group.boot_time for node in wasted_nodes(run))  # The service counts from the order.
    assert waste(run) <= counted < 2 * (waste(run) + boots)
