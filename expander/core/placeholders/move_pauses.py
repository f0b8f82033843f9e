"""Why moving back must not make room just now, or not in one group."""

from collections.abc import Sequence
from itertools import groupby, takewhile
from math import ceil, inf

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.timing import DAY
from expander.core.placeholders.groups import classmates, last_delivery
from expander.core.placeholders.move_sources import fallback_count
from expander.core.placeholders.move_steps import move_of, open_keeps
from expander.core.policy.policy import MoveBack
from expander.core.policy.windows import next_opening
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, shorten

_MOST_PAUSES = 4
_SHARE_THAT_IS_A_LOSS = 0.1  # a large group always loses a few


def why_paused(view: View, settings: MoveBack, now: float) -> str | None:
    """By a person, or by the policy's windows."""
    if (hold := view.memory.accounts.move_hold) and now < hold.until:
        reason = shorten(hold.reason, 300).rstrip(".") or "no reason was given"
        return f"It is held by hand until {time_text(hold.until)}: {reason}."
    opens = next_opening(settings.windows, now)
    return f"No window is open. The next one opens at {time_text(opens)}." if opens > now else None


def pause_after_last_try(view: View, settings: MoveBack) -> tuple[float, str]:
    """Until when, and why."""
    parts, keeps = view.memory.placeholders_of("move-back", "keep"), view.memory.placeholders_of("keep")
    pauses = [(-inf, "")]
    if ended := [each.ended for each in keeps if move_of(each).gain is None and not open_keeps(view)]:
        pauses.append((max(ended) + view.timing().between_rounds, "The last round has just ended."))
    if stuck := [each for each in keeps if each.result == "stuck"]:
        cause = move_of(stuck[-1]).cause or "The pods did not move."
        pauses.append((stuck[-1].ended + wait_when_stuck(view, settings, stuck), cause))
    steps = [list(its) for _, its in groupby(reversed(parts), key=lambda each: move_of(each).step)]
    if in_vain := list(takewhile(lambda step: all(_got_no_node(each, view) for each in step), steps)):
        last = max(in_vain[0], key=lambda each: each.ended)
        pause = min(len(in_vain), _MOST_PAUSES) * view.timing(last.group).pause
        pauses.append((last.ended + pause, "The last try got no node."))
    return max(pauses)


def wait_when_stuck(view: View, settings: MoveBack, stuck: Sequence[Placeholder]) -> float:
    """It doubles with each of those since the last move or the last fallback."""
    fallbacks, moved_at = fallback_count(view), view.memory.accounts.moved_at
    tries = sum(each.fallbacks >= fallbacks and each.ended > moved_at for each in stuck)
    return min(DAY, settings.within * 2.0**tries) if tries else 0


def last_trouble(view: View, group: str) -> tuple[float, str]:
    """When the group was last not steady, and what happened. `settle` counts from then."""
    memory, past, status = view.memory, view.memory.past(group), view.memory.status
    troubles = [(-inf, "")]
    if past.failures:
        # Its capacity is known to be back only since the first node came, which no record tells for long.
        failed = past.failures[-1].end
        probes = (each for each in memory.placeholders_of("probe") if each.result == "delivered")
        back = next((each.ended for each in probes if each.group == group and each.ended > failed), failed)
        troubles.append((back, "failed" if back == failed else "came back"))
    clocks_differ = memory.written_at - status.time if status and status.time is not None else 0
    for loss in memory.losses:
        if loss.group == group and loss.nodes >= ceil(_SHARE_THAT_IS_A_LOSS * view.top.target_of([group])):
            troubles.append((loss.as_of + clocks_differ, f"lost {plural(loss.nodes, 'node')}"))
    lost = (each for each in memory.placeholders_of("keep") if (each.group, each.result) == (group, "lost"))
    return max(*troubles, *((each.ended, "lost a node of our room") for each in lost), (-inf, ""))


def was_in_vain(placeholder: Placeholder) -> bool:
    return placeholder.result not in (None, "delivered", "moved", "withdrawn")


def _got_no_node(placeholder: Placeholder, view: View) -> bool:
    """With failover, a group that failed is held, and the others need not wait."""
    if placeholder.kind != "move-back" or not was_in_vain(placeholder):
        return False
    failures = view.memory.past(placeholder.group).failures
    is_held = view.rules is not None and bool(failures) and failures[-1].end >= placeholder.made
    has_recovered = last_delivery(view, classmates(view.top, placeholder.group)) > placeholder.ended
    was_reclaimed = (
        placeholder.result == "lost" and last_trouble(view, placeholder.group)[0] > placeholder.made
    )
    return not (was_reclaimed or (placeholder.result == "failed" and (is_held or has_recovered)))
