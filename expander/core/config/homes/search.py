"""The one search for priorities and policies: at any depth, and inside any string."""

import re
from dataclasses import replace
from textwrap import dedent

from expander.core.config.homes.configmaps import in_configmap
from expander.core.config.homes.helm_values import as_values, in_values
from expander.core.config.homes.home import Home, Text
from expander.core.config.homes.kops import in_kops
from expander.core.config.homes.languages import SCRIPT, TERRAFORM, Language, filled_in, language_of
from expander.core.config.homes.likeness import MAY_BE_OURS, mention_in
from expander.core.config.homes.terraform import read_terraform
from expander.core.config.yaml_mistakes import read_documents
from expander.core.syntax import limits
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError, NotChecked, Problem, Problems
from expander.core.syntax.yaml_tree import Entries, List, Scalar, Tree, descend, entries, is_null, text_at

_HEREDOC = re.compile(
    r"""((?<!<)<<-? *+(["'\\]?)([A-Za-z_][-\w]*+)(?:\\\n|.)*+\n)((?s:.*?))(?=^[ \t]*+\3\b|\Z)""", re.M
)
_OF_THE_SHELL = re.compile(r"\\([$`\\])|`[^`\n]++`")  # an escape, or a command's output
_UNFILLED = re.compile(rf"\{{\{{|\{{%[-+ ]|<%|^[^*]*{re.escape(ANY_TEXT)}")  # a glob before it is the mistake
_DIRECTIVE = re.compile(r"^[ \t]*+(?:\{\{|\{%|<%)", re.MULTILINE)
# These hold copies, or what was there before. The second kind are at the top of a Terraform plan.
_COPIES = ("metadata", "status", "yaml_body_parsed")
_COPIES_AT_THE_TOP = ("prior_state", "resource_changes", "resource_drift", "configuration")


class Search:
    """Collects the homes of one file. Its methods raise InputError at a limit."""

    def __init__(self, name: str) -> None:
        self.homes: list[Home] = []
        self._name = name
        self._seen: set[Tree] = set()  # an alias repeats a tree
        self._of_kops: list[Tree] = []
        self._characters_left, self._depth = limits.FILE_BYTES, 0

    def in_text(self, text: Text, language: Language | None) -> tuple[list[Tree], list[Problem]]:
        """Searches a text, and returns its trees and what kept it from being read.

        A text that sets our keys and cannot be read becomes a home that has only the reason.
        """
        before, name, trees = len(self.homes), self._name, list[Tree]()
        if language is TERRAFORM:
            text, trees, problems = Text("", text.origin, TERRAFORM), [read_terraform(text.source)], []
        elif language:
            text = self._without_heredocs(text) if language is SCRIPT else text
            name = "" if self.homes[before:] else name  # a heredoc's variable may hold it
            line = text.file_line(mention_in(text.source, name) or 1)
            before, problems = len(self.homes), list[Problem]([NotChecked("error", str(language), line)])
        else:
            text = text.without_gaps()
            trees, problems = _read_yaml(text)
        outer_kops, self._of_kops = self._of_kops, []
        for tree in trees:
            self._below(tree, Scalar(1, ""), (), text)
        self.homes += in_kops(self._of_kops, text)
        self._of_kops = outer_kops
        if found := [home for home in self.homes[before:] if home.certain]:
            found[0].problems += problems
        elif problems and mention_in(text.source, name):
            self.homes.append(Home(text, 1, self._name, problems=problems))
        return trees, problems

    def _below(self, tree: Tree, key: Tree, around: tuple[Tree, ...], text: Text) -> None:
        is_other_text = isinstance(tree, Scalar) and not (around and MAY_BE_OURS.search(tree.text))
        if is_other_text or tree in self._seen:
            return
        self._seen.add(tree)
        around = (*around, tree)
        if isinstance(tree, Scalar):
            self._in_string(key, tree, around[-2], text)
        elif isinstance(tree, List):
            written, settings = as_values(tree)
            if self._take(in_values(written, "settings", (), text)):
                self._seen.update(settings)
            for item in tree.items:
                self._below(item, Scalar(item.line, text_at(key)), around, text)
        else:
            self._take(in_configmap(tree, text_at(key), text, self._name))
            self._take(in_values(self._unread(tree), text_at(key), around, text))
            self._of_kops += [tree] if text_at(tree, "apiVersion").startswith("kops") else []
            for name, (its_key, value) in self._unread(tree).items():
                if name not in _COPIES and not (len(around) == 1 and name in _COPIES_AT_THE_TOP):
                    self._below(value, its_key, around, text)

    def _unread(self, tree: Tree) -> Entries:
        return {name: pair for name, pair in entries(tree).items() if pair[1] not in self._seen}

    def _take(self, home: Home | None) -> bool:
        """Keeps a home, and returns whether it is surely ours."""
        if home:
            self.homes.append(home)
            self._seen.update(home.values if home.certain else ())
        return bool(home and home.certain)

    def _in_string(self, key: Tree, value: Scalar, parent: Tree | None, outer: Text) -> None:
        before, text = len(self.homes), outer._replace(source=value.text, origin=outer.origin_of(key, value))
        self._depth += 1
        if self._depth > limits.STRING_DEPTH or self._characters_left < len(text.source):
            limit = f"{limits.STRING_DEPTH} levels or {limits.FILE_BYTES // limits.MIB} MiB"
            raise InputError(f"the text inside strings exceeds the limit of {limit}", text.file_line(1))
        _, problems = self.in_text(text, language_of(text.source) and SCRIPT)
        self._characters_left -= (1 + len(problems)) * len(text.source)  # each repair has read it again
        self._depth -= 1
        if text_at(key) == "values" and not is_null(descend(parent, "valuesObject")):
            for home in self.homes[before:]:
                message = 'Argo CD ignores "values" beside "valuesObject". Move these values there.'
                home.problems.append(Problem("warning", message, outer.file_line(key.line)))

    def _without_heredocs(self, script: Text) -> Text:
        """Searches the heredocs of a shell script, and returns the rest of it."""

        def search(heredoc: re.Match[str]) -> str:
            opening, is_quoted, _, body = heredoc.groups()
            if MAY_BE_OURS.search(body):
                text = (
                    body
                    if is_quoted
                    else filled_in(_OF_THE_SHELL.sub(lambda it: it[1] or ANY_TEXT, body), SCRIPT)
                )
                value = Scalar(script.source.count("\n", 0, heredoc.end(1)), dedent(text), "|")
                self._in_string(Scalar(value.line, ""), value, None, script._replace(language=SCRIPT))
            return opening + "\n" * body.count("\n")

        return script._replace(source=_HEREDOC.sub(search, script.source))


def _read_yaml(text: Text) -> tuple[list[Tree], list[Problem]]:
    """The documents and their mistakes, unless a template may be why they cannot be read."""
    problems, trees = Problems(), []
    with problems.catching():
        trees = read_documents(text.source, problems)
    found = problems.in_order()
    lines = dict(enumerate(text.source.split("\n") if found else (), 1))
    is_at_a_variable = any(_UNFILLED.search(lines.get(each.line or 0, "")) for each in found)
    if is_at_a_variable or (found and not trees and (text.gaps or _DIRECTIVE.search(text.source))):
        return [], [NotChecked("error", str(text.language), text.file_line(found[0].line or 1))]
    return trees, [replace(each, line=text.file_line(each.line or 1)) for each in found]
