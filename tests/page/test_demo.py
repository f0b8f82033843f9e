"""`make demo`, played as fast as the machine can."""

import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.server import isolated_env

DEMO = [sys.executable, "-m", "benchmarks.demo"]
OPTIONS = {"cwd": Path(__file__).parents[2], "env": isolated_env(), "text": True}
CHAPTERS = ["Pods start", "Spot runs out", "Work falls back", "Spot returns", "Work moves back"]


@pytest.fixture
def demo():
    command = [*DEMO, "--port", "0", "--seconds", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **OPTIONS) as process:
        yield process
        process.kill()


def test_it_tells_the_story_in_the_terminal_and_on_the_page_until_ctrl_c(demo, visit):
    told = ""
    while "stays up" not in told:
        told += (line := demo.stdout.readline())
        assert line, told
    assert told.startswith("This is a SIMULATION.")
    assert re.findall(r"^\d\d:\d\d  (.+?)\. ", told, re.MULTILINE) == CHAPTERS
    bills = re.search(r"Bill +(\S+) +(\S+)", told).groups()
    built_in, ours = map(float, bills)
    assert ours < built_in

    page = visit(re.search(r"http://127\.0\.0\.1:\d+/", told)[0], viewport={"width": 375, "height": 700})
    expect(page).to_have_title(re.compile("simulation"))
    expect(page.locator("#demo-chapters li")).to_contain_text(CHAPTERS)
    expect(page.get_by_role("row", name="Bill so far").get_by_role("cell")).to_have_text(list(bills))
    expect(page.locator("#timeline")).to_contain_text("Placeholder")
    expect(page.locator("#timeline time").first).to_have_text(re.compile(r"^(\d+m|1h) ago$"))
    expect(costs := page.locator("#report-body")).to_contain_text("Moving back")
    assert float(re.search(r"They cost (\d+\.\d\d)\.", costs.inner_text())[1]) == pytest.approx(
        ours, rel=0.01
    )
    costs.scroll_into_view_if_needed()
    expect(page.locator("#demo-strip").get_by_text("Simulation")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    demo.send_signal(signal.SIGINT)
    assert (demo.stdout.read(), demo.wait()) == ("", 0)
    expect(page.locator("#demo-strip")).to_contain_text("The demo has stopped")


def test_a_busy_port_is_named_with_a_way_out():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        ended = subprocess.run([*DEMO, "--port", str(port)], capture_output=True, **OPTIONS)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.startswith(f"cannot listen on 127.0.0.1:{port} (--port): Address already in use\n")
    assert "make demo HTTP_PORT=" in ended.stderr
