"""`check`: every problem of a configuration at once."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import click

from expander import plugins
from expander.cli.cluster import Cluster
from expander.cli.inputs import problem_line, read_bytes
from expander.cli.options import format_flag, groups_flag, reader_flags
from expander.cli.reports import Finding, annotate, finding_json
from expander.core.config.audit import audit, classes_needing_labels
from expander.core.config.files import validate_each
from expander.core.config.notes import notes_on
from expander.core.config.price_list import lack_of_prices
from expander.core.config.revision import Validation
from expander.core.model.request import Node
from expander.core.syntax.problems import InputError, Problem
from expander.core.syntax.text import plural, some_of


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1)
@groups_flag
@click.option(
    "--from-cluster", is_flag=True, help="Use the live node groups and, without FILE, the live ConfigMap."
)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--live-prices", is_flag=True, help="The service has live prices, so the policy needs none.")
@click.option("--skip-unrelated", is_flag=True, help="Pass over files that hold no priorities and no policy.")
@format_flag("text", "json", "github")
@reader_flags
def check(
    files: tuple[str, ...],
    groups: list[str] | None,
    from_cluster: bool,
    strict: bool,
    live_prices: bool,
    skip_unrelated: bool,
    output_format: str,
    **flags: Any,
) -> None:
    """Report every problem of a configuration, with its line and its fix.

    FILE is any YAML, JSON or Terraform that has the priorities or the policy in it, at any depth or inside a
    string; - is standard input.
    """
    if not files and not from_cluster:
        raise click.UsageError("name a FILE, or - for standard input, or give --from-cluster")
    cluster = Cluster(**flags)
    validations = list(_validations(files, cluster, skip_unrelated))
    if from_cluster and groups is None:
        try:
            groups = list(cluster.status().groups)
        except InputError as error:
            message = f"the patterns were not tried on real groups: {error}"
            validations.append(
                (f"configmap/{cluster.status_configmap}", Validation((Problem("warning", message),)))
            )

    nodes: Mapping[str, Node] = {}
    if from_cluster and groups:
        with suppress(InputError):  # a note below says that the labels are unknown
            nodes = cluster.nodes()
    live_prices = live_prices or (from_cluster and bool(cluster.state().prices_configmap))
    findings: list[Finding] = []
    for name, validation in validations:
        problems = [*validation.problems, *validation.notes]
        if validation.policy:
            problems += map(validation.locate, notes_on(validation.policy, nodes))
        if not live_prices and (warning := lack_of_prices(validation.policy)):
            problems.append(validation.locate(warning))
        if groups and validation.policy:
            problems += map(validation.locate, audit(validation.policy, groups, nodes))
            if (unknown := classes_needing_labels(validation.policy)) and not set(groups) <= nodes.keys():
                note = f"ids say nothing of labels, so the groups in {some_of(unknown)} are unknown."
                problems.append(Problem("note", note))
        findings += [(name, problem) for problem in problems]

    {"text": _print_text, "json": _print_json, "github": _print_github}[output_format](findings)
    failing = ("error", "warning") if strict else ("error",)
    if any(problem.severity in failing for _, problem in findings):
        raise click.exceptions.Exit(1)


def _validations(
    files: tuple[str, ...], cluster: Cluster, skip_unrelated: bool
) -> Iterator[tuple[str, Validation]]:
    if not files:
        live = cluster.config()
        yield live.name, live.validation
    steps = plugins.installed_tie_breakers()
    for path in files:
        try:
            found = validate_each(
                read_bytes(path), steps, cluster.configmap, only_certain=skip_unrelated, path=path
            )
            yield from ((path, each) for each in found)
        except InputError as error:
            yield path, Validation((Problem("error", str(error)),))


def _print_text(findings: list[Finding]) -> None:
    for file, problem in findings:
        click.echo(problem_line(file, problem))
    severities = [problem.severity for _, problem in findings]
    counts = [plural(severities.count(each), each) for each in ("error", "warning") if each in severities]
    click.echo(", ".join(counts) or "OK")


def _print_json(findings: list[Finding]) -> None:
    written: dict[str, list[object]] = {"problems": [], "notes": []}
    for file, problem in findings:
        written["notes" if problem.severity == "note" else "problems"].append(finding_json(file, problem))
    click.echo(json.dumps(written, indent=2))


def _print_github(findings: list[Finding]) -> None:
    for file, problem in findings:
        annotate(file, problem)
