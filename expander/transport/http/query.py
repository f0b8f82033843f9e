"""The parameters of a URL. A wrong one raises InputError."""

from collections.abc import Mapping

from expander.core.syntax.problems import InputError

Query = Mapping[str, str]


def number(query: Query, name: str) -> int | None:
    text = query.get(name)
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InputError(f"{name} must be a whole number")
    return None if text is None else int(text)


def choice(query: Query, name: str, default: str, other: str) -> str:
    text = query.get(name, default)
    if text not in (default, other):
        raise InputError(f"{name} must be {other} or {default}")
    return text


def words(query: Query, name: str) -> tuple[str, ...]:
    """Those between spaces or commas, in lower case."""
    return tuple(query.get(name, "").lower().replace(",", " ").split())
