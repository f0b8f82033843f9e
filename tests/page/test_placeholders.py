import time

from playwright.sync_api import expect

from expander.core.formats.state import state_data
from expander.core.memory.state import State
from tests.page.replicas import WITH_STATE, ClusterReplica
from tests.support.planning import ALL_AT_ONCE, MOVE_BACK, Planner, on_demand, template
from tests.support.status import Group

SPOT = "spot-<b>a</b>"


def test_it_says_what_each_is_for_how_it_ended_and_why_moving_back_waits(serve, cluster, visit):
    planner = Planner(MOVE_BACK, (SPOT, "on-demand"), nodes={SPOT: template("spot-a")}, now=time.time() - 400)
    planner.orders(SPOT, 3)
    planner.acts_for(5)
    planner.resizes("on-demand", target=3)
    planner.acts()
    planner.resizes("on-demand", ready=3)
    replica = ClusterReplica(serve, cluster, *WITH_STATE, state=state_data(State(planner.view.memory)))
    replica.configure(policy=MOVE_BACK)
    replica.report([Group(SPOT, "InProgress", 3), Group("on-demand", target=3, ready=3)])

    page = visit(replica.url)
    section = page.get_by_role("region", name="Placeholders")
    cover, hedge = section.get_by_role("listitem").nth(0), section.get_by_role("listitem").nth(1)
    expect(cover).to_contain_text(f'To wait for 3 overdue nodes of "{SPOT}"')
    expect(cover.get_by_role("timer")).to_be_visible()
    section.get_by_text("1 ended lately").click()
    expect(hedge).to_contain_text('3 nodes of "on-demand", for pods that')
    expect(hedge).to_contain_text("The autoscaler ordered 3 nodes")
    expect(page.locator("#moving")).to_contain_text('Moving back waits. Group "spot-<b>a</b>" is held until')
    assert "\nOpen placeholders: 1 cover. Placeholder hedge-1 ended as ordered" in replica.steer("status")


def test_moving_back_is_a_short_section_and_its_hold_is_among_the_holds(serve, cluster, visit):
    policy = ALL_AT_ONCE + "prices: [{name: spot, hourly: 1}, {name: demand, hourly: 3}]"
    planner = on_demand(12, policy, now=time.time() - 30)
    planner.cluster.run(
        planner.cluster.of("on-demand")[0], "ledger-1", "1", nodeSelector={"pool": "on-demand"}
    )
    planner.acts()
    replica = ClusterReplica(serve, cluster, *WITH_STATE, state=state_data(State(planner.view.memory)))
    replica.configure(policy=policy)
    replica.report(Group(name, target=each.target, ready=each.ready) for name, each in planner.status.items())

    page = visit(replica.url, viewport={"width": 375, "height": 667})
    expect(page.locator(".story li")).to_contain_text(["11 nodes are left to move back. Room is on order"])
    expect(page.locator("#moving")).to_contain_text("1 node cannot move now, which costs 48.00 a day more")
    expect(page.locator("#moving li")).to_contain_text(["shop/ledger-1"])
    assert sum(page.locator(part).bounding_box()["height"] for part in ("#moving", "#placeholders")) < 667
    told = replica.steer("status")
    assert (told.count("left to move back"), told.count("shop/ledger-1"), "move-back-" in told) == (
        1,
        1,
        False,
    )

    replica.steer("hold", "--move-back", "--for", "2h", "--reason", "a launch")
    expect(page.locator(".story li")).to_contain_text(["Moving back waits. It is held by hand until"])
    expect(page.locator("#holds .heading")).to_contain_text(["Moving backBy hand"])
    expect(page.locator("#holds dd")).to_contain_text(["a launch", "UTC", "release --move-back"])
