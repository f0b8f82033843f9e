"""The days of the report, and what it says of them."""

import csv
import re

import pytest

from expander.core.books.brake import brake_of
from expander.core.formats.report import report_csv, report_json
from expander.core.formats.state import BOOKS_KEY, read_state, state_data
from expander.core.holds.changes import after_merge
from expander.core.memory.series import needs_saving
from expander.core.memory.state import State, is_news
from tests.support.deciding import group, policy_of
from tests.support.planning import ALL_AT_ONCE, AUTO, SPOT, Planner, template

DAY = 86400
PRICES = "prices: [{name: spot, hourly: 1}, {name: on-demand, hourly: 3}]\n"
NODES = {name: template(name, lifecycle="spot") for name in SPOT}


def running(policy=AUTO + PRICES, now=100 * DAY, nodes=NODES):
    return Planner(policy, nodes=nodes, now=now)


def report(planner, days=1):
    return report_json(planner.view.memory.books.series, days, planner.now)


def about(value):
    return pytest.approx(value, rel=0.01, abs=0.01)


def test_node_hours_and_money_go_to_their_tier_and_their_day():
    planner = running(now=101 * DAY - 3600)
    planner.has("spot-a", 3)
    planner.has("on-demand", 1)
    planner.waits(180)
    figures = report(planner, 2)
    assert [day["tiers"]["spot"]["nodeHours"] for day in figures["days"]] == about([3, 6])
    assert (figures["total"]["cost"], figures["spotShare"], figures["unknownHours"]) == about((18, 0.75, 0))
    assert (figures["belowAnOpenTier"]["nodeHours"], figures["belowAnOpenTier"]["cost"]) == about((3, 6))
    assert "while it was open" in figures["sentences"][1]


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


def rate_of_saving(planner):
    """In an hour."""
    planner.acts_for(2)
    before = report(planner)["savedByMovingBack"]["cost"] or 0
    planner.acts_for(30)
    return 2 * ((report(planner)["savedByMovingBack"]["cost"] or 0) - before)


def test_moving_back_costs_at_first_and_saves_until_its_nodes_come_back_or_their_work_ends():
    planner = running(ALL_AT_ONCE + PRICES)
    planner.has("on-demand", 1)
    planner.acts()
    planner.gets_room()
    planner.acts_for(4)
    planner.drains(1)
    assert report(planner)["savedByMovingBack"]["cost"] == about(-0.1)
    assert (rate_of_saving(planner), report(planner)["restartedPods"]) == about((2, 1))
    planner.sees({"spot-a": group(target=1)})
    assert rate_of_saving(planner) == 0
    planner.has("spot-a", 0)
    planner.has("spot-b", 1)
    assert rate_of_saving(planner) == about(2)
    planner.is_told_to_hold("move-back", "", 600)
    planner.has("on-demand", 1)
    assert rate_of_saving(planner) == 0


def test_the_saving_is_net_of_every_node_that_was_bought():
    planner = running(ALL_AT_ONCE + PRICES, nodes={name: template(name, cpu="2500m") for name in SPOT})
    planner.has("spot-c", 3)
    planner.has("on-demand", 9, cpu="2")
    for node in planner.cluster.of("on-demand")[:6]:
        planner.cluster.run(node, cpu="2")
    assert sum(pods for _, _, pods in planner.acts()) == 15
    planner.gets_room()
    planner.drains(9)
    for node in (node for name in SPOT for node in planner.cluster.empty(name)):
        planner.cluster.run(node, cpu="2")
    assert (rate_of_saving(planner), report(planner)["restartedPods"]) == about((9 * 3 - 15, 15))


def test_a_node_that_is_drained_into_the_room_after_its_round_counts_too():
    planner = running(ALL_AT_ONCE + PRICES)
    planner.has("on-demand", 2, cpu="1")
    planner.cluster.run("on-demand-002", "ledger-1", "1", nodeSelector={"pool": "on-demand"})
    planner.acts()
    planner.gets_room()
    planner.drains(1)
    planner.acts_for(15)
    assert planner.jobs == {}
    planner.drains(1)
    assert (rate_of_saving(planner), report(planner)["restartedPods"]) == about((2 * 3 - 1, 3))


@pytest.mark.parametrize("pods_end_first", [False, True])
def test_nodes_that_go_as_a_batch_ends_are_no_saving(pods_end_first):
    planner = running(AUTO + "moveBack: {from: on-demand, atOnce: 1}\n" + PRICES)
    planner.has("on-demand", 41)
    planner.acts()
    planner.gets_room()
    if pods_end_first:
        planner.cluster.pods.update((node, []) for node in planner.cluster.of("on-demand"))
        planner.has("on-demand", 41, candidates=41)
    planner.acts_for(3)
    planner.has("on-demand", 0)
    assert rate_of_saving(planner) == about(-1 if pods_end_first else 2)
    planner.loses_its_room()
    assert rate_of_saving(planner) == 0


def test_room_stops_costing_when_placeholders_are_turned_off_and_its_waste_stops_at_its_reserve():
    planner = running(ALL_AT_ONCE + PRICES)
    planner.has("spot-c", 5)
    planner.has("on-demand", 1)
    planner.acts()
    planner.gets_room()
    planner.waits(50)
    planner.loses_its_room()
    planner.waits(20)
    before = report(planner)["savedByMovingBack"]["cost"]
    planner.waits(120)
    assert report(planner)["savedByMovingBack"]["cost"] == before == about(-61 / 60)
    planner.looks()
    brake = brake_of(planner.view.memory, planner.now)
    assert (brake.wasted, brake.reserved) == (55 * 60, 0)


def test_room_that_other_pods_took_stops_costing_though_no_look_follows():
    planner = running(ALL_AT_ONCE + PRICES)
    planner.has("on-demand", 1)
    planner.acts()
    planner.gets_room()
    planner.cluster.run(planner.cluster.of("spot-a")[0], cpu="3")
    planner.is_told_to_hold("move-back", "", 600)
    planner.acts_for(5)
    planner.waits(60)
    before = report(planner)["savedByMovingBack"]["cost"]
    planner.waits(60)
    assert report(planner)["savedByMovingBack"]["cost"] == before < 0


def test_only_what_could_move_and_would_be_cheaper_counts_as_a_possible_saving():
    prices = "prices: [{name: spot, hourly: 2}, {name: gpu, hourly: 30}, {name: old, hourly: 1}, {hourly: 3}]"
    groups, gpu = (
        (*SPOT, "on-demand", "on-demand-old", "on-demand-gpu"),
        template("gpu", taints=["nvidia.com/gpu"]),
    )
    planner = Planner(AUTO + prices, groups, nodes={"on-demand-gpu": gpu}, now=100 * DAY)
    for name in groups[3:]:
        planner.has(name, 4)
    planner.waits(60)
    assert report(planner)["belowAnOpenTier"] == about({"nodeHours": 4, "unpricedNodeHours": 0, "cost": 4})


@pytest.mark.parametrize("is_known", [False, True])
def test_a_call_that_no_scale_up_follows_changes_no_cost(is_known):
    prices = "prices: [{labels: size=huge, hourly: 100}, {name: spot, hourly: 1}]"
    planner = Planner(AUTO + prices, SPOT[:1] if is_known else (), now=100 * DAY)
    planner.nodes = {"spot-a": template("spot-a")}
    planner.has("spot-a", 2)
    for _ in range(60):
        planner.chooses(["spot-a"], nodes={"spot-a": template("spot-a", size="huge")})
        planner.waits(1)
    assert report(planner)["total"]["cost"] == about(2)


def test_the_first_report_starts_at_the_install():
    planner = running(now=100.5 * DAY)
    planner.has("spot-a", 1)
    planner.waits(30)
    figures = report(planner, 30)
    assert (figures["since"][11:], figures["unknownHours"], len(figures["days"])) == ("12:00:00Z", 0, 1)


@pytest.mark.parametrize("every", [4, 40])
def test_replicas_that_are_killed_in_turn_leave_no_time_unknown(every):
    def share(replica):
        nonlocal stored
        if needs_saving(replica.view.memory.books.series, stored.books.series, is_last_chance=False):
            stored = replica.view.memory
            for each in replicas:
                each.view = after_merge(each.view, stored, each.now)
            return 1
        return 0

    replicas, writes = [running(), running()], 0
    stored = replicas[0].view.memory
    for minute in range(12 * every - 1):
        if minute % every == every - 1:
            new = replicas[minute // every % 2] = running(now=replicas[0].now)
            new.view = after_merge(new.view, stored, new.now)
        for each in replicas:
            each.waits(1)
        writes += sum(map(share, replicas))
    assert [report(each)["unknownHours"] for each in replicas] == [0, 0]
    assert writes <= 12 * every / 60 + 2 * 12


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
    books, data = planner.view.memory.books, state_data(State(planner.view.memory))
    assert len(books.series) < 100 and len(books.series[-1].tiers) == 13 and len(data[BOOKS_KEY]) < 100_000
    assert read_state(data).memory.books == books
    assert sum(usage.seconds for each in books.series for usage in each.tiers.values()) == about(
        120 * 40 * 60
    )
    assert report(planner, 90)["total"]["nodeHours"] == about(90 * 40 / 60)


def test_a_tiers_name_is_no_formula_in_a_spreadsheet():
    planner = running('version: 1\nclasses: {"=1+1,\\n@x": {name: spot}}\ntiers: ["=1+1,\\n@x"]')
    planner.has("spot-a", 1)
    planner.waits(1)
    headings, _ = csv.reader(report_csv(report(planner)).splitlines())
    assert headings[-2] == "tier =1+1,\\n@x cost"


@pytest.mark.parametrize("name", ["a;=2+2", 'a,"+2', "a| -2", "a;@x"])
def test_nor_does_it_start_one_where_another_sign_separates_the_cells(name):
    planner = running(f"version: 1\nclasses: {{{name!r}: {{name: spot}}}}\ntiers: [{name!r}]")
    planner.has("spot-a", 1)
    planner.waits(1)
    cells = re.split("[,;|]", report_csv(report(planner)))
    assert not any(cell.lstrip('" ').startswith(("=", "+", "-", "@")) for cell in cells)


def test_long_names_that_start_alike_get_a_row_each():
    one, other = "x" * 300 + "1", "x" * 300 + "2"
    planner = running(
        f"version: 1\nclasses: {{{one}: {{name: spot}}, {other}: {{}}}}\ntiers: [{one}, {other}]"
    )
    planner.has("spot-a", 1)
    planner.has("on-demand", 2)
    planner.waits(60)
    assert [each["nodeHours"] for each in report(planner)["tiers"].values()] == about([1, 2])
