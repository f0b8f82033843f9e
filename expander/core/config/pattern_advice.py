"""Patterns that are valid but cannot mean what their author meant."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from expander.core.syntax.patterns import Pattern, PatternCompiler, operators_of
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.text import quote

_AS_TEXT = "as part of its text, so it never matches. Enclose it in plain ' quotes only."
_SIGNS = {
    r"\$[{(]?[A-Za-z_]|\{\{|%[{(]|(?<!\?)(?<!\?P)<[\w -]+>": (
        "holds a variable that was never filled in, so it never matches. Put in its value."
    ),
    "[\u2018-\u201f\u00ab\u00bb]": f"has typographic quotes {_AS_TEXT}",
    "[\"'`]": f"has quotes {_AS_TEXT}",
    "[\u2010-\u2015\u2212\u00ad\u200b-\u200d\u2060\ufeff]": (
        "has the look-alike or invisible character U+{code:04X}, so it never matches. Retype it."
    ),
    r"\s|[,;](?![0-9]*\})|\.\*-?\.\*\w|\$-?(?:\^|\.\*\w)": (
        "looks like two patterns run together, or has a stray space, so it never matches as meant."
        ' Give each its own line and "- ", in the same column.'
    ),
    r"[-\w]\*\.\$?\Z": 'ends in "*.", which only repeats the character before it. Write ".*" for any text.',
    r"[-_/]\*[-_/]": 'looks like a glob, but * only repeats the character before it. Write ".*" for any text.',
}
_EMPTY_ALTERNATIVE = re.compile(r"^\||\|\||\|$")


def read_patterns(
    written: Iterable[tuple[str, int]], compiler: PatternCompiler, problems: Problems
) -> dict[str, Pattern]:
    """Compiles each text with its line, and reports what is wrong or odd about it."""
    patterns: dict[str, Pattern] = {}
    for text, line in written:
        try:
            if advice := _advice(patterns.setdefault(text, compiler.compile(text, line))):
                problems.warn(line, advice)
        except InputError as error:
            problems.error(line, str(error))
        compiler.check_limits(line)
    return patterns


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
    for sign, advice in _SIGNS.items():
        if found := re.search(sign, operators):
            return f"{subject} {advice.format(code=ord(found[0][0]))}"
    return None
