import time

from playwright.sync_api import expect

from expander.core.formats.state import state_data
from expander.core.memory.state import State
from tests.page.replicas import WITH_STATE, ClusterReplica
from tests.support.planning import MOVE_BACK, Planner, template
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

    section = visit(replica.url).get_by_role("region", name="Placeholders")
    cover, hedge = section.get_by_role("listitem").nth(0), section.get_by_role("listitem").nth(1)
    expect(cover).to_contain_text(f'To wait for 3 overdue nodes of "{SPOT}"')
    expect(cover.get_by_role("timer")).to_be_visible()
    expect(hedge).to_contain_text('3 nodes of "on-demand", for pods that')
    expect(hedge).to_contain_text("The autoscaler ordered 3 nodes")
    expect(section).to_contain_text('Moving back waits. Group "spot-<b>a</b>" is held until')
