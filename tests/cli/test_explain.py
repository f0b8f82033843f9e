import json
import re
from datetime import UTC, datetime
from pathlib import Path
from textwrap import indent

import pytest

from tests.support.files import SPOT_FIRST, manifest, write
from tests.support.messages import node, request
from tests.support.status import Group, text_status, yaml_status


def rows(result):
    return [re.split(r" {2,}", line) for line in result.stdout.split("\n\n")[0].splitlines()]


def test_the_table_has_tier_rule_line_and_step(run):
    result = run(
        "explain", "--config", "-", "--groups", "spot,[bold]od", input=manifest(priorities=SPOT_FIRST)
    )
    assert rows(result)[1:] == [
        ["spot", "50", 'name "spot"', "8", "chosen"],
        ["[bold]od", "10", 'name ".*"', "10", "dropped by priority: priority 10 is below 50"],
    ]


def test_it_names_the_label_that_decided_or_says_that_there_was_none(run):
    nodes = {"a": node(labels={"lifecycle": "Ec2Spot"}), "b": node()}
    Path("request.json").write_text(json.dumps(request("abc", nodes=nodes)), encoding="utf-16")
    result = run("explain", "--config", "-", "--request", "request.json", input=SPOT_FIRST)
    assert [row[4] for row in rows(result)[1:]] == [
        "spot (lifecycle=Ec2Spot)",
        "on-demand (no spot label)",
        "unknown",
    ]


def described(status):
    return f"Name:  s\nLabels:  <none>\n\nData\n====\nstatus:\n----\n{status}\n\nBinaryData\n====\n\nEvents:  <none>\n"


@pytest.mark.parametrize(
    "form",
    [
        yaml_status,
        text_status,
        lambda *a: manifest("s", status=yaml_status(*a)),
        lambda *a: (
            "kind: List\nitems:\n- data: {a: b}\n-\n" + indent(manifest("s", status=yaml_status(*a)), "  ")
        ),
        lambda *a: "[me@box ~]# kubectl get cm s -o jsonpath={.data.status}\n" + text_status(*a),
        lambda *a: described(yaml_status(*a)),
        lambda *a: described(text_status(*a)),
    ],
)
def test_a_saved_status_counts_as_of_its_own_time(run, form):
    groups = [Group("spot-0", "Backoff"), Group("spot-1"), Group("od")]
    write(Path("status"), form(groups, datetime(2020, 1, 1, tzinfo=UTC)))
    config = manifest(priorities=SPOT_FIRST, policy="version: 1\nfailover: {}")
    result = run("explain", "--config", "-", "--status", "status", "--format", "json", input=config)
    assert json.loads(result.stdout)["options"] == [{"nodeGroupId": "od", "nodeCount": 1}]


def test_a_status_without_groups_says_so(run):
    write(Path("status"), "autoscalerStatus: Initializing\n")
    command, policy = ("explain", "--config=-", "--status=status"), "version: 1\nfailover: {}"
    assert "it lists no groups" in run(*command, input=policy).stderr
    output = run(*command, "--groups=a", input=policy).stdout
    assert ("it lists no groups" in output, "stale" in output) == (True, False)


def test_a_group_at_its_maximum_is_not_chosen(run):
    groups = "[{name: spot, health: {cloudProviderTarget: 4, maxSize: 4}}, {name: od}]"
    write(Path("status"), f"nodeGroups: {groups}")
    result = run("explain", "--config=-", "--status=status", input=SPOT_FIRST)
    assert [(row[0], row[-1]) for row in rows(result)[1:]] == [
        ("spot", "dropped by offer: it would not be offered: at its maximum of 4"),
        ("od", "chosen"),
    ]
    write(Path("status"), f"nodeGroups: {groups.replace(', {name: od}', '')}")
    assert "no group grows" in run("explain", "--config=-", "--status=status", input=SPOT_FIRST).stdout


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--config", "good"], 2, "--groups"),
        (["--groups", "a"], 2, "--config"),
        (["--config", "bad", "--groups", "a"], 1, "bad:1: error"),
        (["--config", "absent", "--groups", "a"], 1, "cannot read absent"),
        (["--config", "good", "--request", "bad"], 1, "bad:1: the request is not JSON"),
        (["--config", "good", "--status", "bad"], 1, "not the status"),
    ],
)
def test_mistakes(run, flags, status, words):
    write(Path("good"), SPOT_FIRST)
    write(Path("bad"), "1: ['(']")
    result = run("explain", *flags)
    assert (result.exit_code, result.stdout) == (status, "")
    assert words in result.stderr


def test_one_huge_id_stays_whole_and_widens_no_other_row(run):
    huge = "x" * 5000
    result = run("explain", "--config", "-", "--groups", f"spot,{huge},od", input=SPOT_FIRST)
    assert [row[0] for row in rows(result)] == ["GROUP", "spot", huge, "od"]
    assert len(result.stdout) < len(huge) + 500
