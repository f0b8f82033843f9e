"""The hook's results: a file is right, wrong, not checked, or none of ours."""

import json
import re
import shlex
from pathlib import Path
from textwrap import indent

import pytest
import yaml

from expander.core.syntax import limits
from tests.cli.test_wrappers import NAME, inside, resource
from tests.support.files import ROOT, manifest

(HOOK,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
RANKS = "70:\n  - cheap-PATTERN\n5:\n  - .*\n"
OURS = manifest(priorities=RANKS)
ENABLED = "extraArgs: {expander: priority}\n"
FLUX = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values:\n"


def with_variable(variable):
    return OURS.replace("5:\n", f"30:\n      - {variable}-pool\n    5:\n")


def helm_template(value):
    head = "{{- if .Values.on }}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n"
    return head + '  labels:\n    {{- include "labels" . | nindent 4 }}\ndata:\n' + value + "{{- end }}\n"


@pytest.fixture
def check(run):
    def start(name, content, *flags):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("check", name, *flags)

    return start


@pytest.fixture
def hook(check):
    return lambda *file: check(*file, *shlex.split(HOOK["entry"])[2:], "--strict")


READ = {
    "deploy.sh": f"#!/bin/bash\nNS=kube-system\nkubectl apply -n $NS -f - <<EOF\n{OURS}EOF\nkubectl get cm {NAME}\n",
    "quoted.sh": f"cat <<'END-OF-MAP' | kubectl apply -f -\n{OURS}END-OF-MAP\n",
    "tabs.bash": "main() {\n\tkubectl apply -f - <<-EOF\n" + indent(OURS, "\t") + "\tEOF\n}\n",
    "variables.sh": "kubectl apply -f - <<EOF\n" + with_variable("$(id -un)-${ENV:-dev}-$ZONE") + "EOF\n",
    "named.sh": f"NAME={NAME}\ncat <<EOF | \\\n  kubectl apply -f -\n"
    + with_variable("`hostname`").replace(NAME, "$NAME")
    + "EOF\n",
    "escapes.sh": "kubectl apply -f - <<EOF\n" + OURS.replace(".*", ".*\\$") + "EOF\n",
    "second.sh": f"cat > a <<EOF\nnot: [ours\nEOF\nhelm install a b -f - <<EOF\n{ENABLED}"
    + inside("expanderPriorities", RANKS)
    + "EOF",
    "release.yaml": FLUX
    + indent(ENABLED + "expanderPriorities:\n  70: ['cheap-PATTERN', '${pool:=a}']", "    "),
    "playbook.yml": "- hosts: all\n  tasks:\n  - k8s:\n      definition:\n"
    + indent(with_variable("{{ pool | lower }}"), " " * 8),
    "set.yaml": "kind: ApplicationSet\n" + inside("values", with_variable("{{name}}")),
    "ours.yaml": "prices: {cloud: aws}\npolicy:\n  version: 1\n  classes: {a: {name: cheap-PATTERN}}",
    "terragrunt.hcl": 'include "root" {\n  path = find_in_parent_folders()\n}\ninputs = {\n'
    '  ca_priorities = {\n    70 = ["cheap-PATTERN", "${local.env}-a"]\n  }\n}\n',
    "templates/values.yaml.tftpl": f"{ENABLED}tags: ${{jsonencode({{a = {{b = 1}}}})}}\n"
    + inside("expanderPriorities", RANKS),
    "large.yaml": "---\nkind: Service\nports: [1, 2, 3, 4, 5, 6, 7, 8, 9]\n" * 19_000 + "---\n" + OURS,
}
READ_BY_THE_HOOK = {
    "envsubst.sh": "envsubst <<'EOF' | kubectl apply -f -\n" + with_variable("${CLUSTER}") + "EOF\n",
    "envsubst.yaml": with_variable("${CLUSTER}"),
    "kustomize-var.yaml": with_variable("$(CLUSTER)"),
    "group_vars/all.yml": ENABLED + 'expanderPriorities:\n  70: ["cheap-PATTERN", "{{ pool }}"]\n',
    "chart/templates/map.yaml": helm_template(indent(inside("priorities", RANKS + "9: [{{ .a }}]\n"), "  "))
    .replace("9: [", "2: [")
    .replace("5:\n", "1:\n"),
    "map.yaml.j2": with_variable("{{ pool }}"),
    "helmfile.yaml.gotmpl": "{{ $a := 1 }}\nreleases:\n- values:\n  - "
    + ENABLED
    + "    expanderPriorities: {70: [cheap-PATTERN]}",
}


@pytest.mark.parametrize("name", READ | READ_BY_THE_HOOK)
def test_a_file_is_right_or_wrong(hook, check, name):
    text = (READ | READ_BY_THE_HOOK)[name]
    assert re.search(HOOK["files"], name) and not re.search(HOOK["exclude"], name)
    line = text[: text.index("PATTERN")].count("\n") + 1
    wrong = hook(name, text.replace("PATTERN", "("))
    assert (wrong.exit_code, wrong.stdout.startswith(f"{name}:{line}: error: the pattern")) == (1, True), (
        wrong.stdout
    )
    if name != "large.yaml":
        assert hook(name, text).stdout == "OK\n"
        assert (check(name, text, "--strict").stdout == "OK\n") == (name in READ)


BROKEN = OURS.replace("PATTERN", "(")
CONFLICT = OURS.replace("    5:\n", "<<<<<<< HEAD\n    5:\n=======\n    6:\n>>>>>>> theirs\n")
WRONG = {
    "latin-1.yaml": (f"# Zo\u00eb\n{BROKEN}".encode("latin-1"), ":1: error: byte 0xeb"),
    "bare-latin-1.yaml": ("1: ['(']\n# Zo\u00eb\n".encode("latin-1"), ":2: error: byte 0xeb"),
    "latin-1.tf": (("# Zo\u00eb\n" + resource("{}")).encode("latin-1"), "Save the file as UTF-8"),
    "conflict.yaml": (CONFLICT, ":9: error: Git left a conflict"),
    "conflict.tf": (
        "<<<<<<< HEAD\n=======\n>>>>>>> theirs\n" + resource("{}"),
        ":1: error: Git left a conflict",
    ),
    "misspelt.yaml": (
        OURS.replace("data:\n  p", "date:\n  p"),
        ':5: error: the key "date" is not read here. Rename',
    ),
    "spec.yaml": (manifest("x", priorities=RANKS).replace("\ndata:", "\nspec:"), 'Rename it to "data"'),
    "indented.yaml": (
        OURS.partition("\ndata:")[0] + "\n" + indent("data:" + OURS.partition("\ndata:")[2], "  "),
        "Move it left",
    ),
    "no-data.yaml": (OURS.replace("\ndata:", ""), 'Put its keys under "data:"'),
    "other-name.yaml": (
        manifest("ranks", priorities=RANKS),
        f':4: warning: the ConfigMap is named "ranks", but the one that is read is "{NAME}"',
    ),
    "other-name.tf": (resource('{ priorities = "1: [a]" }').replace(NAME, "ranks"), f'is read is "{NAME}"'),
    "key.yaml": (manifest(NAME + "s", priorites=RANKS), 'Rename it to "priorities"'),
    "second.yaml": (OURS + "---\n" + manifest("staging", priorities="1: ['(']"), "not valid RE2"),
    "many.yaml": ((OURS + "---\n") * 30 + BROKEN, "not valid RE2"),
    "encoded.tf": (
        resource('{ priorities = jsonencode({ 5 = ["a"] }) }'),
        "`jsonencode` adds them, so use a heredoc",
    ),
    "values.tf": (
        'inputs = {\n  expanderPriorities = yamlencode({ 5 = ["a"] })\n}',
        "`yamlencode` adds them",
    ),
    "surrogate.tf": ('ca_priorities = { 5 = ["\\ud800"] }', "not valid RE2"),
    "broken.tf": (resource("{ priorities = = }"), "not valid Terraform"),
    "values.yaml": ("priorities:\n  50:\n    - a\n  10:\n   - b\n    c: d\n", "indentation"),
    "alerts.yaml": ("text: '{{ $labels.pod }}'\n" + OURS.replace("  name", "\tname"), "indented with a tab"),
    "policy.yaml": ("version: 1\ntiers: [{use: nope, upTo: 3}]", "unknown class"),
    "deep.yaml": (inside("a", "expanderPriorities: " + "[" * 100), "nested deeper"),
    "aliases.yaml": (
        inside(
            "a",
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
            + "expanderPriorities: 1",
        ),
        "250,000 values",
    ),
    "locals.tf": (
        "locals {\n a0 = 1\n"
        + "".join(f" a{n + 1} = [local.a{n}, local.a{n}]\n" for n in range(25))
        + "}\n"
        + resource("local.a25"),
        "250,000 values",
    ),
    "circle.tf": ("locals {\n a = local.a\n}\n" + resource("local.a"), "nested deeper"),
    # It is not valid either, which only parsing it would show.
    "list.tf": (resource("{}") + "a = [" + "1," * 300_000, "250,000 values"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_file_fails_with_its_cause(hook, name):
    content, words = WRONG[name]
    result = hook(name, content)
    assert (result.exit_code, words in result.stdout) == (1, True), result.stdout
    assert result.stdout.endswith(("\n1 error\n", " 1 warning\n", "\n1 warning\n"))


TERRAFORM, LIVE = "terraform show -json plan |", f"kubectl get configmap {NAME}"
NOT_CHECKED = {
    "variable.tf": (resource("{ priorities = var.priorities }"), TERRAFORM),
    "file.tf": (resource('{ priorities = templatefile("a.tftpl", {}) }'), TERRAFORM),
    "data.tf": (resource("var.data"), TERRAFORM),
    "number.tf": (resource('{ priorities = "${var.n}: [a]" }'), TERRAFORM),
    "line.tf": ("x = <<E\nexpanderPriorities: |\n${indent(2, var.a)}\nE\n", TERRAFORM),
    "classes.tf": (
        'a = yamlencode({ policy = { version = 1, classes = var.classes, tiers = ["spot"] } })',
        TERRAFORM,
    ),
    "branches.tftpl": (
        "expanderPriorities:\n%{ if a }\n  5: [a]\n%{ else }\n  5: [b]\n%{ endif }\n",
        TERRAFORM,
    ),
    "bare.tftpl": ("5:\n  - a\n${more}\n", TERRAFORM),
    "generator.yaml": (
        f"configMapGenerator: [{{name: {NAME}, files: [priorities=p.yaml]}}]",
        "kustomize build",
    ),
    "envs.yaml": (f"configMapGenerator: [{{name: {NAME}, envs: [a.env]}}]", "kustomize build"),
    "Pulumi.yaml": (
        f"metadata: {{name: {NAME}}}\ndata:\n  priorities:\n    fn::toJSON: {{5: [a]}}",
        "cannot be known",
    ),
    "GNUmakefile": (f".PHONY: a\na:\n\techo\ndefine MAP\n{OURS}endef\n", LIVE),
    "patch.yaml": (f"kind: ConfigMap\nmetadata: {{name: {NAME}, labels: {{a: b}}}}", "a patch"),
    "values-prod.yaml": ("policy:\n  tiers: [spot]\n  failover: auto", "helm template"),
    "secret.yaml": (
        manifest().rstrip() + "\n  priorities: ENC[AES256_GCM,data:aGk=,type:str]",
        "cannot be known",
    ),
    "command.yaml": (inside("run", "helm install --set expanderPriorities.50={a}"), "cannot be read"),
    "task.yaml": (
        "- "
        + inside(
            "command",
            f"  kubectl create cm {NAME} \\\n    --from-literal=priorities='5: [a]'\n  echo a: b: c",
        ),
        LIVE,
    ),
    "from-file.sh": (
        f"cat > p <<EOF\n5: [a]\nEOF\nkubectl create cm {NAME} --from-file=priorities=p\n",
        LIVE,
    ),
    "and-more.sh": (
        f"kubectl apply -f - <<EOF\n{OURS}EOF\nhelm upgrade --set expanderPriorities.1={{a}}\n",
        LIVE,
    ),
    "Makefile": (f"ranks:\n\tkubectl create configmap {NAME} --from-file=ranks/\n", LIVE),
    "map.yaml.j2": (OURS.replace("    70:", "{% if a %}\n    70:"), "Jinja template"),
    "templates/map.yaml": (
        helm_template("  priorities: |\n{{ toYaml .Values.ranks | indent 4 }}\n"),
        "helm template",
    ),
    "map.jsonnet": (
        f"local a = 1;\n{{ metadata: {{ name: '{NAME}' }} }}",
        "jsonnet FILE | priority-expander check -",
    ),
    "stack.ts": (
        f'const id = "{NAME}";\nnew ConfigMap(this, id, {{\n  data: {{ priorities: dump(ranks) }},\n}});',
        LIVE,
    ),
    "stack.py": (
        f'import pulumi\n\ndata = {{"priorities": "5: [a]"}}\nConfigMap(name="{NAME}", data=data)\n',
        LIVE,
    ),
    "described": (
        f"Name:         {NAME}\nLabels:  <none>\n\nData\n====\npriorities:\n----\n{RANKS}\nEvents:  <none>\n",
        LIVE,
    ),
    "README.md": (f"# Ranks\n\nNever do this:\n\n```yaml\n{BROKEN}```\n", LIVE),
}


@pytest.mark.parametrize("name", NOT_CHECKED)
def test_what_cannot_be_checked_says_so_and_fails_only_plain_check(hook, check, name):
    text, words = NOT_CHECKED[name]
    result = hook(name, text)
    note, *_, summary = result.stdout.splitlines()
    assert (result.exit_code, summary) == (0, "1 file not checked")
    assert ": not checked: " in note and words in note
    plain = check(name, text)
    assert (plain.exit_code, words in plain.stdout) == (1, True), plain.stdout


@pytest.mark.parametrize(
    "name", ["stack.ts", "stack.py", "described", "Makefile", "map.jsonnet", "variable.tf"]
)
def test_a_language_is_known_without_the_files_name(run, name):
    text, words = NOT_CHECKED[name]
    error, summary = run("check", "-", input=text).stdout.splitlines()
    assert (words in error, summary) == (True, "1 error")


def test_every_format_and_pre_commit_show_what_was_not_checked(check):
    arguments = ("a.tf", resource("var.data"), "--skip-unrelated", "--format")
    found = json.loads(check(*arguments, "json").stdout)
    assert (found["problems"], found["notes"][0]["message"][:12]) == ([], "not checked:")
    assert check(*arguments, "github").stdout.startswith("::notice file=a.tf,line=3::not checked:")
    assert HOOK["verbose"]


def test_a_file_over_the_limit_is_wrong_if_it_is_ours_and_else_not_checked(hook):
    padding = "#" * limits.FILE_BYTES + "\n"
    for text in (padding + BROKEN, "1: ['(']\n" + padding):
        assert "error: the file is larger than the limit" in hook("large.yaml", text).stdout
    result = hook("large.yaml", padding + "a: b")
    assert (result.exit_code, "not checked" in result.stdout) == (0, True)


ROLE = f"kind: Role\nmetadata:\n  name: a\nrules:\n- apiGroups: [policy]\n  resourceNames:\n  - {NAME}\n"
UNRELATED = {
    "role.yaml": ROLE,
    "templates/role.yaml": "{{- if .Values.rbac }}\n"
    + ROLE.replace(": a", ": {{ .Release.Name }}")
    + "{{- end }}",
    "templates/broken-role.yaml": "{{/* a\n b */}}\n" + ROLE + "{{ if .a }}x: [{{ end }}",
    "role.jsonnet": f"local a = 1;\n{{ resourceNames: ['{NAME}'] }}",
    "role.tf": f'resource "kubernetes_role" "a" {{\n  metadata {{ name = "{NAME}" }}\n}}',
    "balancer.tf": 'locals {\n  rule_priorities = { 100 = ["*.example.com"] }\n}',
    "look.sh": f"kubectl get cm {NAME} -o yaml\n",
    "defaults.yaml": "# expanderPriorities:\n#   10: [a]\nexpanderPriorities: {}",
    "values.schema.json": '{"properties": {"expanderPriorities": {"type": "object"}}}',
    "application.yaml": "ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/priorities]}]",
    "plans.yaml": "version: 1\ntiers: [free, pro]",
    "billing.yaml": "version: 1\ntiers:\n- {upTo: 100, unitPrice: 5, flatFee: 0}",
    "shop.yaml": "version: 1\nprices:\n- {name: tea, amount: 3}",
    "costs.yaml": "version: 1\nprices: {cpu: 0.03, memory: 0.004}",
    "model.yaml": "version: 1\nclasses: [cat, dog]",
    "storage.yaml": "policy:\n  version: 1\n  tiers: [{medium: ssd, days: 7}]",
    "history.yaml": "2024:\n- Moved to a new region (at last\n",
    "include.yaml": "a:\n  <<: !include b.yaml",
    "iam.tf": 'resource "aws_iam_policy" "a" {\n  policy = jsonencode({ Version = "2012-10-17" })\n}\npolicy = var.a',
    "broken.tf": "resource {{{",
    "broken.yaml": "a: [b\npolicy: strict",
    "conflict.yaml": "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> theirs\n",
    "rules.yaml": inside("script", "if policy = 1; then\n  echo {{ priorities: none }}\nfi"),
    "other.yaml.j2": "{% if a %}\nb: c",
    "user-data.tftpl": "#!/bin/sh\necho ${name} > /etc/name\nA=1",
    "latin-1.yaml": "owner: Zo\u00eb".encode("latin-1"),
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff",
}


@pytest.mark.parametrize("name", UNRELATED)
def test_a_file_that_has_nothing_to_do_with_us_stays_quiet(hook, name):
    assert hook(name, UNRELATED[name]).stdout == "OK\n"


def test_another_name_passes_once_the_service_is_known_to_read_it(check):
    text = manifest("mine", priorities=RANKS)
    assert check("a.yaml", text, "--strict", "--configmap=mine").stdout == "OK\n"
    assert check("a.yaml", text + "---\nargs: [--configmap=mine]", "--strict").stdout == "OK\n"
