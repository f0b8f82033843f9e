"""`check`: every problem of a configuration at once."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import click

from expander import plugins
from expander.cli.cluster import Cluster
from expander.cli.inputs import read_bytes
from expander.cli.options import format_flag, groups_flag, reader_flags
from expander.cli.reports import ProblemPrinter
from expander.core.config.audit import audit, classes_needing_labels
from expander.core.config.files import validate_each
from expander.core.config.notes import notes_on
from expander.core.config.price_list import lack_of_prices
from expander.core.config.revision import Validation
from expander.core.model.request import Node
from expander.core.syntax import limits
from expander.core.syntax.problems import InputError, NotChecked, Problem
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import plural, some_of


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1)
@groups_flag
@click.option(
    "--from-cluster", is_flag=True, help="Use the live node groups and, without FILE, the live ConfigMap."
)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--live-prices", is_flag=True, help="The service has live prices, so the policy needs none.")
@click.option(
    "--skip-unrelated", is_flag=True, help="Fail only on files that are ours and wrong, as in a Git hook."
)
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
            warning = Problem("warning", f"the patterns were not tried on real groups: {error}")
            validations.append((f"configmap/{cluster.status_configmap}", Validation((warning,))))

    nodes: Mapping[str, Node] = {}
    if from_cluster and groups:
        with suppress(InputError):  # a note below says that the labels are unknown
            nodes = cluster.nodes()
    live_prices = live_prices or (from_cluster and bool(cluster.state().prices_configmap))
    findings, not_checked = ProblemPrinter(output_format), set()
    for name, validation in validations:
        for problem in _problems(validation, groups or [], nodes, has_live_prices=live_prices):
            if skip_unrelated and isinstance(problem, NotChecked):
                not_checked.add(name)
                findings.add(name, Problem("note", f"not checked: {problem.message}", problem.line))
            else:
                findings.add(name, problem)

    errors, warnings = findings.count("error"), findings.count("warning")
    unread = f"{plural(len(not_checked), 'file')} not checked" if not_checked else ""
    if output_format == "json":
        click.echo(indented_json(findings.json))
    elif output_format == "text":
        click.echo(", ".join(filter(None, (errors, warnings, unread))) or "OK")
    if errors or (strict and warnings):
        raise click.exceptions.Exit(1)


def _problems(
    validation: Validation, groups: list[str], nodes: Mapping[str, Node], *, has_live_prices: bool
) -> Iterator[Problem]:
    yield from (*validation.problems, *validation.notes)
    if policy := validation.policy:
        lack = None if has_live_prices else lack_of_prices(policy)
        found = [*notes_on(policy, nodes), lack, *audit(policy, groups, nodes)]
        yield from map(validation.locate, filter(None, found))
        if (unknown := classes_needing_labels(policy)) and not set(groups) <= nodes.keys():
            yield Problem(
                "note", f"ids say nothing of labels, so the groups in {some_of(unknown)} are unknown."
            )


def _validations(
    files: tuple[str, ...], cluster: Cluster, skip_unrelated: bool
) -> Iterator[tuple[str, Validation]]:
    if not files:
        live = cluster.config()
        yield live.name, live.validation
    steps = plugins.installed_tie_breakers()
    for path in files:
        try:
            content = read_bytes(path, limits.SEARCHED_BYTES)
        except InputError as error:
            yield path, Validation((Problem("error", str(error)),))
            continue
        for each in validate_each(content, steps, cluster.configmap, is_any_file=skip_unrelated, path=path):
            yield path, each
