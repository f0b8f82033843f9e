import re
from datetime import UTC, datetime

from playwright.sync_api import Locator, Page, expect

from expander.core.formats.state import state_data
from expander.core.memory.state import State
from tests.page import failover_story
from tests.page.replicas import GROUPS, PRIORITIES, WITH_STATE, ClusterReplica
from tests.support import deciding, messages
from tests.support.status import Group
from tests.support.waiting import wait_until

SPLIT = """\
version: 1
classes:
  spot: {capacityType: spot}
  on-demand: {name: [on-demand]}
tiers:
  - split: {spot: 3, on-demand: 1}
"""
WORKLOADS = """\
version: 1
classes: {spot: {name: [spot]}, on-demand: {name: [on-demand]}}
tiers: [spot, on-demand]
workloads:
  - {name: web, pods: {namespaces: [web]}, tiers: [on-demand, spot]}
  - {name: batch, pods: {namespaces: [batch]}, tiers: [spot], otherwise: wait}
failover: {}
"""


def tier(page: Page, name: str) -> Locator:
    return page.locator(".tier", has=page.locator(".heading strong").get_by_text(name, exact=True))


def seconds_left(timer: Locator) -> int:
    minutes, seconds = re.fullmatch(r"(\d+)m (\d\d)s", timer.inner_text()).groups()
    return 60 * int(minutes) + int(seconds)


def test_a_failover_shows_its_cause_and_where_growth_goes_now(in_cluster, visit):
    failover_story.play(in_cluster)
    page = visit(in_cluster.url)

    expect(page.locator(".story strong")).to_have_text("Tier spot is out. New nodes go to tier on-demand.")
    expect(page.locator(".story li")).to_contain_text(["eks-spot-1a failed: Backoff", "2 fallback nodes"])
    expect(tier(page, "reserved").locator(".heading")).to_have_text("reservedFull12 nodes, upTo 12")
    expect(tier(page, "spot").locator(".group .badge")).to_contain_text(["Held", "Held with its class"])
    expect(tier(page, "spot").locator(".cause")).to_contain_text(failover_story.CLOUD_ERROR)
    expect(page.locator(".tier.good > .heading")).to_have_text("on-demandFirst choice7 nodes")
    expect(tier(page, "on-demand").locator("summary").first).to_have_text("eks-on-demand-1bGrowing4 / 30")
    expect(page.locator(".never .name")).to_have_text(["eks-m4-1a"])
    expect(page.locator("#timeline summary").first).to_contain_text("eks-on-demand-1bFailover")

    expect(page.locator(".hold").first.locator("strong")).to_have_text("class spot")
    expect(page.locator(".hold").first.locator("dd")).to_contain_text(
        ["eks-spot-1a and eks-spot-1b", failover_story.CLOUD_ERROR, "UTC", "It ends"]
    )
    expect(page.locator(".legend li")).to_contain_text(
        ["reserved: 12 nodes now", "spot: 33", "on-demand: 6", "other groups: 3"]
    )
    expect(page.get_by_role("img", name="Nodes by tier").locator("polygon")).to_have_count(4)
    expect(page.get_by_role("img", name="Holds in")).to_have_accessible_name(
        re.compile("^Holds in spot: from")
    )
    expect(page.locator("#fallback")).to_contain_text("2 fallback nodes, with those on order")

    page.get_by_text("Workload training").click()
    expect(tier(page, "gpu").locator(".name")).to_have_text(["eks-gpu-1a"])
    page.get_by_text("eks-reserved-1a").first.click()
    expect(tier(page, "reserved").locator(".facts")).to_contain_text('name "-reserved-" (policy line 3)')

    in_cluster.lose_status()
    expect(page.locator(".legend li").first).to_have_text("reserved: unknown")
    expect(page.locator("#chart")).to_contain_text("Sizes are unknown since")
    expect(page.locator("main")).not_to_contain_text("2 fallback nodes")


def test_a_countdown_ticks_whatever_the_browsers_clock_says_and_stops_on_a_stale_page(in_cluster, visit):
    in_cluster.configure(priorities=PRIORITIES, policy="version: 1\nfailover: {for: 20m}\n")
    in_cluster.report([Group("spot-a", "Backoff"), Group("on-demand-a")])
    page = visit(in_cluster.url, lambda page: page.clock.set_system_time(datetime(2001, 1, 1, tzinfo=UTC)))
    timer = page.get_by_role("timer").first
    expect(timer).to_be_visible()

    unanswered = []
    page.route("**/v1/status?*", lambda route: unanswered.append(route))
    first = seconds_left(timer)
    assert 18 * 60 < first <= 20 * 60
    wait_until(lambda: seconds_left(timer) < first and unanswered, "the countdown to tick", timeout=20)

    page.route("**/v1/status?*", lambda route: route.abort())
    unanswered[0].abort()
    expect(page.locator("#connection")).to_contain_text("Cannot reach the server")
    stopped = seconds_left(timer)
    page.clock.run_for(5000)
    assert seconds_left(timer) == stopped


def test_a_hold_that_runs_out_gives_the_tier_back(in_cluster, visit):
    in_cluster.configure(priorities=PRIORITIES, policy="version: 1\nfailover: {for: 20m}\n")
    page = visit(in_cluster.url)
    expect(page.locator("#notices")).to_contain_text("The autoscaler's status is missing or stale")

    in_cluster.report([Group("spot-a", "Backoff"), Group("on-demand-a")])
    in_cluster.report([Group("spot-a"), Group("on-demand-a")])

    expect(page.locator(".tier.good strong")).to_have_text("priority 10")
    expect(page.locator("#notices")).to_contain_text("Priority 50 is out")
    in_cluster.configure(priorities=PRIORITIES, policy="version: 1\nfailover: {for: 1s}\n")
    expect(page.locator(".tier.good strong")).to_have_text("priority 50")
    expect(page.get_by_role("timer")).to_have_count(0)
    expect(page.locator("#notices")).to_contain_text("The next scale-up goes to priority 50, as a trial.")


def test_a_group_shows_its_boot_time_once_a_node_has_come(serve, cluster, visit):
    earlier = deciding.Replica(priorities=PRIORITIES, groups=["spot-a"])
    earlier.sees()
    earlier.boots("spot-a", 2)
    replica = ClusterReplica(serve, cluster, *WITH_STATE, state=state_data(State(earlier.view.memory)))
    replica.configure(priorities=PRIORITIES)
    replica.report([Group("spot-a", target=1, ready=1), Group("on-demand-a")])
    page = visit(replica.url)

    expect(tier(page, "priority 50").locator(".boot")).to_have_text("boots in 2m 1s")
    expect(page.locator(".boot")).to_have_count(1)


def test_a_backoff_shows_even_without_failover(in_cluster, visit):
    in_cluster.configure(priorities=PRIORITIES)
    in_cluster.report([Group("spot-a", "Backoff", error_message="out of stock"), Group("on-demand-a")])
    page = visit(in_cluster.url)

    expect(tier(page, "priority 50").locator(".cause")).to_have_text("Backoff (out of stock)")
    expect(page.locator("#notices .warn")).to_contain_text("Backoff (out of stock)")
    expect(page.locator("#notices .good")).to_have_count(0)
    expect(page.locator(".tier.good strong")).to_have_text("priority 10")


def test_a_workload_shows_each_tier_once_and_its_last_resort(in_cluster, visit):
    in_cluster.configure(policy=WORKLOADS)
    in_cluster.report([Group("spot-a", "Backoff"), Group("spot-b"), Group("on-demand-a")])
    page = visit(in_cluster.url)
    web, batch = (page.locator(".workloads > li", has_text=f"Workload {name}") for name in ("web", "batch"))

    web.locator("summary").click()

    expect(web.locator(".tier strong")).to_have_text(["on-demand", "spot"])
    expect(batch).to_contain_text("Last resort: spot-b")
    pods = [messages.pod(namespace="batch")]
    assert in_cluster.server.best_options(messages.request(GROUPS[1:], pods=pods)) == ["spot-b"]


def test_groups_move_to_their_tier_once_a_call_brings_their_labels(in_cluster, visit):
    in_cluster.configure(policy=SPLIT)
    in_cluster.report([Group("cheap", target=5), Group("on-demand-a", target=1)])
    page = visit(in_cluster.url)
    expect(page.locator(".hints")).to_contain_text("2 groups may belong higher")
    expect(page.locator(".others .name")).to_have_text(["cheap"])

    nodes = {"cheap": messages.node(labels={"lifecycle": "spot"}), "on-demand-a": messages.node()}
    in_cluster.server.best_options(messages.request(nodes, nodes=nodes))

    expect(page.locator(".tier")).to_have_count(1)
    expect(page.locator(".tier")).to_contain_text("Split: spot 75% (5 nodes), on-demand 25% (1 node)")
    expect(page.locator(".hints")).to_be_empty()


def test_without_a_status_the_groups_come_from_calls_and_have_no_size(from_file, visit):
    replica = from_file()
    page = visit(replica.url)
    expect(page.locator(".hints")).to_contain_text("No node groups are known yet")

    replica.server.best_options(GROUPS)

    expect(page.locator("#ladders summary")).to_have_text(GROUPS)
    expect(page.locator(".hints")).to_contain_text("the autoscaler's status is missing")


def test_among_a_thousand_groups_the_failed_one_is_first_and_any_can_be_found(in_cluster, visit):
    names = [f"spot-{number:04}" for number in range(1000)]
    in_cluster.configure(priorities=PRIORITIES, policy="version: 1\nfailover: {}\n")
    in_cluster.report(Group(name, "Backoff" if name == "spot-0700" else "NoActivity") for name in names)
    in_cluster.server.best_options(names)
    page = visit(in_cluster.url)
    shown = page.locator("#ladders .name")
    expect(shown).to_have_text(["spot-0700", *names[:7]])
    page.locator("#timeline summary").click()
    expect(page.locator(".explanation")).to_contain_text("offered 1,000 groups")
    assert page.locator("*").count() < 1000

    page.locator("#ladders").get_by_role("button", name="Show 100 of 992 more").click()
    expect(shown).to_have_count(108)
    expect(page.locator(":focus .name")).to_have_text("spot-0007")

    page.get_by_label("Find a group").fill("SPOT-0999")
    expect(shown).to_have_text(["spot-0999"])
    expect(page.locator(".hints")).to_have_text("1 of 1,000 groups found.")
