"""Helm values, of the autoscaler's chart and of ours.

They are known by their own keys, whatever a tool has put around them.
"""

import re

from expander.core.config.homes.home import Home, Text
from expander.core.config.homes.likeness import AUTOSCALER_KEY, looks_like
from expander.core.config.homes.terraform import Expression
from expander.core.config.revision import DEFAULT_CONFIGMAP, KEYS
from expander.core.syntax.problems import NotChecked
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Entries, List, Map, Scalar, Tree, descend, is_empty, text_at

_NEAR_AUTOSCALER_KEY = re.compile(r"expander[-_]?priorit(y|ies|es|ys)", re.IGNORECASE)
_SETTING = re.compile(rf"(?:.*[./])?({AUTOSCALER_KEY}|priorities|policy)(?:[./](-?[0-9]+)(?:\[[0-9]+\])?)?")
_VARIABLE = re.compile(r"(?!.*(?:rule|listener|rout|waf|queue)).*priorit", re.IGNORECASE)
_AT_THE_TOP = ("", "values", "valuesObject", "valuesInline")
_NO_VERSION = (
    'the policy has no version. Add "version: 1". If Helm merges it with other values, pipe in the result:'
    " helm template CHART | priority-expander check -"
)


def in_values(written: Entries, under: str, around: tuple[Tree, ...], text: Text) -> Home | None:
    """The configuration in one map of values. `under` is its key, and `around` ends with the map itself."""
    if under == "properties":  # of a JSON schema
        return None
    for name, (key, value) in written.items():
        # In Terraform's own files, which have no source, people name their variables as they like.
        is_a_variable = not text.source and _VARIABLE.match(under if name == "default" else name)
        if is_a_variable and name != AUTOSCALER_KEY:
            if name not in KEYS and looks_like("priorities", value):
                home = Home(text, key.line)
                home.add("priorities", key, value, "Helm")
                return home
        elif _NEAR_AUTOSCALER_KEY.fullmatch(name) and (not is_empty(value) or text.hides(key, value)):
            return _of_the_autoscaler(name, under, around, written, text)
    return _ours(written, under, around, text)


def as_values(settings: List) -> tuple[Entries, list[Tree]]:
    """Gathers values that are set one by one: Terraform's `set`, Argo CD's `parameters`, a JSON patch.

    It also returns the settings that they came from.
    """
    written: Entries = {}
    used = []
    for item in settings.items:
        key, value = descend(item, "name") or descend(item, "path"), descend(item, "value")
        if not (key and value and (found := _SETTING.fullmatch(text_at(key)[-200:]))):
            continue
        name, priority = found.groups()
        used.append(item)
        _, whole = written.setdefault(
            name, (Scalar(key.line, name), Map(key.line, []) if priority else value)
        )
        if priority and isinstance(whole, Map):
            if not isinstance(patterns := whole.get(priority), List):
                whole.pairs.append((Scalar(key.line, priority), patterns := List(key.line, [])))
            listed = re.fullmatch(r"\{(.*)\}", text_at(value))
            patterns.items += (
                [Scalar(value.line, it, "'") for it in listed[1].split(",")] if listed else [value]
            )
    return written, used


def _of_the_autoscaler(name: str, under: str, around: tuple[Tree, ...], written: Entries, text: Text) -> Home:
    key, value = written[name]
    home = Home(text, key.line)
    home.add("priorities", key, value, "Helm")
    home.warn_of_strays(around, name)
    expander = descend(written.get("extraArgs", (key, None))[1], "expander")
    rule = f'the chart uses "{AUTOSCALER_KEY}" only if extraArgs.expander lists "priority"'
    if name != AUTOSCALER_KEY:
        home.report("error", key, f'the key {quote(name)} is not read. Rename it to "{AUTOSCALER_KEY}".')
        home.certain = looks_like("priorities", value)  # a chart of one's own may have any key
    elif under == "extraArgs":
        home.report("error", key, f'"{name}" is not a flag. Move it out of "extraArgs", to stand beside it.')
    elif not isinstance(expander, Scalar):
        home.report("note", key, f"{rule}. These values do not set it, so make sure that others do.")
    elif "priority" not in expander.text.split(",") and not re.search(r"[${(]", expander.text):
        advice = 'Write a list with no spaces, such as "grpc,priority".'
        home.report("warning", expander, f"{rule}, but it is {quote(expander.text)}. {advice}")
    if "policy" in written and looks_like("policy", written["policy"][1]):
        message = "the autoscaler's chart does not read \"policy\". Put it in the expander's own values."
        home.report("warning", written["policy"][0], message)
        home.values.append(written["policy"][1])
    return home


def _ours(written: Entries, under: str, around: tuple[Tree, ...], text: Text) -> Home | None:
    found = {name: written[name] for name in KEYS if name in written and not is_empty(written[name][1])}
    certain = "priority-expander" in under or any(looks_like(name, v) for name, (_, v) in found.items())
    could_be = under in _AT_THE_TOP and not any(isinstance(v, Expression) for _, v in found.values())
    if not (found and (certain or could_be)):
        return None
    configmap = text_at(written.get("configMap", (None, None))[1], "name") or DEFAULT_CONFIGMAP
    home = Home(text, min(key.line for key, _ in found.values()), configmap, certain)
    for name, (key, value) in found.items():
        home.add(name, key, value, "Helm")
        if name == "policy" and isinstance(value, Map) and not value.get("version"):
            home.data[name] = NotChecked("error", _NO_VERSION, text.file_line(value.line))
    home.warn_of_strays(around)
    return home
