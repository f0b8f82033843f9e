"""`test`: cases that say which groups should grow for which pods."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from expander import plugins
from expander.cli.inputs import problem_line, read_bytes, read_config
from expander.cli.options import format_flag
from expander.cli.reports import Finding, annotate, finding_json
from expander.core.cases.reader import read_cases
from expander.core.cases.run import Result, run_case
from expander.core.config.files import DEFAULT_CONFIGMAP
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import plural, printable


@dataclass
class _Report:
    errors: list[Finding] = field(default_factory=list)
    results: list[tuple[str, Result]] = field(default_factory=list)

    @property
    def failures(self) -> list[tuple[str, Result]]:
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
    report = _Report()
    for file in files:
        _run_file(file, report)
    {"text": _print_text, "json": _print_json, "github": _print_github}[output_format](report)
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
    report.errors += [(file, problem) for problem in problems.in_order()]
    if not (cases and config):
        return
    report.errors += [(config.name, problem) for problem in config.validation.errors]
    if policy := config.validation.policy:
        steps = plugins.installed_tie_breakers()
        report.results += [(file, run_case(case, cases.nodes, policy, steps)) for case in cases.cases]


def _account(result: Result) -> Iterator[str]:
    """What was expected, what came, and the steps between."""
    yield f"expected: {', '.join(result.case.expect) or 'no scale-up'}"
    yield f"got:      {', '.join(result.decision.groups) or 'no scale-up'}"
    for step in result.steps:
        if step.note:
            yield f"{step.name}: {step.note}"
        for group, reason in step.dropped.items():
            yield f"{step.name} dropped {group}: {reason}"


def _print_text(report: _Report) -> None:
    for file, problem in report.errors:
        click.echo(problem_line(file, problem))
    for file, result in report.failures:
        failed = click.style("failed", fg="red", bold=True)
        click.echo(f"{printable(file)}:{result.case.line}: {failed}: {printable(result.case.name)}")
        for line in _account(result):
            click.echo(f"    {printable(line)}")
    click.echo(report.summary)


def _print_json(report: _Report) -> None:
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
    click.echo(indented_json({"cases": cases, "problems": problems}))


def _print_github(report: _Report) -> None:
    for file, problem in report.errors:
        annotate(file, problem)
    for file, result in report.failures:
        annotate(file, Problem("error", result.case.name, result.case.line), *_account(result))
    click.echo(report.summary)
