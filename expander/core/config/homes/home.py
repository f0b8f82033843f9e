"""One place in a file that becomes the ConfigMap."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from expander.core.config.homes.languages import TEMPLATE, Language
from expander.core.config.homes.likeness import PRIORITY
from expander.core.config.homes.terraform import Encoded, Expression
from expander.core.config.policy_reader import POLICY_KEYS
from expander.core.config.revision import DEFAULT_CONFIGMAP, Origin, Value
from expander.core.config.yaml_mistakes import Parsed
from expander.core.syntax import go_scalars
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import NotChecked, Problem, Severity
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, entries, text_at

GAP = re.compile(rf"^[ \t]*+(?:{re.escape(ANY_TEXT)}[ \t]*+)++$", re.MULTILINE)
"""A line of a template that is only a variable or a directive, and so may become any lines."""

# SOPS, vals, Argo CD's Vault plugin, Ansible, Pulumi and CloudFormation.
_OF_OTHER_TOOLS = ("ENC[", "ref+", "<path:", "$ANSIBLE_VAULT", "fn::", "Fn::")


class Text(NamedTuple):
    """A text that is searched: the file, or a string inside it."""

    source: str
    origin: Origin = Origin(1, 1)
    language: Language = TEMPLATE
    """What fills in its variables, if it has any."""
    gaps: frozenset[int] = frozenset()
    """The lines of the file that were a `GAP`, and are blank in `source`."""

    def file_line(self, line: int) -> int:
        first = self.origin.first_line
        return self.origin.key_line if first is None else first + line - 1

    def origin_of(self, key: Tree, value: Tree) -> Origin:
        keeps_lines = isinstance(value, Scalar) and value.style == "|" and self.origin.first_line is not None
        return Origin(self.file_line(key.line), self.file_line(value.line + 1) if keeps_lines else None)

    def without_gaps(self) -> "Text":
        lines = enumerate(self.source.split("\n") if ANY_TEXT in self.source else (), 1)
        gaps = {self.file_line(number) for number, line in lines if GAP.match(line)}
        return self._replace(source=GAP.sub("", self.source), gaps=self.gaps | gaps) if gaps else self

    def hides(self, key: Tree, value: Tree) -> bool:
        """Whether a tool fills in the key's whole value, or whole lines of it."""
        if isinstance(value, Expression) or (isinstance(value, Scalar) and (value.tag or "").startswith("!")):
            return True
        if GAP.search(text_at(value)) or next(iter(entries(value)), text_at(value)).startswith(
            _OF_OTHER_TOOLS
        ):
            return True
        if not self.gaps:
            return False
        own, *below = [*self.source.split("\n")[key.line - 1 :], ""]
        for number, line in enumerate(below, key.line + 1):
            if self.file_line(number) in self.gaps:
                return True
            if line.strip() and _indent(line) <= _indent(own):
                break
        return False

    def unknown(self, what: str, line: int) -> NotChecked:
        """Says that something at a line of the file cannot be known."""
        return NotChecked("error", f"{what} cannot be known: {self.language}", line)


@dataclass
class Home:
    text: Text
    line: int
    """In `text`."""
    configmap: str = DEFAULT_CONFIGMAP
    certain: bool = True
    """False if only a common word, such as "policy", suggests that it is meant for us."""
    data: dict[str, Value] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    values: list[Tree] = field(default_factory=list)
    """What it has read, and where the search need not look."""
    name: Tree | None = None
    """Where a manifest has the ConfigMap's name."""

    def report(self, severity: Severity, where: Tree, message: str) -> None:
        found = self.notes if severity == "note" else self.problems
        found.append(Problem(severity, message, self.text.file_line(where.line)))

    def add(self, name: str, key: Tree, value: Tree, tool: str = "") -> None:
        """Reads the value of one of our keys: a string, or YAML that `tool` reads and writes out again."""
        self.values.append(value)
        line = self.text.file_line(key.line)
        self.origins[name] = self.text.origin_of(key, value)
        if self.text.hides(key, value):
            self.data[name] = self.text.unknown(f"the value of {quote(text_at(key))}", line)
        elif isinstance(value, Scalar):
            self.data[name] = text_at(value)
            if value.style == ">":
                message = f'">" joins lines that must stay apart. Write "{text_at(key)}: |".'
                self.report("warning", key, message)
        elif tool or isinstance(value, Encoded):
            self.data[name] = Parsed(self.text.source, self._rewritten(value, name, tool or "Terraform"))
            self.origins[name] = Origin(line, self.text.origin.first_line)
        else:
            message = f'the "|" is missing: a ConfigMap holds only text, so write "{name}: |".'
            self.data[name] = Problem("error", message, line)

    def warn_of_strays(self, around: Iterable[Tree | None], written_as: str = "priorities") -> None:
        """Warns of lines that lost their indentation, and so are keys of a map around their block."""
        for key, value in (pair for tree in around if isinstance(tree, Map) for pair in tree.pairs):
            name = text_at(key)
            is_the_charts = name == "prices" and not isinstance(value, List)
            if "priorities" in self.data and PRIORITY.fullmatch(name) and not isinstance(value, Map):
                block = written_as
            elif "policy" in self.data and name in POLICY_KEYS[1:] and not is_the_charts:
                block = "policy"
            else:
                continue
            advice = "Indent it as far as the lines of that block."
            self.report("warning", key, f'{quote(name)} is outside "{block}", so it is not read. {advice}')

    def _rewritten(self, tree: Tree, name: str, tool: str) -> Tree:
        if isinstance(tree, Expression):
            return Scalar(tree.line, ANY_TEXT, "'")
        if isinstance(tree, List):
            return replace(tree, items=[self._rewritten(item, name, tool) for item in tree.items])
        if isinstance(tree, Map):
            pairs = tree.pairs if isinstance(tree, Encoded) else [(_unquoted(k), v) for k, v in tree.pairs]
            return Map(tree.line, [(key, self._rewritten(value, name, tool)) for key, value in pairs])
        value = go_scalars.resolve(tree)
        if value is None or isinstance(value, str) or (isinstance(value, float) and name == "policy"):
            return tree
        read = go_scalars.text_from_1_35(value)
        if read != tree.text:
            message = f"{tool} reads {quote(tree.text)} as {read}. Put it in single quotes."
            self.report("warning", tree, message)
        return replace(tree, text=read)


def _unquoted(key: Tree) -> Tree:
    """Takes the quotes off a priority, as both charts and kOps do."""
    return replace(key, style="") if isinstance(key, Scalar) and PRIORITY.fullmatch(key.text) else key


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))
