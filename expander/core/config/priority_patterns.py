"""What stands under one priority: a list of patterns, or one of the ways of getting that wrong."""

import re

from expander.core.config.pattern_advice import read_pattern
from expander.core.syntax import go_scalars
from expander.core.syntax.patterns import ANY_TEXT, Pattern, PatternCompiler
from expander.core.syntax.problems import Problems
from expander.core.syntax.text import printable, quote, shorten
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, text_at

SHAPE = 'Write a whole number and a colon, then its patterns, each on a line that starts with "- ".'
ALL_REJECT = "We accept this, but the built-in expander of every autoscaler release rejects the whole value."


def priority_patterns(
    value: Tree, source: str, compiler: PatternCompiler, problems: Problems
) -> dict[str, Pattern]:
    patterns: dict[str, Pattern] = {}
    for item in _items(value, problems):
        in_brackets = isinstance(value, List) and value.in_brackets
        if isinstance(item, Scalar) and go_scalars.refused_by_go(item, source, in_brackets=in_brackets):
            problems.error(
                item.line,
                f"the autoscaler's YAML cannot read {quote(item.text)} written this way. Put it in single quotes.",
            )
            continue
        text = _pattern_text(item, problems)
        if text is not None and (pattern := read_pattern(text, item.line, compiler, problems)):
            patterns.setdefault(text, pattern)
    return patterns


def _items(value: Tree, problems: Problems) -> list[Tree]:
    if isinstance(value, List):
        return value.items
    if isinstance(value, Map):
        problems.error(
            value.line, f"a priority holds a list of patterns, not a map. Check the indentation. {SHAPE}"
        )
    elif go_scalars.resolve(value) is None:
        pass
    elif value.text == ANY_TEXT:  # a variable may be a whole list
        return [value]
    elif value.text.startswith("-") and not value.style:
        problems.error(value.line, f'{quote(value.text)} needs a space after its "-" to be a list item.')
    elif len(value.text.split()) != 1:
        problems.error(value.line, f"{quote(value.text)} is neither a list nor one pattern. {SHAPE}")
    else:
        problems.warn(
            value.line, f'one pattern stands where a list belongs. Put it on a "- " line. {ALL_REJECT}'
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
        elif item.pairs and all(re.fullmatch(r"[A-Za-z_]+", text_at(key)) for key, _ in item.pairs):
            named = (text_at(item, key) for key in ("regex", "pattern", "name", "id"))
            example = (
                f", as in - '{printable(shorten(text, 100))}'"
                if (text := next(filter(None, named), ""))
                else ""
            )
            problems.error(
                item.line, f"this is a record, but each item of the list is only the pattern{example}."
            )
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
    rewritten = go_scalars.text_from_1_35(value)
    if item.text.startswith("+") and not rewritten.startswith("+"):  # as typed it is no pattern at all
        problems.warn(
            item.line,
            f"we read {quote(item.text)} as the number {rewritten}, as does the built-in expander from 1.35;"
            " up to 1.34 it rejects the whole value. Remove the +.",
        )
        return rewritten
    if rewritten != item.text:
        problems.warn(
            item.line,
            f"we read the pattern {quote(item.text)} as typed, as does the built-in expander up to 1.34;"
            f" from 1.35 it reads {quote(rewritten)}. Put it in single quotes.",
        )
    return item.text
