"""Terraform's files as the tree that YAML gives, so that one search serves both."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import TYPE_CHECKING

from expander.core.config.homes.languages import TERRAFORM, filled_in
from expander.core.syntax import limits
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, text_at

if TYPE_CHECKING:
    from tree_sitter import Node

_ENCODES = ("yamlencode", "jsonencode")
_CHANGES_NOTHING = ("trimspace", "chomp", "tostring", "tomap", "tolist", "sensitive", "nonsensitive")
_WRAPPERS = ("expression", "literal_value", "collection_value", "template_expr")
_TOO_LARGE = (
    f"with its locals filled in, the file exceeds the limit of {limits.TERRAFORM_BYTES // limits.MIB} MiB"
    f" or {limits.EXPANDED_VALUES:,} values. Move the priorities to a file of their own."
)
_ESCAPE = re.compile(r'\\(?:[nrt"\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})')


@dataclass(slots=True, eq=False)
class Expression(List):
    """What only Terraform can work out. Its items are the values that are written inside it."""


@dataclass(slots=True, eq=False)
class Encoded(Map):
    """A map that becomes text. Each key is in quotes, and its style names the function that adds them."""


def read_terraform(source: str) -> Tree:
    """The file as a tree. Raises InputError."""
    import tree_sitter
    import tree_sitter_hcl

    content = source.encode(errors="replace") + b"\n"
    # The parser takes some 350 bytes for each byte of a list, so this cannot wait for the tree.
    if len(content) > limits.TERRAFORM_BYTES or content.count(b",") > limits.EXPANDED_VALUES:
        raise InputError(_TOO_LARGE)
    root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language())).parse(content).root_node
    if not root.has_error:
        return _Reader().file(root)
    node = root
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    text = content[node.start_byte :].partition(b"\n")[0].decode(errors="replace").strip()
    line = node.start_point[0] + 1
    raise InputError(f"this is not valid Terraform, at {quote(text)}. `terraform validate` says why.", line)


def _expressions_in(node: "Node") -> Iterator["Node"]:
    """The outermost expressions below a node, in the order of the text."""
    waiting = node.named_children[::-1]
    while waiting:
        if (each := waiting.pop()).type == "expression":
            yield each
        else:
            waiting += each.named_children[::-1]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _members(block: "Node") -> list["Node"]:
    return [each for body in _parts(block, "body") for each in _parts(body, "attribute", "block")]


def _parts(node: "Node", *types: str) -> list["Node"]:
    return [each for each in node.named_children if each.type in types]


class _Reader:
    def __init__(self) -> None:
        self._values = 0
        self._locals: dict[str, Node] = {}
        self._used: set[str] = set()

    def file(self, root: "Node") -> Tree:
        """Reads the whole file. A local is read where it is used, or else where it is set."""
        blocks = []
        for block in _members(root):
            if _text(block.children[0]) == "locals":
                attributes = (each for each in _members(block) if each.type == "attribute")
                self._locals |= {_text(each.children[0]): each for each in attributes}
            else:
                blocks.append(block)
        tree = self._body(blocks, 1, 0)
        for name, attribute in self._locals.items():
            if name not in self._used:
                tree.pairs += self._body([attribute], 1, 0).pairs
        return tree

    def _body(self, members: list["Node"], line: int, depth: int) -> Map:
        """Reads attributes and blocks. Blocks of one type and name are a list, as in the JSON of a plan."""
        pairs: dict[str, tuple[Tree, Tree]] = {}
        for each in members:
            at = self._count(each, depth)
            name = ".".join(_text(word).strip('"') for word in _parts(each, "identifier", "string_lit"))
            if each.type == "attribute":
                pairs[name] = Scalar(at, name), self._value(_parts(each, "expression")[0], depth + 1)
            elif isinstance(blocks := pairs.setdefault(name, (Scalar(at, name), List(at, [])))[1], List):
                blocks.items.append(self._body(_members(each), at, depth + 1))
        return Map(line, list(pairs.values()))

    def _value(self, node: "Node", depth: int) -> Tree:
        while node.type in _WRAPPERS and node.named_child_count == 1:
            node = node.named_children[0]
        line, text = self._count(node, depth), _text(node).strip()
        if node.type in ("string_lit", "quoted_template"):
            filled = filled_in(text[1:-1], TERRAFORM)
            return Scalar(line, _ESCAPE.sub(lambda it: json.loads(f'"{it[0]}"'), filled), '"')
        if node.type == "heredoc_template":
            body = filled_in(text[text.index("\n") + 1 : text.rindex("\n") + 1], TERRAFORM)
            return Scalar(line, dedent(body) if text.startswith("<<-") else body, "|")
        if re.fullmatch(r"-?[0-9.]+|true|false|null", text):
            return Scalar(line, text)
        if node.type == "tuple":
            return List(line, [self._value(each, depth + 1) for each in _parts(node, "expression")])
        if node.type == "object":
            pairs = (_parts(each, "expression") for each in _parts(node, "object_elem"))
            return Map(line, [(self._key(key, depth), self._value(value, depth + 1)) for key, value in pairs])
        if (name := text.removeprefix("local.")) != text and name in self._locals:
            self._used.add(name)
            return self._value(_parts(self._locals[name], "expression")[0], depth + 1)
        inside = [self._value(each, depth + 1) for each in _expressions_in(node)]
        function = _text(node.children[0]) if node.type == "function_call" and len(inside) == 1 else ""
        if function in _ENCODES and isinstance(inside[0], Map):
            return Encoded(line, [(Scalar(k.line, text_at(k), function), v) for k, v in inside[0].pairs])
        return inside[0] if function in _CHANGES_NOTHING else Expression(line, inside)

    def _key(self, node: "Node", depth: int) -> Tree:
        if re.fullmatch(r"[-\w]+", text := _text(node)):
            return Scalar(node.start_point[0] + 1, text)
        key = self._value(node, depth + 1)
        return Scalar(key.line, key.text if isinstance(key, Scalar) else ANY_TEXT)

    def _count(self, node: "Node", depth: int) -> int:
        """Holds a value to the limits, and returns its line. A local counts each time that it is used."""
        is_text = node.type.endswith(("template", "lit"))
        self._values += 1 + is_text * (node.end_byte - node.start_byte) // 64
        line: int = node.start_point[0] + 1
        if depth > limits.YAML_DEPTH:
            raise InputError(f"this is nested deeper than the limit of {limits.YAML_DEPTH} levels", line)
        if self._values > limits.EXPANDED_VALUES:
            raise InputError(_TOO_LARGE, line)
        return line
