"""A whole outage and its recovery, on two replicas: one at a desktop's width, and one at a phone's."""

import re

from playwright.sync_api import expect

from tests.page.replicas import WITH_STATE, ClusterReplica, named
from tests.support import messages
from tests.support.server import free_port
from tests.support.status import Group

SPOT = ["spot-a", "spot-b", "spot-c", "spot-d"]
POLICY = """\
version: 1
classes: {spot: {name: [spot]}, on-demand: {name: [on-demand]}}
tiers: [spot, on-demand]
failover: auto
moveBack: {from: [on-demand]}
prices: [{name: [spot], hourly: 100}, {name: [on-demand], hourly: 300}]
"""
SOLD_OUT = "no m6i.2xlarge is left"


def test_both_replicas_and_the_commands_tell_one_story(serve, cluster, visit):
    one = ClusterReplica(lambda *flags: serve(*flags, command=named("one")), cluster, *WITH_STATE)
    flags = (
        "--kubeconfig",
        one.kubeconfig(),
        *WITH_STATE,
        "--http-listen",
        f"127.0.0.1:{(port := free_port())}",
    )
    other = serve(*flags, command=named("other"))
    groups = {name: Group(name) for name in (*SPOT, "on-demand")}

    def report(*changed):
        groups.update({each.name: each for each in changed})
        one.report(groups.values())

    def call(server, offered, pod):
        pods = [
            messages.pod(f"{pod}-5d8f9c-x2x4{n}", namespace="shop", owner=f"ReplicaSet/{pod}-5d8f9c")
            for n in range(5)
        ]
        return server.best_options(messages.request(offered, pods=pods))

    def both_tell(tone, *parts):
        for page in pages:
            for part in parts:
                expect(page.locator(f".story.{tone}")).to_contain_text(part)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    one.configure(policy=POLICY)
    report()
    pages = [visit(one.url), visit(f"http://127.0.0.1:{port}/", viewport={"width": 360, "height": 700})]

    # The autoscaler calls before it writes the status that shows the last group's backoff.
    report(*(Group(name, "Backoff", error_message=SOLD_OUT) for name in SPOT[:1]))
    assert call(one.server, ["on-demand"], "web") == ["on-demand"]
    for page in pages:
        page.locator("#timeline summary").click()
        expect(page.locator(".why")).to_have_text(re.compile(r"spot-b: not offered$"))
    report(
        *(Group(name, "Backoff", error_message=SOLD_OUT) for name in SPOT),
        Group("on-demand", "InProgress", 3),
    )
    shown_later = f"The next status showed why. spot-b, spot-c, spot-d: Backoff ({SOLD_OUT})"
    for page in pages:
        expect(page.locator(".why")).to_contain_text(shown_later)
        expect(page.locator(".hold").first).to_contain_text("spot-a, spot-b, spot-c and spot-d")
        expect(page.locator(".hold .heading").last).to_contain_text("at least")
    assert shown_later in one.steer("why", "shop/web-5d8f9c-x2x44")
    both_tell(
        "warn", "Tier spot is out.", "spot-a, spot-b, spot-c and spot-d failed", SOLD_OUT, "on-demand (+3)"
    )

    report(*map(Group, SPOT), Group("on-demand", target=3, ready=3))
    assert call(other, list(groups), "cart") == ["on-demand"]
    for page in pages:
        expect(page.locator("#timeline summary")).to_contain_text(["on-demandFailover", "on-demandFailover"])
    pages[1].locator("#timeline summary").first.click()
    pages[0].get_by_label("Find a decision").fill("cart-5d8f9c-x2x44")
    expect(pages[0].locator("#timeline .hint")).to_have_text("1 of 2 decisions found.")

    report(Group("spot-a", "InProgress", 3))
    report(Group("spot-a", target=3, ready=3))
    both_tell("warn", "spot-b, spot-c and spot-d are held after a failure. New nodes go to tier spot.")
    report(*(Group(name, "InProgress", 1) for name in SPOT[1:]))
    report(*(Group(name, target=1, ready=1) for name in SPOT[1:]))
    both_tell(
        "info", "Tier spot has capacity again, but not all work is back.", "3 nodes are left to move back."
    )

    other.stop()
    serve(*flags, command=named("other"))
    expect(pages[1].locator("#connection")).to_be_empty()
    expect(pages[1].locator("#timeline .explanation").first).to_contain_text("This is a summary")
    expect(pages[1].locator("#timeline summary")).to_contain_text(["on-demandFailover", "on-demandFailover"])
    expect(pages[1].locator("#timeline .decision")).to_have_count(2)

    report(Group("on-demand"))
    both_tell("good", "and the work is back.", "on-demand (+3)", "Capacity returned at")
    expect(pages[0].locator("#fallback")).to_contain_text("more than on the best tier")
    sentences = one.server.get_json("/v1/status")["story"]["sentences"]
    assert one.steer("status").splitlines()[: len(sentences)] == sentences

    record = pages[0].locator("#outage-list").inner_text()
    one.steer("hold", "--class", "spot", "--for", "1h")
    both_tell("warn", "Tier spot is held by hand. New nodes go to tier on-demand.")
    report(Group("on-demand", target=2, ready=2))
    both_tell("warn", "2 fallback nodes still run")
    for page in pages:
        expect(page.locator("#outage-list li")).to_have_text([record])
