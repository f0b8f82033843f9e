"""The one search for priorities and policies: at any depth, and inside any string."""

import re
from collections.abc import Iterator
from textwrap import dedent

from expander.core.config.homes.configmaps import in_configmaps, is_configmap, is_generator
from expander.core.config.homes.helm_values import AUTOSCALER_KEY, Values
from expander.core.config.homes.home import Home, Text, entries
from expander.core.config.homes.kops import KOPS_KEY, in_kops
from expander.core.config.revision import KEYS, Origin
from expander.core.config.yaml_mistakes import read_documents
from expander.core.syntax import limits
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, descend, is_null, text_at

MOST_HOMES = 20
_STRINGS_DEEP = 8
_CHARACTERS_TO_READ = 3 * limits.FILE_BYTES
_COMMENT = re.compile(r"^[ \t]*+(?:#|//).*", re.MULTILINE)
_OUR_KEY = re.compile(
    rf"""(?:{AUTOSCALER_KEY}|{KOPS_KEY})["'\\]*+ *+[:=.\[]|/data/priorities\b"""
    r"""|\bpriorities["'\\]*+ *+[:=](?s:.{0,200}?)(?<![\w.])-?[0-9]++["'\\]*+ *+[:=]"""
    r"""|\bpolicy["'\\]*+ *+[:=](?s:.{0,600}?)\bversion["'\\]*+ *+[:=] *+["']?1\b(?![.])"""
)
_MAY_BE_OURS = re.compile(
    r"""(?i:expander[-_]?priorit)|/data/(?:priorities|policy)\b|\b(?:priorities|policy)["'\\]*+ *+[:=]"""
)
_GO_TEMPLATE_LINE = re.compile(r"^[ \t]*+\{\{[^\n]{0,500}\}\}[ \t]*+$", re.MULTILINE)
_GO_TEMPLATE = re.compile(r"\{\{[^\n]{0,500}?\}\}")
_HEREDOC = re.compile(r"""<<-? *+["']?(\w++)["']?[^\n]*+\n""")
# These hold copies, or what was there before.
_NOT_THE_SOURCE = (
    "metadata",
    "status",
    "prior_state",
    "resource_changes",
    "resource_drift",
    "configuration",
    "yaml_body_parsed",
)


def mention_in(source: str, name: str = "") -> int | None:
    """The first line that surely speaks of our keys, or of the ConfigMap with that name."""
    text = _COMMENT.sub("", source)
    starts = [found.start()] if (found := _OUR_KEY.search(text)) else []
    starts += [text.index(name)] if name and name in text else []
    return text.count("\n", 0, min(starts)) + 1 if starts else None


class Search:
    def __init__(self, name: str) -> None:
        self._name = name
        self._characters_left = _CHARACTERS_TO_READ
        self._found = 0

    def homes(self, trees: list[Tree], text: Text, depth: int = 0) -> list[Home]:
        """Raises InputError."""
        walk = _Walk(text)
        for tree in trees:
            walk.below(tree, "", ())
        objects = [each for tree in trees for each in (tree.items if isinstance(tree, List) else [tree])]
        alone = objects[0] if len(objects) == 1 and not depth else None
        homes = [
            *in_configmaps(walk.configmaps, text, self._name, alone),
            *in_kops(walk.maps, text),
            *walk.values.homes,
        ]
        self._found += len(homes)
        read = {value for home in homes for value in home.values} | walk.values.names
        for key, value, around in walk.strings:
            if value not in read and self._found < MOST_HOMES:
                homes += self._in_string(key, value, around, text, depth + 1)
        return homes

    def _in_string(self, key: Tree, value: Scalar, around: Tree, outer: Text, depth: int) -> list[Home]:
        source, is_template = value.text, "template" in text_at(key).lower()
        if is_template:  # such as Cluster API's valuesTemplate, which Go fills in
            source = _GO_TEMPLATE.sub(ANY_TEXT, _GO_TEMPLATE_LINE.sub("", source))
        text = Text(source, outer.origin_of(key, value), "" if is_template else outer.how_to_render)
        homes = self._in_text(text, depth)
        if text_at(key) == "values" and not is_null(descend(around, "valuesObject")):
            for home in homes:
                message = 'Argo CD ignores "values" beside "valuesObject". Move these values there.'
                home.problems.append(Problem("warning", message, outer.file_line(key.line)))
        return homes

    def _in_text(self, text: Text, depth: int) -> list[Home]:
        self._characters_left -= len(text.source)
        if depth > _STRINGS_DEEP or self._characters_left < 0:
            limit = (
                f"{_STRINGS_DEEP} levels"
                if depth > _STRINGS_DEEP
                else f"{_CHARACTERS_TO_READ // limits.MIB} MiB"
            )
            raise InputError(f"the text inside strings exceeds the limit of {limit}", text.file_line(1))
        if homes := [home for each in _heredocs(text) for home in self._in_text(each, depth + 1)]:
            return homes
        problems = Problems()
        try:
            trees = read_documents(text.source, problems)
        except InputError as error:
            problems.stopped_by(error)
            trees = []
        found = [
            Problem(each.severity, each.message, text.file_line(each.line or 1))
            for each in problems.in_order()
        ]
        self._characters_left -= len(found) * len(text.source)  # each repair has read it again
        structured = [tree for tree in trees if isinstance(tree, Map | List) or tree.style]
        if homes := self.homes(structured, text, depth):
            # A line that is only an interpolation is no YAML, but may well become some.
            homes[0].problems += [each for each in found if ANY_TEXT not in each.message]
            return homes
        line = mention_in(text.source)
        if line is None or (structured and not found and ANY_TEXT not in text.source):
            return []
        if (
            structured
            and not found
            and not re.search(rf"(?:riorities|policy): *+[|>]?-?\s*+{re.escape(ANY_TEXT)}", text.source)
        ):
            return []
        self._found += 1
        if all(ANY_TEXT in each.message for each in found):
            advice = text.how_to_render or "Render it, and pipe the result to: priority-expander check -"
            found = [
                Problem(
                    "error",
                    f"this text has priorities or a policy, but cannot be read. {advice}",
                    text.file_line(line),
                )
            ]
        return [Home(text, 1, problems=found, unreadable={""})]


class _Walk:
    """Of one text. It notes what each kind of home could be, and the strings that may hold more."""

    def __init__(self, text: Text) -> None:
        self.values = Values(text)
        self.maps: list[Tree] = []
        self.configmaps: list[Tree] = []
        self.strings: list[tuple[Tree, Scalar, Tree]] = []
        self._seen: set[Tree] = set()  # an alias repeats a tree

    def below(self, tree: Tree, under: str, parents: tuple[Tree, ...], key: Tree | None = None) -> None:
        if tree in self._seen:
            return
        self._seen.add(tree)
        around = (*parents, tree)
        if isinstance(tree, Scalar):
            if parents and _MAY_BE_OURS.search(tree.text):
                self.strings.append((key or tree, tree, parents[-1]))
        elif isinstance(tree, List):
            self.values.look_at_settings(tree, around)
            for item in tree.items:
                self.below(item, under, around, Scalar(item.line, text_at(key)))
        else:
            self._look_at(tree, under, around)

    def _look_at(self, tree: Map, under: str, around: tuple[Tree, ...]) -> None:
        written, is_data = entries(tree), under in ("data", "stringData", "binary_data")
        self.maps.append(tree)
        if is_configmap(tree, is_at_the_top=len(around) == 1) or is_generator(tree):
            self.configmaps.append(tree)
        taken = KEYS if is_data else self.values.look_at(written, under, around)
        for name, (key, value) in written.items():
            is_a_copy = name in _NOT_THE_SOURCE and (
                name in _NOT_THE_SOURCE[:2] or len(around) == 1 or "yaml_body" in written
            )
            if name not in taken and not is_a_copy:
                self.below(value, name, around, key)


def _heredocs(text: Text) -> Iterator[Text]:
    """Those of a shell script."""
    position = 0
    while opening := _HEREDOC.search(text.source, position):
        closing = re.compile(rf"^[ \t]*{opening[1]}$", re.MULTILINE).search(text.source, opening.end())
        if not closing:
            return
        body, line = (
            text.source[opening.end() : closing.start()],
            text.source.count("\n", 0, opening.end()) + 1,
        )
        if _MAY_BE_OURS.search(body):
            first = None if text.origin.first_line is None else text.file_line(line)
            filled = re.sub(r"\$\{?[A-Za-z_]\w*\}?", ANY_TEXT, dedent(body))
            yield Text(filled, Origin(text.file_line(line - 1), first), text.how_to_render)
        position = closing.end()
