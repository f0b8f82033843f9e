"""What a round buys: packed room for the nodes that can move, and none for the rest."""

import pytest

from expander.core.formats.situation import situation_json
from tests.support import listed
from tests.support.deciding import group
from tests.support.nodes import DRAINING
from tests.support.planning import ALL_AT_ONCE, SPOT, Planner, keeping, on_demand, pods_in, template


def by_group(made):
    return {name: pods for _, name, pods in made}


def test_half_empty_nodes_get_room_for_their_pods_alone():
    planner = on_demand(9, ALL_AT_ONCE, cpu="1200m")
    assert pods_in(planner.acts()) == 3
    planner.gets_room()
    assert planner.acts_for(5) == []


@pytest.mark.parametrize(("cpu", "nodes"), [("1", 12), ("4", 3), ("16", 1)])
def test_the_room_follows_the_size_of_the_better_nodes(cpu, nodes):
    planner = on_demand(12, ALL_AT_ONCE, cpu="1", nodes={name: template(name, cpu=cpu) for name in SPOT})
    assert pods_in(planner.acts()) == nodes


def test_each_new_node_loses_room_to_the_daemons():
    planner = on_demand(4, ALL_AT_ONCE, cpu="2")
    for node in planner.cluster.of("on-demand"):
        planner.cluster.run(node, cpu="100m", owner="DaemonSet")
    assert pods_in(planner.acts()) == 4


def test_the_nodes_are_spread_over_the_open_pools():
    planner = on_demand(30, ALL_AT_ONCE)
    planner.has("spot-b", 6)
    assert by_group(planner.acts()) == {"spot-a": 12, "spot-b": 6, "spot-c": 12}


def test_room_is_made_in_the_zone_of_a_pods_volume():
    planner = on_demand(3, ALL_AT_ONCE, cpu=None)
    for number, node in enumerate(planner.cluster.of("on-demand")):
        planner.cluster.run(node, f"db-{number}", volumes=listed.claiming(f"data-{number}"))
        planner.cluster.all_volumes.append(listed.volume(f"data-{number}", "c"))
    assert by_group(planner.acts()) == {"spot-c": 3}


def test_a_pool_that_has_not_delivered_since_it_failed_gets_one_node_first():
    planner = on_demand(30, ALL_AT_ONCE.replace("failover: auto\n", ""))
    planner.fails("spot-c")
    planner.waits(6)
    assert by_group(planner.acts())["spot-c"] == 1


@pytest.mark.parametrize(("tolerations", "nodes"), [([], 0), ([{"key": "spot", "operator": "Exists"}], 1)])
def test_the_pods_own_tolerations_decide(tolerations, nodes):
    policy = ALL_AT_ONCE.replace("100%", "100%, tolerate: [spot]")
    planner = on_demand(1, policy, cpu=None, nodes={name: template(name, taints=["spot"]) for name in SPOT})
    planner.cluster.run("on-demand-001", "web-1", tolerations=tolerations)
    assert pods_in(planner.acts()) == nodes
    assert [each["reason"] for each in planner.situation()["stays"]] == ["taint"] * (not nodes)


def with_three_that_cannot_move(nodes):
    planner = on_demand(nodes, ALL_AT_ONCE + "prices: [{name: spot, hourly: 1}, {name: demand, hourly: 3}]")
    *_, pinned, budgeted, protected = planner.cluster.of("on-demand")
    planner.cluster.run(pinned, "ledger-1", "1", nodeSelector={"pool": "on-demand"})
    planner.cluster.run(budgeted, "mailer-1", "1")
    planner.cluster.all_budgets.append(listed.budget("mailer"))
    planner.cluster.run(protected, "training-1", "1", owner="Job", annotations={listed.SAFE: "false"})
    return planner


def test_where_nothing_can_move_nothing_is_bought_and_each_pod_is_named():
    planner = with_three_that_cannot_move(3)
    assert planner.acts_for(60) == []
    told = planner.situation()
    assert (told["nodesToMove"], told["moveBackWaits"]) == (0, None)
    assert [(each["reason"], each["pod"]) for each in told["stays"]] == [
        ("node-affinity", "shop/ledger-1"),
        ("disruption-budget", "shop/mailer-1"),
        ("not-safe-to-evict", "shop/training-1"),
    ]
    assert (
        told["moveBackStays"][0]
        == "3 nodes cannot move now, which costs 144.00 a day more than the best tier."
    )
    assert told["moveBackStays"][2].startswith(
        "on-demand-002 stays: for shop/mailer-1, the budget shop/mailer allows no disruption"
    )
    assert planner.restarted().view.memory.findings == planner.view.memory.findings


def test_the_round_ends_when_only_such_nodes_are_left():
    planner = with_three_that_cannot_move(5)
    assert pods_in(planner.acts()) == 2
    planner.gets_room()
    planner.drains(2)
    assert (planner.acts_for(120), planner.jobs) == ([], {})
    assert {each.result for each in planner.view.memory.placeholders_of("keep")} == {"moved"}


def test_a_node_that_is_freed_of_its_blocker_moves():
    planner = with_three_that_cannot_move(3)
    planner.acts()
    planner.cluster.all_budgets.clear()
    assert pods_in(planner.acts_for(1)) == 1


def test_a_running_job_is_guarded_until_it_has_finished_and_its_node_moves_then():
    planner = on_demand(3, ALL_AT_ONCE)
    planner.cluster.run("on-demand-003", "backup-1", "1", owner="Job")
    made = planner.acts()
    assert (pods_in(made), made[-1]) == (2, ("move-back-guard-1", "on-demand", 1))
    assert planner.record("move-back-guard-1").nodes == ("on-demand-003",)
    planner.gets_room()
    planner.drains(2)
    assert [name for name, _, _ in planner.acts_for(50)] == ["move-back-guard-2"]
    assert [(each["reason"], each["pod"]) for each in planner.situation()["stays"]] == [
        ("running-job", "shop/backup-1")
    ]

    planner.cluster.pods["on-demand-003"].pop()
    assert (pods_in(planner.acts_for(1)), planner.result("move-back-guard-2")) == (1, "finished")


@pytest.mark.parametrize(("annotations", "guards"), [({}, 1), ({listed.SAFE: "true"}, 0)])
def test_outside_a_round_a_job_is_guarded_once_its_node_is_a_candidate(annotations, guards):
    planner = on_demand(1, ALL_AT_ONCE + "never: [spot]", cpu=None, groups=("spot-a", "on-demand"))
    planner.policy = Planner(ALL_AT_ONCE).policy
    planner.cluster.run("on-demand-001", "backup-1", owner="Job", annotations=annotations)
    planner.sees({"spot-a": group("Backoff")})
    assert planner.acts_for(2) == []
    planner.has("on-demand", 1, candidates=1)
    assert len(planner.acts_for(2)) == guards


def test_room_that_a_new_pod_takes_is_made_again():
    planner, _ = keeping(3, ALL_AT_ONCE)
    planner.cluster.run(planner.cluster.of("spot-a")[0])
    assert pods_in(planner.acts_for(1)) == 1


def test_room_that_the_scheduler_has_split_is_topped_up():
    planner = on_demand(2, ALL_AT_ONCE, cpu=None)
    for node, sizes in zip(planner.cluster.of("on-demand"), ("22", "3"), strict=True):
        for cpu in sizes:
            planner.cluster.run(node, cpu=cpu)
    assert pods_in(planner.acts()) == 2
    planner.gets_room()
    planner.acts_for(10)
    room = [node for name in SPOT for node in planner.cluster.of(name)]
    for node, pod in zip(room, planner.cluster.pods["on-demand-001"], strict=True):
        planner.cluster.pods[node].append(pod)
    planner.has("on-demand", 1)
    assert pods_in(planner.acts_for(1)) == 1


def test_a_candidate_that_has_room_elsewhere_gets_none_of_ours():
    planner = on_demand(5, ALL_AT_ONCE)
    planner.has("spot-c", 9)
    planner.has("on-demand", 5, candidates=3)
    assert pods_in(planner.acts()) == 2


def test_it_starts_without_a_call_where_the_nodes_labels_name_their_groups():
    policy = "version: 1\nclasses: {new: {labels: gen=7}, old: {labels: gen=5}}\ntiers: [new, old]\nmoveBack: {from: old}"
    planner, ids = (
        Planner(policy, groups=()),
        {"web": "eks-web-1f2e3d4c", "web-next": "eks-web-next-5b6a7988"},
    )
    for (name, group_id), generation, nodes in zip(ids.items(), "57", (3, 1), strict=True):
        planner.nodes[group_id] = template(name, gen=generation, **{"eks.amazonaws.com/nodegroup": name})
        planner.has(group_id, nodes)
    ((name, group_id, pods),) = planner.acts()
    assert (group_id, pods) == (ids["web-next"], 3)
    assert planner.selectors[name].labels == {"eks.amazonaws.com/nodegroup": "web-next"}


def test_nodes_that_no_label_ties_to_their_group_are_said_to_be_so():
    planner = on_demand(0)
    planner.nodes["on-demand"] = template("something-else")
    planner.has("on-demand", 2)
    assert planner.acts() == []
    assert planner.situation()["moveBackWaits"].startswith('No label tells which nodes are of "on-demand".')


def test_a_candidate_is_guarded_while_spot_settles_if_its_pods_would_go_to_dearer_nodes():
    planner = on_demand(3, ALL_AT_ONCE, cpu="1.5", groups=("spot-b", "on-demand"))
    planner.has("spot-b", 2)
    planner.sees({"spot-b": group(target=2, ready=0)})
    planner.has("spot-b", 0)
    planner.has("on-demand", 3, candidates=1)
    assert planner.acts() == [("move-back-guard-1", "on-demand", 1)]
    planner.has("on-demand", 3)
    assert (pods_in(planner.acts_for(6)), planner.result("move-back-guard-1")) == (2, "finished")


def test_room_that_is_in_use_is_kept_for_as_long_as_the_round_goes_on():
    planner = on_demand(6, ALL_AT_ONCE, cpu="1.5", groups=("spot-b", "on-demand"))
    planner.acts()
    planner.gets_room()
    planner.drains(1)
    planner.has("on-demand", 5, candidates=1)
    planner.acts_for(25)
    planner.drains(1)
    planner.has("on-demand", 4, candidates=1)
    planner.acts_for(12)
    first, second = (planner.record(f"move-back-keep-{number}") for number in (1, 2))
    assert (first.result, second.result, second.nodes) == ("moved", None, first.nodes[:2])


@pytest.mark.parametrize(("age", "guards"), [(1, 1), (45, 0)])
def test_in_an_outage_only_a_new_candidate_is_guarded(age, guards):
    planner = on_demand(3, ALL_AT_ONCE, cpu="1.5", groups=("spot-a", "on-demand"))
    planner.sees({"spot-a": group("Backoff")})
    planner.waits(age)
    planner.has("on-demand", 3, candidates=1)
    assert sum("guard" in name for name, _, _ in planner.acts()) == guards


@pytest.mark.parametrize(("nodes", "probes"), [(3, False), (4, True)])
def test_no_probe_is_made_for_nodes_that_cannot_move(nodes, probes):
    planner = with_three_that_cannot_move(nodes)
    planner.fails("spot-a")
    planner.fails("spot-b")
    assert any("probe" in name for name, _, _ in planner.acts_for(20)) == probes


def test_pools_that_failed_get_one_node_first_and_then_their_share():
    planner = on_demand(9, ALL_AT_ONCE)
    planner.fails("spot-a")
    planner.boots("spot-b", 1)
    planner.sees({"spot-a": group()})
    planner.waits(10)
    first = {name: pods for _, name, pods in planner.acts()}
    planner.gets_room()
    planner.acts_for(1)
    orders = planner.view.memory.placeholders_of("move-back")
    assert (first["spot-a"], sum(first.values())) == (1, 7)
    assert sum(each.pods for each in orders if each.group == "spot-a") == 3


def test_room_that_new_pods_keep_taking_is_replaced_node_for_node_and_is_no_setback():
    planner, orders = on_demand(1, ALL_AT_ONCE, groups=("spot-b", "on-demand")), []
    planner.has("spot-b", 10)
    for _ in range(9):
        orders.append(pods_in(planner.acts_for(1)))
        planner.gets_room()
        planner.acts_for(4)
        planner.cluster.run(*planner.cluster.empty("spot-b"))
    assert (orders, planner.view.memory.round.setback) == ([1] * 9, None)


def test_the_room_is_kept_until_the_last_drain_has_ended():
    planner, keep = keeping()
    planner.has("on-demand", 1, candidates=1)
    planner.cluster.taint("on-demand-001", DRAINING)
    planner.cluster.pods[planner.record(keep).nodes[0]] += planner.cluster.pods["on-demand-001"]
    planner.acts_for(2)
    planner.has("on-demand", 0)
    assert (planner.acts(), planner.result(keep)) == ([], "moved")


@pytest.mark.parametrize("has_gone", [False, True])
def test_a_node_of_the_minimum_gets_no_room_in_place_of_one_that_the_status_still_counts(has_gone):
    planner = on_demand(0, ALL_AT_ONCE)
    planner.has("on-demand", 3, min_size=1)
    planner.acts()
    keep, *_ = planner.gets_room()
    planner.cluster.pods[planner.record(keep).nodes[0]] += planner.cluster.pods["on-demand-001"]
    planner.cluster.taint("on-demand-001", DRAINING)
    if has_gone:
        planner.cluster.remove("on-demand-001")
    assert planner.acts_for(2) == []


def test_the_room_is_kept_until_a_node_that_has_become_empty_has_gone():
    planner, keep = keeping()
    planner.cluster.pods["on-demand-001"].clear()
    planner.has("on-demand", 1, candidates=1)
    assert (planner.acts_for(9), planner.result(keep)) == ([], None)
    planner.has("on-demand", 0)
    assert (planner.acts(), planner.jobs) == ([], {})


def test_a_pinned_pod_is_not_drained_onto_a_node_that_is_about_to_move():
    planner = on_demand(3, ALL_AT_ONCE, cpu="1.5")
    planner.cluster.run("on-demand-001", "ledger-1", "1", nodeSelector={"pool": "on-demand"})
    planner.waits(60)
    planner.acts()
    planner.gets_room()
    planner.has("on-demand", 3, candidates=3)
    assert planner.acts() == [("move-back-guard-1", "on-demand", 1)]
    assert planner.record("move-back-guard-1").nodes == ("on-demand-001",)
    for node in ("on-demand-002", "on-demand-003"):
        planner.cluster.remove(node)
    planner.has("on-demand", 1)
    assert (planner.acts_for(2), planner.result("move-back-guard-1")) == ([], "finished")


def test_what_keeps_a_node_is_forgotten_when_no_replica_looks_any_more():
    planner = with_three_that_cannot_move(3)
    planner.acts_for(90)
    told = []
    for _ in range(2):
        planner.waits(40)
        told.append(len(situation_json(planner.view, planner.now)["stays"]))
    assert told == [3, 0]


def test_a_group_whose_first_node_comes_during_a_look_is_not_said_to_lack_a_label():
    planner = on_demand(1, groups=("spot-a", "on-demand", "on-demand-b"))
    read = planner.cluster.pods_on

    def with_a_new_node(node):
        planner.cluster.pods_on = read
        planner.has("on-demand-b", 1)
        return read(node)

    planner.cluster.pods_on = with_a_new_node
    planner.looks()
    assert planner.cluster.of("on-demand-b") and planner.view.memory.findings.trouble == ""
