"""`assess`: what could move to spot, and what would it save?"""

import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from expander import plugins
from expander.cli.cluster import Cluster
from expander.cli.inputs import in_file, read_bytes, read_config, read_prices
from expander.cli.options import cluster_flags, format_flag
from expander.core.policy.prices import NO_PRICES
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable

if TYPE_CHECKING:
    from expander.sources.inventory import Gatherer


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--config", metavar="FILE", help="Else the cluster's priorities, or on-demand to spot.")
@click.option("--prices", metavar="FILE", help="What `priority-expander prices` prints.")
@click.option(
    "--values",
    "folder",
    metavar="DIR",
    type=Path,
    help="Write Helm values for our chart and the autoscaler's.",
)
@format_flag("text", "json")
@cluster_flags
def assess(
    files: tuple[str, ...],
    config: str | None,
    prices: str | None,
    folder: Path | None,
    output_format: str,
    **flags: Any,
) -> None:
    """Say which nodes could move to spot, what that would save, and what keeps the rest.

    It needs nothing installed, and changes nothing. It reads the cluster, or each FILE from:

    \b
    kubectl get nodes,pods,pdb,pvc,pv,deployments -A -o json
    """
    from expander.core.assess.assessment import Assessment
    from expander.core.assess.report import as_json, as_text
    from expander.core.assess.values import helm_values
    from expander.sources.inventory import Gatherer

    policy = read_config(config, flags["configmap"]).policy_or_exit() if config else None
    price_list = read_prices(prices) if prices else NO_PRICES
    gatherer = Gatherer(flags["configmap"], flags["status_configmap"], flags["namespace"])
    now = _read_dumps(gatherer, files) if files else _read_cluster(gatherer, flags)
    found = Assessment(gatherer.inventory(now, plugins.installed_tie_breakers(), policy), price_list)
    click.echo(json.dumps(as_json(found), indent=2) if output_format == "json" else as_text(found))
    if folder:
        _write(folder, helm_values(found))


def _read_dumps(gatherer: "Gatherer", files: tuple[str, ...]) -> float:
    """Returns when they were made."""
    from expander.sources.dump import read_dump

    for path in files:
        content = [read_bytes(path, limits.DUMP_BYTES)]  # in a list, to be freed once it is decoded
        try:
            read_dump(decode_file(content.pop(), limits.DUMP_BYTES), gatherer.take)
        except InputError as error:
            raise in_file(path, error) from None
    gatherer.finish_dumps()
    return time.time() if path == "-" else Path(path).stat().st_mtime


def _read_cluster(gatherer: "Gatherer", flags: Mapping[str, Any]) -> float:
    """Returns the API server's time."""
    from rich.console import Console
    from rich.progress import Progress

    api = Cluster(**flags).api
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Reading", total=None)
        gatherer.read_cluster(
            api,
            lambda what, done, total: bar.update(
                task, description=f"Reading {what}", completed=done, total=total
            ),
        )
    return api.now()


def _write(folder: Path, files: Mapping[str, str]) -> None:
    try:
        if taken := [name for name in files if (folder / name).exists()]:
            raise InputError(
                f"{folder / taken[0]} exists, so no values were written. Give --values another folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    click.echo(printable(f"Wrote {', '.join(files)} to {folder}. Each starts with how to use it."), err=True)
