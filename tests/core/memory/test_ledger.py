"""What falling back has cost, counted from the targets that really rose."""

import pytest

from expander.core.memory.timing import DAY
from tests.support.deciding import Replica, group
from tests.support.files import SPOT_FIRST

ALL = ["spot-a", "od-a", "od-b", "gpu"]
POLICY = "version: 1\nfailover: {}\nprices: [{name: spot, hourly: 0.03}, {name: od-a, hourly: 0.1}]"


@pytest.fixture
def replica():
    replica = Replica(POLICY, SPOT_FIRST, ALL)
    replica.sees({"od-a": group(target=5, ready=5)})
    return replica


def test_only_nodes_ordered_while_a_better_tier_is_in_trouble_count(replica):
    replica.resizes("gpu", target=2)
    replica.fails("spot-a")
    assert replica.chooses(ALL) == ALL[1:]
    replica.resizes("od-a", target=3)
    assert replica.view.memory.ledger.ordered == {"od-a": 3}


def test_the_cost_runs_until_the_nodes_are_gone(replica):
    replica.fails("spot-a")
    replica.resizes("od-a", target=3)
    replica.resizes("od-b", target=1)
    replica.waits(120)
    replica.resizes("od-a", target=-4)
    replica.resizes("od-b", target=-1)
    replica.waits(60)
    ledger = replica.view.memory.ledger
    assert ledger.fallback == {}
    assert ledger.cost(replica.now) == pytest.approx((8, 2, 0.6, 0.42), rel=0.01)
    assert ledger.cost(replica.now + DAY) == (0, 0, 0, 0)


def test_a_tier_that_has_reached_its_up_to_is_in_no_trouble():
    policy = "version: 1\nclasses: {r: {name: reserved}, s: {name: spot}}\ntiers: [{use: r, upTo: 2}, s]"
    replica = Replica(policy, groups=["spot"])
    replica.sees({"reserved": group(target=2, max_size=2)})
    replica.resizes("spot", target=4)
    assert replica.view.memory.ledger.ordered == {}


def test_a_sample_has_the_sizes_and_holds_and_a_quiet_cluster_adds_none(replica):
    replica.fails("spot-a")
    replica.waits(45)
    assert [(each.nodes, each.held) for each in replica.view.memory.ledger.samples] == [
        ((("50", 0), ("10", 5)), held) for held in [(), ("50",), ()]
    ]


def test_days_of_change_keep_a_bounded_ledger_that_still_adds_up(replica):
    replica.sees({"spot-a": group("Backoff")})
    replica.resizes("od-b", target=10)
    for step in range(2 * DAY // 120):
        replica.now += 119
        replica.resizes("od-b", target=1 if step % 2 else -1)
    ledger = replica.view.memory.ledger
    assert len(ledger.samples) < 330
    assert ledger.cost(replica.now).node_hours == pytest.approx(9.5 * 24, rel=0.02)
