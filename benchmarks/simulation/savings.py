"""`make simulate TRACES=FOLDER`: the bill on recorded capacity, and its price in restarts and Pending time."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from expander.core.policy.policy import MoveBack

from . import MINUTE
from .bills import CONTENDERS, MOVE_BACK, Figures, Load, best_possible, measure_all
from .moving import RECOMMENDED
from .placeholders import WithPlaceholders
from .savings_picture import draw_savings
from .tables import markdown
from .traces import Trace

OTHER_LOADS = (Load(12), Load(300), Load(60, has_builds=True))
SETTLE_MINUTES = (0, 5, 15, 30)


def tables(
    traces: Sequence[Trace], *, in_full: bool, picture: Path | None = None
) -> Iterator[tuple[str, str]]:
    """Each with its name, as soon as it is measured."""
    names = [each.name for each in traces]
    best = [f"{best_possible(each):.2f}" for each in traces]
    plain = _measured(traces, {name: (Load(), expander) for name, expander in CONTENDERS.items()})
    yield "traces", _table(names, {"Best possible": best}, plain)
    if not in_full:
        return
    loads = _measured(traces, {str(load): (load, CONTENDERS[MOVE_BACK]) for load in OTHER_LOADS})
    yield "loads", _table(names, {}, loads)
    default = MoveBack(()).settle // MINUTE
    others = _measured(traces, {m: (Load(), _settling(m)) for m in SETTLE_MINUTES if m != default})
    settles = {minutes: others.get(minutes, plain[MOVE_BACK]) for minutes in SETTLE_MINUTES}
    yield "settle", _table(names, {}, {f"`settle: {minutes}m`": row for minutes, row in settles.items()})
    if picture:
        picture.write_text(draw_savings(traces, plain, settles, default), encoding="utf-8")


def _settling(minutes: int):
    return partial(WithPlaceholders, RECOMMENDED.replace("atOnce", f"settle: {minutes}m, atOnce"))


def _measured(traces: Sequence[Trace], columns: dict) -> dict[object, Sequence[Figures]]:
    figures = iter(measure_all((trace, *case) for case in columns.values() for trace in traces))
    return {name: [next(figures) for _ in traces] for name in columns}


def _table(names: Sequence[str], first: dict, measured: dict) -> str:
    cells = {
        name: [f"{each.bill:.2f}, {each.pending:.1%}, {each.restarts:.1f}" for each in figures]
        for name, figures in measured.items()
    }
    columns = first | cells
    return markdown(("Trace", *columns), zip(names, *columns.values(), strict=True))
