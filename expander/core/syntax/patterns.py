"""Name patterns, in Go's dialect (RE2), searched for anywhere in a group's id."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import re2

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable, quote, shorten

_ESCAPE_OR_CLASS = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\[\^?+\]?+(?:\[:\^?\w++:\]|\\.|[^\]])*+\]?", re.DOTALL)
_GROUP_NAME = re.compile(r"\(\?P?<([^>]{0,200})>")
_UNLIKE_IDS = ("a", "Z", "7", "-", "eks-q_1.x/Y:9z")
_LONGEST_CACHED_ID = 512
_FIXES = {  # by RE2's own words
    r"\\Z": r"Write $ or \z for the end of the id.",
    r"escape sequence: \\[1-9k]": "There are no back-references in this dialect.",
    "perl operator": "The only flags are i, m, s and U.",
    "repetition operator": "A repeat cannot be repeated or possessive: remove the extra sign.",
    "repetition size": "A repeat count may be at most 1000.",
    "": "Put a backslash before any of \\.+*?()|[]{}^$ that is meant literally.",
}
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = limits.MIB


class Pattern(NamedTuple):
    text: str
    line: int
    matches_everything: bool = False


ANY_TEXT = "(..*)"
"""In place of what a template fills in. It is a pattern for any text, and means nothing special to YAML."""


class PatternCompiler:
    """Checks the patterns of one revision against the dialect and the limits."""

    def __init__(self) -> None:
        self.count = 0
        self._instructions = 0
        self._texts: dict[str, None] = {}

    def compile(self, text: str, line: int) -> Pattern:
        self.count += 1
        regex = self._compile(text)
        self._texts[text] = None
        return Pattern(text, line, ANY_TEXT not in text and all(map(regex.search, _UNLIKE_IDS)))

    def check_limits(self, line: int) -> None:
        """Raises InputError once all patterns together are past a limit."""
        if self.count > limits.PATTERNS:
            raise InputError(f"there are more patterns than the limit of {limits.PATTERNS:,}", line)
        if self._instructions > limits.TOTAL_PATTERN_INSTRUCTIONS:
            limit = f"{limits.TOTAL_PATTERN_INSTRUCTIONS:,} compiled instructions"
            raise InputError(f"together the patterns exceed the limit of {limit}", line)

    def finish(self) -> "PatternSet":
        return PatternSet(self._texts)

    def _compile(self, text: str) -> Any:
        too_large = (
            f"the pattern {quote(text)} is too large: the limit is"
            f" {limits.PATTERN_INSTRUCTIONS:,} compiled instructions. Shorten it or lower its repeat counts."
        )
        if len(text) > limits.PATTERN_INSTRUCTIONS:
            raise InputError(too_large)
        if any(found[0] == r"\C" for found in _ESCAPE_OR_CLASS.finditer(text)):
            raise InputError(_explain(text, r"invalid escape sequence: \C"))
        if not all(name.isascii() for name in _GROUP_NAME.findall(operators_of(text))):
            raise InputError(_explain(text, "a group's name must be ASCII"))
        try:
            regex = re2.compile(text, _OPTIONS)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise InputError(too_large if "too large" in cause else _explain(text, cause)) from None
        finally:
            re2.purge()  # its cache would keep the programs of rejected revisions alive
        self._instructions += regex.programsize
        if regex.programsize > limits.PATTERN_INSTRUCTIONS:
            raise InputError(too_large)
        return regex


class PatternSet:
    """Finds all patterns that match an id, trying only those whose literal parts occur in it."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts = tuple(texts)
        self._filter = re2.Filter()
        for text in self._texts:
            self._filter.Add(text, _OPTIONS)
        try:
            self._filtered = bool(self._texts) and self._filter.Compile() is None
        except re2.error:
            self._filtered = False
        self._cached_search = lru_cache(maxsize=4096)(self._search)

    def matching(self, group: str) -> tuple[str, ...]:
        return self._cached_search(group) if len(group) <= _LONGEST_CACHED_ID else self._search(group)

    def _search(self, group: str) -> tuple[str, ...]:
        # The filter lower-cases its literals, which is exact only for ASCII.
        if self._filtered and group.isascii():
            return tuple([self._texts[index] for index in self._filter.Match(group) or ()])
        content = group.encode("utf-8", "replace").decode()
        return tuple(text for index, text in enumerate(self._texts) if self._filter.re(index).search(content))


def operators_of(text: str) -> str:
    """The pattern with its escapes and character classes blanked out."""
    return _ESCAPE_OR_CLASS.sub("x", text)


def glob_as_pattern(glob: str) -> str:
    return re.sub(r"\*\.|\.?\*+", ".*", glob).replace("?", ".").replace(".*.*", ".*")


def _explain(text: str, cause: str) -> str:
    operators = operators_of(text)
    if re.search(r"\(\?<?[=!]", operators):
        return (
            f"the pattern {quote(text)} has a look-ahead or look-behind, and this dialect (RE2) has neither."
            " None is needed to keep priorities apart, since the highest match wins: put the narrower pattern higher."
        )
    if text.startswith(("*", "?", "^*")) or "**" in operators:
        return f"{quote(text)} is a glob, but patterns are regular expressions. Write {quote(glob_as_pattern(text))}."
    fix = next(fix for words, fix in _FIXES.items() if re.search(words, cause))
    return f"the pattern {quote(text)} is not valid RE2: {printable(shorten(cause, 120))}. {fix}"
