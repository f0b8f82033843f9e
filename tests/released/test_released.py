"""What a release offered and what users stored with it keep working. Never edit the frozen files."""

import json
from pathlib import Path

import pytest

from tests.released import surface
from tests.support.server import Server

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/surface.json"))


def frozen(pattern):
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(HERE)))


@pytest.fixture(scope="module")
def offered_today():
    with Server("--config", RELEASES[0] / "policies/spot-first.yaml") as server:
        server.best_options(["eks-spot-a", "eks-general-a"])
        return {
            kind: set(facts) for kind, facts in (surface.of_the_code() | surface.of_a_server(server)).items()
        }


@frozen("surface.json")
def test_nothing_public_is_gone_or_changed(path, offered_today):
    released = json.loads(path.read_text())
    assert released.keys() == offered_today.keys()
    assert {kind: set(facts) - offered_today[kind] for kind, facts in released.items()} == {
        kind: set() for kind in released
    }


@frozen("policies/*.yaml")
def test_a_stored_policy_is_valid_and_decides_as_it_did(path, run):
    release = path.parents[1]
    expected = json.loads((release / "decisions.json").read_text())[path.name]
    result = run("explain", "--config", path, "--request", release / "request.json", "--format", "json")
    assert result.exit_code == 0, result.output
    reply = json.loads(result.stdout)
    assert (reply["options"], reply["outcome"]) == (expected["options"], expected["outcome"])
    for group, placement in expected["groups"].items():
        assert placement.items() <= reply["groups"][group].items()


@frozen("journals/*.jsonl")
def test_a_stored_journal_replays_whole_and_unchanged(path, run):
    policy = path.parents[1] / "policies" / f"{path.stem}.yaml"
    result = run("replay", path, "--config", policy, "--format", "json")
    replayed = json.loads(result.stdout)
    assert (replayed["total"], replayed["changes"]) == (len(path.read_text().splitlines()), [])
