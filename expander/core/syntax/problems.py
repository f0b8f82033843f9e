"""What is wrong with a user's input, and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from expander.core.syntax import limits

Severity = Literal["error", "warning", "note"]


class InputError(ValueError):
    """The user's mistake, in words fit to show them."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Problem:
    severity: Severity
    message: str
    line: int | None = None
    key: str = ""
    """The ConfigMap key in whose value `line` counts. Empty when it counts in a whole file."""

    def __str__(self) -> str:
        place = f"{self.key} line {self.line}".strip() if self.line else self.key
        return f"{place}: {self.message}" if place else self.message


class NotChecked(Problem):
    """An error that says only that we cannot tell: what it is about may well be right."""


class Problems:
    """Collects the problems of one text, so that all are reported together."""

    def __init__(self, key: str = "") -> None:
        self._key = key
        self._found: dict[Problem, None] = {}  # an alias would repeat the problems of its anchor
        self._counts = {"error": 0, "warning": 0}

    @property
    def has_errors(self) -> bool:
        return self._counts["error"] > 0

    def error(self, line: int | None, message: str) -> None:
        """Raises InputError when there are so many that reading on helps nobody."""
        self.add(Problem("error", message, line, self._key))
        if self._counts["error"] >= limits.PROBLEMS:
            raise InputError(f"stopped reading after {limits.PROBLEMS} errors", line)

    def warn(self, line: int | None, message: str) -> None:
        if self._counts["warning"] < limits.PROBLEMS:
            self.add(Problem("warning", message, line, self._key))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Makes an InputError that ends the block one of the problems."""
        try:
            yield
        except InputError as error:
            self.add(Problem("error", str(error), error.line, self._key))

    def in_order(self) -> tuple[Problem, ...]:
        return tuple(sorted(self._found, key=lambda problem: problem.line or 0))

    def add(self, problem: Problem) -> None:
        self._counts[problem.severity] += 1
        self._found[problem] = None
