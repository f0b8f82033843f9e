import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.files import ROOT, SPOT_FIRST, manifest, write


def messages(result):
    return [(problem["line"], problem["message"]) for problem in json.loads(result.stdout)["problems"]]


@pytest.mark.parametrize(
    ("text", "flags", "status"),
    [(SPOT_FIRST, ["--strict"], 0), ("010: [a]", [], 0), ("010: [a]", ["--strict"], 1), ("1: ['(']", [], 1)],
)
def test_exit_status(run, text, flags, status):
    assert run("check", "-", *flags, input=text).exit_code == status


def test_no_file_is_wrong_usage(run):
    assert run("check").exit_code == 2


def test_each_format_names_file_and_line_and_one_bad_file_hides_no_other(run):
    write(Path("a,b.yaml"), manifest(priorities="1:\n  - '(100%'"))
    files = ("missing.yaml", "a,b.yaml")
    assert run("check", *files).stdout.splitlines()[1].startswith("a,b.yaml:8: error: the pattern")
    missing, broken = json.loads(run("check", *files, "--format", "json").stdout)["problems"]
    assert "No such file" in missing["message"]
    assert broken | {"message": ""} == {"file": "a,b.yaml", "line": 8, "severity": "error", "message": ""}
    annotation = run("check", "a,b.yaml", "--format", "github").stdout
    assert annotation.startswith('::error file=a%2Cb.yaml,line=8::the pattern "(100%25"')


def test_a_pattern_cannot_forge_output(run):
    output = run("check", "-", "--format", "github", input='1: ["(\\n::error::\\e[2J"]').stdout
    assert (len(output.splitlines()), "\x1b" in output) == (1, False)


def test_known_groups_reveal_idle_outranked_and_unmatched(run):
    text = "30: [.*-preemptible]\n20: [.*-non-preemptible]\n10: [console-name]"
    result = run(
        "check", "-", "--groups", "a-preemptible,a-non-preemptible,gpu", "--format", "json", input=text
    )
    idle, outranked, unmatched = messages(result)
    assert (idle[0], "matches no group" in idle[1]) == (3, True)
    assert (outranked[0], "never wins" in outranked[1], "priority 30" in outranked[1]) == (2, True, True)
    assert 'nothing matches the group "gpu"' in unmatched[1]


def test_a_catch_all_at_the_bottom_and_unknown_labels_are_no_problem(run):
    assert run("check", "-", "--strict", "--groups", "spot", input=SPOT_FIRST).exit_code == 0
    result = run("check", "-", "--strict", "--groups", "a", input="version: 1\nclasses: {gpu: {labels: gpu}}")
    assert (result.exit_code, "gpu are unknown" in result.stdout) == (0, True)


def test_without_tiers_an_unmatched_group_is_no_problem(run):
    policy = "version: 1\nclasses: {old: {name: m4}}\nnever: [old]"
    assert run("check", "-", "--strict", "--groups", "m4,m5", input=policy).exit_code == 0


@pytest.mark.parametrize(
    ("pattern", "group", "advice"),
    [
        ("BATCH.*", "eks-batch-a", 'In another case, "batch.*" would match "eks-batch-a"'),
        ("batch", "eks-Batch-a", '"(?i)batch" would match'),
        (r".\*batch.\*", "eks-batch-a", 'Without the backslashes, ".*batch.*" would match'),
        (r"batch-\\d", "eks-batch-1", r'Without the backslashes, "batch-\d" would match'),
        ("^batch$", "eks-batch-52c0aa13", 'Without the anchors, "batch" would match'),
        ("^eks-batch$", "eks-batch-52c0aa13", 'Without the anchor, "^eks-batch" would match'),
        ("^Batch$", "eks-batch-52c0aa13", '"(?i)Batch" would match'),
        ("^web$", "eks-batch-a", "The ids are: eks-batch-a."),
    ],
)
def test_an_idle_pattern_is_told_what_would_match(run, pattern, group, advice):
    result = run("check", "-", "--groups", group, "--format", "json", input=f"2: ['{pattern}']\n1: [.*]")
    ((line, message),) = messages(result)
    assert (line, advice in message) == (1, True), message


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("1: [pool-spot]\n2: [pool-on-demand]", [1]),
        ("9: [-non-preemptible]\n3: [-preemptible]", [2]),
        ("1: [pool-spot]\n2: [workers]", [1]),
        ("3: [regular]\n2: [spot]\n1: [.*]", [2]),
        ("3: [gpu]\n2: [spot]\n1: [.*]", []),
        ("2: [pool-spot]\n1: [pool-on-demand]", []),
        ("3: [spot-arm]\n2: [od-arm]\n1: [spot-x86]", []),
        ("2: [prod-reserved]\n1: [spot]", []),
    ],
)
def test_spot_below_on_demand_is_a_note_that_fails_nothing(run, text, lines):
    result = run("check", "-", "--strict", "--format", "json", input=text)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["problems"], [note["line"] for note in found["notes"]]) == (0, [], lines)
    assert run("check", "-", "--format", "github", input=text).stdout.count("::notice ") == len(lines)


UNRELATED = {
    "deploy.yaml": "apiVersion: apps/v1\nkind: Deployment\nspec: {policy: Always}",
    "rbac.yaml": manifest("argocd-rbac-cm", **{"policy.csv": "p, role:admin, *"}),
    "opa.yaml": manifest("opa", policy="package main"),
    "role.yaml": "kind: Role\nrules: [{resourceNames: [cluster-autoscaler-priority-expander]}]",
    "values.yaml": "version: 1.2.3\npolicy: {version: '2012-10-17', statement: []}\npriorities: [high, low]",
    "priority-expander-values.yaml": "shadow: true\npriorities: null",
    "priorities.test.yaml": "version: 1\nconfig: priorities.yaml\ngroups: {}\ncases: []",
    "dependabot.yml": "version: 2\nupdates: []",
    "openapi.yaml": "200: {description: OK}",
    "list.json": "[1, 2]",
    "empty.yaml": "",
    "broken.yaml": "a: [",
    "template.yaml": "{{- if .Values.expanderPriorities }}\na: b\n{{- end }}",
    "chart/templates/configmap.yaml": manifest(priorities="1:\n  - {{ .Values.pool }}"),
}
BROKEN = {
    "bare.yaml": "1: ['(']",
    "bare-unreadable.yaml": "1:\n  - a\n - b",
    "policy.yaml": "version: 1\nfailovr: {}",
    "configmap.yaml": manifest(priority="1: [a]"),
    "renamed.yaml": manifest("ours", priorities="1: ['(']"),
    "prod.yml": "autoscaler:\n  expanderPriorities:\n    1: ['(']",
    "unreadable.yaml": "expanderPriorities:\n    1: [a]\n  2: [b]",
    "ours.json": '{"policy": {"version": 1, "tiers": ["nope"]}}',
}


def test_the_pre_commit_hook_finds_every_home_and_fails_on_no_other_file(run):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    Path("chart/templates").mkdir(parents=True)
    for name, text in (UNRELATED | BROKEN).items():
        write(Path(name), text)
    Path("binary.json").write_bytes(b"\xff\xff\xff")
    names = [*UNRELATED, *BROKEN, "binary.json"]
    selected = [
        name for name in names if re.search(hook["files"], name) and not re.search(hook["exclude"], name)
    ]
    result = run(*shlex.split(hook["entry"])[1:], *selected, "--format", "json")
    assert {problem["file"] for problem in json.loads(result.stdout)["problems"]} == set(BROKEN)


def test_it_starts_without_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "expander", "check", ROOT / "examples" / "eks.yaml"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "yaml" in imported
    assert not imported & {"kopf", "kubernetes", "grpc", "aiohttp"}
