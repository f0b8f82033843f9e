"""A configuration in a file: the whole file, or the places in it that become the ConfigMap."""

import json
import re
from collections.abc import Collection
from dataclasses import replace

from expander.core.config.homes import likeness
from expander.core.config.homes.home import GAP, Home, Text
from expander.core.config.homes.languages import SCRIPT, TERRAFORM, filled_in, language_of, template_language
from expander.core.config.homes.likeness import AUTOSCALER_KEY, KOPS_KEY, looks_like, mention_in
from expander.core.config.homes.search import Search
from expander.core.config.policy_reader import POLICY_KEYS
from expander.core.config.revision import DEFAULT_CONFIGMAP, KEYS, Origin, Validation, validate_data
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError, NotChecked, Problem
from expander.core.syntax.text import quote, some_of
from expander.core.syntax.yaml_tree import List, Scalar, Tree, entries, is_null

_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# Flux, Argo CD, Cluster API and Ansible.
_TOOL_WITH_VARIABLES = re.compile(
    r"apiVersion: \S*fluxcd\.io/|kind: ApplicationSet|valuesTemplate:|ansible\.builtin\.|kubernetes\.core\."
    r"|\n *(?:- )?(?:tasks|k8s):|(?:\A|\n)- hosts:"
)
_NOT_A_VALUE = {"apiVersion", "kind", "data", AUTOSCALER_KEY}


def validate_file(
    content: bytes,
    tie_breakers: Collection[str] = BUILT_IN_TIE_BREAKERS,
    name: str = DEFAULT_CONFIGMAP,
    path: str = "",
) -> Validation:
    """The one configuration in a file. Problems carry the file's own line numbers."""
    homes = _homes(content, name, path.lower(), may_be_a_template=False)
    first, *others = [home for home in homes if home.configmap == name] or homes
    if not others:
        return _validate(first, tie_breakers)
    lines = sorted(home.text.file_line(home.line) for home in (first, *others))
    message = (
        f"the file makes several ConfigMaps that could be meant (at lines {some_of(list(map(str, lines)))})."
        f" Keep one, or name only one of them {quote(name)}."
    )
    return Validation((Problem("error", message, lines[1]),))


def validate_each(
    content: bytes,
    tie_breakers: Collection[str] = BUILT_IN_TIE_BREAKERS,
    name: str = DEFAULT_CONFIGMAP,
    *,
    is_any_file: bool = False,
    path: str = "",
) -> list[Validation]:
    """One result for each configuration in a file, and at least one.

    With `is_any_file`, it is some file of a repository: it may have none, and a tool may fill in its variables.
    """
    homes = _homes(content, name, path.lower(), may_be_a_template=is_any_file)
    for home in homes if all(home.configmap != name for home in homes) else ():
        _warn_of_another_name(home, name, content)
    return [_validate(home, tie_breakers) for home in homes if home.certain or not is_any_file]


def _warn_of_another_name(home: Home, name: str, content: bytes) -> None:
    """Warns unless the name or the data is not known yet, or the file tells the service to read it."""
    is_known = ANY_TEXT not in home.configmap and not isinstance(home.data.get("priorities"), NotChecked)
    if home.name and is_known and f"--configmap={home.configmap}".encode(errors="replace") not in content:
        message = (
            f"the ConfigMap is named {quote(home.configmap)}, but the one that is read is {quote(name)}. Rename it."
            " If the service reads this one, or a tool changes the name, say so with --configmap."
        )
        home.report("warning", home.name, message)


def _homes(content: bytes, name: str, path: str, *, may_be_a_template: bool) -> list[Home]:
    """The file's homes. Where it has none, there is one that holds only the reason."""
    search = Search(name)
    try:
        source = decode_file(content)
        language, text = language_of(source, path), Text(source, language=template_language(source, path))
        has_variables = may_be_a_template or text.language is TERRAFORM or _TOOL_WITH_VARIABLES.search(source)
        if has_variables and language in (None, SCRIPT):
            text = text._replace(source=filled_in(source, text.language))
        if source.lstrip().startswith("{"):  # JSON spells an emoji in a way that libyaml refuses
            text = text._replace(source=_SURROGATE_PAIR.sub(lambda it: json.loads(f'"{it[0]}"'), text.source))
        trees, problems = search.in_text(text, language)
    except InputError as error:
        return [_refused(content, name, path, error)]
    if homes := [home for home in search.homes if home.certain] or search.homes:
        return homes
    if not language and source and (whole := _whole_file(text, None if problems else trees)):
        return [whole]
    problems = problems or [Problem("error", _where_we_looked(name), 1)]
    return [Home(text, 1, name, certain=False, problems=problems)]


def _refused(content: bytes, name: str, path: str, error: InputError) -> Home:
    """The home of a file that cannot be read at all. It is ours if its text says so, whatever its encoding."""
    text = Text(content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n"))
    language = language_of(text.source[: limits.MIB], path)
    whole = None if language else _whole_file(Text(text.source[: limits.MIB]), None)
    is_ours = bool(mention_in(text.source, name) or (whole and whole.certain))
    can_be_mended = is_ours and language in (None, TERRAFORM, SCRIPT) and "\0" not in text.source
    problem = (Problem if can_be_mended else NotChecked)("error", str(error), error.line)
    return Home(text, 1, name, is_ours or len(content) > limits.FILE_BYTES, problems=[problem])


def _whole_file(text: Text, trees: list[Tree] | None) -> Home | None:
    """The file as the value of one key, if it could be that. `trees` is None if it is not valid YAML."""
    objects = [Scalar(1, text.source, "|")] if trees is None else [it for it in trees if not is_null(it)]
    objects = [it for tree in objects for it in (tree.items if isinstance(tree, List) else [tree])]
    keys = {key for tree in objects for key in likeness.top_keys(tree)}
    if keys & _NOT_A_VALUE or (trees is None and keys.intersection(KEYS)):
        return None
    numbers = sum(bool(likeness.PRIORITY.fullmatch(key)) for key in keys)
    has_only_lists = all(isinstance(value, List) for tree in objects for _, value in entries(tree).values())
    is_a_policy = any(looks_like("policy", tree, is_a_file=True) for tree in objects)
    if is_a_policy or keys.intersection(POLICY_KEYS[1:]) or ("version" in keys and len(keys) < 3):
        key, certain = "policy", is_a_policy
    elif numbers or not keys or (trees is not None and has_only_lists):
        key = "priorities"
        certain = 2 * numbers > len(keys) and any(looks_like(key, tree) for tree in objects)
    else:
        return None
    value = text.unknown("a part of the file", 1) if GAP.search(text.source) else text.source
    return Home(text, 1, certain=certain, data={key: value}, origins={key: Origin(1, 1)})


def _where_we_looked(name: str) -> str:
    return (
        f"the file has no priorities and no policy. There is no ConfigMap named {quote(name)} or with such a key;"
        f' no Helm values with "{AUTOSCALER_KEY}", "priorities" or "policy", at any depth or inside a string;'
        f' and no kOps Cluster with "{KOPS_KEY}" or with its InstanceGroups.'
        " Values that it takes from other files are not followed: check those files."
    )


def _validate(home: Home, tie_breakers: Collection[str]) -> Validation:
    has_errors = any(each.severity == "error" for each in home.problems)
    is_explained = has_errors and not home.data.keys() & KEYS
    origins = {"": Origin(home.text.file_line(home.line), None), **home.origins}
    read = replace(
        Validation(()) if is_explained else validate_data(home.data, tie_breakers), origins=origins
    )
    found = [*home.problems, *(_unless_filled_in(read.locate(each), home.text) for each in read.problems)]
    problems = sorted(dict.fromkeys(found), key=lambda problem: problem.line or 0)
    read = replace(read, problems=tuple(problems), notes=tuple(home.notes))
    return replace(read, policy=None, priorities_alone=None) if has_errors else read


def _unless_filled_in(problem: Problem, text: Text) -> Problem:
    """An error that quotes a variable may be none once that is filled in. A glob stays one."""
    if problem.severity == "error" and ANY_TEXT in problem.message and "is a glob" not in problem.message:
        return text.unknown("what is filled in here", problem.line or 1)
    return problem
