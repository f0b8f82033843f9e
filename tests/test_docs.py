"""The manual's links, transcripts and lists match the product."""

import json
import re
import shlex
from textwrap import dedent

import jsonschema
import pytest
import yaml

from expander.cli.serve import serve
from expander.core.config.files import validate_file
from expander.core.config.policy_reader import POLICY_KEYS
from scripts import draw_diagrams
from tests.support.files import ROOT, first_yaml_block, manifest, write
from tests.support.server import run_cli

PAGES = [
    page
    for pattern in ("README.md", "CHANGELOG.md", "docs/*.md", "benchmarks/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]
README = PAGES[0].read_text()
VALUES_SCHEMA = json.loads((ROOT / "charts/priority-expander/values.schema.json").read_text())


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
    _, *runs = "".join(re.findall(r"```console\n(.*?)```", README, re.DOTALL)).split("$ priority-expander ")
    assert runs
    for run in runs:
        command, _, output = run.partition("\n")
        assert run_cli(*shlex.split(command), cwd=ROOT).stdout == output


def snippets():
    """Every block of YAML, every patch of the ConfigMap, and each section of a policy that a sentence quotes."""
    forms = (
        r"^ *```yaml\n(.*?)^ *```",
        r"--patch '(\{\"data\": \{.*?)'",
        rf"`((?:{'|'.join(POLICY_KEYS)}): [^`\n]+)`",
    )
    for page in PAGES:
        text = page.read_text()
        for found in re.finditer("|".join(forms), text, re.DOTALL | re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            yield pytest.param(dedent(found[found.lastindex]), id=f"{page.relative_to(ROOT)}:{line}")


@pytest.mark.parametrize("snippet", list(snippets()))
def test_a_snippet_is_valid_where_it_goes(snippet, run, tmp_path):
    """A part of a policy goes into the ConfigMap of the spot guide."""
    written, start = yaml.safe_load(snippet), yaml.safe_load(first_yaml_block("docs/spot.md"))["data"]
    if isinstance(written, list):
        hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        assert {hook["id"] for repo in written for hook in repo["hooks"]} <= {hook["id"] for hook in hooks}
        return
    if "cases" in written:
        jsonschema.validate(written, json.loads((ROOT / "schema/test.schema.json").read_text()))
        return
    if "data" in written:
        snippet = manifest(**start | written["data"])
    elif "extraVolumeSecrets" in written:  # the autoscaler's values
        assert written["extraArgs"]["expander"].startswith("grpc,priority")
        return
    elif written.keys() <= set(POLICY_KEYS) and not isinstance(written.get("prices"), dict):
        policy = yaml.safe_dump(yaml.safe_load(start["policy"]) | written)
        snippet = snippet if "version" in written else manifest(**start | {"policy": policy})
    else:
        jsonschema.validate(json.loads(json.dumps(written)), VALUES_SCHEMA)
        if "policy" not in written:
            return
    result = run("check", "--strict", write(tmp_path / "snippet.yaml", snippet))
    assert result.exit_code == 0, result.output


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
