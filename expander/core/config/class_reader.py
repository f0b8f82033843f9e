"""The policy's `classes`, and the same conditions where `prices` uses them."""

from collections.abc import Iterable, Mapping
from typing import cast, get_args

from expander.core.config.fields import Fields
from expander.core.config.pattern_advice import read_patterns
from expander.core.model.capacity import CapacityType
from expander.core.policy.classes import GroupClass, Rule
from expander.core.syntax import limits
from expander.core.syntax.patterns import Pattern, PatternCompiler
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Map, Scalar, Tree, is_null, text_at

CONDITION_KEYS = ("name", "labels", "capacityType", "except")


class ClassReader:
    def __init__(
        self, tree: Tree | None, priorities: Iterable[GroupClass], fields: Fields, compiler: PatternCompiler
    ) -> None:
        self._fields = fields
        self._compiler = compiler
        self._written = {} if is_null(tree) else fields.entries(tree, "classes", "a map of names")
        self._are_known = is_null(tree) or isinstance(tree, Map)  # if not, each use would be another error
        self._read = {each.name: each for each in priorities if each.name not in self._written}
        self._names = dict.fromkeys([*self._written, *self._read])
        self._reading: list[str] = []
        self._depths: dict[GroupClass, int] = {}
        self.classes = tuple(self._class(name) for name in self._written)

    def referred_to(self, trees: Iterable[Tree]) -> tuple[GroupClass, ...]:
        classes = []
        for tree in trees if self._are_known else ():
            name = self._fields.one_of(tree, "class", self._names)
            if name in self._reading:
                circle = " -> ".join(map(quote, [*self._reading[self._reading.index(name) :], name]))
                self._fields.problems.error(
                    tree.line, f"except goes round in a circle: {circle}. Remove one link."
                )
            elif name is not None:
                classes.append(self._class(name))
        return tuple(dict.fromkeys(classes))

    def rule(self, conditions: Mapping[str, Tree], line: int) -> Rule:
        fields = self._fields
        capacity_type = fields.one_of(conditions.get("capacityType"), "capacityType", get_args(CapacityType))
        return Rule(
            line,
            patterns=self._patterns(conditions["name"]) if "name" in conditions else None,
            labels=fields.selector(conditions.get("labels")),
            capacity_type=cast("CapacityType | None", capacity_type),
            excepted=self.referred_to(fields.items(conditions.get("except"))),
        )

    def _class(self, name: str) -> GroupClass:
        if name in self._read:
            return self._read[name]
        key, tree = self._written[name]
        self._check_depth(len(self._reading), key.line)
        what = f"class {quote(name)}"
        self._reading.append(name)
        rules = tuple(
            self.rule(self._fields.record(item, what, CONDITION_KEYS), item.line)
            for item in self._fields.some_items(tree, what)
        )
        self._reading.pop()
        group_class = self._read[name] = GroupClass(name, rules, key.line)
        depths = [1 + self._depths.get(excepted, 0) for rule in rules for excepted in rule.excepted]
        self._depths[group_class] = max(depths, default=0)
        self._check_depth(self._depths[group_class], key.line)
        return group_class

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > limits.EXCEPT_DEPTH:
            raise InputError(
                f"a chain of except is longer than the limit of {limits.EXCEPT_DEPTH} classes", line
            )

    def _patterns(self, tree: Tree) -> dict[str, Pattern]:
        written = []
        for item in self._fields.some_items(tree, "name"):
            if isinstance(item, Scalar):
                written.append((text_at(item), item.line))
            else:
                self._fields.wrong(item, "a pattern", "text, in single quotes if it starts with [ or {")
        return read_patterns(written, self._compiler, self._fields.problems)
