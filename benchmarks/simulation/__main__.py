"""Print the comparison. Without traces, or with --publish, also rewrite the tables and pictures in the docs."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from expander.core.syntax.problems import InputError

from . import savings
from .bills import CONTENDERS, MOVE_BACK, Load
from .picture import draw
from .savings_picture import draw_savings
from .tables import TABLES, with_table
from .traces import Trace, read_traces
from .workloads import WORKLOADS

ROOT = Path(__file__).parents[2]
PAGE, README = Path(__file__).with_name("README.md"), ROOT / "README.md"
PICTURE, SAVINGS = ROOT / "docs/images/failover.svg", ROOT / "docs/images/savings.svg"
KEY = "Each cell has the bill as a share of on-demand alone, the time spent Pending, and restarts for each pod and day."


@click.command()
@click.option("--traces", type=click.Path(path_type=Path), help="A folder of recorded spot capacity.")
@click.option(
    "--workload", "workloads", type=click.Choice(list(WORKLOADS)), multiple=True, help="Only this one."
)
@click.option("--pods", type=click.IntRange(min=1), help="So many pods.")
@click.option("--only-move-back", is_flag=True, help="Leave out the built-in and auto.")
@click.option(
    "--publish", is_flag=True, help="Run everything, and write all figures and pictures into the docs."
)
def main(
    traces: Path | None, workloads: Sequence[str], pods: int | None, only_move_back: bool, publish: bool
) -> None:
    if (workloads or pods or only_move_back) and (publish or traces is None):
        raise click.UsageError(
            "--workload, --pods and --only-move-back need --traces, and rule out --publish."
        )
    if traces is None:
        _publish_outages()
        return
    try:
        read = read_traces(traces.expanduser())
    except InputError as error:
        sys.exit(str(error))
    print(f"{KEY}\nA week of moveBack takes up to a minute for each row.\n", flush=True)
    if publish:
        _publish_savings(read)
        _publish_outages()
        return
    loads = [Load(name, pods) for name in workloads or (load.workload for load in savings.MAIN_LOADS)]
    print(
        savings.comparison_table(savings.compare(read, loads, [MOVE_BACK] if only_move_back else CONTENDERS))
    )


def _publish_savings(traces: Sequence[Trace]) -> None:
    rows = savings.compare(traces, savings.MAIN_LOADS)
    _write(PAGE, "traces", savings.comparison_table(rows))
    _write(README, "headline", savings.headline_table(rows))
    SAVINGS.write_text(draw_savings(rows), encoding="utf-8")
    _write(PAGE, "variants", savings.variants_table(traces, rows))


def _publish_outages() -> None:
    for name, build in TABLES.items():
        _write(PAGE, name, build())
    PICTURE.write_text(draw(), encoding="utf-8")
    print(f"Wrote {PAGE} and its pictures")


def _write(page: Path, name: str, table: str) -> None:
    print(f"{name.capitalize()}\n\n{table}\n", flush=True)
    page.write_text(with_table(page.read_text(encoding="utf-8"), name, table), encoding="utf-8")


if __name__ == "__main__":
    main()
