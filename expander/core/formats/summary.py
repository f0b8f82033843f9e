"""How things stand, in sentences. The state ConfigMap starts with them, and so does `status`."""

from collections.abc import Iterator, Sequence

from expander.core.holds.listing import ListedHold, listed_holds
from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.state import State
from expander.core.memory.timing import DAY
from expander.core.model.digest import Digest
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import plural, printable, quote, shorten, some_of

_MOST_HOLDS = 20
_MOST_ENDED_PLACEHOLDERS = 5
_LONGEST_LINE = 600


def summary_text(view: View, state: State, now: float) -> str:
    """It is read long after it was written, so it has times of day and no "for 5 more minutes"."""
    holds = listed_holds(view)
    lines = [
        f"Written by {state.saved_by} at {time_text(now)}. For how things stand now: priority-expander status",
        "",
        *where_nodes_go(view),
        *cost_lines(view, now),
        *(f"Last call, at {time_text(last.time)}: {decision_text(last)}" for last in state.decisions[:1]),
        "",
        *(hold_text(hold, f"until {time_text(hold.until)}") for hold in holds[:_MOST_HOLDS]),
        *([f"And {len(holds) - _MOST_HOLDS} more holds."] if len(holds) > _MOST_HOLDS else []),
        *([] if holds else ["Nothing is held."]),
        *left_out_lines(state),
    ]
    return "".join(printable(shorten(line, _LONGEST_LINE)) + "\n" for line in lines)


def where_nodes_go(view: View) -> Iterator[str]:
    """Are we back on the best tier? Nothing, if there are no tiers."""
    tiers, rank = view.top, view.top.open_rank
    best = tiers.ladder.tier_at(tiers.best_rank)
    if best and tiers.groups_by_rank:
        if rank is None:
            yield "Every group is held, failing or full. Held groups are still tried, as a last resort."
        elif rank == tiers.best_rank:
            yield f"New nodes go to {best}, which is the best one."
        else:
            yield f"New nodes go to {tiers.ladder.tier_at(rank) or 'groups in no tier'}, and not to {best}."
            # A release does not open these groups, which would surprise without a word.
            if closed := [
                f"{group}, {shorten(obstacle, 120)}"
                for group in tiers.groups_by_rank[tiers.best_rank]
                if not tiers.hold_on(group) and (obstacle := tiers.obstacle(group))
            ]:
                yield f"Not held, but the autoscaler does not offer them: {some_of(closed, 3, '; ')}."


def cost_lines(view: View, now: float) -> Iterator[str]:
    ledger = view.memory.ledger
    if total := sum(ledger.fallback.values()):
        where = some_of([f"{nodes} in {group}" for group, nodes in sorted(ledger.fallback.items())], 3)
        yield f"{plural(total, 'fallback node')} still {'runs' if total == 1 else 'run'}: {where}."
    else:
        yield "No fallback node runs."
    cost = ledger.cost(now)
    if cost.node_hours:
        yield f"In the last 24 hours, fallback nodes ran for {_amount(cost.node_hours)} node-hours."
    if cost.money:
        extra = (
            f", which is {_amount(cost.extra_money)} more than on the best tier"
            if cost.extra_money > 0
            else ""
        )
        unpriced = cost.unpriced_node_hours
        rest = f" {_amount(unpriced)} of the node-hours have no price." if unpriced else ""
        yield f"They cost {_amount(cost.money)}{extra}.{rest}"


def hold_text(hold: ListedHold, how_long: str) -> str:
    if not hold.is_manual:
        return f"{hold.kind.capitalize()} {quote(hold.name)} is held {how_long}: {hold.cause}"
    groups = some_of(hold.groups, 3) or "no group just now"
    subject = f"--{hold.kind} {quote(hold.name)} ({groups})"
    return f"A manual hold skips {subject} {how_long}: {hold.cause or 'no reason was given'}"


def time_left_text(hold: ListedHold, now: float) -> str:
    return f"for {format_duration(hold.until - now)} more"


def decision_text(digest: Digest) -> str:
    chosen: Sequence[str] = [f"{each.node_group_id} (+{each.node_count})" for each in digest.options]
    more = f" and {digest.other_options} more" if digest.other_options else ""
    verb = "in shadow mode, would have chosen" if digest.shadow else "chose"
    outcome = "" if digest.outcome == "matched" else f" ({digest.outcome})"
    return f"{verb} {', '.join(chosen) or 'nothing'}{more} of {plural(digest.offered, 'option')}{outcome}."


def placeholders_to_show(view: View, now: float) -> list[Placeholder]:
    """The open ones, and then the last few that ended within a day."""
    ended = sorted((each for each in view.memory.placeholders if each.result), key=lambda each: -each.ended)
    recent = (each for each in ended[:_MOST_ENDED_PLACEHOLDERS] if now - each.ended < DAY)
    return [*view.memory.open_placeholders, *recent]


def placeholder_text(placeholder: Placeholder, now: float) -> str:
    if placeholder.result is None:
        return f"Placeholder {placeholder.name} is open. {placeholder.why}"
    ended = f"ended as {placeholder.result} {format_duration(max(0, now - placeholder.ended))} ago"
    return f"Placeholder {placeholder.name} {ended}. {placeholder.why} {placeholder.detail}"


def left_out_lines(state: State) -> Iterator[str]:
    if state.left_out:
        yield f"To fit its ConfigMap, the state leaves out: {'; '.join(state.left_out)}."
    if unread := unread_text(state):
        yield f"The state {unread}."


def unread_text(state: State) -> str:
    unread = [str(each) for each in state.unknown if each.flaw]
    count, examples = plural(len(unread), "item"), some_of(unread, 2, "; ")
    return f"has {count} that this release cannot read, and passes over ({examples})" if unread else ""


def _amount(number: float) -> str:
    return f"{number:,.2f}" if number >= 0.005 else "under 0.01"
