"""YAML as a tree that keeps lines, repeated keys and each scalar's text as typed.

It is built from libyaml's events. PyYAML's own composer recurses in C, where deep nesting crashes
the process and a large document holds the interpreter lock; it also refuses a redefined anchor,
which Go accepts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError

_TOO_DEEP = f"the YAML is nested deeper than the limit of {limits.YAML_DEPTH} levels"


@dataclass(slots=True, eq=False)
class Scalar:
    line: int
    text: str
    style: str = ""
    """Empty for a plain scalar; else its quote or block sign."""
    tag: str | None = None
    span: tuple[int, int] = (0, 0)
    """Where it is written in the text, in characters."""

    @property
    def is_null(self) -> bool:
        return not self.style and not self.tag and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(slots=True, eq=False)
class List:
    line: int
    items: list["Tree"]
    in_brackets: bool = False


@dataclass(slots=True, eq=False)
class Map:
    line: int
    pairs: list[tuple["Tree", "Tree"]]

    def get(self, name: str) -> "Tree | None":
        for key, value in reversed(self.pairs):
            if isinstance(key, Scalar) and key.text == name:
                return value
        return None


Tree = Scalar | List | Map
Entries = dict[str, tuple[Tree, Tree]]


class YamlSyntaxError(InputError):
    def __init__(self, problem: str, line: int, context_line: int | None = None) -> None:
        super().__init__(problem, line)
        self.line: int = line
        self.context_line = context_line or line
        """Where the unfinished construct began."""


def is_null(tree: Tree | None) -> bool:
    return tree is None or (isinstance(tree, Scalar) and tree.is_null)


def descend(tree: Tree | None, *path: str) -> Tree | None:
    for name in path:
        tree = tree.get(name) if isinstance(tree, Map) else None
    return tree


def text_at(tree: Tree | None, *path: str) -> str:
    found = descend(tree, *path)
    return found.text if isinstance(found, Scalar) and not found.is_null else ""


def items_at(tree: Tree | None, *path: str) -> list[Tree]:
    return found.items if isinstance(found := descend(tree, *path), List) else []


def is_empty(tree: Tree) -> bool:
    """Whether it is null, "", [] or {}."""
    return not (text_at(tree) or entries(tree) or items_at(tree)) and type(tree) in (Scalar, List, Map)


def entries(tree: Tree | None) -> Entries:
    """Each key and value of a map that counts, by name."""
    found: Entries = {}
    for key, value, merged in merged_pairs(tree) if isinstance(tree, Map) else ():
        if not (merged and text_at(key) in found):
            found[text_at(key)] = key, value
    return found


def merged_pairs(tree: Map) -> Iterator[tuple[Tree, Tree, bool]]:
    """Each key, its value and whether a `<<` brought it in, in the order in which Go applies them."""
    for key, value in tree.pairs:
        if not (isinstance(key, Scalar) and key.text == "<<" and not key.style):
            yield key, value, False
            continue
        for source in reversed(value.items) if isinstance(value, List) else [value]:
            if not isinstance(source, Map):
                raise InputError('"<<" merges a map, or a list of maps, into this one', key.line)
            for merged_key, merged_value, _ in merged_pairs(source):
                yield merged_key, merged_value, True


def documents(
    text: str, take_item: Callable[[Tree], None] | None = None, most_values: int = limits.YAML_VALUES
) -> Iterator[Tree]:
    """Reads the documents lazily, so that a mistake in a later document does not spoil an earlier one.

    `take_item` gets the items of lists under top-level keys, in place of the tree, which then stays small.
    """
    content = text.removeprefix("\ufeff").encode("utf-8", "surrogatepass")
    builder = _Builder(yaml.CSafeLoader(content), take_item, most_values)
    try:
        yield from builder.documents()
    except yaml.MarkedYAMLError as error:
        last_line = text.rstrip().count("\n") + 1
        line, began = (
            min(m.line + 1, last_line) if m else None for m in (error.problem_mark, error.context_mark)
        )
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may meet its own limit first
            raise InputError(_TOO_DEEP, line) from None
        raise YamlSyntaxError(error.problem or "not valid YAML", line or 1, began) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError("this line has a control character, which YAML forbids. Remove it.", line) from None
    except UnicodeDecodeError:
        raise InputError("a YAML tag holds an escape that is not UTF-8") from None


class _Builder:
    def __init__(self, parser: Any, take_item: Callable[[Tree], None] | None, most_values: int) -> None:
        self._take_item, self._most_values = take_item, most_values
        self._next_event = parser.get_event
        self._anchors: dict[str, tuple[Tree, int, int]] = {}  # with its expanded size and its height
        self._size = self._from_aliases = 0
        self._deepest = 0

    def documents(self) -> Iterator[Tree]:
        self._next_event()  # the start of the stream
        while isinstance(self._next_event(), yaml.DocumentStartEvent):
            tree = self._tree(self._next_event(), 0)
            self._next_event()  # the end of the document
            yield tree

    def _tree(self, event: Any, depth: int) -> Tree:
        line = event.start_mark.line + 1
        if type(event) is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise YamlSyntaxError(f"there is no anchor for the alias *{event.anchor}", line)
            tree, size, height = self._anchors[event.anchor]
            self._from_aliases += size
            if self._from_aliases > limits.EXPANDED_VALUES:
                raise InputError(
                    f"the aliases add more than the limit of {limits.EXPANDED_VALUES:,} values", line
                )
            self._grow(size, depth + height, line)
            return tree
        if event.anchor is None:
            return self._value(event, depth, line)

        size_before, deepest_before = self._size, self._deepest
        self._deepest = depth
        self._anchors.pop(event.anchor, None)
        tree = self._value(event, depth, line)
        self._anchors[event.anchor] = tree, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return tree

    def _value(self, event: Any, depth: int, line: int) -> Tree:
        span = event.start_mark.index, event.end_mark.index
        if type(event) is yaml.ScalarEvent:
            self._grow(1 + len(event.value) // 64, depth, line)
            return Scalar(line, event.value, event.style or "", None if event.tag == "!" else event.tag, span)
        self._grow(1, depth, line)
        children: list[Tree] = []
        is_list = type(event) is yaml.SequenceStartEvent
        take = self._take_item if self._take_item and is_list and depth == 1 else children.append
        while not isinstance(child := self._next_event(), yaml.CollectionEndEvent):
            take(self._tree(child, depth + 1))
        if is_list:
            return List(line, children, bool(event.flow_style))
        return Map(line, list(zip(children[::2], children[1::2], strict=True)))

    def _grow(self, size: int, depth: int, line: int) -> None:
        self._size += size
        if self._size > self._most_values:
            raise InputError(f"the text exceeds the limit of {self._most_values:,} values", line)
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.YAML_DEPTH:
                raise InputError(_TOO_DEEP, line)
