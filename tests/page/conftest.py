from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect

from tests.page.browser import launch
from tests.page.replicas import PRIORITIES, ClusterReplica, FileReplica
from tests.support.cluster import Cluster
from tests.support.server import Server

expect.set_options(timeout=30_000)


# Playwright runs an event loop in this thread while it lives, so it must not outlive these tests.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with launch() as running:
        yield running


@pytest.fixture
def visit(browser: Browser) -> Iterator[Callable[..., Page]]:
    """Opens a URL. The test fails if the page throws, breaks its security policy or asks for anything elsewhere."""
    pages: list[Page] = []
    faults: list[str] = []

    def open_page(url: str, prepare: Callable[[Page], object] = lambda _: None, **options: Any) -> Page:
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(f"thrown: {error}"))
        page.on("request", lambda sent: None if sent.url.startswith(url) else faults.append(sent.url))
        page.on("console", lambda said: faults.append(said.text) if "Content Security" in said.text else None)
        prepare(page)
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def from_file(serve: Callable[..., Server], tmp_path: Path) -> Callable[..., FileReplica]:
    def start(text: str | None = PRIORITIES, *flags: object) -> FileReplica:
        return FileReplica(serve, tmp_path / "config.yaml", text, *flags)

    return start


@pytest.fixture
def in_cluster(serve: Callable[..., Server], cluster: Cluster) -> ClusterReplica:
    return ClusterReplica(serve, cluster)
