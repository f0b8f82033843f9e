"""What stands under one priority: a list of patterns, or one of the ways of getting that wrong."""

import re

from expander.core.config.pattern_advice import read_patterns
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
    """The patterns of one priority, by their text."""
    written = []
    for item in _items(value, problems):
        in_brackets = isinstance(value, List) and value.in_brackets
        if not isinstance(item, Scalar):
            problems.error(item.line, _why_no_pattern(item))
        elif go_scalars.refused_by_go(item, source, in_brackets=in_brackets):
            cause = f"the autoscaler's YAML cannot read {quote(item.text)} written this way"
            problems.error(item.line, f"{cause}. Put it in single quotes.")
        else:
            written.append((_pattern_text(item, problems), item.line))
    return read_patterns(written, compiler, problems)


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


def _why_no_pattern(item: List | Map) -> str:
    if isinstance(item, List):
        return "this is a list inside a list. If it is a pattern, put it in single quotes."
    if item.pairs and isinstance(item.pairs[0][0], Map):
        return "this {{ template }} was never filled in. Render it first."
    if item.pairs and all(re.fullmatch(r"[A-Za-z_]+", text_at(key)) for key, _ in item.pairs):
        text = next(filter(None, (text_at(item, key) for key in ("regex", "pattern", "name", "id"))), "")
        example = text and f", as in - '{printable(shorten(text, 100))}'"
        return f"this is a record, but each item of the list is only the pattern{example}."
    return (
        "this is a map where a pattern belongs. Move a priority to the left margin, without a dash;"
        ' put a pattern that has a ":" or a leading "{" in single quotes.'
    )


def _pattern_text(item: Scalar, problems: Problems) -> str:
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
