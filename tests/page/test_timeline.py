from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES
from tests.support import messages


def test_decisions_come_newest_first_and_open_to_their_steps(from_file, visit):
    replica = from_file()
    pods = [messages.pod(f"cart-{number}", namespace="shop") for number in range(5)]
    options = [
        {"nodeGroupId": group, "nodeCount": nodes, "pods": pods}
        for nodes, group in enumerate(GROUPS, start=2)
    ]
    replica.server.best_options({"options": options})
    replica.server.post_json("/v1/best-options", messages.request(["other"]))
    rows = visit(replica.url).locator("#timeline .decision")

    expect(rows).to_contain_text(["otherNo tier matchedWhat-if", "spot-a, spot-b"])
    expect(rows.last.locator(".demand")).to_have_text("2 to 3 nodes for 5 pods in shop")
    rows.last.locator("summary").click()

    expect(rows.last.locator(".pods")).to_have_text("5 pods in shop: cart-0, cart-1, cart-2 and 2 more")
    expect(rows.last.locator(".steps > li")).to_contain_text(["priority kept 2, dropped 1"])
    expect(rows.last.locator(".dropped")).to_have_text("priority 10 is below 50on-demand-a")
    expect(rows.last.locator(".facts")).to_contain_text(replica.revision())
    expect(rows.last.locator(".rule")).to_have_text(
        'spot-a, spot-b are in priority 50, by name "spot" (line 2).'
    )


def test_a_search_finds_a_row_by_its_words_its_pod_or_its_number(from_file, visit):
    replica = from_file()
    pods = [messages.pod(f"db-{n}", namespace="shop", owner="StatefulSet/db") for n in range(10, 15)]
    replica.server.best_options(messages.request(GROUPS, pods=pods))
    replica.server.best_options(["other"])
    page = visit(replica.url)
    for words, found in (
        ("shop/db-14", ["spot-a, spot-b"]),
        ("No tier matched", ["other"]),
        ("#1", ["spot-a, spot-b"]),
        ("db-1", []),
    ):
        page.get_by_label("Find a decision").fill(words)
        expect(page.locator("#timeline .choice")).to_have_text(found)
    expect(page.locator("#timeline .hint")).to_contain_text("0 of 2 decisions found. Try a pod")


def test_shadow_mode_says_that_nothing_was_steered(from_file, visit):
    replica = from_file(PRIORITIES, "--shadow")
    replica.server.best_options(GROUPS)
    page = visit(replica.url)

    expect(page.locator("#notices")).to_contain_text("The autoscaler gets every option back")
    page.locator("#timeline summary").click()
    expect(page.locator("#timeline .facts")).to_contain_text("Would choosespot-aspot-bRevision")


def test_older_decisions_are_a_click_away_and_can_be_searched(from_file, visit):
    replica, names = from_file(), [f"spot-{number}" for number in range(15)]
    for name in names:
        replica.server.best_options([name])
    page = visit(replica.url)
    choices = page.locator("#timeline .choice")
    expect(choices).to_have_text(names[14:4:-1])

    page.get_by_role("button", name="Show older decisions").click()
    expect(choices).to_have_text(names[14::-1])
    expect(page.locator(":focus .choice")).to_have_text("spot-4")

    page.get_by_label("Find a decision").fill("SPOT-3")
    expect(choices).to_have_text(["spot-3"])
    expect(page.locator("#timeline .hint")).to_have_text("1 of 15 decisions found.")
