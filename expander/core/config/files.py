"""A configuration in a file: the whole file, or the places in it that become the ConfigMap."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from expander.core.config.homes.configmaps import MANIFEST_KEYS, refuse_wrong_kind
from expander.core.config.homes.helm_values import AUTOSCALER_KEY
from expander.core.config.homes.home import DEFAULT_CONFIGMAP, PRIORITY, Home, Text, looks_like, top_keys
from expander.core.config.homes.kops import KOPS_KEY
from expander.core.config.homes.search import MOST_HOMES, Search, mention_in
from expander.core.config.homes.terraform import RUN_TERRAFORM, filled_in, looks_like_hcl, read_hcl
from expander.core.config.policy_reader import POLICY_KEYS
from expander.core.config.revision import KEYS, Origin, Validation, validate_data
from expander.core.config.yaml_mistakes import Parsed, read_documents
from expander.core.decide.tie_breakers import BUILT_IN_TIE_BREAKERS
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.text import quote, some_of
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, descend, is_null, text_at

__all__ = ["DEFAULT_CONFIGMAP", "validate_each", "validate_file"]

_HCL_FILES, _TERRAFORM_TEMPLATES = (".tf", ".tfvars", ".hcl", ".tofu"), (".tftpl", ".tpl", ".tmpl")
_OTHER_TEMPLATES = {
    "Jsonnet": (
        re.compile(r"^\s*+local \w++[ (=]|\bstd\.\w++\(|\|\|\|$", re.MULTILINE),
        (".jsonnet", ".libsonnet"),
        "jsonnet FILE",
    ),
    "Jinja": (re.compile(r"\{%[-+ ]"), (".j2", ".jinja", ".jinja2"), "the command that renders it"),
    "Helm or Jinja": (re.compile(r"\{\{"), (), "helm template CHART, or the command that renders it"),
}
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")


def validate_file(
    content: bytes,
    tie_breakers: Collection[str] = BUILT_IN_TIE_BREAKERS,
    name: str = DEFAULT_CONFIGMAP,
    path: str = "",
) -> Validation:
    """The one configuration in a file. Problems carry the file's own line numbers."""
    homes = _homes(content, name, path)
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
    only_certain: bool = False,
    path: str = "",
) -> list[Validation]:
    """One result for each configuration in a file: at least one, unless `only_certain`."""
    homes = [home for home in _homes(content, name, path) if home.certain or not only_certain]
    return [_validate(home, tie_breakers) for home in homes[:MOST_HOMES]]


def _homes(content: bytes, name: str, path: str) -> list[Home]:
    """At least one. Where there is nothing to read, it holds only the reason."""
    problems, source, text = Problems(), "", Text("")
    try:
        source = decode_file(content)
        text, trees = _read(source, path.lower(), problems)
    except InputError as error:
        problems.stopped_by(error)
        may_be_a_value = source and not path.lower().endswith(_HCL_FILES) and not looks_like_hcl(source)
        whole = _whole_file(Text(source), None) if may_be_a_value and not _template_in(source, path) else None
        return [whole or _unreadable(source, problems, name, path)]

    try:
        homes = Search(name).homes(trees, text)
        homes = [home for home in homes if home.certain] or homes
        if not homes and text.source and (whole := _whole_file(text, None if problems.has_errors else trees)):
            return [whole]
    except InputError as error:
        problems.stopped_by(error)
        return [_unreadable(source, problems, name, path, is_ours=True)]
    if not homes:
        return [_nothing_found(source, trees, problems, name, path)]
    for home in homes:
        home.problems += [each for each in problems.in_order() if ANY_TEXT not in each.message]
    return homes


def _read(source: str, path: str, problems: Problems) -> tuple[Text, list[Tree]]:
    """Terraform's own files have no YAML text."""
    if path.endswith(_HCL_FILES) or (
        not path.endswith((".yaml", ".yml", ".json")) and looks_like_hcl(source)
    ):
        return Text("", how_to_render=RUN_TERRAFORM), [read_hcl(source)]
    if path.endswith(_OTHER_TEMPLATES["Jsonnet"][1]):
        raise InputError("this is Jsonnet", 1)
    text = Text(source)
    if path.endswith(_TERRAFORM_TEMPLATES) and re.search(r"[$%]\{", source):
        text = Text(filled_in(source), how_to_render=RUN_TERRAFORM)
    elif source.lstrip().startswith("{"):  # JSON spells an emoji in a way that libyaml refuses
        text = Text(_SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), source))
    return text, read_documents(text.source, problems)


def _nothing_found(source: str, trees: list[Tree], problems: Problems, name: str, path: str) -> Home:
    """If the file has mistakes, they may be why."""
    is_ours = None if problems.has_errors else False
    try:
        refuse_wrong_kind(list(_objects(trees)))
        raise InputError(_where_we_looked(name), 1)
    except InputError as error:
        problems.stopped_by(error)
    is_misnamed = any(text_at(tree, "metadata", "name") == name and descend(tree, "data") for tree in trees)
    return _unreadable(source, problems, name, path, is_ours=is_misnamed or is_ours)


def _objects(trees: Iterable[Tree]) -> Iterator[Tree]:
    for tree in trees:
        inner = descend(tree, "items") if text_at(tree, "kind").endswith("List") else tree
        if isinstance(inner, List):
            yield from _objects(inner.items)
        elif not is_null(tree):
            yield tree


def _whole_file(text: Text, trees: list[Tree] | None) -> Home | None:
    """The file as the value of one key, if it could be that. `trees` is None if it is not valid YAML."""
    source = text.source
    objects = [Scalar(1, source, "|")] if trees is None else list(_objects(trees))
    keys = {key for tree in objects for key in top_keys(tree)}
    if keys.intersection((*MANIFEST_KEYS, AUTOSCALER_KEY)) or (trees is None and keys.intersection(KEYS)):
        return None
    values = [value for tree in objects if isinstance(tree, Map) for _, value in tree.pairs]
    numbers = sum(bool(PRIORITY.fullmatch(key)) for key in keys)
    if keys.intersection(POLICY_KEYS[1:]) or ("version" in keys and len(keys) < 3):
        key, certain = "policy", any(looks_like("policy", tree) for tree in objects)
    elif numbers or not keys or (trees is not None and all(isinstance(value, List) for value in values)):
        key = "priorities"
        certain = 2 * numbers > len(keys) and any(looks_like(key, tree) for tree in objects)
    elif any(looks_like("policy", tree) for tree in objects):
        key, certain = "policy", True
    else:
        return None
    read_again = (
        trees is None or len(source.encode()) > limits.CONFIG_VALUE_BYTES
    )  # for the sake of its error
    value = source if read_again else Parsed(source, tuple(trees or ()))
    return Home(text, 1, certain=certain, data={key: value}, origins={key: Origin(1, 1)})


def _unreadable(source: str, problems: Problems, name: str, path: str, is_ours: bool | None = None) -> Home:
    """Unless `is_ours` says, it is if it mentions our ConfigMap or its keys."""
    line, found = mention_in(source, name), [*problems.in_order()]
    if is_ours is None and (template := _template_in(source, path)):
        advice = f"Pipe in the result: {_OTHER_TEMPLATES[template][2]} | priority-expander check -"
        found = [
            Problem(
                "error", f"this is a {template} template that was never filled in. {advice}", found[0].line
            )
        ]
    return Home(
        Text(source),
        1,
        name,
        line is not None if is_ours is None else is_ours,
        problems=found,
        unreadable={""},
    )


def _template_in(source: str, path: str) -> str | None:
    if path.lower().endswith(_HCL_FILES):
        return None
    kinds = (
        kind
        for kind, (sign, ends, _) in _OTHER_TEMPLATES.items()
        if path.endswith(ends) or sign.search(source)
    )
    return next(kinds, None)


def _where_we_looked(name: str) -> str:
    return (
        f"the file has no priorities and no policy. There is no ConfigMap named {quote(name)} or with such a key;"
        f' no Helm values with "{AUTOSCALER_KEY}", "priorities" or "policy", at any depth or inside a string;'
        f' and no kOps Cluster with "{KOPS_KEY}" or with its InstanceGroups.'
        " Values that it takes from other files are not followed: check those files."
    )


def _validate(home: Home, tie_breakers: Collection[str]) -> Validation:
    validation = validate_data(home.data, tie_breakers)
    start = Origin(home.text.file_line(home.line), None)
    validation = replace(validation, origins={"": start, **home.origins})
    found = [validation.locate(each) for each in validation.problems if each.key not in home.unreadable]
    if unknown := [
        each
        for each in found
        if ANY_TEXT in each.message and each.severity == "error" and "is a glob" not in each.message
    ]:
        message = home.cannot_be_known("what is filled in here")
        found = [replace(each, message=message) if each in unknown else each for each in found]
    found = sorted(dict.fromkeys([*home.problems, *found]), key=lambda problem: problem.line or 0)
    validation = replace(
        validation,
        problems=tuple(each for each in found if each.severity != "note"),
        notes=tuple(each for each in found if each.severity == "note"),
    )
    errors = sum(each.severity == "error" for each in home.problems)
    if not errors:
        return validation
    # With only the policy unreadable, what is left is the priorities alone.
    alone = validation.policy if errors == 1 and home.unreadable == {"policy"} else None
    return replace(validation, policy=None, priorities_alone=alone if alone and alone.priorities else None)
