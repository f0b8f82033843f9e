"""Typed reads from the policy's YAML. A wrong value is reported and read as absent, so that reading goes on.

None stands for a key that is left out, and gives None or nothing.
"""

import re
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import TypeVar

from expander.core.syntax.durations import parse_duration
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.selectors import Selector, parse_selector
from expander.core.syntax.text import quote, suggest
from expander.core.syntax.yaml_tree import Entries, List, Map, Scalar, Tree, is_null, merged_pairs, text_at

T = TypeVar("T")

_NUMBER = re.compile(r"\+?(?:[0-9]{1,15}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?")


class Fields:
    def __init__(self, problems: Problems) -> None:
        self.problems = problems

    def wrong(self, tree: Tree | None, what: str, expected: str) -> None:
        if tree is None:
            return
        if isinstance(tree, Scalar):
            found = "empty" if tree.is_null and not tree.text else quote(tree.text)
        else:
            found = "a map" if isinstance(tree, Map) else "a list" if tree.items else "an empty list"
        self.problems.error(tree.line, f"{what} must be {expected}, but it is {found}.")

    def entries(self, tree: Tree | None, what: str, expected: str = "a map") -> Entries:
        if not isinstance(tree, Map):
            self.wrong(tree, what, expected)
            return {}
        entries: Entries = {}
        written: dict[str, int] = {}
        for key, value, merged in merged_pairs(tree):
            if not isinstance(key, Scalar):
                self.wrong(key, f"a key of {what}", "a name")
            elif key.text not in written:
                entries[key.text] = key, value
                written |= {} if merged else {key.text: key.line}
            elif not merged:
                twice = f"{quote(key.text)} is written twice in {what}, first at line {written[key.text]}"
                self.problems.error(key.line, f"{twice}. Keep one.")
        return entries

    def record(
        self, tree: Tree, what: str, keys: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Tree]:
        """Reads a map with a fixed set of keys."""
        record = {}
        advice = ""
        for name, (key, value) in self.entries(tree, what, f"a map of {', '.join(keys)}").items():
            if name in keys:
                record[name] = value
            else:
                hint = 'Put a space after the ":".' if ":" in name else suggest(name, keys)
                self.problems.error(key.line, f"unknown key {quote(name)} in {what}. {hint}")
                advice += hint
        for name in required:
            if name not in record and isinstance(tree, Map) and quote(name) not in advice:
                self.problems.error(tree.line, f"{what} needs the key {quote(name)}.")
        return record

    def items(self, tree: Tree | None) -> list[Tree]:
        """Reads a list that may be empty. One value counts as a list of one."""
        if tree is None or is_null(tree):
            return []
        return tree.items if isinstance(tree, List) else [tree]

    def some_items(self, tree: Tree | None, what: str) -> list[Tree]:
        items = self.items(tree)
        if not items:
            self.wrong(tree, what, "a list of at least one item")
        return items

    def name(self, tree: Tree | None, what: str) -> str | None:
        if isinstance(tree, Scalar) and tree.text and not tree.is_null:
            return tree.text
        self.wrong(tree, what, "a name")
        return None

    def one_of(self, tree: Tree | None, what: str, known: Collection[str]) -> str | None:
        name = self.name(tree, f"a {what}")
        if tree and name is not None and name not in known:
            self.problems.error(tree.line, f"unknown {what} {quote(name)}. {suggest(name, known)}")
            return None
        return name

    def true_or_false(self, tree: Tree | None, what: str) -> bool | None:
        word = text_at(tree).lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            self.wrong(tree, what, "true or false")
        return None if tree is None else word not in ("false", "no", "off")

    def duration(self, tree: Tree | None, what: str, *, may_be_zero: bool = False) -> float | None:
        seconds = self.parsed(tree, what, "a duration such as 30m", parse_duration)
        if seconds is not None and (seconds < 0 if may_be_zero else seconds <= 0):
            self.wrong(tree, what, "0s or longer" if may_be_zero else "longer than 0s")
        return seconds

    def whole_number(self, tree: Tree | None, what: str, least: int, or_else: str = "") -> int | None:
        if isinstance(tree, Scalar) and re.fullmatch(r"[0-9]{1,9}", tree.text) and int(tree.text) >= least:
            return int(tree.text)
        self.wrong(tree, what, f"a whole number from {least} up{or_else and ', or '}{or_else}")
        return None

    def number(self, tree: Tree | None, what: str) -> Decimal | None:
        if isinstance(tree, Scalar) and _NUMBER.fullmatch(tree.text):
            return Decimal(tree.text)
        self.wrong(tree, what, "a plain number, 0 or more, such as 70 or 0.035")
        return None

    def parsed(self, tree: Tree | None, what: str, expected: str, parse: Callable[[str], T]) -> T | None:
        if isinstance(tree, Scalar) and tree.tag and tree.tag.startswith("!"):
            self.problems.error(tree.line, f"YAML takes {quote(tree.tag)} for a tag. Put it in quotes.")
        elif not isinstance(tree, Scalar) or tree.is_null or not tree.text.strip():
            self.wrong(tree, what, expected)
        else:
            try:
                return parse(tree.text)
            except InputError as error:
                self.problems.error(tree.line, f"{what}: {error}")
        return None

    def selector(self, tree: Tree | None) -> Selector | None:
        example = "key=value"
        if isinstance(tree, Map) and tree.pairs and all(isinstance(value, Scalar) for _, value in tree.pairs):
            example = ",".join(f"{text_at(key)}={text_at(value)}" for key, value in tree.pairs)
        expected = f"a selector in kubectl's syntax, such as {quote(example)}"
        return self.parsed(tree, "labels", expected, parse_selector)

    def version(self, tree: Tree | None) -> None:
        if text_at(tree) != "1":
            self.wrong(tree, "version", "1, the only one that this release reads")
