"""Terraform's files as the tree that YAML gives, so that one search serves both."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import TYPE_CHECKING

from expander.core.syntax import limits
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree

if TYPE_CHECKING:
    from tree_sitter import Node

RUN_TERRAFORM = (
    "Pipe in the plan: terraform plan -out plan && terraform show -json plan | priority-expander check -"
)

_LOOKS_LIKE_HCL = re.compile(
    r'^(?:[a-z_]++(?: ++(?:"[^"\n]*+"|[\w-]++)){0,2} *+\{|[A-Za-z_]\w*+ *+= *+[\[{<"\w])', re.MULTILINE
)
_ENCODES = ("yamlencode", "jsonencode")
_CHANGES_NOTHING = ("trimspace", "chomp", "tostring", "tomap", "tolist", "sensitive", "nonsensitive")
_WRAPPERS = ("expression", "literal_value", "collection_value", "template_expr")
_ESCAPE = re.compile(r'\\(?:[nrt"\\]|u[0-9a-fA-F]{4})')
_END_OF_A_TEMPLATE = "END_OF_THE_TEMPLATE"


@dataclass(slots=True, eq=False)
class Unknown(List):
    """An expression that only Terraform can work out. Its items are the values that are written inside it."""


@dataclass(slots=True, eq=False)
class Encoded(Map):
    """It becomes text, with every key in quotes."""


def looks_like_hcl(source: str) -> bool:
    return bool(_LOOKS_LIKE_HCL.search(source))


def read_hcl(source: str) -> Tree:
    """Raises InputError."""
    content = source.encode(errors="replace") + b"\n"
    return _Reader(content).file(_parsed(content, first_line=1))


def filled_in(template: str) -> str:
    """A .tftpl file, line for line. Raises InputError."""
    content = f"x = <<{_END_OF_A_TEMPLATE}\n{template}\n{_END_OF_A_TEMPLATE}\n".encode(errors="replace")
    attribute = next(
        each for each in _below(_parsed(content, first_line=0)) if each.type == "heredoc_template"
    )
    return _Reader(content).heredoc(attribute)


def _parsed(content: bytes, first_line: int) -> "Node":
    import tree_sitter
    import tree_sitter_hcl

    root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language())).parse(content).root_node
    if not root.has_error:
        return root
    node = root
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    text = content[node.start_byte :].partition(b"\n")[0].decode(errors="replace").strip()
    line = max(1, node.start_point[0] + first_line)
    raise InputError(f"this is not valid Terraform, at {quote(text)}. `terraform validate` says why.", line)


def _below(node: "Node", stop_at: tuple[str, ...] = ()) -> Iterator["Node"]:
    """In the order of the text."""
    waiting = node.named_children[::-1]
    while waiting:
        yield (each := waiting.pop())
        waiting += () if each.type in stop_at else each.named_children[::-1]


def _parts(node: "Node", *types: str) -> list["Node"]:
    return [each for each in node.named_children if each.type in types]


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._values = content, 0
        self._locals: dict[str, Node] = {}
        self._used: set[str] = set()

    def file(self, root: "Node") -> Tree:
        """A local is read where it is used, or else where it is set."""
        blocks = [each for body in _parts(root, "body") for each in _parts(body, "attribute", "block")]
        of_locals = [
            each for each in blocks if each.type == "block" and self._text(each.children[0]) == "locals"
        ]
        for attribute in (
            each for block in of_locals for each in self._members(block) if each.type == "attribute"
        ):
            self._locals[self._text(attribute.children[0])] = attribute
        tree = self._body([each for each in blocks if each not in of_locals], 1, 0)
        for name, attribute in self._locals.items():
            if name not in self._used:
                tree.pairs += self._body([attribute], 1, 0).pairs
        return tree

    def heredoc(self, node: "Node") -> str:
        opening, closing = _parts(node, "heredoc_identifier")
        start, end = self._content.index(b"\n", opening.end_byte) + 1, closing.start_byte
        text = self._filled(node, start, end).rstrip(" \t")
        return dedent(text) if self._text(node.children[0]) == "<<-" else text

    def _members(self, block: "Node") -> list["Node"]:
        return [each for body in _parts(block, "body") for each in _parts(body, "attribute", "block")]

    def _body(self, members: list["Node"], line: int, depth: int) -> Map:
        """Blocks of one type and name are a list, as in the JSON of a plan."""
        pairs: list[tuple[Tree, Tree]] = []
        blocks: dict[str, List] = {}
        for each in members:
            at = self._count(each, depth)
            name = ".".join(self._text(word).strip('"') for word in _parts(each, "identifier", "string_lit"))
            if each.type == "attribute":
                pairs.append((Scalar(at, name), self._value(_parts(each, "expression")[0], depth + 1)))
                continue
            if name not in blocks:
                blocks[name] = List(at, [])
                pairs.append((Scalar(at, name), blocks[name]))
            blocks[name].items.append(self._body(self._members(each), at, depth + 1))
        return Map(line, pairs)

    def _value(self, node: "Node", depth: int) -> Tree:
        while (
            node.type in _WRAPPERS
            and len(inner := [n for n in node.named_children if n.type != "comment"]) == 1
        ):
            node = inner[0]
        line, text = (
            self._count(node, depth),
            self._text(node) if node.end_byte - node.start_byte < 200 else "",
        )
        if node.type in ("string_lit", "quoted_template"):
            written = self._filled(node, node.start_byte + 1, node.end_byte - 1)
            return Scalar(
                line, _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), written), '"'
            )
        if node.type == "heredoc_template":
            return Scalar(line, self.heredoc(node), "|")
        if re.fullmatch(r"-?[0-9.]+|true|false|null", text):
            return Scalar(line, text)
        if node.type == "tuple":
            return List(line, [self._value(each, depth + 1) for each in _parts(node, "expression")])
        if node.type == "object":
            pairs = (_parts(each, "expression") for each in _parts(node, "object_elem"))
            return Map(line, [(self._key(key, depth), self._value(value, depth + 1)) for key, value in pairs])
        if (name := text.removeprefix("local.")) != text and name in self._locals:
            self._used.add(name)
            attribute = self._locals[name]
            return self._value(_parts(attribute, "expression")[0], depth + 1)
        inside = [
            self._value(each, depth + 1)
            for each in _below(node, ("expression",))
            if each.type == "expression"
        ]
        function = self._text(node.children[0]) if node.type == "function_call" and len(inside) == 1 else ""
        if function in _ENCODES and isinstance(inside[0], Map):
            return Encoded(inside[0].line, inside[0].pairs)
        return inside[0] if function in _CHANGES_NOTHING else Unknown(line, inside)

    def _key(self, node: "Node", depth: int) -> Tree:
        if re.fullmatch(r"[-\w]+", text := self._text(node)):
            return Scalar(node.start_point[0] + 1, text)
        key = self._value(node, depth + 1)
        return Scalar(key.line, key.text if isinstance(key, Scalar) else ANY_TEXT)

    def _filled(self, node: "Node", start: int, end: int) -> str:
        """Directives go, and what is between them stays. No line is lost, so that errors keep their places."""
        holes = (
            "template_interpolation",
            *(f"template_{each}" for each in ("for_start", "for_end", "if_intro", "else_intro", "if_end")),
        )
        text, lost_lines = "", 0
        for hole in [*(each for each in _below(node, holes) if each.type in holes), None]:
            written = self._content[start : hole.start_byte if hole else end].decode(errors="replace")
            if "\n" in written:
                written, lost_lines = written.replace("\n", "\n" * (1 + lost_lines), 1), 0
            text += written.replace("$${", "${").replace("%%{", "%{")
            if hole:
                # The parser counts the white space before a hole as part of it.
                source = self._text(hole)
                blank = source[: len(source) - len(source.lstrip())]
                text += blank + (ANY_TEXT if hole.type == "template_interpolation" else "")
                start, lost_lines = hole.end_byte, lost_lines + source.lstrip().count("\n")
        return text

    def _count(self, node: "Node", depth: int) -> int:
        """Returns its line. A local counts each time that it is used, as an alias does in YAML."""
        self._values += 1 + (
            (node.end_byte - node.start_byte) // 64 if node.type.endswith(("template", "lit")) else 0
        )
        line: int = node.start_point[0] + 1
        if depth > limits.YAML_DEPTH:
            raise InputError(f"this is nested deeper than the limit of {limits.YAML_DEPTH} levels", line)
        if self._values > limits.YAML_VALUES:
            raise InputError(
                f"with its locals filled in, the file exceeds the limit of {limits.YAML_VALUES:,} values",
                line,
            )
        return line

    def _text(self, node: "Node") -> str:
        return self._content[node.start_byte : node.end_byte].decode(errors="replace")
