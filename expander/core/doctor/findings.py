"""What a check says."""

from typing import Literal, NamedTuple

Verdict = Literal["ok", "unchecked", "warning", "error"]


class Finding(NamedTuple):
    result: Verdict
    message: str
    fix: str | None


def ok(message: str) -> Finding:
    return Finding("ok", message, None)


def warning(message: str, fix: str) -> Finding:
    return Finding("warning", message, fix)


def error(message: str, fix: str) -> Finding:
    return Finding("error", message, fix)
