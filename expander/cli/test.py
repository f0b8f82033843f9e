"""`test`: cases that say which groups should grow for which pods."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from expander import plugins
from expander.cli.inputs import problem_line, read_bytes, read_config
from expander.cli.options import format_flag
from expander.cli.reports import Finding, annotate, finding_json
from expander.core.cases.reader import read_cases
from expander.core.cases.run import CaseResult, run_case
from expander.core.config.files import DEFAULT_CONFIGMAP
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import plural, printable


@dataclass
class _Report:
    """Text is printed as it comes, since many cases over many groups take minutes."""

    output_format: str
    errors: list[Finding] = field(default_factory=list)
    results: list[tuple[str, CaseResult]] = field(default_factory=list)

    def add_errors(self, file: str, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.errors.append((file, problem))
            if self.output_format == "text":
                click.echo(problem_line(file, problem))
            elif self.output_format == "github":
                annotate(file, problem)

    def add_result(self, file: str, result: CaseResult) -> None:
        self.results.append((file, result))
        if result.passed or self.output_format == "json":
            return
        if self.output_format == "github":
            annotate(file, Problem("error", result.case.name, result.case.line), *_account(result))
            return
        failed = click.style("failed", fg="red", bold=True)
        heading = f"{printable(file)}:{result.case.line}: {failed}: {printable(result.case.name)}"
        click.echo("\n    ".join([heading, *map(printable, _account(result))]))

    @property
    def failures(self) -> list[tuple[str, CaseResult]]:
        return [(file, result) for file, result in self.results if not result.passed]

    @property
    def summary(self) -> str:
        passed = f"{len(self.results) - len(self.failures)} of {plural(len(self.results), 'case')} passed"
        return f"{passed}; {plural(len(self.errors), 'error')}" if self.errors else passed


@click.command("test")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@format_flag("text", "json", "github")
def run_cases(files: tuple[str, ...], output_format: str) -> None:
    """Run cases that say which groups should grow for which pods.

    FILE names a configuration, describes the node groups and lists the cases; - is standard input.
    """
    report = _Report(output_format)
    for file in files:
        _run_file(file, report)
    click.echo(_json_of(report) if output_format == "json" else report.summary)
    if report.errors or report.failures:
        raise click.exceptions.Exit(1)


def _run_file(file: str, report: _Report) -> None:
    def beside(name: str) -> str:
        return str(Path(file).parent / name)

    problems = Problems()
    cases = None
    try:
        cases = read_cases(read_bytes(file), lambda name: read_bytes(beside(name)), problems)
        config = read_config(beside(cases.config), DEFAULT_CONFIGMAP) if cases else None
    except InputError as error:
        problems.stopped_by(InputError(str(error), cases.config_line if cases else None))
        config = None
    report.add_errors(file, problems.in_order())
    if not (cases and config):
        return
    report.add_errors(config.name, config.validation.errors)
    if policy := config.validation.policy:
        steps = plugins.installed_tie_breakers()
        for case in cases.cases:
            report.add_result(file, run_case(case, cases.nodes, policy, steps))


def _account(result: CaseResult) -> Iterator[str]:
    """What was expected, what came, and the steps between."""
    yield f"expected: {', '.join(result.case.expect) or 'no scale-up'}"
    yield f"got:      {', '.join(result.decision.groups) or 'no scale-up'}"
    for step in result.steps:
        if step.note:
            yield f"{step.name}: {step.note}"
        for group, reason in step.dropped.items():
            yield f"{step.name} dropped {group}: {reason}"


def _json_of(report: _Report) -> str:
    cases = [
        {
            "file": file,
            "line": result.case.line,
            "name": result.case.name,
            "passed": result.passed,
            "expected": result.case.expect,
            "got": result.decision.groups,
            "steps": result.steps,
        }
        for file, result in report.results
    ]
    problems = [finding_json(file, problem) for file, problem in report.errors]
    return indented_json({"cases": cases, "problems": problems})
