"""The autoscaler's balancing grows a group that was not chosen."""

from playwright.sync_api import expect

from tests.page.replicas import WITH_STATE, ClusterReplica
from tests.support import messages
from tests.support.status import Group
from tests.support.waiting import wait_until

POLICY = "version: 1\nclasses: {best: {name: [spot-b]}, rest: {}}\ntiers: [best, rest]\n"
GREW = "The autoscaler grew spot-a (+2), which we had not chosen."


def test_the_page_and_the_commands_name_the_group_that_really_grew(serve, cluster, visit):
    replica = ClusterReplica(serve, cluster, *WITH_STATE)
    replica.configure(policy=POLICY)
    larger = Group("spot-b", target=3, ready=3)
    replica.report([Group("spot-a"), larger])
    page = visit(replica.url)
    wait_until(lambda: "spot-a" in replica.server.get("/v1/status").text, "the status")

    request = messages.request(
        ["spot-a", "spot-b"], pods=[messages.pod("web", namespace="shop")], node_count=2
    )
    assert replica.server.best_options(request) == ["spot-b"]
    replica.report([Group("spot-a", "InProgress", 2), larger])

    expect(page.locator("#timeline summary")).to_contain_text("Diverted")
    page.locator("#timeline summary").click()
    expect(page.locator(".why")).to_contain_text(GREW)
    replica.server.stop()  # It writes the state as it goes.
    assert GREW in replica.steer("why", "shop/web")
    assert GREW in replica.steer("status")
