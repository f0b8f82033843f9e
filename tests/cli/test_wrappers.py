"""Priorities are found whatever is around them. The line with `*spot*` or `# here` is the one at fault."""

import json
import re
from textwrap import dedent, indent

import pytest
import yaml

from tests.support import ROOT
from tests.support.files import write

NAME = "cluster-autoscaler-priority-expander"
BAD = "50:\n  - *spot*\n10:\n  - .*\n"
MANIFEST = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {NAME}}}\ndata:\n  priorities: |\n{indent(BAD, '    ')}"


def inside(key, text):
    return f"{key}: |\n{indent(text, '  ')}"


def resource(data):
    return f'resource "kubernetes_config_map" "a" {{\n  metadata {{ name = "{NAME}" }}\n  data = {data}\n}}\n'


GLOBS = {
    "heredoc.tf": resource(
        f'{{\n priorities = <<-EOT\n    90: [${{join(\n",", var.a)}}]\n{indent(BAD, "    ")}  EOT\n}}'
    ),
    "local.tf": f"locals {{\n  text = <<EOT\n{BAD}EOT\n}}\n"
    + resource("{ priorities = trimspace(local.text) }"),
    "encoded.tf": 'resource "helm_release" "a" {\n values = [yamlencode(merge(var.b, {\n expanderPriorities = {\n'
    '  10 = var.c\n  50 = [var.d,\n "*spot*"]\n }}))]\n}\n',
    "set.tf": 'resource "helm_release" "a" {\n set {\n name = "expanderPriorities.50[0]"\n value = "*spot*"\n }\n}',
    "kubectl.tf": f'resource "kubectl_manifest" "a" {{\n  yaml_body = <<YAML\n{MANIFEST}YAML\n}}',
    "variable.tf": 'variable "expander_priorities" {\n  default = {\n    "50" = ["*spot*"]\n  }\n}',
    "prod.tfvars": 'ca_priorities = {\n  50 = ["*spot*"]\n}',
    "values.yaml.tftpl": "region: ${region}\nexpanderPriorities: |\n%{ for each in groups ~}\n  90:\n    - ${each}\n"
    f"%{{ endfor ~}}\n{indent(BAD, '  ')}",
    "kustomization.yaml": f"configMapGenerator:\n- name: {NAME}\n  literals:\n  - |\n{indent('priorities=' + BAD, '    ')}",
    "patch.yaml": "patches:\n" + inside("- patch", indent(MANIFEST, "  ")),
    "json-patch.yaml": f"- op: replace\n  path: /data/priorities\n  value: |\n{indent(BAD, '    ')}",
    "flux.yaml": inside("patch", f"- op: add\n  path: /data/priorities\n  value: |\n{indent(BAD, '    ')}"),
    "secret.yaml": "kind: Secret\nstringData:\n" + indent(inside("addon", MANIFEST), "  "),
    "three-deep.yaml": inside("a", inside("b", inside("c", MANIFEST))),
    "playbook.yaml": "- tasks:\n  - k8s:\n      definition:\n" + indent(MANIFEST, " " * 8),
    "workflow.yaml": inside("run", f"set -e\ncat <<EOF | kubectl apply -f -\n{MANIFEST}EOF\necho done\n"),
    "proxy.yaml": inside(
        "valuesTemplate", "{{- if .x }}\nname: {{ .y }}-a\n{{- end }}\n" + inside("expanderPriorities", BAD)
    ),
}


@pytest.mark.parametrize("name", GLOBS)
def test_the_one_mistake_is_reported_at_its_line(run, tmp_path, name):
    text = GLOBS[name]
    result = run("check", "--skip-unrelated", "--format=json", write(tmp_path / name, text))
    (problem,) = json.loads(result.stdout)["problems"]
    assert (problem["line"], "is a glob" in problem["message"]) == (
        text[: text.index("*spot*")].count("\n") + 1,
        True,
    )
    assert re.search(yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]["files"], name)

    mended = write(tmp_path / name, text.replace("*spot*", "spot"))
    assert run("check", "--strict", mended).exit_code == 0
    explained = run("explain", "--config", mended, "--groups=spot", "--format=json")
    assert json.loads(explained.stdout)["groups"]["spot"]["tier"] in ("50", "90")


def test_an_interpolation_stands_for_any_text(run, tmp_path):
    config = write(tmp_path / "a.tf", resource('{ priorities = "50: [^eks-${var.a}-spot]\\n10: [.*]" }'))
    assert run("explain", "--config", config, "--groups=eks-shop-spot,b").stdout.endswith(
        "matched: eks-shop-spot\n"
    )


def test_yamlencode_quotes_the_priorities_which_older_autoscalers_refuse(run):
    assert (
        "is quoted" in run("check", "-", input=resource('{ priorities = yamlencode({ 50 = ["a"] }) }')).stdout
    )


def plan(**values):
    def of(data):
        return {"values": {"metadata": [{"name": NAME}], "binary_data": None, **data}}

    before = {"values": {"root_module": {"resources": [of({"data": {"priorities": "1: [("}})]}}}
    planned = {"root_module": {"child_modules": [{"resources": [of(values)]}]}}
    return json.dumps({"format_version": "1.2", "planned_values": planned, "prior_state": before})


def test_a_plan_is_read_for_what_it_will_make(run):
    assert run("check", "-", input=plan(data={"priorities": "50: [spot]"})).stdout == "OK\n"
    assert "priorities line 2" in run("check", "-", input=plan(data={"priorities": BAD})).stdout
    assert "not checked" in run("check", "--skip-unrelated", "-", input=plan()).stdout


def test_strings_inside_strings_have_a_limit(run):
    text = MANIFEST
    for _ in range(20):
        text = inside("a", text)
    assert "limit of 8 levels" in run("check", "--skip-unrelated", "-", input=text).stdout


@pytest.mark.parametrize(
    ("priorities", "words"),
    [
        ("50: [spot]\n10: [spot, .*]", ':2: warning: the pattern "spot" does nothing here'),
        ("50: [nodes-3*.]", 'warning: the pattern "nodes-3*." ends in "*."'),
        ("50:\n- id: a\n  regex: .*spot", "each item of the list is only the pattern, as in - '.*spot'"),
    ],
)
def test_mistakes_that_people_publish(run, priorities, words):
    assert words in run("check", "-", input=priorities).stdout


@pytest.mark.parametrize(
    "around",
    [
        "$ kubectl get cm a -o yaml\n{}",
        "```yaml\n{}```\n",
        "```\nme@box:~$ k get cm a\n{}```",
        "[me@box ~]# sudo kubectl get cm a\n{}[me@box ~]# ",
        "PS C:\\Users\\me> kubectl.exe get cm a\n{}PS C:\\Users\\me>",
    ],
)
def test_a_status_may_be_pasted_with_its_prompt_or_its_fence(run, tmp_path, config, around):
    status = dedent("""\
        kind: ConfigMap
        data:
          status: |
            autoscalerStatus: Running
            nodeGroups: [{name: spot-a}]
    """)
    result = run("explain", "--config", config, "--status", write(tmp_path / "pasted", around.format(status)))
    assert "spot-a" in result.stdout


@pytest.mark.parametrize(
    "label",
    [
        "spot=true",
        "kubernetes.io/lifecycle=spot",
        "capacity-type=SPOT",
        "machine.openshift.io/interruptible-instance=",
    ],
)
def test_labels_that_people_give_their_spot_nodes(run, tmp_path, label):
    config = write(
        tmp_path / "policy.yaml", "version: 1\nclasses: {spot: {capacityType: spot}}\ntiers: [spot]"
    )
    nodes = {"a": {"metadata": {"labels": dict([label.split("=")])}}, "b": {}}
    request = json.dumps({"options": [{"nodeGroupId": name} for name in nodes], "nodes": nodes})
    assert run("explain", "--config", config, "--request=-", input=request).stdout.endswith("matched: a\n")
