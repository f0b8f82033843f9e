"""One place in a file that becomes the ConfigMap, and what its values must look like to be ours."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple

from expander.core.config.homes.terraform import Unknown
from expander.core.config.policy_reader import POLICY_KEYS
from expander.core.config.revision import KEYS, Origin
from expander.core.config.yaml_mistakes import Parsed
from expander.core.syntax import go_scalars
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import Problem, Severity
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, merged_pairs, text_at

DEFAULT_CONFIGMAP = "cluster-autoscaler-priority-expander"

PRIORITY = re.compile(r"[-+]?[0-9]+")
_KEY_AT_LINE_START = re.compile(r"""^( *+)[{-]? *+["']?([-\w]++)["']? *+:""", re.MULTILINE)


class Text(NamedTuple):
    """YAML that was read: the file, or a string inside it."""

    source: str
    origin: Origin = Origin(1, 1)
    how_to_render: str = ""
    """A sentence, if a tool fills in parts of it."""

    def file_line(self, line: int) -> int:
        first = self.origin.first_line
        return self.origin.key_line if first is None else first + line - 1

    def origin_of(self, key: Tree, value: Tree) -> Origin:
        keeps_lines = isinstance(value, Scalar) and value.style == "|" and self.origin.first_line is not None
        return Origin(self.file_line(key.line), self.file_line(value.line + 1) if keeps_lines else None)


@dataclass
class Home:
    text: Text
    line: int
    """In `text`."""
    configmap: str = DEFAULT_CONFIGMAP
    certain: bool = True
    """False if only a common word, such as "policy", suggests that it is meant for us."""
    data: dict[str, str | Parsed] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)
    """Keys whose values have a problem here, which says all there is to say. "" stands for them all."""
    values: list[Tree] = field(default_factory=list)
    """The strings that it has read, and in which the search need not look."""

    def report(self, severity: Severity, where: Tree, message: str) -> None:
        self.problems.append(Problem(severity, message, self.text.file_line(where.line)))

    def add_string(self, name: str, key: Tree, value: Tree) -> None:
        self.data[name] = text_at(value)
        self.values += [value] if name in KEYS else []
        if name in KEYS and (isinstance(value, Unknown) or text_at(value).strip() == ANY_TEXT):
            self.report("error", key, self.cannot_be_known(f"the value of {quote(text_at(key))}"))
            self.unreadable.add(name)
        self.origins[name] = self.text.origin_of(key, value)
        if name in ("priorities", "policy") and isinstance(value, Scalar) and value.style == ">":
            self.report("warning", key, f'">" joins lines that must stay apart. Write "{text_at(key)}: |".')

    def cannot_be_known(self, what: str) -> str:
        if self.text.how_to_render:
            return f"{what} cannot be known without running Terraform. {self.text.how_to_render}"
        return f"{what} cannot be known until the template is filled in. Pipe the result to: priority-expander check -"

    def add_value(self, name: str, key: Tree, value: Tree, tool: str) -> None:
        """A string, or YAML that `tool` reads and writes out again."""
        if isinstance(value, Scalar | Unknown):
            self.add_string(name, key, value)
            return
        self.data[name] = Parsed(self.text.source, (self._rewritten(value, name, tool),))
        self.origins[name] = Origin(self.text.file_line(key.line), self.text.origin.first_line)

    def warn_of_strays(self, around: Iterable[Tree], written_as: str = "priorities") -> None:
        """A line that lost its indentation leaves its block, and is then a key of a map around it."""
        for tree in around:
            for key, value in tree.pairs if isinstance(tree, Map) else ():
                name = text_at(key)
                if "priorities" in self.data and PRIORITY.fullmatch(name) and not isinstance(value, Map):
                    block = written_as
                elif "policy" in self.data and name in POLICY_KEYS and name != "version":
                    block = "policy"
                else:
                    continue
                advice = "Indent it as far as the lines of that block."
                self.report(
                    "warning", key, f'{quote(name)} is outside "{block}", so it is not read. {advice}'
                )

    def _rewritten(self, tree: Tree, name: str, tool: str) -> Tree:
        if isinstance(tree, Unknown):
            return Scalar(tree.line, ANY_TEXT, "'")
        if isinstance(tree, List):
            return replace(tree, items=[self._rewritten(item, name, tool) for item in tree.items])
        if isinstance(tree, Map):
            # Terraform writes every key in quotes, which the built-in expander does not always accept.
            keys = [
                replace(k, style='"') if tool == "Terraform" and isinstance(k, Scalar) else _unquoted(k)
                for k, _ in tree.pairs
            ]
            values = (
                List(v.line, [v]) if isinstance(v, Unknown) and name == "priorities" else v
                for _, v in tree.pairs
            )
            return Map(
                tree.line, [(k, self._rewritten(v, name, tool)) for k, v in zip(keys, values, strict=True)]
            )
        value = go_scalars.resolve(tree)
        if value is None or isinstance(value, str) or (isinstance(value, float) and name == "policy"):
            return tree
        read = go_scalars.text_from_1_35(value)
        if read != tree.text:
            self.report(
                "warning", tree, f"{tool} reads {quote(tree.text)} as {read}. Put it in single quotes."
            )
        return replace(tree, text=read)


def _unquoted(key: Tree) -> Tree:
    """Both charts and kOps write a priority without quotes, however it was typed."""
    return replace(key, style="") if isinstance(key, Scalar) and PRIORITY.fullmatch(key.text) else key


def entries(tree: Tree | None) -> dict[str, tuple[Tree, Tree]]:
    """Each key and value that counts, by name."""
    found: dict[str, tuple[Tree, Tree]] = {}
    for key, value, merged in merged_pairs(tree) if isinstance(tree, Map) else ():
        if not (merged and text_at(key) in found):
            found[text_at(key)] = key, value
    return found


def is_empty(tree: Tree) -> bool:
    if isinstance(tree, Scalar):
        return not text_at(tree)
    return not (tree.pairs if isinstance(tree, Map) else tree.items or isinstance(tree, Unknown))


def looks_like(name: str, value: Tree) -> bool:
    """Whether a value, even a faulty one, is meant as our `priorities` or `policy`."""
    if name == "priorities":
        if isinstance(value, Map):
            return any(PRIORITY.fullmatch(text_at(k)) and isinstance(v, List) for k, v in value.pairs)
        return bool(
            re.search(r"""(?:^ *+|\{\s*+)["']?-?[0-9]++["']?:\s*+[-\[#]""", text_at(value), re.MULTILINE)
        )
    keys = top_keys(value)
    ours = [key for key in keys if get_close_matches(key[:40], POLICY_KEYS, n=1, cutoff=0.8)]
    return 2 * len(ours) > len(keys) and len(ours) > 1


def top_keys(value: Tree) -> list[str]:
    """Of a map, or of a string that holds one and may not be valid YAML."""
    if isinstance(value, Map):
        return [text_at(key) for key, _ in value.pairs[:100]]
    found = _KEY_AT_LINE_START.findall(text_at(value))
    return [key for indent, key in found if indent == found[0][0]][:100]
