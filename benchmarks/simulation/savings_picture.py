"""The README's picture: the bill on each trace, and what `settle` trades for fewer restarts."""

from collections.abc import Iterator, Mapping, Sequence
from xml.sax.saxutils import escape

from .bills import MOVE_BACK, Figures, best_possible
from .contenders import BUILT_IN
from .picture import BAR_HEIGHT, BAR_PITCH, MARGIN, STYLE, WIDTH, rect, text
from .traces import Trace

TITLE = "Moving back on recorded spot capacity: what it saves, and at what price"
FOOTNOTE = "A model of the autoscaler, with 60 pods. A pool is lost whole, and on-demand costs three times as much as spot."
TOP, ROW_HEIGHT, BARS_LEFT, LONGEST_BAR, SETTLE_LEFT, SETTLE_PITCH = 136, 76, 130, 230, 440, 104
KINDS = (("built-in", "the built-in expander"), ("auto", "moveBack"), ("foresight", "the best possible"))


def draw_savings(
    traces: Sequence[Trace],
    plain: Mapping[str, Sequence[Figures]],
    settles: Mapping[int, Sequence[Figures]],
    default: int,
) -> str:
    height = TOP + len(traces) * ROW_HEIGHT + 44
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">',
        f"<title>Simulation: {TITLE}</title>",
        f"<style>{STYLE}</style>",
        rect(0.5, 0.5, WIDTH - 1, height - 1, "card", radius=10),
        text(MARGIN, 42, TITLE, "title"),
        rect(WIDTH - MARGIN - 112, 54, 112, 24, "badge", radius=12),
        text(WIDTH - MARGIN - 56, 71, "Simulation", "strong middle"),
        text(BARS_LEFT, TOP - 30, "Bill, as a share of on-demand alone", "strong"),
        text(SETTLE_LEFT, TOP - 30, "The bill and the restarts of a pod, by settle", "strong"),
        text(MARGIN, height - 20, FOOTNOTE, "quiet"),
    ]
    for index, (kind, meaning) in enumerate(KINDS):
        lines += [
            rect(MARGIN + 172 * index, 60, 12, 12, kind),
            text(MARGIN + 172 * index + 18, 71, meaning, "quiet"),
        ]
    for column, minutes in enumerate(settles):
        label = f"{minutes} min" + (" (default)" if minutes == default else "")
        lines.append(text(SETTLE_LEFT + column * SETTLE_PITCH, TOP - 10, label, "quiet"))
    most = max(each.restarts for row in settles.values() for each in row) or 1
    for row, trace in enumerate(traces):
        top = TOP + row * ROW_HEIGHT
        lines += [rect(MARGIN, top - 2, WIDTH - 2 * MARGIN, 1, "grid", radius=0)]
        lines += [text(MARGIN, top + 40, escape(trace.name), "strong")]
        lines += _bars(top, (plain[BUILT_IN][row].bill, plain[MOVE_BACK][row].bill, best_possible(trace)))
        for column, (minutes, figures) in enumerate(settles.items()):
            left, each = SETTLE_LEFT + column * SETTLE_PITCH, figures[row]
            lines += [
                text(left, top + 21, f"{each.bill:.0%}", "strong" if minutes == default else ""),
                rect(left, top + 31, 88 * each.restarts / most, 8, "foresight"),
                text(left, top + 57, f"{each.restarts:.1f} a day", "quiet"),
            ]
    return "\n".join([*lines, "</svg>\n"])


def _bars(top: int, bills: Sequence[float]) -> Iterator[str]:
    for index, (bill, (kind, _)) in enumerate(zip(bills, KINDS, strict=True)):
        y, width = top + 8 + index * BAR_PITCH, bill * LONGEST_BAR
        yield rect(BARS_LEFT, y, width, BAR_HEIGHT, kind)
        yield text(BARS_LEFT + width + 6, y + 13, f"{bill:.0%}", "strong" if kind == "auto" else "quiet")
