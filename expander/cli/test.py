"""`test`: cases that say which groups should grow for which pods."""

from collections.abc import Iterator
from pathlib import Path

import click

from expander import plugins
from expander.cli.inputs import read_bytes, read_config
from expander.cli.options import format_flag
from expander.cli.reports import ProblemPrinter, annotate
from expander.core.cases.reader import read_cases
from expander.core.cases.run import CaseResult, run_case
from expander.core.config.revision import DEFAULT_CONFIGMAP
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError, Problem, Problems
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import plural, printable


@click.command("test")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@format_flag("text", "json", "github")
def run_cases(files: tuple[str, ...], output_format: str) -> None:
    """Run cases that say which groups should grow for which pods.

    FILE names a configuration, describes the node groups and lists the cases; - is standard input.
    """
    findings = ProblemPrinter(output_format)
    results = []
    for file in files:
        for result in _results(file, findings):
            results.append(_json_of(file, result))
            if not result.passed:
                _print_failure(file, result, output_format)  # at once, since many cases take minutes
    passed, errors = sum(each["passed"] for each in results), findings.count("error")
    if output_format == "json":
        click.echo(indented_json({"cases": results, **findings.json}))
    else:
        click.echo(f"{passed} of {plural(len(results), 'case')} passed{errors and '; '}{errors}")
    if errors or passed < len(results):
        raise click.exceptions.Exit(1)


def _results(file: str, findings: ProblemPrinter) -> Iterator[CaseResult]:
    folder, problems, cases = Path(file).parent, Problems(), None
    with problems.catching():
        cases = read_cases(read_bytes(file), lambda name: read_bytes(str(folder / name)), problems)
    for problem in problems.in_order():
        findings.add(file, problem)
    if cases is None:
        return
    try:
        config = read_config(str(folder / cases.config), DEFAULT_CONFIGMAP)
    except InputError as error:
        findings.add(file, Problem("error", str(error), cases.config_line))
        return
    for problem in config.validation.errors:
        findings.add(config.name, problem)
    if policy := config.validation.policy:
        steps = plugins.installed_tie_breakers()
        for case in cases.cases:
            if left_out := ", ".join(sorted({what for pod in case.pods for what in pod.not_considered})):
                message = f"not considered, though the autoscaler may offer fewer groups for it: {left_out}."
                findings.add(file, Problem("note", message, case.line))
            yield run_case(case, cases.nodes, policy, steps)


def _print_failure(file: str, result: CaseResult, output_format: str) -> None:
    if output_format == "github":
        annotate(file, Problem("error", result.case.name, result.case.line), *_account(result))
    elif output_format == "text":
        failed = click.style("failed", fg="red", bold=True)
        heading = f"{printable(file)}:{result.case.line}: {failed}: {printable(result.case.name)}"
        click.echo("\n    ".join([heading, *map(printable, _account(result))]))


def _account(result: CaseResult) -> Iterator[str]:
    """What was expected, what came, and the steps between."""
    yield f"expected: {', '.join(result.case.expect) or 'no scale-up'}"
    yield f"got:      {', '.join(result.decision.groups) or 'no scale-up'}"
    for step in result.steps:
        if step.note:
            yield f"{step.name}: {step.note}"
        for group, reason in step.dropped.items():
            yield f"{step.name} dropped {group}: {reason}"


def _json_of(file: str, result: CaseResult) -> Json:
    return {
        "file": file,
        "line": result.case.line,
        "name": result.case.name,
        "passed": result.passed,
        "expected": result.case.expect,
        "got": result.decision.groups,
        "steps": result.steps,
    }
