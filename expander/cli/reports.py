"""Problems in files, as text, as JSON and as annotations for GitHub Actions."""

import click

from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import Problem
from expander.core.syntax.text import plural, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


class ProblemPrinter:
    """Prints each problem as it comes, or keeps it for the JSON."""

    def __init__(self, output_format: str) -> None:
        self.output_format = output_format
        self.json: dict[str, list[Json]] = {"problems": [], "notes": []}

    def add(self, file: str, problem: Problem) -> None:
        self.json["notes" if problem.severity == "note" else "problems"].append(_json_of(file, problem))
        if self.output_format == "text":
            click.echo(problem_line(file, problem))
        elif self.output_format == "github":
            annotate(file, problem)

    def count(self, severity: str) -> str:
        """Such as "2 errors". Empty if there is none."""
        number = sum(each["severity"] == severity for each in self.json["problems"])
        return plural(number, severity) if number else ""


def problem_line(file: str, problem: Problem) -> str:
    place = ":".join(str(part) for part in (file, problem.key, problem.line) if part)
    severity = click.style(problem.severity, fg=_COLOURS[problem.severity], bold=True)
    return f"{printable(place)}: {severity}: {printable(problem.message)}"


def annotate(file: str, problem: Problem, *more_lines: str) -> None:
    name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
    message = "%0A".join(map(_escaped, (str(problem) if problem.key else problem.message, *more_lines)))
    command = "notice" if problem.severity == "note" else problem.severity
    click.echo(f"::{command} file={name},line={problem.line or 1}::{message}")


def _json_of(file: str, problem: Problem) -> Json:
    place = f"{file}:{problem.key}" if problem.key else file
    return {
        "file": place,
        "line": problem.line or 1,
        "severity": problem.severity,
        "message": problem.message,
    }


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
