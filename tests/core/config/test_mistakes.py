"""Each mistake gets its line in the user's file, its cause and its fix."""

import pytest

from expander.core.config.files import validate_file
from expander.core.config.revision import validate_data
from tests.support.files import manifest


def problems(text):
    return [(p.severity, p.line, p.message) for p in validate_file(text.encode()).problems]


def assert_only_problem(text, severity, line, words):
    ((found_severity, found_line, message),) = problems(text)
    assert (found_severity, found_line) == (severity, line), message
    assert words in message


@pytest.mark.parametrize(
    ("priorities", "severity", "line", "words"),
    [
        ("10:\n  - *spot*", "error", 2, '".*spot.*"'),
        ("10:\n  - '*spot*'", "error", 2, '".*spot.*"'),
        ("10: [a, *-spot]", "error", 1, '".*-spot"'),
        ("10:\n  - eks-*-spot", "warning", 2, "glob"),
        ("10:\n  - ^(?!.*spot)", "error", 2, "the highest match wins"),
        ("10:\n  - a\n  20:\n  - b", "error", 3, "indentation"),
        ("10:\n  - a\n- b", "error", 3, "indentation"),
        ("10:\n  - a\n    - b", "warning", 2, "run together"),
        ("10:\n\t- a", "error", 2, "tab"),
        ("10:\n  - a\n20\n  - b", "error", 3, '":"'),
        ("10:\n  - 'a\n20:\n  - b", "error", 2, "not closed"),
        ('"10":\n  - a', "warning", 1, "up to 1.34"),
        ("10: a", "warning", 1, "where a list belongs"),
        ("10:\n  - a\n  -", "warning", 3, "matches every group"),
        ("10: [a]\n10: [b]", "warning", 2, "twice"),
        ("010: [a]", "warning", 1, "read as 8"),
        ("-5: [a]", "warning", 1, "never wins"),
        ("1: [a]\n2:\n  - .*", "warning", 3, "the highest priority wins"),
        ("1:\n  - ${POOL}", "warning", 2, "never filled in"),
        ("1:\n  - <cluster-name>-spot", "warning", 2, "never filled in"),
        ("1:\n  - {{ .Values.pool }}-spot", "error", 2, "never filled in"),
        ("1:\n  - \u2018a\u2019", "warning", 2, "typographic quotes"),
        ("1:\n  - eks\u2013spot", "warning", 2, "U+2013"),
        ("1:\n  - .*a.*, .*b.*", "warning", 2, "run together"),
        ("1:\n  - .*a.*.*b.*", "warning", 2, "run together"),
        ("1:\n  - [a-z]+-spot", "error", 2, "single quotes"),
    ],
)
def test_priorities(priorities, severity, line, words):
    assert_only_problem(priorities, severity, line, words)
    assert_only_problem(manifest(priorities=priorities), severity, line + 6, words)


@pytest.mark.parametrize(
    "pattern",
    [".*", r"^eks-(a|b)-\d{1,3}$", "[, ]x", r"(?P<kind>spot)", r"a\$b", "spot-*", "/zones/europe-west1-b/"],
)
def test_sound_patterns_draw_no_warning(pattern):
    assert problems(f"20: [x]\n10:\n  - '{pattern}'") == []


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("tier: [a]", 'Did you mean "tiers"?'),
        ("tiebreakers: [random]", 'Did you mean "tieBreakers"?'),
        ("tiers: [spto]", 'Did you mean "spot"?'),
        ("never: [Spot]", 'Did you mean "spot"?'),
        ("tieBreakers: [least_waste]", 'Did you mean "least-waste"?'),
        ("tiers: [{use: spot, upto: 3}]", 'Did you mean "upTo"?'),
        ("tiers: [{use: spot, upTo: many}]", "whole number"),
        ("tiers: [{upTo: 3}]", 'one of "use" and "split"'),
        ("tiers: [{split: {spot: 70%}}]", "plain number"),
        ("tiers: [{split: {spot: 0}}]", "above 0"),
        ("failover: {for: 30}", "30m"),
        ("failover: {for: 1d}", "30m"),
        ("failover: {for: 0s}", "longer than 0s"),
        ("failover: {for:30m}", "space"),
        ("failover: {groups: 0}", "from 1"),
        ("failover: true", '"auto"'),
        ("failover:", '"auto"'),
        ("prices: [{name: a}]", '"hourly"'),
        ("prices: [{hourly: 1e99}]", "at most 1,000,000,000"),
        ("prices: [{hourly: -1}]", "0 or more"),
        ("prices: [{hourly: 1, capacityType: ondemand}]", 'Did you mean "on-demand"?'),
        ("prices: [{hourly: 1, labels: {a: b}}]", '"a=b"'),
        ("prices: [{hourly: 1, labels: 'a in b'}]", "key in (a, b)"),
        ("prices: [{hourly: 1, name: []}]", "at least one"),
        ("prices: [{hourly: 1, name: ['*x']}]", '".*x"'),
        ("workloads: [{name: a, pods: {namespace: [b]}, tiers: [spot]}]", 'Did you mean "namespaces"?'),
        ("workloads: [{name: a, pods: {namespaces: ['a,b']}, tiers: [spot]}]", "exact name"),
        ("workloads: [{name: a, pods: {}, tiers: [spot], otherwise: wiat}]", 'Did you mean "wait"?'),
        ("workloads: [{name: a, tiers: [spot]}]", '"pods"'),
        ("workloads: [&w {name: a, pods: {}, tiers: [spot]}, *w]", "Rename one"),
        ("version: 1", "twice"),
    ],
)
def test_policy(policy, words):
    text = f"version: 1\nclasses: {{spot: {{name: [spot]}}}}\n{policy}"
    assert_only_problem(text, "error", 3, words)
    assert_only_problem(manifest(policy=text), "error", 9, words)


@pytest.mark.parametrize(
    ("text", "severity", "line", "words"),
    [
        (manifest(priority="1: [a]"), "error", 6, 'Rename it to "priorities"'),
        (manifest(**{"priorities.yaml": "1: [a]"}), "error", 6, 'Rename it to "priorities"'),
        (manifest(priorities="1: [a]", polcy="version: 1"), "warning", 8, 'Rename it to "policy"'),
        (manifest(priorities="1: [a]").replace(" |", ""), "error", 6, '"priorities: |"'),
        (manifest(policy="version: 1").replace(" |", ""), "error", 6, '"policy: |"'),
        (manifest(other="x"), "error", 6, '"priorities" or "policy"'),
        ("kind: Service\napiVersion: v1", "error", 1, "no ConfigMap"),
        (manifest(priorities="1: [a]").replace("ConfigMap", "Configmap"), "error", 2, 'must be "ConfigMap"'),
        (manifest(priorities="1: [a]").replace(" v1", "\u00a0v1"), "error", 1, "no-break space"),
        ("```yaml\n1: [a]", "error", 1, "Markdown"),
        (manifest(priorities="5: [a]") + "  1:\n  - b", "warning", 8, '"1" is outside "priorities"'),
        (manifest(priorities="5: [a]") + "1: [b]", "warning", 8, '"1" is outside "priorities"'),
        (manifest(policy="version: 1") + "  failover: {}", "warning", 8, '"failover" is outside "policy"'),
        (manifest(priorities="5: [a]\n5: [b]"), "warning", 8, "the patterns at line 7"),
        ("version: 1\nclasses:\n  a: {labels: a..b/c}", "error", 3, "not a label key"),
        ("version: 1\nclasses:\n  a: {labels: a.-b/c}", "error", 3, "not a label key"),
        ("version: 2", "error", 1, "must be 1"),
        ("tiers: []", "error", 1, '"version: 1"'),
        ("version: 1\nclasses:\n  a: {except: b}\n  b: {except: a}", "error", 4, '"a" -> "b" -> "a"'),
        ("version: 1\nclasses:\n  a: {name: [.*]}\nnever: [a]", "warning", 4, "cannot grow"),
        ("version: 1\nclasses:\n  a:\n    labels: !gpu", "error", 4, "in quotes"),
        ("10:\n\u00a0\u00a0- a\n20:\n  - b", "error", 2, "no-break space"),
    ],
)
def test_file(text, severity, line, words):
    assert_only_problem(text, severity, line, words)


def test_all_problems_come_at_once_even_past_syntax_errors():
    text = manifest(
        priorities="10:\n  - *a*\n  - *b*\n  - (c\nhigh:\n\t- '(?!d)'",
        policy="version: 1\ntiers: [x]\nfailover: {for: soon}",
    )
    assert [line for _, line, _ in problems(text)] == [8, 9, 10, 11, 12, 12, 15, 16]


def test_a_broken_policy_leaves_valid_priorities_usable():
    validation = validate_file(manifest(priorities="1: [a]", policy="version: 1\nnope: 1").encode())
    assert validation.policy is None
    assert [tier.priority for tier in validation.priorities_alone.priorities] == [1]


_WITH_COLONS = """\
version: 1
classes:
  spot:
    name: [spot]
    capacityType: spot
tiers:
  - use: spot
    upTo: 3
failover: auto
"""


@pytest.mark.parametrize("line", range(1, 10))
def test_a_missing_colon_is_reported_at_its_own_line_alone(line):
    lines = _WITH_COLONS.split("\n")
    lines[line - 1] = lines[line - 1].replace(":", "")
    (error,) = validate_data({"policy": "\n".join(lines)}).errors
    assert (error.line, 'needs a ":" after it' in error.message) == (line, True)
