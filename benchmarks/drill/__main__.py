"""Runs the chosen drills with the chosen expanders, several at a time, and prints the table."""

import os
import sys
import tempfile
from dataclasses import replace
from math import inf
from pathlib import Path

import click

from benchmarks.simulation.traces import read_traces
from expander.core.syntax.problems import InputError

from . import moving
from .batch import run_all
from .drills import EXPANDERS, Drill, of_trace
from .provider import Unsafe
from .providers import PROVIDERS
from .report import details_table, table
from .run import Rig

NEEDS = """\
A drill needs a cluster-autoscaler binary for this machine, with the cloud provider in it. That is
aws or clusterapi for the providers of those names, and externalgrpc for the others:

  make drill AUTOSCALER=PATH

This project neither fetches nor builds one. benchmarks/drill/README.md says which releases have been run."""
KEY = "Waits and lateness are in minutes of a real cluster. Spot and on-demand are node-minutes (and nodes)."
DRILL_LIST = "\n\n".join(
    f"\b\n{provider}\n" + "\n".join(f"  {name}: {drill.about}" for name, drill in repertoire.drills.items())
    for provider, repertoire in PROVIDERS.items()
)


@click.command(epilog=DRILL_LIST)
@click.option("--autoscaler", default="", metavar="PATH", help="The cluster-autoscaler binary.")
@click.option("--provider", default="simulated", type=click.Choice(PROVIDERS), show_default=True)
@click.option("--drill", "drills", multiple=True, metavar="NAME", help="Default: the provider's short ones.")
@click.option(
    "--seed", "seeds", multiple=True, default=[1], show_default=True, help="Of an ordinary cluster's pods."
)
@click.option(
    "--trace", type=click.Path(path_type=Path), help="A folder of traces, to run in place of drills."
)
@click.option(
    "--from-hour", default=0, type=click.FloatRange(0), help="Where five hours of each trace begin."
)
@click.option("--expander", "expanders", multiple=True, type=click.Choice(EXPANDERS), help="Default: all.")
@click.option("--runs", default=1, type=click.IntRange(1), show_default=True, help="Runs for each row.")
@click.option(
    "--attempts", default=3, type=click.IntRange(1), show_default=True, help="For a run that is late."
)
@click.option(
    "--speed", type=click.IntRange(1), help="How much faster time runs. Default: 30, and 1 for aws."
)
@click.option("--minutes", type=click.IntRange(1), help="Cut each drill short at this minute.")
@click.option("--parallel", default=2 * (os.cpu_count() or 1), type=click.IntRange(1), help="Runs at a time.")
@click.option("--flag", "flags", multiple=True, help="One more flag for the autoscaler.")
@click.option(
    "--logs", type=click.Path(file_okay=False, path_type=Path), help="Default: a new temporary folder."
)
def main(
    autoscaler,
    provider,
    drills,
    seeds,
    trace,
    from_hour,
    expanders,
    runs,
    attempts,
    speed,
    minutes,
    parallel,
    flags,
    logs,
) -> None:
    """Run outages on a real autoscaler, and compare the expanders."""
    if not autoscaler:
        sys.exit(NEEDS)
    binary = Path(autoscaler).expanduser().absolute()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        sys.exit(f"{binary} is not a program that can be run.\n{NEEDS}")
    kind = PROVIDERS[provider].provider
    speed = speed or kind.usual_speed
    if speed > kind.top_speed:
        sys.exit(f"{provider} has a clock that no flag shortens, so --speed can be {kind.top_speed} at most.")
    chosen = _traces(trace, from_hour, minutes or 300) if trace else _choose(provider, drills, minutes or inf)
    chosen = _for_each_seed(chosen, seeds)
    try:
        kind.check_machine()
    except Unsafe as unsafe:
        sys.exit(str(unsafe))
    logs = (logs or Path(tempfile.mkdtemp(prefix="drill-logs-"))).absolute()
    print(f"Logs go to {logs}", file=sys.stderr)
    rig = Rig(binary, kind, speed, flags)
    results = run_all(rig, chosen, expanders or list(EXPANDERS), runs, attempts, parallel, logs)
    mixed = {names: row for names, row in results.items() if chosen[names[0]].draw}
    if alike := {names: row for names, row in results.items() if names not in mixed}:
        print(f"{table(alike)}\n\n{KEY}\n\n{details_table(alike)}\n")
    if mixed:
        print(moving.tables(mixed))
    sys.exit(any(sum(not result.spoilt for result in row) < runs for row in results.values()))


def _traces(folder: Path, from_hour: float, minutes: float) -> dict[str, Drill]:
    try:
        traces = read_traces(folder)
    except InputError as error:
        sys.exit(str(error))
    if short := next((each for each in traces if each.length < from_hour * 3600 + minutes * 60), None):
        sys.exit(f"{short.name} ends at hour {short.length / 3600:.1f}. Lower --from-hour or --minutes.")
    return {each.name: of_trace(each.part(from_hour * 3600, minutes * 60)) for each in traces}


def _choose(provider: str, names: tuple[str, ...], minutes: float) -> dict[str, Drill]:
    drills = PROVIDERS[provider].drills
    if unknown := [name for name in names if name not in drills]:
        sys.exit(f"{provider} has no drill {unknown[0]}. It has {', '.join(drills)}.")
    return {
        name: replace(drills[name], minutes=min(drills[name].minutes, minutes))
        for name in names or PROVIDERS[provider].short
    }


def _for_each_seed(drills: dict[str, Drill], seeds: tuple[int, ...]) -> dict[str, Drill]:
    seeded = {}
    for name, drill in drills.items():
        seeded |= (
            {f"{name}-{seed}": replace(drill, seed=seed) for seed in seeds} if drill.draw else {name: drill}
        )
    return seeded


if __name__ == "__main__":
    main()
