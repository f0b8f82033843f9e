"""Putting users' text into messages so that it stays text, on one line, and short."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice


def printable(text: str) -> str:
    """Spell out line breaks, escape sequences and invisible characters."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def quote(text: str) -> str:
    return f'"{printable(shorten(text, 200))}"'


def some_of(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    listed = separator.join(names[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_lower_case = {candidate.lower(): candidate for candidate in islice(known, 500)}
    if not by_lower_case:
        return "None is defined."
    if nearest := get_close_matches(name.lower()[:100], by_lower_case, n=1):
        return f"Did you mean {quote(by_lower_case[nearest[0]])}?"
    return f"Choose from: {printable(shorten(some_of(list(by_lower_case.values()), 12), 400))}."
