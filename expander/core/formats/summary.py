"""The holds in sentences, and the summary that the state ConfigMap starts with."""

from collections.abc import Iterator

from expander.core.formats.decision_text import decision_text
from expander.core.formats.story import fallback_lines, outage_text, story
from expander.core.holds.listing import ListedHold, listed_holds
from expander.core.holds.view import View
from expander.core.memory.state import State
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import printable, quote, shorten, some_of

_MOST_HOLDS = 20
_LONGEST_LINE = 600


def summary_text(view: View, state: State, now: float) -> str:
    """It is read long after it was written, so it has times of day and no "for 5 more minutes"."""
    holds = listed_holds(view)
    lines = [
        f"Written by {state.saved_by} at {time_text(now)}. For how things stand now: priority-expander status",
        "",
        *opening_lines(view, now),
        *(f"Last call, at {time_text(last.time)}: {decision_text(last)}" for last in state.decisions[:1]),
        "",
        *(
            hold_text(hold, f"until {'at least ' * hold.is_growing}{time_text(hold.until)}")
            for hold in holds[:_MOST_HOLDS]
        ),
        *([f"And {len(holds) - _MOST_HOLDS} more holds."] if len(holds) > _MOST_HOLDS else []),
        *([] if holds else ["Nothing is held."]),
        *left_out_lines(state),
    ]
    return "".join(printable(shorten(line, _LONGEST_LINE)) + "\n" for line in lines)


def opening_lines(view: View, now: float) -> list[str]:
    told = [*story(view, now)["sentences"], *map(outage_text, view.memory.books.outages[-1:])]
    return list(dict.fromkeys([*told, *fallback_lines(view, now)]))


def hold_text(hold: ListedHold, how_long: str) -> str:
    if not hold.is_manual:
        because = (
            f", because of {quote(hold.automatic.group)}" if hold.automatic and hold.kind == "class" else ""
        )
        return f"{hold.kind.capitalize()} {quote(hold.name)} is held {how_long}{because}: {shorten(hold.cause, 500)}"
    reason = hold.cause or "no reason was given"
    if hold.kind == "move-back":
        return f"Moving back is held {how_long}: {reason}"
    groups = some_of(hold.groups, 3) or "no group just now"
    subject = f"--{hold.kind} {quote(hold.name)} ({groups})"
    return f"A manual hold skips {subject} {how_long}: {reason}"


def time_left_text(hold: ListedHold, now: float) -> str:
    return f"for {'at least ' * hold.is_growing}{format_duration(hold.until - now)} more"


def left_out_lines(state: State) -> Iterator[str]:
    if state.left_out:
        yield f"To fit its ConfigMap, the state leaves out: {'; '.join(state.left_out)}."
