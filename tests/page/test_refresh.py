import pytest
from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES


def test_a_row_being_read_stays_open_focused_and_in_place(from_file, visit):
    replica = from_file()
    replica.server.best_options(GROUPS)
    page = visit(replica.url, viewport={"width": 800, "height": 400})
    row = page.locator("#timeline details", has_text="spot-a, spot-b")
    row.locator("summary").click()
    expect(row.locator(".steps")).to_be_visible()
    row.evaluate("row => row.scrollIntoView()")
    position = row.bounding_box()["y"]

    for number in range(12):
        replica.server.best_options([f"spot-{number}"])

    expect(page.locator("#timeline summary").first).to_contain_text("spot-11")
    expect(row.locator("summary")).to_be_focused()
    expect(row.locator(".steps")).to_be_visible()
    assert abs(row.bounding_box()["y"] - position) < 2

    page.get_by_role("button", name="Show the decisions in between").click()
    expect(page.locator("#timeline .decision")).to_have_count(13)
    expect(page.locator(".gap")).to_have_count(0)


def test_typing_goes_on_where_it_was_after_a_refresh(shared, visit):
    page = visit(shared.url)
    box = page.get_by_label("Configuration file")
    box.press("Control+Home")
    page.keyboard.type("# be")

    shared.server.best_options(["while-typing"])
    expect(page.locator("#timeline")).to_contain_text("while-typing")
    page.keyboard.type("fore\n")

    expect(box).to_have_value(f"# before\n{PRIORITIES}")


def test_an_outage_is_announced_over_the_last_known_state_and_ends_by_itself(from_file, serve, visit):
    replica = from_file()
    replica.server.best_options(["spot-old"])
    page = visit(replica.url)
    expect(page.locator("#timeline .choice")).to_have_text(["spot-old"])

    replica.server.stop()
    expect(page.locator("#connection")).to_contain_text("Cannot reach the server")
    expect(page.locator("#timeline .choice")).to_have_text(["spot-old"])
    page.get_by_role("button", name="Try on recent decisions").click()
    expect(page.locator("#trial-verdict")).to_contain_text("It could not be tried")

    restarted = serve("--config", replica.path, "--http-listen", f"127.0.0.1:{replica.server.http_port}")
    restarted.best_options(["spot-new"])
    expect(page.locator("#timeline .choice")).to_have_text(["spot-new"])
    expect(page.locator("#connection")).to_be_empty()


@pytest.mark.parametrize(("route", "section"), [("report", "report"), ("summaries?*", "decisions")])
def test_a_request_that_fails_troubles_only_its_own_section(from_file, visit, route, section):
    replica, route = from_file(), f"**/v1/{route}"
    page = visit(replica.url, lambda page: page.route(route, lambda asked: asked.fulfill(status=502)))

    expect(page.locator(f"#{section} .failure")).to_contain_text("This section is not up to date: HTTP 502.")
    expect(page.locator("[role=alert] .notice")).to_have_count(1)
    expect(page.locator("#notices")).to_contain_text(replica.rewrite("1: [.*]\n"))

    page.unroute(route)
    expect(page.locator("[role=alert] .notice")).to_have_count(0)
