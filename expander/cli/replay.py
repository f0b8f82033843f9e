"""`replay`: which recorded decisions another configuration would change."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import click

from expander import plugins
from expander.cli.inputs import read_config
from expander.cli.options import format_flag
from expander.core.config.revision import DEFAULT_CONFIGMAP
from expander.core.formats import replay as replaying
from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import plural, printable, some_of

_LONGEST_LINE = 64 * limits.MIB
_MOST_SHOWN = 10


@click.command()
@click.argument("journal")
@click.option("--config", "config_path", metavar="FILE", required=True, help="The configuration to try.")
@click.option(
    "--fail-on-change", is_flag=True, help="Exit 1 if a decision would change, or cannot be replayed."
)
@format_flag("text", "json")
def replay(journal: str, config_path: str, fail_on_change: bool, output_format: str) -> None:
    """Decide the requests in JOURNAL again, and show which answers would change and why.

    JOURNAL is a file written by `serve --journal`; - is standard input.
    """
    if journal == config_path == "-":
        raise click.UsageError("only one input can come from standard input")
    policy = read_config(config_path, DEFAULT_CONFIGMAP).policy_or_exit()
    try:
        with click.open_file(journal, "rb") as file:
            result = replaying.replay(
                _with_progress(_lines(file), journal), policy, plugins.installed_tie_breakers()
            )
    except OSError as error:
        raise InputError(f"cannot read {journal}: {error.strerror}") from None

    for skipped in result["skipped"][:_MOST_SHOWN]:
        click.echo(printable(f"{journal}:{skipped['line']}: skipped: {skipped['reason']}"), err=True)
    if result["skipped"] and not result["total"]:
        raise InputError(f"{journal} has no record that can be replayed")
    if output_format == "json":
        click.echo(indented_json(result))
    else:
        _print_changes(result)
    if fail_on_change and (result["changes"] or result["skipped"] or not result["total"]):
        if not result["changes"]:
            click.echo(
                printable(f"{journal} is empty or not all readable, so a change cannot be ruled out"),
                err=True,
            )
        raise click.exceptions.Exit(1)


def _print_changes(result: replaying.ChangesJson) -> None:
    for change in result["changes"]:
        before, after = (some_of(change[side]) or "nothing" for side in ("before", "after"))
        click.echo(printable(f"{change['time']} (line {change['line']}): {before} -> {after}"))
        for reason in change["why"][:_MOST_SHOWN]:
            click.echo(printable(f"    {reason}"))
    unread = f"; {plural(len(result['skipped']), 'line')} skipped" if result["skipped"] else ""
    click.echo(f"{result['changed']} of {plural(result['total'], 'decision')} would change{unread}")


def _with_progress(lines: Iterator[bytes], journal: str) -> Iterator[bytes]:
    """A full journal takes seconds. The bar is for a terminal only, and a pipe has no size to show."""
    size = Path(journal).stat().st_size if journal != "-" else 0
    hidden = size < limits.MIB or not sys.stderr.isatty()
    with click.progressbar(length=size, label="Replaying", file=sys.stderr, hidden=hidden) as bar:
        for line in lines:
            yield line
            bar.update(len(line))


def _lines(file: IO[Any]) -> Iterator[bytes]:
    if getattr(file, "peek", bytes)(2)[:2] in (b"\xff\xfe", b"\xfe\xff"):  # as PowerShell's > saves it
        yield from file.read().decode("utf-16", "replace").encode().splitlines()
        return
    while line := file.readline(_LONGEST_LINE):
        yield line
