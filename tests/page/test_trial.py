import re

from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES
from tests.support import messages

ON_DEMAND_FIRST = "50:\n  - on-demand\n10:\n  - spot\n"
BROKEN = "50:\n  - '*spot*'\n"


def test_a_trial_shows_what_would_change_and_changes_nothing(from_file, visit):
    replica = from_file()
    replica.server.best_options(GROUPS)
    replica.server.best_options(["spot-a"])
    before = [replica.server.get_json(path) for path in ("/v1/config", "/v1/decisions")]
    page = visit(replica.url)
    verdict, run = page.locator("#trial-verdict"), page.get_by_role("button", name="Try on recent decisions")

    run.click()
    expect(verdict).to_have_text("Valid. None of 2 recent decisions would change.")
    page.get_by_label("Configuration file").fill(ON_DEMAND_FIRST)
    expect(verdict).to_contain_text("You have edited it since")
    run.click()

    expect(verdict).to_have_text("Valid. 1 of 2 recent decisions would change.")
    page.locator("#trial-details summary", has_text="spot-a, spot-b becomes on-demand-a").click()
    expect(page.locator(".reasons")).to_contain_text("spot-a is now dropped by priority")
    assert [replica.server.get_json(path) for path in ("/v1/config", "/v1/decisions")] == before
    assert replica.path.read_text() == PRIORITIES
    assert replica.server.best_options(GROUPS) == ["spot-a", "spot-b"]

    expect(verdict).to_contain_text("This result is old. A call has arrived since.")

    saved = replica.rewrite(ON_DEMAND_FIRST + "\n")
    expect(verdict).to_be_empty()
    expect(page.locator("#trial-base")).to_have_text(f"Starts from revision {saved}.")
    run.click()
    expect(verdict).to_have_text("Valid. None of 3 recent decisions would change.")
    assert replica.server.post_json("/v1/replay", {"config": ON_DEMAND_FIRST})["changed"] == 2


def test_changed_decisions_are_told_apart_by_their_time_and_pods(from_file, visit):
    replica = from_file()
    for name in ("cart-1", "web-1"):
        replica.server.best_options(messages.request(GROUPS, pods=[messages.pod(name, namespace="shop")]))
    page = visit(replica.url)
    page.get_by_label("Configuration file").fill(ON_DEMAND_FIRST)
    page.keyboard.press("Control+Enter")

    expect(page.locator("#trial-details summary")).to_contain_text(
        ["UTC#2, for shop/web-1", "UTC#1, for shop/cart-1"]
    )


def test_a_problem_leads_to_its_line_in_the_right_box(in_cluster, visit):
    revision = in_cluster.configure(priorities=PRIORITIES)
    page = visit(in_cluster.url)
    expect(page.get_by_label("priorities")).to_have_value(PRIORITIES)
    policy = page.get_by_label("policy")

    policy.press("Control+Enter")
    expect(page.locator("#trial-verdict .warn")).to_contain_text(
        "Not fully checked. Its rules could not be checked, since no node group is known yet."
    )
    expect(page.locator("#revisions .heading")).to_contain_text("Not fully checked")
    policy.fill("version: 1\ntieBreakers: [cheapst]\nfailover: {}\n")
    policy.press("Control+Enter")

    expect(page.locator("#trial-verdict")).to_contain_text("This configuration is invalid")
    page.get_by_role("button", name="policy line 2").click()
    expect(policy).to_be_focused()
    selected = policy.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")
    assert selected == "tieBreakers: [cheapst]"
    assert in_cluster.server.get_json("/v1/config")["revision"] == revision


def test_the_box_follows_new_revisions_only_until_it_is_edited(shared, visit):
    page = visit(shared.url)
    box, verdict = page.get_by_label("Configuration file"), page.locator("#trial-verdict")
    box.press("Control+Enter")
    expect(verdict).to_contain_text(re.compile("Valid|Not fully checked"))
    shared.rewrite(BROKEN)
    expect(box).to_have_value(BROKEN)
    expect(verdict).to_be_empty()

    box.fill("1: [mine]")
    shared.rewrite(PRIORITIES)
    expect(page.locator("#trial-base")).to_contain_text("The configuration has changed since")
    expect(box).to_have_value("1: [mine]")

    page.get_by_role("button", name="Discard edits").click()
    expect(box).to_have_value(PRIORITIES)


def test_a_draft_outlives_a_reload_and_a_discard(shared, visit):
    page = visit(shared.url)
    box, undo = page.get_by_label("Configuration file"), page.get_by_role("button", name="Undo discard")
    box.fill("1: [mine]")

    page.reload()
    expect(box).to_have_value("1: [mine]")
    expect(undo).to_be_hidden()
    page.get_by_role("button", name="Discard edits").dblclick()
    expect(box).to_have_value(PRIORITIES)
    page.reload()
    box.fill("2: [later]")

    undo.click()
    expect(box).to_have_value("1: [mine]")
    undo.click()
    expect(box).to_have_value("2: [later]")


def test_on_a_phone_the_link_leads_to_the_trial_and_the_result_to_its_numbered_line(shared, visit):
    shared.rewrite("50:\n" + "".join(f"  - group-{number}$\n" for number in range(2, 120)) + "  - '*spot'\n")
    page = visit(f"{shared.url}#trial", viewport={"width": 360, "height": 640})
    expect(page.locator("#trial-title")).to_be_in_viewport()

    page.get_by_label("Configuration file").press("Control+Enter")

    expect(page.get_by_text("This configuration is invalid")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="line 120").click()
    numbers = page.locator(".line-numbers")
    assert numbers.inner_text().split() == [str(line) for line in range(1, 122)]
    scrolled = page.get_by_label("Configuration file").evaluate("box => box.scrollTop")
    assert scrolled > 1000
    expect(numbers).to_have_js_property("scrollTop", scrolled)
