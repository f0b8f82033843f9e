"""What falling back has cost, counted from the targets that really rose."""

import pytest

from expander.core.formats.report import report_json
from expander.core.formats.situation import situation_json
from expander.core.memory.timing import DAY
from expander.transport.http.last_day import last_day_json
from tests.support.deciding import Replica, group
from tests.support.files import SPOT_FIRST

ALL = ["spot-a", "od-a", "od-b", "gpu"]
POLICY = "version: 1\nfailover: {}\nprices: [{name: spot, hourly: 0.03}, {name: od-a, hourly: 0.1}]"


def fallback(replica):
    return situation_json(replica.view, replica.now)["fallback"]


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
    assert replica.view.memory.books.fallback.ordered == {"od-a": 3}


def test_the_cost_runs_until_the_nodes_are_gone(replica):
    replica.fails("spot-a")
    replica.resizes("od-a", target=3, ready=3)
    replica.resizes("od-b", target=1, ready=1)
    replica.waits(120)
    replica.resizes("od-a", target=-4, ready=-4)
    replica.resizes("od-b", target=-1, ready=-1)
    replica.waits(60)
    figures, reported = (
        fallback(replica),
        report_json(replica.view.memory.books.series, 2, replica.now)["outages"],
    )
    assert (figures["nodes"], figures["nodeHours"], figures["unpricedNodeHours"]) == pytest.approx(
        (0, 8, 2), rel=0.01
    )
    assert "They cost 0.60, which is 0.42 more" in figures["sentences"][-1]
    assert (reported["nodeHours"], round(reported["cost"], 2)) == (figures["nodeHours"], 0.42)
    replica.waits(24 * 60)
    assert fallback(replica)["nodeHours"] == 0


def test_a_tier_that_has_reached_its_up_to_is_in_no_trouble():
    policy = "version: 1\nclasses: {r: {name: reserved}, s: {name: spot}}\ntiers: [{use: r, upTo: 2}, s]"
    replica = Replica(policy, groups=["spot"])
    replica.sees({"reserved": group(target=2, max_size=2)})
    replica.resizes("spot", target=4)
    assert replica.view.memory.books.fallback.ordered == {}


def test_a_sample_has_the_sizes_and_holds_and_a_quiet_cluster_adds_none(replica):
    replica.fails("spot-a")
    replica.waits(45)
    day = last_day_json(replica.view)
    assert day["tiers"] == ["50", "10"]
    assert [(each["nodes"], each["held"]) for each in day["samples"]] == [([0, 5, 0], [0]), ([0, 5, 0], [])]


def test_days_of_change_keep_a_bounded_series_that_still_adds_up(replica):
    replica.sees({"spot-a": group("Backoff")})
    replica.resizes("od-b", target=10, ready=10)
    for step in range(2 * DAY // 120):
        replica.now += 119
        replica.resizes("od-b", *[1 if step % 2 else -1] * 2)
    assert len(replica.view.memory.books.series) < 230
    assert fallback(replica)["nodeHours"] == pytest.approx(9.5 * 24, rel=0.02)
