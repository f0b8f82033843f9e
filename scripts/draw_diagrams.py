"""Draws the manual's diagrams from the tables that the code follows. Run it with `make diagrams`."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path

from expander.core.holds import class_state
from expander.core.moving import phases
from expander.core.plan.kinds import ENDS_OF_EVERY_KIND, KINDS

DOCS = Path(__file__).parents[1] / "docs"


def _transitions(table: Mapping[tuple[StrEnum, StrEnum], StrEnum]) -> Iterator[str]:
    arrows: dict[str, list[str]] = {}
    for (before, event), after in table.items():
        arrows.setdefault(f"{before.name}([{before}]) --> |{{}}| {after.name}([{after}])", []).append(event)
    return (arrow.format('"' + "<br>or ".join(events) + '"') for arrow, events in arrows.items())


def _life_of_a_placeholder() -> Iterator[str]:
    for number, (kind, rules) in enumerate(KINDS.items()):
        yield f'when{number}["{rules.made_when}"] --> kind{number}([{kind}]) --> end{number}["{", ".join(rules.results)}"]'
    yield f'any([any kind]) --> ends["{", ".join(ENDS_OF_EVERY_KIND)}"]'


_DIAGRAMS: dict[str, tuple[str, Callable[[], Iterator[str]]]] = {
    "spot.md": ("life of a class", lambda: _transitions(class_state.TRANSITIONS)),
    "move-back.md": ("life of a round", lambda: _transitions(phases.TRANSITIONS)),
    "placeholders.md": ("life of a placeholder", _life_of_a_placeholder),
}


def pages() -> dict[Path, str]:
    """As they should be."""
    drawn = {}
    for name, (title, lines) in _DIAGRAMS.items():
        diagram = "\n  ".join(["```mermaid\nflowchart LR", *lines()]) + "\n```\n"
        before, _, after = re.split(
            f"(?<=<!-- {title} -->\n)(.*?)(?=<!-- end -->)", (DOCS / name).read_text(), flags=re.DOTALL
        )
        drawn[DOCS / name] = before + diagram + after
    return drawn


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
