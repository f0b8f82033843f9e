"""`make simulate TRACES=FOLDER`: the bill on recorded capacity, and its price in restarts and Pending time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from expander.core.policy.policy import MoveBack

from . import MINUTE
from .bills import CONTENDERS, MOVE_BACK, Case, Figures, Load, best_possible, measure_all
from .contenders import AUTO, BUILT_IN
from .moving import RECOMMENDED
from .placeholders import Restful
from .tables import markdown
from .traces import Trace
from .workloads import WORKLOADS

MAIN_LOADS = tuple(map(Load, ("services", "resuming-jobs", "jobs", "staying")))
OTHER_LOADS = {
    "12 pods": Load("staying", 12),
    "300 pods": Load("staying", 300),
    "300 pods, five drains at a time": Load("staying", 300, drains=5),
    "Builds": Load("builds"),
}
SETTLE_MINUTES = (0, 30)
"""Beside the default."""


class Row(NamedTuple):
    """One load on one trace."""

    load: Load
    trace: str
    best: float
    figures: Mapping[str, Figures]
    """By contender."""


def compare(
    traces: Sequence[Trace], loads: Sequence[Load], contenders: Iterable[str] = CONTENDERS
) -> list[Row]:
    pairs, names = [(trace, load) for load in loads for trace in traces], list(contenders)
    figures = iter(measure_all(Case(*pair, CONTENDERS[name]) for pair in pairs for name in names))
    return [
        Row(load, trace.name, best_possible(trace, load), {name: next(figures) for name in names})
        for trace, load in pairs
    ]


def comparison_table(rows: Sequence[Row]) -> str:
    cells = (
        (WORKLOADS[row.load.workload].title, row.trace, f"{row.best:.2f}", *map(_cell, row.figures.values()))
        for row in rows
    )
    return markdown(("Workload", "Trace", "Best", *rows[0].figures), cells)


def variants_table(traces: Sequence[Trace], rows: Sequence[Row]) -> str:
    """`moveBack` with other numbers of pods that stay, and with other values of `settle`."""
    traces = [each for each in traces if not each.is_limited]
    staying, default = Load("staying"), MoveBack(()).settle // MINUTE
    variants = {name: (load, CONTENDERS[MOVE_BACK]) for name, load in OTHER_LOADS.items()}
    variants |= {f"`settle: {minutes}m`": (staying, _settling(minutes)) for minutes in SETTLE_MINUTES}
    figures = iter(measure_all(Case(trace, *variant) for variant in variants.values() for trace in traces))
    usual = {row.trace: row.figures[MOVE_BACK] for row in rows if row.load == staying}
    cells = [
        (f"60 pods, `settle: {default:g}m`", *(_cell(usual[each.name]) for each in traces)),
        *((name, *(_cell(next(figures)) for _ in traces)) for name in variants),
    ]
    return markdown(("Pods that never end", *(each.name for each in traces)), cells)


def headline_table(rows: Sequence[Row]) -> str:
    """For the README: each cell has the range over the traces."""

    def cells(load: Load) -> Iterable[str]:
        def span(contender: str, written: Callable[[Figures], str]) -> str:
            each = sorted((written(row.figures[contender]) for row in rows if row.load == load), key=_number)
            return " to ".join(dict.fromkeys((each[0], each[-1])))

        yield WORKLOADS[load.workload].title
        yield from (span(name, lambda each: f"{each.bill:.0%}") for name in (BUILT_IN, AUTO, MOVE_BACK))
        yield from (span(name, lambda each: f"{each.restarts:.1f}") for name in (BUILT_IN, MOVE_BACK))

    header = ("Workload", "Bill: built-in", AUTO, MOVE_BACK, "Restarts: built-in", MOVE_BACK)
    return markdown(header, ([*cells(load)] for load in dict.fromkeys(row.load for row in rows)))


def _number(written: str) -> float:
    return float(written.rstrip("%"))


def _settling(minutes: int):
    return partial(Restful, RECOMMENDED.replace("atOnce", f"settle: {minutes}m, atOnce"))


def _cell(figures: Figures) -> str:
    return f"{figures.bill:.2f}, {figures.pending:.1%}, {figures.restarts:.1f}"
