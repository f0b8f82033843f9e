"""The README's picture: for each workload and trace, the bill and the restarts, with the built-in and with ours."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap
from xml.sax.saxutils import escape

from .bills import MOVE_BACK
from .contenders import BUILT_IN
from .picture import MARGIN, STYLE, WIDTH, rect, text
from .savings import Row
from .workloads import WORKLOADS

TITLE = "Moving back to spot: a lower bill, for more restarts"
FOOTNOTE = "A model on recorded capacity of large, scarce machines. On-demand is taken to cost three times as much as spot."
KINDS = {BUILT_IN: ("built-in", "the built-in expander"), MOVE_BACK: ("auto", "with moveBack")}
TOP, ROW_HEIGHT, GAP, BAR_HEIGHT, BAR_PITCH = 122, 32, 14, 11, 13
TRACE_LEFT, BILL_LEFT, BILL_WIDTH, RESTARTS_LEFT, RESTARTS_WIDTH = 160, 256, 290, 640, 170


def draw_savings(rows: Sequence[Row]) -> str:
    body, top = [], TOP
    most = max(row.figures[name].restarts for row in rows for name in KINDS) or 1
    for load, its_rows in groupby(rows, key=lambda row: row.load):
        body.append(rect(MARGIN, top - GAP / 2, WIDTH - 2 * MARGIN, 1, "grid", radius=0))
        title = wrap(WORKLOADS[load.workload].title, 15)
        body += [text(MARGIN, top + 19 + 18 * number, line, "strong") for number, line in enumerate(title)]
        for row in its_rows:
            body += _row(row, top, most)
            top += ROW_HEIGHT
        top += GAP
    height = top + 36
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">',
            f"<title>Simulation: {TITLE}</title>",
            f"<style>{STYLE}.small {{ font-size: 12px; fill: #59636e }}</style>",
            rect(0.5, 0.5, WIDTH - 1, height - 1, "card", radius=10),
            *_head(),
            *body,
            text(MARGIN, height - 20, FOOTNOTE, "quiet"),
            "</svg>\n",
        ]
    )


def _head() -> Iterator[str]:
    yield text(MARGIN, 42, TITLE, "title")
    yield rect(WIDTH - MARGIN - 112, 24, 112, 24, "badge", radius=12)
    yield text(WIDTH - MARGIN - 56, 41, "Simulation", "strong middle")
    for index, (kind, meaning) in enumerate([*KINDS.values(), ("foresight", "the best possible bill")]):
        yield rect(MARGIN + 172 * index, 60, 12, 12, kind)
        yield text(MARGIN + 172 * index + 18, 71, meaning, "quiet")
    yield text(TRACE_LEFT, TOP - 16, "Recording", "strong")
    yield text(BILL_LEFT, TOP - 16, "Bill, as a share of on-demand alone", "strong")
    yield text(RESTARTS_LEFT, TOP - 16, "Restarts of a pod in a day", "strong")


def _row(row: Row, top: int, most_restarts: float) -> Iterator[str]:
    yield text(TRACE_LEFT, top + 19, escape(row.trace), "quiet")
    for index, (name, (kind, _)) in enumerate(KINDS.items()):
        y, (bill, _, restarts) = top + 3 + index * BAR_PITCH, row.figures[name]
        for left, width, label in (
            (BILL_LEFT, bill * BILL_WIDTH, f"{bill:.0%}"),
            (RESTARTS_LEFT, restarts / most_restarts * RESTARTS_WIDTH, f"{restarts:.1f}"),
        ):
            yield rect(left, y, width, BAR_HEIGHT, kind)
            yield text(left + width + 6, y + 10, label, "small")
    yield rect(
        BILL_LEFT + row.best * BILL_WIDTH - 3, top + 1, 3, BAR_PITCH + BAR_HEIGHT + 4, "foresight", radius=0
    )
