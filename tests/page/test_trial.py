from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES

ON_DEMAND_FIRST = "50:\n  - on-demand\n10:\n  - spot\n"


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


def test_a_problem_leads_to_its_line_in_the_right_box(in_cluster, visit):
    revision = in_cluster.configure(priorities=PRIORITIES)
    page = visit(in_cluster.url)
    expect(page.get_by_label("priorities")).to_have_value(PRIORITIES)
    policy = page.get_by_label("policy")

    policy.press("Control+Enter")
    expect(page.locator("#trial-verdict")).to_have_text("Valid. There are no decisions to try it on yet.")
    policy.fill("version: 1\ntieBreakers: [cheapst]\nfailover: {}\n")
    policy.press("Control+Enter")

    expect(page.locator("#trial-verdict")).to_contain_text("This configuration is invalid")
    page.get_by_role("button", name="policy line 2").click()
    expect(policy).to_be_focused()
    selected = policy.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")
    assert selected == "tieBreakers: [cheapst]"
    assert in_cluster.server.get_json("/v1/config")["revision"] == revision


def test_the_box_follows_new_revisions_only_until_it_is_edited(from_file, visit):
    replica = from_file()
    page = visit(replica.url)
    box = page.get_by_label("Configuration file")
    expect(box).to_have_value(PRIORITIES)
    replica.rewrite(ON_DEMAND_FIRST)
    expect(box).to_have_value(ON_DEMAND_FIRST)

    box.fill("1: [mine]")
    replica.rewrite(PRIORITIES)
    expect(page.locator("#trial-base")).to_contain_text("The configuration has changed since")
    expect(box).to_have_value("1: [mine]")

    page.get_by_role("button", name="Discard edits").click()
    expect(box).to_have_value(PRIORITIES)
