"""What a text is written in, if it is not plain YAML, and what stands in for the variables of a template."""

import re
from typing import NamedTuple

from expander.core.config.revision import DEFAULT_CONFIGMAP
from expander.core.syntax.patterns import ANY_TEXT


class Language(NamedTuple):
    """One that we do not run."""

    cause: str
    command: str
    endings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.cause}. Pipe in the result: {self.command} | priority-expander check -"


_LIVE = f"kubectl get configmap {DEFAULT_CONFIGMAP} -n kube-system -o yaml"

TERRAFORM = Language(
    "only Terraform can work this out",
    "terraform plan -out plan && terraform show -json plan",
    (".tf", ".tfvars", ".hcl", ".tofu"),
)
TEMPLATE = Language(
    "this is a template that was never filled in", "helm template CHART, or the command that renders it"
)
JINJA = Language(
    "this is a Jinja template that was never filled in",
    "the command that renders it",
    (".j2", ".jinja", ".jinja2"),
)
KUSTOMIZE = Language("it comes from another file, which is not followed", "kustomize build")
SCRIPT = Language("a program or a script cannot be read for what it makes", _LIVE, (".sh", ".bash", ".zsh"))
_DESCRIBED = Language("this is what `kubectl describe` prints, which cannot be read", _LIVE)
_JSONNET = Language("this is Jsonnet, which cannot be read", "jsonnet FILE", (".jsonnet", ".libsonnet"))
_PROGRAM = SCRIPT._replace(endings=(".ts", ".js", ".py", ".go", ".java", ".cs", ".cue", ".nix", ".mk"))
_DOCUMENT = Language("a document cannot be read for its examples", _LIVE, (".md", ".mdx", ".rst", ".adoc"))

COMMENT = re.compile(r"^[ \t]*+(?:#|//).*", re.MULTILINE)
_STARTS_AS_YAML = re.compile(
    r"""\s*+(?:\Z|[-{%`&!?0-9]|\[(?! -|\[ )|version|apiVersion|(?:"[^"\n]*+"|[^\s=(":]++)\s*+:)"""
)
_SIGNS = (
    (_DESCRIBED, re.compile(r"^Data\n====$", re.MULTILINE)),
    (
        SCRIPT,
        re.compile(r"^\t[@-]?(?:kubectl|helm) |^endef$", re.MULTILINE),
    ),  # a Makefile starts as YAML does
)
_JSONNET_SIGN = re.compile(r"^[ \t]*+local \w++[ (=]|\bstd\.\w++\(|\|\|\|$", re.MULTILINE)
_TERRAFORM_SIGN = re.compile(
    r'^(?:[a-z_]++(?: ++"[^"\n]*+"){1,2} *+\{|locals *+\{|\w++ += +[{<])', re.MULTILINE
)
_PROGRAM_SIGN = re.compile(r"^(?:import|from|def|const) ", re.MULTILINE)

_IN_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"
_OF_TERRAFORM = re.compile(rf"(?<!\$)\${_IN_BRACES}|%\{{\W*+else\W*?\}}|(?P<nothing>(?<!%)%{_IN_BRACES})")
_OF_OTHERS = re.compile(
    r"(?P<nothing>\{[{%]-? *+end\w*+ *+-?[%}]\})"
    r"|\$?\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|<%.{0,500}?%>|#@ .*"  # Go, Jinja, ERB and ytt
    r"|(?<!\\)\$(?:\{[^{}\n]++\}|\((?!\?)(?:[^()\n]++|\([^()\n]*+\))++\)|\w++)"  # Flux, envsubst and the shell
)


def language_of(source: str, path: str = "") -> Language | None:
    """The language by the file's name, or else by the text. None stands for YAML or JSON."""
    for language in (TERRAFORM, SCRIPT, _JSONNET, _PROGRAM, _DOCUMENT):
        if path.endswith(language.endings):
            return language
    if signed := next((language for language, sign in _SIGNS if sign.search(source)), None):
        return signed
    if path.endswith((".yaml", ".yml", ".json")) or _STARTS_AS_YAML.match(COMMENT.sub("", source)):
        return None
    if _TERRAFORM_SIGN.search(source) and not _PROGRAM_SIGN.search(source):
        return TERRAFORM
    return _JSONNET if _JSONNET_SIGN.search(source) else SCRIPT


def template_language(source: str, path: str = "") -> Language:
    """The tool that is likeliest to fill in a text."""
    if path.endswith((".tftpl", ".tpl", ".tmpl")) and re.search(r"[$%]\{(?!\{)", source):
        return TERRAFORM
    return JINJA if path.endswith(JINJA.endings) or re.search(r"\{%[-+ ]", source) else TEMPLATE


def filled_in(template: str, language: Language) -> str:
    """The template with `ANY_TEXT` for each variable. No line is lost, so that problems keep their places."""
    variables = _OF_TERRAFORM if language is TERRAFORM else _OF_OTHERS
    text = variables.sub(lambda at: ("" if at["nothing"] else ANY_TEXT) + "\r" * at[0].count("\n"), template)
    text = re.sub(r"\r.*", lambda rest: rest[0].replace("\r", "") + "\n" * rest[0].count("\r"), text)
    return text.replace("$${", "${").replace("%%{", "%{")
