"""The model's figures as Markdown tables, and their places in docs/simulation.md."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from . import MINUTE, burst, stream
from .cloud import Outage
from .cluster import Run


def burst_table() -> str:
    header = ("Outage", "Spot groups", "Built-in", f"`{burst.FAILOVER}`")
    rows = [
        (
            each.name,
            str(each.spot_groups),
            _until_on_demand(each.median_run(None)),
            _until_on_demand(each.median_run(burst.FAILOVER)),
        )
        for each in burst.BURSTS
    ]
    return _markdown(header, rows)


def stream_table(outage: Outage) -> str:
    rows = []
    for failover in stream.SETTINGS:
        summary = stream.summarize(outage, failover)
        rows.append(
            (
                "built-in" if failover is None else f"`{failover}`",
                _minutes(summary.mean_wait),
                _minutes(summary.longest_wait),
                f"{summary.spot_share:.0%}",
            )
        )
    return _markdown(("Expander", "Mean wait", "Longest wait", "Spot share"), rows)


TABLES: dict[str, Callable[[], str]] = {
    "one burst": burst_table,
    **{name: partial(stream_table, outage) for name, outage in stream.OUTAGES.items()},
}


def with_table(page: str, name: str, table: str) -> str:
    """The page, with `table` in place of whatever stands between the two comments for `name`."""
    opening, closing = f"<!-- make simulate: {name} -->\n", "<!-- end -->"
    start = page.index(opening) + len(opening)
    return f"{page[:start]}\n{table}\n\n{page[page.index(closing, start) :]}"


def _until_on_demand(run: Run) -> str:
    tried_at = run.on_demand_tried_at
    when = f"not within {run.scenario.length // MINUTE} min" if tried_at is None else _minutes(tried_at)
    return f"{when} ({len(run.failed_attempts)})"


def _minutes(seconds: float) -> str:
    return f"{seconds / MINUTE:.1f} min"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
