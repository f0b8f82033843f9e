"""`priority-expander test`."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from expander.core.cases import reader
from tests.support.files import ROOT, first_yaml_block, manifest, write

SCHEMA = json.loads((ROOT / "schema" / "test.schema.json").read_text())
CONFIG = manifest(priorities="50: [spot]\n10: [.*]", policy="version: 1\nfailover: {}")
HEAD = """\
version: 1
config: config.yaml
groups:
  spot-arm: {labels: {arch: arm64}, capacity: {cpu: 2}}
  spot-x86: {labels: {arch: amd64}, capacity: {cpu: 4}}
  spot-gpu: {taints: ["gpu=yes:NoSchedule", "old:PreferNoSchedule"], capacity: {nvidia.com/gpu: 1}}
  od:
cases:
"""
CRON_JOB = """\
kind: Service
---
kind: CronJob
metadata: {namespace: reports}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{resources: {limits: {cpu: 0.5}}}]
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions: [{key: arch, operator: In, values: [amd64]}]
"""


@pytest.fixture
def run_cases(run):
    """The files are in a folder of their own, since names in them are relative to it."""
    Path("ci").mkdir()
    write(Path("ci/job.yaml"), CRON_JOB)

    def start(text, *flags, config=CONFIG):
        write(Path("ci/config.yaml"), config)
        return run("test", write(Path("ci/cases.yaml"), text), *flags)

    return start


@pytest.mark.parametrize(
    ("case", "got"),
    [
        ("", ["spot-arm", "spot-x86"]),
        ("pods: {nodeSelector: {arch: arm64}}", ["spot-arm"]),
        ("pods: {nodeSelector: {arch: riscv}}", []),
        ("pods: {requests: {cpu: 2500m}}", ["spot-x86"]),
        ("pods: {requests: {cpu: 64, memory: 1Ti}}", ["od"]),
        ("pods: {requests: {nvidia.com/gpu: 1}}", []),
        ("pods: {requests: {nvidia.com/gpu: 1}, tolerations: {key: gpu, operator: Exists}}", ["spot-gpu"]),
        ("pods: {requests: {nvidia.com/gpu: 1}, tolerations: {key: gpu, value: 'yes'}}", ["spot-gpu"]),
        ("pods: {requests: {nvidia.com/gpu: 1}, tolerations: {key: gpu, value: 'no'}}", []),
        ("pods: {requests: {nvidia.com/gpu: 1}, tolerations: {operator: Exists, effect: NoExecute}}", []),
        ("pods: [job.yaml]", ["spot-x86"]),
        ("failing: spot-arm", ["od"]),
    ],
)
def test_a_group_is_offered_only_if_a_pod_fits_it(run_cases, case, got):
    text = HEAD + f"  - {{name: n, expect: {got[::-1]}, {case}}}"
    result = run_cases(text, "--format", "json")
    (outcome,) = json.loads(result.stdout)["cases"]
    assert (result.exit_code, outcome["passed"], outcome["got"]) == (0, True, got)
    jsonschema.validate(yaml.safe_load(text), SCHEMA)


def test_a_manifest_gives_its_namespace_and_pods_are_packed_onto_nodes(run_cases):
    policy = """\
        version: 1
        classes: {x86: {name: x86}}
        workloads: [{name: w, pods: {namespaces: reports}, tiers: x86}]
        tieBreakers: least-nodes"""
    cases = """\
  - {name: namespace, pods: [job.yaml, {nodeSelector: {arch: arm64}}], expect: spot-x86}
  - {name: one node, pods: [{requests: {cpu: 1}}, {requests: {cpu: 1}}], expect: [spot-arm, spot-x86, od]}
  - {name: two nodes, pods: [{requests: {cpu: 1}}, {requests: {cpu: 2}}], expect: [spot-x86, od]}"""
    assert run_cases(HEAD + cases, config=manifest(policy=policy)).stdout == "3 of 3 cases passed\n"


@pytest.mark.parametrize(
    ("spec", "note"),
    [
        ("topologySpreadConstraints: [{whenUnsatisfiable: DoNotSchedule}]", "topology spread"),
        ("resourceClaims: [{name: card}]", "resource claims"),
        ("volumes: [{persistentVolumeClaim: {claimName: a}}]", "volumes"),
        (
            "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}",
            "pod affinity",
        ),
        ("topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}], volumes: [{emptyDir: {}}]", None),
    ],
)
def test_what_is_not_considered_is_a_note_that_fails_nothing(run_cases, spec, note):
    write(Path("ci/db.yaml"), f"spec: {{template: {{spec: {{containers: [{{}}], {spec}}}}}}}")
    result = run_cases(HEAD + "  - {name: n, pods: [db.yaml], expect: [spot-arm, spot-x86]}")
    notes = [line for line in result.stdout.splitlines() if line.startswith("ci/cases.yaml:9: note: ")]
    assert (result.exit_code, [note in each for each in notes]) == (0, [True] if note else [])


def test_a_statefulsets_claims_are_volumes(run_cases):
    write(Path("ci/db.yaml"), "spec: {volumeClaimTemplates: [{}], template: {spec: {containers: [{}]}}}")
    assert (
        "volumes" in run_cases(HEAD + "  - {name: n, pods: [db.yaml], expect: [spot-arm, spot-x86]}").stdout
    )


def test_a_failure_shows_expected_got_and_the_steps_between(run_cases):
    text = HEAD + "  - {name: fine, expect: [spot-arm, spot-x86]}\n"
    text += '  - {name: "100%\\n::x", pods: {requests: {cpu: 3}}, expect: [od]}'
    result = run_cases(text)
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "ci/cases.yaml:10: failed: 100%\\n::x",
        "    expected: od",
        "    got:      spot-x86",
        "    offer dropped spot-arm: its nodes have too little cpu for the pod",
        "    offer dropped spot-gpu: the pod does not tolerate the taint gpu",
        "    priority dropped od: priority 10 is below 50",
        "1 of 2 cases passed",
    ]
    annotation, _ = run_cases(text, "--format", "github").stdout.splitlines()
    assert annotation.startswith("::error file=ci/cases.yaml,line=10::100%25\\n::x%0Aexpected: od%0Agot:")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no case"),
        (HEAD, 8, "at least one"),
        (HEAD + "  []", 9, "at least one"),
        (HEAD + "  - {name: n, expcet: od}", 9, 'Did you mean "expect"'),
        (HEAD + "  - {name: n, expect: }", 9, "[] for no scale-up"),
        (HEAD + "  - {name: n, expect: spot-arn}", 9, 'Did you mean "spot-arm"'),
        (HEAD + "  - {name: n, expect: [], failing: odd}", 9, 'unknown group "odd"'),
        (HEAD + "  - {name: n, expect: [], nodes: {odd: 1}}", 9, 'unknown group "odd"'),
        (HEAD + "  - {name: n, expect: [], pods: {namespaces: a}}", 9, 'Did you mean "namespace"'),
        (HEAD + "  - {name: n, expect: [], pods: {age: 5}}", 9, "not a duration"),
        (HEAD + "  - {name: n, expect: [], pods: {labels: {app=web}}}", 9, '"app: web"'),
        (HEAD + "  - {name: n, expect: [], pods: {requests: {memory: 2GB}}}", 9, "not a quantity"),
        (HEAD + "  - {name: n, expect: [], pods: absent.yaml}", 9, "cannot read ci/absent.yaml"),
        (HEAD + "  - {name: n, expect: [], pods: config.yaml}", 9, "no pod template"),
        (HEAD + "  - {name: n, expect: []}\n---\ncases: []", 11, "one YAML document"),
        (HEAD.replace(":NoSchedule", "") + "  - {name: n, expect: []}", 6, "key=value:effect"),
        (HEAD.replace("config.yaml", "absent.yaml") + "  - {name: n, expect: []}", 2, "cannot read"),
    ],
)
def test_a_mistake_is_an_error_with_its_line_and_runs_no_case(run_cases, text, line, words):
    result = run_cases(text, "--format", "json")
    found = json.loads(result.stdout)
    (problem,) = found["problems"]
    assert (result.exit_code, found["cases"], problem["line"]) == (1, [], line)
    assert words in problem["message"]


def test_an_invalid_configuration_is_reported_in_its_own_file(run_cases):
    result = run_cases(HEAD + "  - {name: n, expect: []}", config="a: b\nexpanderPriorities:\n  1: ['(']")
    assert (result.exit_code, result.stdout.startswith("ci/config.yaml:3: error")) == (1, True)


def test_the_manuals_example_passes(run_cases):
    write(Path("ci/web-deployment.yaml"), "spec: {template: {spec: {containers: [{}]}}}")
    write(Path("ci/configmap.yaml"), CONFIG)
    assert run_cases(first_yaml_block("docs/test.md")).stdout == "2 of 2 cases passed\n"


def test_the_schema_has_the_readers_keys():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    parts = SCHEMA["definitions"]
    records = [SCHEMA, parts["group"], parts["case"], parts["pod"]["anyOf"][1], parts["toleration"]]
    of_reader = [keys for name, keys in vars(reader).items() if name.endswith("_KEYS")]
    assert [tuple(record["properties"]) for record in records] == of_reader
