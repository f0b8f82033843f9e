"""A file of cases. Every mistake is reported with its line, so that no case passes by accident."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from expander.core.cases.pods import CasePod, pods_of_manifest
from expander.core.config.fields import Fields
from expander.core.config.yaml_mistakes import read_documents
from expander.core.formats.kube_json import read_selector
from expander.core.model.request import Node, Pod, Resources, Taint
from expander.core.survey.objects import Constraints, Toleration
from expander.core.syntax.durations import parse_duration
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Entries, List, Scalar, Tree, is_null, text_at

NOW = 2_000_000_000.0  # every case runs at this time

FILE_KEYS = ("version", "config", "groups", "cases")
GROUP_KEYS = ("labels", "taints", "capacity", "nodes")
CASE_KEYS = ("name", "pods", "failing", "nodes", "expect")
POD_KEYS = (
    "namespace",
    "labels",
    "requests",
    "nodeSelector",
    "tolerations",
    "priorityClassName",
    "resourceClaims",
    "age",
)
TOLERATION_KEYS = ("key", "operator", "value", "effect")
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")

_TAINT = re.compile(rf"([^=:\s]+)(?:=([^=:\s]*))?:({'|'.join(EFFECTS)})")


class Case(NamedTuple):
    name: str
    line: int
    pods: list[CasePod]
    failing: list[str]
    sizes: Mapping[str, int]
    expect: list[str]


class Cases(NamedTuple):
    config: str
    config_line: int
    nodes: Mapping[str, Node]
    cases: list[Case]


def read_cases(content: bytes, read_file: Callable[[str], bytes], problems: Problems) -> Cases | None:
    """The cases, or None if there are errors. It raises InputError at some, and so may `read_file`."""
    trees = [tree for tree in read_documents(decode_file(content), problems) if not is_null(tree)]
    if not trees:
        raise InputError("the file has no case.", 1)
    if len(trees) > 1:
        problems.error(trees[1].line, 'a file of cases is one YAML document. Remove the "---" above.')
    cases = _Reader(problems, read_file).file(trees[0])
    return None if problems.has_errors else cases


class _Reader:
    def __init__(self, problems: Problems, read_file: Callable[[str], bytes]) -> None:
        self._problems, self._fields, self._read_file = problems, Fields(problems), read_file
        self._nodes: dict[str, Node] = {}
        self._sizes: dict[str, int] = {}

    def file(self, tree: Tree) -> Cases:
        fields = self._fields
        top = fields.record(tree, "a file of cases", FILE_KEYS, required=FILE_KEYS)
        fields.version(top.get("version"))
        if "groups" not in top:
            return Cases("", 1, {}, [])
        for name, (_, group) in fields.entries(top["groups"], "groups", "a map from id to group").items():
            self._group(name, group)
        config = fields.name(top.get("config"), "config")
        cases = fields.some_items(top.get("cases"), "cases")
        return Cases(config or "", top.get("config", tree).line, self._nodes, list(map(self._case, cases)))

    def _group(self, name: str, tree: Tree) -> None:
        written = {} if is_null(tree) else self._fields.record(tree, f"group {quote(name)}", GROUP_KEYS)
        self._sizes[name] = self._size(written.get("nodes"))
        taints = [
            self._fields.parsed(item, "a taint", 'text such as "key=value:NoSchedule"', _parse_taint)
            for item in self._fields.items(written.get("taints"))
        ]
        self._nodes[name] = Node(
            labels=self._texts(written, "labels"),
            taints=tuple(filter(None, taints)),
            capacity=self._amounts(written, "capacity"),
        )

    def _case(self, tree: Tree) -> Case:
        fields = self._fields
        written = fields.record(tree, "a case", CASE_KEYS, required=("name", "expect"))
        pods = [pod for item in fields.some_items(written.get("pods"), "pods") for pod in self._pods(item)]
        pods = pods or [CasePod(Pod(created=NOW))]
        if is_null(written.get("expect")):
            fields.wrong(written.get("expect"), "expect", "a list of groups, or [] for no scale-up")
        sizes = {
            fields.one_of(key, "group", self._nodes) or "": self._size(value)
            for key, value in self._entries(written, "nodes").values()
        }
        return Case(
            fields.name(written.get("name"), "a case's name") or "",
            tree.line,
            [each._replace(pod=replace(each.pod, name=f"pod-{n}")) for n, each in enumerate(pods, 1)],
            self._groups(written.get("failing")),
            self._sizes | sizes,
            self._groups(written.get("expect")),
        )

    def _pods(self, tree: Tree) -> list[CasePod]:
        if isinstance(tree, List | Scalar):
            return self._manifest(tree)
        fields = self._fields
        written = fields.record(tree, "a pod", POD_KEYS)
        age = fields.parsed(written.get("age"), "age", "a duration such as 5m", parse_duration)
        pod = Pod(
            fields.name(written.get("namespace"), "namespace") or "default",
            labels=self._texts(written, "labels"),
            requests=self._amounts(written, "requests"),
            priority_class=fields.name(written.get("priorityClassName"), "priorityClassName") or "",
            created=NOW - (age or 0),
            claims_devices=bool(fields.true_or_false(written.get("resourceClaims"), "resourceClaims")),
        )
        tolerations = tuple(map(self._toleration, fields.items(written.get("tolerations"))))
        selector = read_selector({"matchLabels": self._texts(written, "nodeSelector")})
        return [CasePod(pod, Constraints(selector, tolerations=tolerations))]

    def _manifest(self, tree: Tree) -> list[CasePod]:
        name = self._fields.name(tree, "a pod that is not a map")
        try:
            return pods_of_manifest(self._read_file(name), NOW) if name else []
        except InputError as error:
            place = f"{name}:{error.line}" if error.line else name
            self._problems.error(tree.line, f"{place}: {error}")
            return []

    def _toleration(self, tree: Tree) -> Toleration:
        written = self._fields.record(tree, "a toleration", TOLERATION_KEYS)
        self._fields.one_of(written.get("operator"), "toleration operator", ("Equal", "Exists"))
        self._fields.one_of(written.get("effect"), "toleration effect", EFFECTS)
        return Toleration(**{key: text_at(value) for key, value in written.items()})

    def _groups(self, tree: Tree | None) -> list[str]:
        names = [self._fields.one_of(item, "group", self._nodes) for item in self._fields.items(tree)]
        return list(dict.fromkeys(filter(None, names)))

    def _size(self, tree: Tree | None) -> int:
        return self._fields.whole_number(tree, "nodes", least=0) or 0

    def _entries(self, written: Mapping[str, Tree], key: str) -> Entries:
        return {} if is_null(written.get(key)) else self._fields.entries(written[key], key)

    def _texts(self, written: Mapping[str, Tree], key: str) -> dict[str, str]:
        texts = {}
        for name, (_, value) in self._entries(written, key).items():
            if not isinstance(value, Scalar):
                self._fields.wrong(value, f"the value of {quote(name)}", "text")
            elif "=" in name:
                self._problems.error(
                    value.line, f"write {quote(name)} as {quote(name.replace('=', ': ', 1))}."
                )
            texts[name] = text_at(value)
        return texts

    def _amounts(self, written: Mapping[str, Tree], key: str) -> Resources:
        amounts = {
            name: self._fields.parsed(value, quote(name), "a quantity such as 500m or 2Gi", parse_quantity)
            for name, (_, value) in self._entries(written, key).items()
        }
        return {name: amount for name, amount in amounts.items() if amount is not None}


def _parse_taint(text: str) -> Taint:
    if found := _TAINT.fullmatch(text):
        return Taint(*found.groups(""))
    raise InputError(
        f"write {quote(text)} as key:effect or key=value:effect. The effects are {', '.join(EFFECTS)}."
    )
