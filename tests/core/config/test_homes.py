"""Priorities and a policy are read wherever people keep them. `# here` marks the line of the expected problem."""

import subprocess
from textwrap import indent

import pytest

from expander.core.config.files import validate_each, validate_file
from tests.support.files import ROOT, first_yaml_block
from tests.support.tools import tool

PRIORITIES = '"70":\n  - PATTERN  # here\n5: [".*"]\n'
ENABLED = "extraArgs: {expander: 'grpc,priority'}\n"
POLICY = "version: 1\nclasses:\n  cheap:\n    name: PATTERN  # here\ntiers: [cheap]\n"


def under(path, text):
    for key in reversed(path.split(".")):
        text = f"{key if ':' in key else key + ':'}\n{indent(text, '  ')}"
    return text


def argo(path, text):
    return "apiVersion: argoproj.io/v1alpha1\nkind: Application\n" + under(path, text)


def kops(settings):
    head = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: k8s.example}\n"
    return head + under("spec.clusterAutoscaler", settings)


def instance_group(name, spec):
    return f"---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {{name: {name}}}\nspec: {spec}\n"


VALUES = {
    "autoscaler, map": ENABLED + under("expanderPriorities", PRIORITIES),
    "autoscaler, string": ENABLED + under("expanderPriorities: |-", PRIORITIES.replace('"70"', "70")),
    "ours, map": "shadow: true\n" + under("priorities", PRIORITIES),
    "ours, string": "shadow: true\n" + under("priorities: |", PRIORITIES.replace('"70"', "70")),
    "policy, map": "priorities: null\n" + under("policy", POLICY),
    "policy, string": under("policy: |", POLICY),
}
AROUND = {
    "alone": lambda values: values,
    "umbrella": lambda values: "global: {policy: strict}\n" + under("platform.scaling", values),
    "by an alias": lambda values: under("common: &common", values) + "prod: {<<: *common}\n",
    "Argo CD string": lambda values: argo("spec.source.helm.values: |", values),
    "Argo CD object": lambda values: argo("spec.source.helm.valuesObject", values),
    "Argo CD sources": lambda values: argo(
        "spec.sources", "- ref: git\n" + under("-  helm.  values: |", values)
    ),
    "Flux, after another document": lambda values: (
        "kind: HelmRepository\n---\nkind: HelmRelease\n" + under("spec.values", values)
    ),
    "Flux valuesFrom": lambda values: "kind: ConfigMap\ndata:\n  values.yaml: |\n" + indent(values, "    "),
}
FILES = {f"{v}; {a}": around(values) for v, values in VALUES.items() for a, around in AROUND.items()}
FILES["kOps"] = kops("expander: priority\n" + under("customPriorityExpanderConfig", PRIORITIES))


def patterns(validation):
    policy = validation.policy
    owners = [*(tier.classes[0] for tier in policy.priorities), *policy.classes]
    return {owner.name: [pattern.text for pattern in owner.patterns()] for owner in owners}


def assert_one_problem(text, severity, words):
    validation = validate_file(text.encode())
    (problem,) = (*validation.problems, *validation.notes)
    assert (problem.severity, words in problem.message) == (severity, True), problem
    assert "# here" in text.splitlines()[problem.line - 1]
    assert (validation.policy is None) == (severity == "error")


@pytest.mark.parametrize("name", FILES)
def test_it_is_read_and_a_problem_has_the_files_own_line(name):
    validation = validate_file(FILES[name].replace("PATTERN", "cheap-.*").encode())
    assert (validation.problems, validation.notes) == ((), ())
    assert patterns(validation) in ({"70": ["cheap-.*"], "5": [".*"]}, {"cheap": ["cheap-.*"]})
    assert_one_problem(FILES[name].replace("PATTERN", "(cheap"), "error", "not valid RE2")
    assert_one_problem(FILES[name].replace("PATTERN", "*cheap*"), "error", "is a glob")


@pytest.mark.parametrize(
    ("text", "severity", "words"),
    [
        ("expanderPriorities: {1: [a]}  # here", "note", "extraArgs.expander"),
        (
            "expanderPriorities: {1: [a]}\nextraArgs:\n  expander: grpc, priority  # here",
            "warning",
            "no spaces",
        ),
        ("extraArgs:\n  expanderPriorities: {1: [a]}  # here", "error", "not a flag"),
        ("a: b\nexpanderPriority: {1: [a]}  # here", "error", 'Rename it to "expanderPriorities"'),
        (ENABLED + "expanderPriorities: >  # here\n  1: [a]", "warning", '"expanderPriorities: |"'),
        (
            ENABLED + "expanderPriorities: |\n  2: [a]\n1: [b]  # here",
            "warning",
            'outside "expanderPriorities"',
        ),
        (ENABLED + "expanderPriorities: |\n  '2': [a]  # here", "warning", "Remove the quotes"),
        (ENABLED + "expanderPriorities:\n  2: [1.10]  # here", "warning", 'Helm reads "1.10" as 1.1'),
        (
            ENABLED + "expanderPriorities: {1: [a]}\npolicy: {version: 1, failover: {}}  # here",
            "warning",
            "own",
        ),
        ("policy:\n  version: 1\nfailover: {}  # here", "warning", 'outside "policy"'),
        ("a: b\npolicy:\n  failover: {}  # here", "error", "no version"),
        ('a: b\npriorities: "1: [a]\\n2: [(]"  # here', "error", "priorities line 2"),
        (
            argo("spec.source.helm", "valuesObject: {a: b}\nvalues: |  # here\n  priorities: {1: [a]}"),
            "warning",
            "Argo",
        ),
        (
            argo("spec.source.helm.values: |", "priorities:\n    1: [a]\n  2: [b]  # here"),
            "error",
            "indentation",
        ),
        (kops("customPriorityExpanderConfig: {1: [a]}  # here"), "warning", "expander: priority"),
        (
            kops("expander: priority\ncustomPriorityExpanderConfig: |  # here\n  1: [a]"),
            "error",
            "needs a map",
        ),
        (
            kops("expander: priority\ncustomPriorityExpanderConfig:\n  1: ['[ab]-x']  # here"),
            "error",
            '"([ab]-x)"',
        ),
        ("image: {tag: v1}  # here\nreplicas: [2]", "error", "inside a string"),
        (
            "# here\n" + argo("spec.source.helm", "valueFiles: [prod.yaml]"),
            "error",
            "other files are not followed",
        ),
    ],
)
def test_advice_fits_the_kind_of_file(text, severity, words):
    assert_one_problem(text, severity, words)


def test_kops_makes_priorities_from_instance_groups():
    text = (
        kops("expander: priority\n")
        + instance_group("cheap", "{role: Node, autoscale: true, autoscalePriority: 70}")
        + instance_group("rest", "{role: Node, autoscale: true}")
        + instance_group("control", "{role: Master, autoscale: true}")
    )
    assert patterns(validate_file(text.encode())) == {"70": ["cheap.k8s.example"], "0": ["rest.k8s.example"]}
    forgotten = instance_group("gpu", "{role: Node, autoscalePriority: 9}  # here")
    assert_one_problem(text + forgotten, "warning", "autoscale: true")


def test_of_two_charts_both_are_checked_and_the_named_configmap_is_served():
    both = under("autoscaler", ENABLED + "expanderPriorities: {1: [a]}\n") + under(
        "ours", "priorities: {2: [b]}\n"
    )
    assert [patterns(each) for each in validate_each(both.encode())] == [{"1": ["a"]}, {"2": ["b"]}]
    assert "several ConfigMaps" in validate_file(both.encode()).errors[0].message
    renamed = (both + "  configMap: {name: mine}\n").encode()
    assert patterns(validate_file(renamed, name="mine")) == {"2": ["b"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "values",
    [
        first_yaml_block("docs/chart.md"),
        "priorities: {'7': ['007', '[ab]-x', 'a: b']}\npolicy: {version: 1, classes: {c: {name: [on, 010]}}}",
    ],
)
def test_our_values_mean_what_helm_makes_of_them(values):
    command = [tool("helm"), "template", ROOT / "charts" / "priority-expander", "--values", "-"]
    rendered = subprocess.run(command, input=values.encode(), capture_output=True, check=True).stdout
    assert patterns(validate_file(values.encode())) == patterns(validate_file(rendered))
