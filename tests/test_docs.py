"""The manual's links, transcripts and lists match the product."""

import re
import shlex

import pytest

from expander.cli.serve import serve
from expander.core.config.files import validate_file
from scripts import draw_diagrams
from tests.support.files import ROOT, first_yaml_block
from tests.support.server import run_cli

PAGES = [
    page
    for pattern in ("README.md", "CHANGELOG.md", "docs/*.md", "benchmarks/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]
README = PAGES[0].read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_page_is_listed_and_its_links_lead_somewhere(page):
    assert page == PAGES[0] or f"({page.relative_to(ROOT).as_posix()})" in README
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_readmes_examples_are_real():
    assert validate_file(first_yaml_block("README.md").encode()).problems == ()
    _, *runs = re.search(r"```console\n(.*?)```", README, re.DOTALL)[1].split("$ priority-expander ")
    assert runs
    for run in runs:
        command, _, output = run.partition("\n")
        assert run_cli(*shlex.split(command), cwd=ROOT).stdout == output


def test_the_diagrams_are_those_of_the_tables():
    for path, text in draw_diagrams.pages().items():
        assert path.read_text() == text, "run `make diagrams`"


def test_every_flag_of_serve_is_documented():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert [flag.opts[0] for flag in serve.params if not re.search(f"`{flag.opts[0]}[` ]", page)] == []


def test_the_plugin_shown_is_the_example():
    assert (ROOT / "examples" / "plugin" / "rack_spread.py").read_text() in (
        ROOT / "docs" / "plugins.md"
    ).read_text()
