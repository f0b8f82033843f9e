"""Why moving back must not make room just now, or not in one group."""

from collections.abc import Sequence
from itertools import takewhile
from math import ceil, inf

from expander.core.holds.class_state import ClassState
from expander.core.holds.listing import keeps_growing
from expander.core.holds.view import View
from expander.core.memory.manual import MOVING_BACK, ManualHold
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.groups import orders_of, room_in
from expander.core.policy.policy import MoveBack
from expander.core.policy.windows import next_opening
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import plural, quote, shorten

_MOST_PAUSES = 4
_SHARE_THAT_IS_A_LOSS = 0.1  # a large group always loses a few


def hold_on_moving(view: View, now: float) -> ManualHold | None:
    holds = (each for each in view.memory.manual_holds if each.selection == MOVING_BACK)
    return next((each for each in holds if each.is_in_force(now)), None)


def why_paused(view: View, settings: MoveBack, now: float) -> str | None:
    """By a person, or by the policy's windows."""
    if hold := hold_on_moving(view, now):
        reason = shorten(hold.reason, 300).rstrip(".") or "no reason was given"
        return f"It is held by hand until {time_text(hold.until)}: {reason}."
    opens = next_opening(settings.windows, now)
    return f"No window is open. The next one opens at {time_text(opens)}." if opens > now else None


def usable_groups(view: View, settings: MoveBack, better: Sequence[str], now: float) -> list[str]:
    idle = [group for group in better if not why_busy(view, group)]
    steady = [group for group in idle if not why_unsteady(view, settings, group, now)]
    is_failing = {group: view.memory.past(group).is_failing for group in idle}
    # While the only group that works is settling, failures in the others could close the class again.
    return [] if all(map(is_failing.get, steady)) and not all(is_failing.values()) else steady


def why_busy(view: View, group: str) -> str | None:
    """What keeps a group from taking an order."""
    tiers = view.top
    if (standing := tiers.standing(group)).state is ClassState.ON_TRIAL:
        then = "Its node is on order" if standing.trial else "It needs one new node first"
        return f"Class {quote(tiers.class_of(group) or '')} is on trial. {then}."
    if hold := tiers.hold_on(group):
        at_least = "at least " * keeps_growing(hold, view)
        return f"{hold.kind.capitalize()} {quote(hold.name)} is held until {at_least}{time_text(hold.until)}."
    if orders_of(view, group) or any(
        (p.group, p.stage) == (group, "order") for p in view.memory.open_placeholders
    ):
        return f"Group {quote(group)} is waiting for nodes."
    return None if room_in(view, tiers, group) else f"Group {quote(group)} cannot grow."


def why_unsteady(view: View, settings: MoveBack, group: str, now: float) -> str | None:
    """What has lately gone wrong in a group that could take an order."""
    orders = [each for each in reversed(view.memory.placeholders_of("move-back")) if each.group == group]
    if empty_tries := list(takewhile(lambda each: _got_no_node(view, each), orders)):
        until = empty_tries[0].ended + min(len(empty_tries), _MOST_PAUSES) * view.timing(group).pause
        if now < until:
            return f"The last try in {quote(group)} got no node. The next is at {time_text(until)}."
    at, what = _last_trouble(view, settings, group)
    if now >= at + settings.settle:
        return None
    return (
        f"Group {quote(group)} {what} at {time_text(at)}. It must be steady for {format_duration(settings.settle)}"
        f" (`settle`), so the next try is at {time_text(at + settings.settle)}."
    )


def _got_no_node(view: View, order: Placeholder) -> bool:
    """A group that failed or lost its nodes has `settle` to wait out, and needs no pause beside it."""
    failures = view.memory.past(order.group).failures
    has_failed = bool(failures) and failures[-1].end >= order.made
    has_lost = any(
        each.group == order.group and _time_of(view, each.as_of) > order.made for each in view.memory.losses
    )
    return order.result in ("failed", "not-ordered", "lost") and not (has_failed or has_lost)


def _last_trouble(view: View, settings: MoveBack, group: str) -> tuple[float, str]:
    """When the group was last not steady, and what happened."""
    memory, troubles = view.memory, [(-inf, "")]
    if failures := memory.past(group).failures:
        # Its capacity is known to be back only since the first node began to boot, which no record tells for long.
        failed = failures[-1].end
        probes = (each for each in memory.placeholders_of("probe") if each.result == "delivered")
        came = next((each.ended for each in probes if each.group == group and each.ended > failed), failed)
        back = max(failed, came - view.timing(group).boot)
        troubles.append((back, "failed" if back == failed else "came back"))
    losses = [each for each in memory.losses if each.group == group]
    for last in losses:
        lost = sum(each.nodes for each in losses if 0 <= last.as_of - each.as_of <= settings.settle)
        if lost >= ceil(_SHARE_THAT_IS_A_LOSS * view.top.target_of([group])):
            troubles.append((_time_of(view, last.as_of), f"lost {plural(lost, 'node')}"))
    return max(troubles)


def _time_of(view: View, autoscalers_time: float) -> float:
    """By our clock."""
    status = view.memory.status
    return autoscalers_time + (
        view.memory.written_at - status.time if status and status.time is not None else 0
    )
