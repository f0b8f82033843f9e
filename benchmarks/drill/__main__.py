"""Runs the chosen drills with the chosen expanders, several at a time, and prints the table."""

import os
import sys
import tempfile
from pathlib import Path

import click

from .batch import run_all
from .drills import ALL_DRILLS, DRILLS, EXPANDERS
from .report import placeholders_table, table
from .run import Rig

NEEDS = """\
A drill needs a cluster-autoscaler binary for this machine, with the externalgrpc cloud provider in it:

  make drill AUTOSCALER=PATH

This project neither fetches nor builds one. benchmarks/drill/README.md says which releases have been run."""
KEY = "Waits and lateness are in minutes of a real cluster. Spot and on-demand are node-minutes (and nodes)."


@click.command(epilog="\b\n" + "\n".join(f"{name}: {drill.about}" for name, drill in ALL_DRILLS.items()))
@click.option("--autoscaler", default="", metavar="PATH", help="The cluster-autoscaler binary.")
@click.option(
    "--drill",
    "drills",
    multiple=True,
    type=click.Choice(ALL_DRILLS),
    metavar="NAME",
    help="Default: the short ones.",
)
@click.option("--expander", "expanders", multiple=True, type=click.Choice(EXPANDERS), help="Default: all.")
@click.option("--runs", default=1, type=click.IntRange(1), show_default=True, help="Runs for each row.")
@click.option(
    "--speed", default=30, type=click.IntRange(1), show_default=True, help="How much faster time runs."
)
@click.option("--parallel", default=2 * (os.cpu_count() or 1), type=click.IntRange(1), help="Runs at a time.")
@click.option("--flag", "flags", multiple=True, help="One more flag for the autoscaler.")
@click.option(
    "--logs", type=click.Path(file_okay=False, path_type=Path), help="Default: a new temporary folder."
)
def main(autoscaler, drills, expanders, runs, speed, parallel, flags, logs) -> None:
    """Run outages on a real autoscaler, and compare the expanders."""
    if not autoscaler:
        sys.exit(NEEDS)
    binary = Path(autoscaler).expanduser().absolute()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        sys.exit(f"{binary} is not a program that can be run.\n{NEEDS}")
    logs = (logs or Path(tempfile.mkdtemp(prefix="drill-logs-"))).absolute()
    print(f"Logs go to {logs}", file=sys.stderr)
    rows = [(drill, expander) for drill in drills or DRILLS for expander in expanders or EXPANDERS]
    results = run_all(Rig(binary, speed, flags), rows, runs, parallel, logs)
    print(f"{table(results)}\n\n{KEY}")
    if with_placeholders := {row: runs for row, runs in results.items() if row[1] == "placeholders"}:
        print(f"\n{placeholders_table(with_placeholders)}")
    sys.exit(any(sum(not result.spoilt for result in row) < runs for row in results.values()))


if __name__ == "__main__":
    main()
