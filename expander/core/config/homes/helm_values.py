"""Helm values, of the autoscaler's chart and of ours.

They are known by their own keys, whatever a tool has put around them.
"""

import re
from collections.abc import Collection, Iterator

from expander.core.config.homes.home import DEFAULT_CONFIGMAP, Home, Text, is_empty, looks_like
from expander.core.config.homes.terraform import Unknown
from expander.core.config.revision import KEYS
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, descend, text_at

AUTOSCALER_KEY = "expanderPriorities"

_NEAR_AUTOSCALER_KEY = re.compile(r"expander[-_]?priorit(y|ies|es|ys)", re.IGNORECASE)
_SETTING = re.compile(rf"(?:.*[./])?({AUTOSCALER_KEY}|priorities|policy)(?:[./](-?[0-9]+)(?:\[[0-9]+\])?)?")

Entries = dict[str, tuple[Tree, Tree]]


class Values:
    def __init__(self, text: Text) -> None:
        self._text = text
        self.homes: list[Home] = []
        self.names: set[Tree] = set()
        """Of the settings that it has read."""
        self._seen: set[Tree] = set()  # an alias repeats a tree

    def look_at(self, written: Entries, under: str, around: tuple[Tree, ...]) -> Collection[str]:
        """At one map. Returns the keys whose values it has read."""
        homes = list(self._autoscalers(written, under, around)) or list(self._ours(written, under, around))
        self.homes += homes
        is_taken = any(home.certain for home in homes)
        return (*KEYS, AUTOSCALER_KEY) if is_taken else ()

    def look_at_settings(self, settings: List, around: tuple[Tree, ...]) -> None:
        """Values that are set one by one, as in Terraform's `set`, Argo CD's `parameters` and a JSON patch."""
        written: Entries = {}
        for item in settings.items:
            key, value = descend(item, "name") or descend(item, "path"), descend(item, "value")
            if not (key and value and (found := _SETTING.fullmatch(text_at(key)[-200:]))):
                continue
            name, priority = found.groups()
            self.names.add(key)
            if priority is None:
                written[name] = Scalar(key.line, name), value
            elif isinstance(
                whole := written.setdefault(name, (Scalar(key.line, name), Map(key.line, [])))[1], Map
            ):
                if not isinstance(patterns := whole.get(priority), List):
                    whole.pairs.append((Scalar(key.line, priority), patterns := List(key.line, [])))
                is_a_list = (text := text_at(value)).startswith("{") and text.endswith("}")
                patterns.items += (
                    [Scalar(value.line, each, "'") for each in text[1:-1].split(",")]
                    if is_a_list
                    else [value]
                )
        if written:
            self.look_at(written, "settings", ())

    def _is_new(self, value: Tree) -> bool:
        new = value not in self._seen and not is_empty(value)
        self._seen.add(value)
        return new

    def _autoscalers(self, written: Entries, under: str, around: tuple[Tree, ...]) -> Iterator[Home]:
        is_terraform = bool(self._text.how_to_render) and self._text.origin == (1, 1)
        for name, (key, value) in written.items():
            # In Terraform people name their variables as they like.
            is_a_variable = is_terraform and "priorit" in (under if name == "default" else name).lower()
            is_meant = name == AUTOSCALER_KEY or (
                name not in KEYS and looks_like("priorities", value)
                if is_a_variable
                else _NEAR_AUTOSCALER_KEY.fullmatch(name)
            )
            if not (is_meant and self._is_new(value)):
                continue
            home = Home(self._text, key.line)
            home.add_value("priorities", key, value, "Helm")
            home.warn_of_strays(around, name)
            if name != AUTOSCALER_KEY and not is_a_variable:
                home.report(
                    "error", key, f'the key {quote(name)} is not read. Rename it to "{AUTOSCALER_KEY}".'
                )
            elif under == "extraArgs":
                home.report(
                    "error", key, f'"{name}" is not a flag. Move it out of "extraArgs", to stand beside it.'
                )
            elif name == AUTOSCALER_KEY:
                _check_expander(home, key, descend(written.get("extraArgs", (key, None))[1], "expander"))
            if "policy" in written and looks_like("policy", written["policy"][1]):
                message = (
                    "the autoscaler's chart does not read \"policy\". Put it in the expander's own values."
                )
                home.report("warning", written["policy"][0], message)
            yield home

    def _ours(self, written: Entries, under: str, around: tuple[Tree, ...]) -> Iterator[Home]:
        found = {name: written[name] for name in KEYS if name in written and self._is_new(written[name][1])}
        certain = "priority-expander" in under or any(looks_like(name, v) for name, (_, v) in found.items())
        at_the_top = under in ("", "values", "valuesObject", "valuesInline")
        if not found or not (
            certain or (at_the_top and not any(isinstance(v, Unknown) for _, v in found.values()))
        ):
            return
        configmap = text_at(written.get("configMap", (None, None))[1], "name") or DEFAULT_CONFIGMAP
        home = Home(self._text, min(key.line for key, _ in found.values()), configmap, certain)
        for name, (key, value) in found.items():
            home.add_value(name, key, value, "Helm")
        home.warn_of_strays(around)
        yield home


def _check_expander(home: Home, key: Tree, expander: Tree | None) -> None:
    rule = f'the chart uses "{AUTOSCALER_KEY}" only if extraArgs.expander lists "priority"'
    if not isinstance(expander, Scalar):
        home.report("note", key, f"{rule}. These values do not set it, so make sure that others do.")
    elif "priority" not in expander.text.split(",") and not re.search(
        rf"[${{]|{re.escape(ANY_TEXT)}", expander.text
    ):
        advice = 'Write a list with no spaces, such as "grpc,priority".'
        home.report("warning", expander, f"{rule}, but it is {quote(expander.text)}. {advice}")
