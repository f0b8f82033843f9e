"""The `priorities` key: the built-in expander's format, read as it reads it."""

import re

from expander.core.classes import GroupClass, Rule
from expander.core.config.pattern_advice import read_pattern
from expander.core.config.yaml_mistakes import read_document
from expander.core.policy import LOWEST_WINNING_PRIORITY, Level
from expander.core.problems import InputError, Problems
from expander.core.syntax import go_scalars
from expander.core.syntax.patterns import Pattern, PatternCompiler
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, is_null, merged_pairs
from expander.core.text import quote

_SHAPE = 'Write a whole number and a colon, then its patterns, each on a line that starts with "- ".'
_ALL_REJECT = "We accept this, but the built-in expander of every autoscaler release rejects the whole value."


def read_priorities(text: str, compiler: PatternCompiler, problems: Problems) -> tuple[Level, ...]:
    """The levels, highest first."""
    if not text:
        raise InputError(f"the priorities are empty. {_SHAPE}")
    written: dict[int, tuple[int, Tree]] = {}
    for level_map in _level_maps(read_document(text, problems), problems):
        for key, value, merged in merged_pairs(level_map):
            priority = _priority(key, problems)
            if priority is None:
                _patterns(value, compiler, problems)  # for the sake of their problems
                continue
            if priority in written and not merged:
                problems.warn(
                    key.line,
                    f"priority {priority} is written twice, and only this last one counts: the patterns at line"
                    f" {written[priority][0]} are ignored. Join the two lists.",
                )
            written[priority] = key.line, value

    levels = tuple(
        Level(
            priority,
            GroupClass(
                str(priority), (Rule(line, _patterns(value, compiler, problems)),), line, "priorities"
            ),
        )
        for priority, (line, value) in sorted(written.items(), reverse=True)
    )
    if not levels and not problems.has_errors:
        problems.warn(1, f"there is no priority here, so no group is preferred. {_SHAPE}")
    _warn_of_idle_levels(levels, problems)
    return levels


def _level_maps(tree: Tree | None, problems: Problems) -> list[Map]:
    if tree is None or is_null(tree):
        return []
    if (
        isinstance(tree, Map)
        and len(tree.pairs) == 1
        and isinstance(inner := tree.get("priorities"), Map | List)
    ):
        problems.warn(
            tree.line, f'the levels are nested under a second "priorities:". Remove it. {_ALL_REJECT}'
        )
        tree = inner
    if isinstance(tree, Map):
        return [tree]
    if isinstance(tree, List) and tree.items and all(isinstance(item, Map) for item in tree.items):
        problems.warn(tree.line, f'the levels are a list. Remove the "-" before each priority. {_ALL_REJECT}')
        return [item for item in tree.items if isinstance(item, Map)]
    found = "a list without priorities" if isinstance(tree, List) else f"the text {quote(tree.text)}"
    raise InputError(f"expected priorities with their patterns, but found {found}. {_SHAPE}", tree.line)


def _priority(key: Tree, problems: Problems) -> int | None:
    if not isinstance(key, Scalar):
        problems.error(key.line, f"a priority is a whole number, not a list, map or template. {_SHAPE}")
        return None
    value = go_scalars.resolve(key)
    old, new = go_scalars.priority_to_1_34(value), go_scalars.priority_from_1_35(value)
    if old is None and new is None:
        if re.fullmatch(r"[-+]?[0-9]+", key.text):
            problems.error(
                key.line, f"the priority {quote(key.text)} does not fit in 64 bits. Use a smaller one."
            )
        else:
            problems.error(key.line, f"the priority {quote(key.text)} is not a whole number. {_SHAPE}")
    elif old is None:
        problems.warn(
            key.line,
            f"the priority {quote(key.text)} is quoted. We accept that, and so does the built-in expander from"
            " 1.35, but up to 1.34 it rejects the whole value. Remove the quotes.",
        )
    elif new != old:
        verdict = "rejects the whole value" if new is None else f"reads {new}"
        problems.warn(
            key.line,
            f"the priority {quote(key.text)} is read as {old}, as by the built-in expander up to 1.34;"
            f" from 1.35 it {verdict}. Write {old}.",
        )
    elif re.match(r"[-+]?0[0-9_]", key.text) and isinstance(value, int) and abs(value) > 7:
        problems.warn(
            key.line, f"the priority {key.text[:30]} is octal, so it is read as {old}. Remove the leading 0."
        )
    return new if old is None else old


def _patterns(value: Tree, compiler: PatternCompiler, problems: Problems) -> dict[str, Pattern]:
    patterns: dict[str, Pattern] = {}
    for item in _items(value, problems):
        text = _pattern_text(item, problems)
        if text is not None and (pattern := read_pattern(text, item.line, compiler, problems)):
            patterns.setdefault(text, pattern)
    return patterns


def _items(value: Tree, problems: Problems) -> list[Tree]:
    if isinstance(value, List):
        return value.items
    if isinstance(value, Map):
        problems.error(
            value.line, f"a priority holds a list of patterns, not a map. Check the indentation. {_SHAPE}"
        )
    elif go_scalars.resolve(value) is None:
        pass
    elif value.text.startswith("-") and not value.style:
        problems.error(value.line, f'{quote(value.text)} needs a space after its "-" to be a list item.')
    elif len(value.text.split()) != 1:
        problems.error(value.line, f"{quote(value.text)} is neither a list nor one pattern. {_SHAPE}")
    else:
        problems.warn(
            value.line, f'one pattern stands where a list belongs. Put it on a "- " line. {_ALL_REJECT}'
        )
        return [value]
    return []


def _pattern_text(item: Tree, problems: Problems) -> str | None:
    if isinstance(item, List):
        problems.error(
            item.line, "this is a list inside a list. If it is a pattern, put it in single quotes."
        )
        return None
    if isinstance(item, Map):
        if item.pairs and isinstance(item.pairs[0][0], Map):
            problems.error(item.line, "this {{ template }} was never filled in. Render it first.")
        else:
            problems.error(
                item.line,
                "this is a map where a pattern belongs. Move a priority to the left margin, without a dash;"
                ' put a pattern that has a ":" or a leading "{" in single quotes.',
            )
        return None

    value = go_scalars.resolve(item)
    if item.tag and item.tag.startswith("!"):
        problems.warn(
            item.line, f"YAML takes {quote(item.tag)} for a tag and drops it: a pattern cannot be negated."
        )
    if value is None or isinstance(value, str):
        return value or ""
    if (rewritten := go_scalars.text_from_1_35(value)) != item.text:
        problems.warn(
            item.line,
            f"we read the pattern {quote(item.text)} as typed, as does the built-in expander up to 1.34;"
            f" from 1.35 it reads {quote(rewritten)}. Put it in single quotes.",
        )
    return item.text


def _warn_of_idle_levels(levels: tuple[Level, ...], problems: Problems) -> None:
    lowest = min(
        (level.priority for level in levels if level.can_win and any(level.members.patterns())), default=0
    )
    for level in levels:
        if not level.can_win:
            problems.warn(
                level.members.line,
                f"priority {level.priority} never wins: the highest match wins, and only from"
                f" {LOWEST_WINNING_PRIORITY} up. Use 0 or more.",
            )
            continue
        for pattern in level.members.patterns():
            if pattern.text and pattern.matches_everything and level.priority > lowest:
                problems.warn(
                    pattern.line,
                    f"the pattern {quote(pattern.text)} matches every group, and the highest priority wins, so"
                    f" nothing below {level.priority} ever does. Give the catch-all the lowest number.",
                )
