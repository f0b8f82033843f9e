"""In the model, with one spot zone of three out and the autoscaler's balancing on."""

import pytest

from benchmarks.simulation.balancing import one_zone_out, waits_in
from benchmarks.simulation.baselines import BuiltIn
from benchmarks.simulation.cloud import Failure
from benchmarks.simulation.moving import WITHOUT


def test_auto_leaves_the_tier_for_the_orders_that_a_silent_zone_would_swallow():
    waits = waits_in(one_zone_out(Failure.SILENT), WITHOUT)
    assert waits.mean <= 8.5
    assert waits.on_demand_nodes <= 5


@pytest.mark.parametrize("failure", [Failure.REPORTED, None])
def test_otherwise_it_buys_no_on_demand_and_is_no_slower_than_the_built_in(failure):
    waits = waits_in(one_zone_out(failure), WITHOUT)
    assert waits.on_demand_nodes == 0
    assert waits.mean <= waits_in(one_zone_out(failure), BuiltIn).mean
