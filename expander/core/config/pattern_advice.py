"""Patterns that are valid but cannot mean what their author meant."""

import re
from collections.abc import Collection
from contextlib import suppress

from expander.core.syntax.patterns import Pattern, PatternCompiler, PatternLimitError, operators_of
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.text import quote

_PLACEHOLDER = re.compile(r"\$[{(]?[A-Za-z_]|\{\{|%[{(]|(?<!\?)(?<!\?P)<[\w -]+>")
_QUOTES = re.compile("[\u2018-\u201f\u00ab\u00bb\"'`]")
_LOOK_ALIKE = re.compile("[\u2010-\u2015\u2212\u00ad\u200b-\u200d\u2060\ufeff]")
_RUN_TOGETHER = re.compile(r"\s|[,;](?![0-9]*\})|\.\*-?\.\*\w|\$-?(?:\^|\.\*\w)")
_INNER_GLOB = re.compile(r"[-_/]\*[-_/]")
_SWAPPED_END = re.compile(r"[-\w]\*\.\$?\Z")
_EMPTY_ALTERNATIVE = re.compile(r"^\||\|\||\|$")


def read_pattern(text: str, line: int, compiler: PatternCompiler, problems: Problems) -> Pattern | None:
    try:
        pattern = compiler.compile(text, line)
    except PatternLimitError:
        raise
    except InputError as error:
        problems.error(line, str(error))
        return None
    if advice := _advice(pattern):
        problems.warn(line, advice)
    return pattern


def what_would_match(text: str, groups: Collection[str]) -> str | None:
    """For a pattern that matches no group: a sentence with the smallest change that makes it match one."""
    unescaped = re.sub(r"\\+(?=[*+?|()\[\]^$])|\\(?=\\)", "", text)
    unanchored = text.removeprefix("^").removesuffix("$")
    recased = text.lower() if "\\" not in text and text != text.lower() else f"(?i){text}"
    changes = {
        recased: "In another case",
        f"(?i){text}": "In another case",
        unescaped: "Without the backslashes",
        text.removesuffix("$"): "Without the anchor",
        text.removeprefix("^"): "Without the anchor",
        unanchored: "Without the anchors" if len(text) - len(unanchored) == 2 else "Without the anchor",
        "(?i)" + unescaped.removeprefix("^").removesuffix("$"): "Written more loosely",
    }
    compiler = PatternCompiler()
    for changed in changes:
        with suppress(InputError):
            compiler.compile(changed, 0)
    patterns = compiler.finish()
    examples = {changed: group for group in reversed(list(groups)) for changed in patterns.matching(group)}
    for changed, change in changes.items():
        if changed in examples and changed.removeprefix("(?i)"):
            return f"{change}, {quote(changed)} would match {quote(examples[changed])}."
    return None


def _advice(pattern: Pattern) -> str | None:
    if not pattern.text:
        return 'this pattern is empty, so it matches every group. Remove the stray "-", or write ".*" if you mean it.'
    operators = operators_of(pattern.text)
    subject = f"the pattern {quote(pattern.text)}"
    if pattern.matches_everything and _EMPTY_ALTERNATIVE.search(operators):
        return f'{subject} has an empty alternative, so it matches every group. Remove the stray "|".'
    if _PLACEHOLDER.search(operators):
        return f"{subject} holds a variable that was never filled in, so it never matches. Put in its value."
    if found := _QUOTES.search(operators):
        kind = "quotes" if found[0].isascii() else "typographic quotes"
        return f"{subject} has {kind} as part of its text, so it never matches. Enclose it in plain ' quotes only."
    if found := _LOOK_ALIKE.search(operators):
        return f"{subject} has the look-alike or invisible character U+{ord(found[0]):04X}, so it never matches. Retype it."
    if _RUN_TOGETHER.search(operators):
        return (
            f"{subject} looks like two patterns run together, or has a stray space, so it never matches as meant."
            ' Give each its own line and "- ", in the same column.'
        )
    if _SWAPPED_END.search(operators):
        return f'{subject} ends in "*.", which only repeats the character before it. Write ".*" for any text.'
    if _INNER_GLOB.search(operators):
        return f'{subject} looks like a glob, but * only repeats the character before it. Write ".*" for any text.'
    return None
