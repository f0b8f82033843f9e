"""Print the comparison. Without traces, also bring the picture in docs/ and the tables in README.md up to date."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from expander.core.syntax.problems import InputError

from . import savings
from .picture import draw
from .tables import TABLES, with_table
from .traces import read_traces

DOCS = Path(__file__).parents[2] / "docs"
PAGE = Path(__file__).with_name("README.md")
PICTURE = DOCS / "images" / "failover.svg"
SAVINGS = DOCS / "images" / "savings.svg"
KEY = "Each cell has the bill as a share of on-demand alone, the time spent Pending, and restarts for each pod and day."


@click.command()
@click.option("--traces", type=click.Path(path_type=Path), help="A folder of recorded spot capacity.")
@click.option("--all", "in_full", is_flag=True, help="With traces: other loads, and other values of settle.")
@click.option("--publish", is_flag=True, help="As --all, and write the figures into the docs.")
def main(traces: Path | None, in_full: bool, publish: bool) -> None:
    if traces is None:
        _show(((name, build()) for name, build in TABLES.items()), publish=True)
        PICTURE.write_text(draw(), encoding="utf-8")
        return
    try:
        read = read_traces(traces.expanduser())
    except InputError as error:
        sys.exit(str(error))
    print(f"{KEY}\nA week of one trace takes a minute or two for each cell.\n", flush=True)
    _show(
        savings.tables(read, in_full=in_full or publish, picture=SAVINGS if publish else None),
        publish=publish,
    )


def _show(tables: Iterable[tuple[str, str]], *, publish: bool) -> None:
    for name, table in tables:
        print(f"{name.capitalize()}\n\n{table}\n", flush=True)
        if publish:
            PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8"), name, table), encoding="utf-8")
    if publish:
        print(f"Wrote {PAGE} and its picture")


if __name__ == "__main__":
    main()
