"""The README's picture: wait and cost side by side, in four outages."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .contenders import AUTO, BUILT_IN, FORESIGHT
from .settings import V1_36
from .stream import GOAL_SEEDS, PLAIN_OUTAGES, Summary, summarize

WIDTH, HEIGHT, MARGIN = 880, 456, 28
FIRST_ROW_TOP, ROW_HEIGHT, BAR_HEIGHT, BAR_PITCH = 120, 72, 16, 19
LONGEST_BAR = 236

# The picture brings its own background, since it cannot know the theme of the page that shows it.
STYLE = """
text { font: 14px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 20px; font-weight: 600 }
.strong { font-weight: 600 }
.quiet { font-size: 13px; fill: #59636e }
.middle { text-anchor: middle }
.card { fill: #fff; stroke: #d1d9e0 }
.badge { fill: #fff3c4 }
.grid { fill: #e4e8ec }
.auto { fill: #1565c0 }
.built-in { fill: #d9622b }
.foresight { fill: #c3cad2 }
"""
TITLE = "Spot runs out for an hour. What does it cost in time and money?"
FOOTNOTE = (
    f"Three hours of new pods on autoscaler {V1_36.name}. "
    "A node boots in 2 minutes, and on-demand costs three times as much as spot."
)
BARS = (
    (AUTO, "auto", "failover: auto"),
    (BUILT_IN, "built-in", "the built-in expander"),
    (FORESIGHT, "foresight", "an expander that knows the future"),
)


class Column(NamedTuple):
    heading: str
    left: int
    value: Callable[[Summary], float]
    label: str


COLUMNS = (
    Column("Mean wait of a pod in the outage", 200, lambda summary: summary.wait, "{:.1f} min"),
    Column("Bill, as a multiple of all on spot", 552, lambda summary: summary.cost, "{:.1f}"),
)


def draw() -> str:
    return "\n".join(_document()) + "\n"


def _document() -> Iterator[str]:
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {HEIGHT}">'
    yield f"<title>Simulation: {TITLE}</title>"
    yield f"<style>{STYLE}</style>"
    yield rect(0.5, 0.5, WIDTH - 1, HEIGHT - 1, "card", radius=10)
    yield text(MARGIN, 42, TITLE, "title")
    yield rect(WIDTH - MARGIN - 112, 54, 112, 24, "badge", radius=12)
    yield text(WIDTH - MARGIN - 56, 71, "Simulation", "strong middle")
    for index, (_, kind, meaning) in enumerate(BARS):
        yield rect(MARGIN + 172 * index, 60, 12, 12, kind)
        yield text(MARGIN + 172 * index + 18, 71, meaning, "quiet")
    for index, case in enumerate(PLAIN_OUTAGES):
        top = FIRST_ROW_TOP + index * ROW_HEIGHT
        yield rect(MARGIN, top - 2, WIDTH - 2 * MARGIN, 1, "grid", radius=0)
        what, _, how = case.partition(", ")
        yield text(MARGIN, top + 30, f"{what} is out", "strong")
        yield text(MARGIN, top + 48, "with no error" if how == "silent" else "the cloud says so", "quiet")
    for column in COLUMNS:
        yield from _column(column)
    yield text(MARGIN, HEIGHT - 22, FOOTNOTE, "quiet")
    yield "</svg>"


def _column(column: Column) -> Iterator[str]:
    rows = [
        [column.value(summarize(case, contender, V1_36, GOAL_SEEDS)) for contender, _, _ in BARS]
        for case in PLAIN_OUTAGES
    ]
    scale = LONGEST_BAR / max(map(max, rows))
    yield text(column.left, FIRST_ROW_TOP - 12, column.heading, "strong")
    for row, values in enumerate(rows):
        for index, (value, (contender, kind, _)) in enumerate(zip(values, BARS, strict=True)):
            top = FIRST_ROW_TOP + row * ROW_HEIGHT + 8 + index * BAR_PITCH
            yield rect(column.left, top, value * scale, BAR_HEIGHT, kind)
            style = "strong" if contender == AUTO else "quiet"
            yield text(column.left + value * scale + 6, top + 13, column.label.format(value), style)


def rect(x: float, y: float, width: float, height: float, kind: str, radius: int = 2) -> str:
    return f'<rect x="{x:.1f}" y="{y:g}" width="{width:.1f}" height="{height}" rx="{radius}" class="{kind}"/>'


def text(x: float, y: float, markup: str, kind: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:g}" class="{kind}">{markup}</text>'
