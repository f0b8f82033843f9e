"""How long moving back waits after a round."""

from collections.abc import Sequence
from itertools import takewhile
from math import inf

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.timing import DAY
from expander.core.placeholders.groups import classmates, last_delivery
from expander.core.placeholders.move_sources import fallback_count
from expander.core.policy.policy import MoveBack

_MOST_PAUSES = 4


def room_to_keep(view: View, now: float) -> Placeholder | None:
    """The first half of a round, if it has just got its nodes."""
    rounds = view.memory.placeholders_of("move-back", "keep")
    if not rounds or any(each.result is None for each in rounds):
        return None
    last = rounds[-1]
    return last if last.result == "delivered" and now < last.ended + view.timing(last.group).guess else None


def pause_after(view: View, settings: MoveBack, rounds: Sequence[Placeholder]) -> tuple[float, str]:
    """Until when, and why."""
    if not rounds:
        return -inf, ""
    last, keeps = rounds[-1], [each for each in rounds if each.kind == "keep"]
    timing = view.timing(last.group)
    pauses = [(last.ended + timing.between_rounds, "the last round has just ended")]
    if stuck := [each for each in keeps if each.result == "stuck"]:
        pauses.append((stuck[-1].ended + wait_when_stuck(view, settings, keeps), "the pods did not move"))
    if last.result == "lost":
        pauses.append((last.ended + settings.within, "a new node was taken away"))
    elif was_in_vain(last) and last.kind == "move-back":
        has_recovered = (
            last.result == "failed" and last_delivery(view, classmates(view.top, last.group)) > last.ended
        )
        tries = 0 if has_recovered else len(list(takewhile(was_in_vain, reversed(rounds))))
        pauses.append((last.ended + min(tries, _MOST_PAUSES) * timing.pause, "the last try got no node"))
    return max(pauses)


def wait_when_stuck(view: View, settings: MoveBack, keeps: Sequence[Placeholder]) -> float:
    """It doubles with each try since the last move or the last fallback."""
    fallbacks = fallback_count(view)
    since = takewhile(lambda each: each.result != "moved" and each.fallbacks >= fallbacks, reversed(keeps))
    tries = sum(each.result in ("stuck", None) for each in since)
    return min(DAY, settings.within * 2.0**tries) if tries else 0


def was_in_vain(placeholder: Placeholder) -> bool:
    return placeholder.result not in ("delivered", "moved", "withdrawn")
