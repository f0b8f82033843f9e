"""The days of the report, and what it says of them."""

import csv

import pytest

from expander.core.formats.accounts import ACCOUNTS_KEY, accounts_text, read_accounts
from expander.core.formats.report import report_csv, report_json
from expander.core.holds.changes import after_merge
from expander.core.memory.state import State, is_news
from tests.core.placeholders.test_move_back import ALL_AT_ONCE
from tests.support.deciding import group, policy_of
from tests.support.planning import AUTO, SPOT, Planner, template

DAY = 86400
PRICES = "prices: [{name: spot, hourly: 1}, {name: on-demand, hourly: 3}]\n"
NODES = {name: template(name, lifecycle="spot") for name in SPOT}


def running(policy=AUTO + PRICES, now=100 * DAY, nodes=NODES):
    return Planner(policy, nodes=nodes, now=now)


def report(planner, days=1):
    return report_json(planner.view.memory.accounts.days, days, planner.now)


def about(value):
    return pytest.approx(value, rel=0.01, abs=0.01)


def test_node_hours_and_money_go_to_their_tier_and_their_day():
    planner = running(now=101 * DAY - 3600)
    planner.has("spot-a", 3)
    planner.has("on-demand", 1)
    planner.waits(180)
    figures = report(planner, 2)
    assert [day["tiers"]["spot"]["nodeHours"] for day in figures["days"]] == about([3, 6])
    assert (figures["total"]["cost"], figures["spotShare"], figures["unknownHours"]) == about((18, 0.75, 23))
    assert (figures["belowAnOpenTier"]["nodeHours"], figures["belowAnOpenTier"]["cost"]) == about((3, 6))
    assert "while a better one was open" in figures["sentences"][1]


def test_without_prices_it_gives_node_hours_and_time_that_nobody_saw_is_unknown():
    planner = running(AUTO)
    planner.has("spot-a", 2)
    planner.waits(60)
    planner.now += 2 * DAY
    planner.waits(61)
    figures = report(planner, 3)
    assert (figures["total"]["nodeHours"], figures["total"]["cost"]) == (about(4), None)
    assert [
        (day["total"] and round(day["total"]["nodeHours"]), round(day["unknownHours"]))
        for day in figures["days"]
    ] == [
        (2, 23),
        (None, 24),
        (2, 1),
    ]
    assert "They have no prices" in figures["sentences"][0]


@pytest.mark.parametrize(("cpu", "extra"), [("4", 4), ("2", 2)])
def test_an_outage_costs_what_its_nodes_do_above_as_many_cpus_of_the_best_tier(cpu, extra):
    planner = running(nodes={name: template(name, cpu=cpu) for name in SPOT})
    planner.sees({name: group("Backoff") for name in SPOT})
    planner.has("on-demand", 2)
    planner.waits(60)
    figures = report(planner)
    assert (figures["outages"]["nodeHours"], figures["outages"]["cost"]) == about((2, extra))
    assert figures["belowAnOpenTier"]["nodeHours"] == 0


def test_moving_back_saves_until_its_nodes_come_back_or_their_work_ends():
    planner = running(ALL_AT_ONCE + PRICES)
    planner.has("on-demand", 1)
    planner.acts()
    planner.gets_room()
    planner.has("on-demand", 0)
    planner.acts_for(60)
    planner.has("spot-a", 0)
    planner.waits(60)
    planner.has("spot-a", 1)
    planner.has("on-demand", 1)
    planner.waits(60)
    assert (report(planner)["savedByMovingBack"]["cost"], planner.view.memory.accounts.saved) == about((2, 2))


def test_replicas_that_merge_at_any_time_count_nothing_twice_and_the_report_is_no_news():
    one, other = running(), running()
    for each in (one, other):
        each.has("spot-a", 6)
    stored = one.view.memory
    for minute in range(50):
        first, second = (one, other) if minute % 3 else (other, one)
        first.waits(1)
        second.view = after_merge(second.view, first.view.memory, first.now)
        second.waits(1)
    assert [report(each)["total"]["nodeHours"] for each in (one, other)] == about([5, 5])
    assert not is_news(State(one.view.memory), State(stored))


def test_it_is_bounded_to_90_days_and_a_dozen_tiers():
    names = [f"g{number}" for number in range(40)]
    planner = Planner(AUTO, names)
    planner.policy = policy_of(priorities="".join(f"{n}: [^{g}$]\n" for n, g in enumerate(names)))
    planner.sees({name: group(target=1, ready=1) for name in names})
    for _ in range(120):
        planner.now += DAY
        planner.waits(2)
    accounts = planner.view.memory.accounts
    text = accounts_text(accounts, ())
    assert (len(accounts.days), len(accounts.days[-1].tiers)) == (90, 13) and len(text) < 100_000
    assert read_accounts({ACCOUNTS_KEY: text}) == (accounts, [])
    assert report(planner, 90)["total"]["nodeHours"] == about(90 * 40 / 60)


def test_a_tiers_name_is_no_formula_in_a_spreadsheet():
    planner = running('version: 1\nclasses: {"=1+1,\\n@x": {name: spot}}\ntiers: ["=1+1,\\n@x"]')
    planner.has("spot-a", 1)
    planner.waits(1)
    headings, _ = csv.reader(report_csv(report(planner)).splitlines())
    assert headings[-1] == "tier =1+1,\\n@x cost"
