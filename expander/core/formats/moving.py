"""How moving back stands. The page, `status`, the events and the metrics all read this."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from expander.core.books.brake import brake_of
from expander.core.books.rates import BetterTier
from expander.core.formats.report import amount
from expander.core.holds.view import View
from expander.core.memory.round import Findings, Phase, Stay
from expander.core.memory.series import Usage
from expander.core.memory.timing import HOUR
from expander.core.moving.pauses import usable_groups, why_busy, why_paused, why_unsteady
from expander.core.moving.setbacks import standing_setback
from expander.core.moving.sources import sources_of
from expander.core.placeholders.groups import expects_nodes, room_in
from expander.core.placeholders.labels import NoSelector, selector_for
from expander.core.placeholders.planning import reserve_for
from expander.core.plan.steps import was_refused
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural

_MOST_SELECTORS_TRIED = 3


def findings_of(view: View) -> Findings:
    """The last survey, for as long as there are nodes that it can be about."""
    return view.memory.findings if sources_of(view).nodes else Findings()


def staying_nodes(view: View) -> dict[str, int]:
    sources = sources_of(view)
    return {g: min(nodes, sources[g].nodes) for g, nodes in findings_of(view).staying.items() if g in sources}


def nodes_to_move(view: View) -> int:
    return sources_of(view).nodes - sum(staying_nodes(view).values())


def progress_text(view: View) -> str:
    """What is moving, in one line. Empty if no node is left to move."""
    if not (nodes := nodes_to_move(view)):
        return ""
    opened = view.memory.open_placeholders
    ordered, kept = (sum(each.pods for each in opened if each.kind == kind) for kind in ("move-back", "keep"))
    candidates = min(nodes, sources_of(view).candidates)
    doing = {
        Phase.ORDERING: f" Room is on order: {plural(ordered, 'node')}.",
        Phase.READY: f" Room is kept on {plural(kept, 'node')}, and scale-down has yet to look at it.",
        Phase.DRAINING: f" Scale-down will drain {candidates} of them when its unneeded time is up.",
    }
    now_doing = doing.get(view.memory.round.phase, "") if ordered or kept else ""
    return f"{plural(nodes, 'node')} {'is' if nodes == 1 else 'are'} left to move back.{now_doing}"


def moving_text(view: View, now: float) -> str:
    """What is moving, or why it waits, or else what stays."""
    waits = why_it_waits(view, now)
    return progress_text(view) + (waits and f" Moving back waits. {waits}") or next(
        iter(stay_lines(view)), ""
    )


def stay_sentences(stays: Sequence[Stay]) -> Iterator[str]:
    for node, its in groupby(stays, key=lambda each: each.node):
        yield f"{node} stays: " + " Also, ".join(f"{each.cause}. {each.cure}".strip() for each in its)


def stay_lines(view: View) -> list[str]:
    """How many nodes cannot move and what that costs, and then a sentence for each of the first few."""
    staying, best, extra = staying_nodes(view), BetterTier(view, view.top.best_rank), Usage()
    for group, nodes in staying.items():
        extra = extra.plus(best.extra(group, nodes), HOUR)
    count = sum(staying.values())
    costs = (
        f", which costs {amount(24 * extra.money)} a day more than the best tier" if extra.money > 0 else ""
    )
    total = f"{plural(count, 'node')} cannot move now{costs}."
    return [total, *stay_sentences(findings_of(view).stays)] if count else []


def why_it_waits(view: View, now: float) -> str:
    """Empty unless there are nodes to move, and none is on its way."""
    settings, memory = view.ranking.policy.move_back, view.memory
    if settings is None or not nodes_to_move(view):
        return ""
    if why := why_paused(view, settings, now) or memory.findings.trouble:
        return why
    if any(each.kind in ("move-back", "keep") for each in memory.open_placeholders):
        return ""
    if (setback := standing_setback(view, memory.look)) and now < setback.retry_at:
        return f"{setback.cause} The next try is at {time_text(setback.retry_at)}."
    if was_refused(view, now):
        return "The cluster refused the last placeholder."
    if (brake := brake_of(memory, now)).left(for_room=True) < reserve_for("move-back", view):
        return brake.why_on or f"{brake.text} The rest is for hedges."
    if expects_nodes(view, sources_of(view), now):
        return "The groups that it moves from are still growing."
    better = next(iter(sources_of(view).by_better_groups(view.top)), ())
    usable = usable_groups(view, settings, better, now)[:_MOST_SELECTORS_TRIED]
    lacks = [
        each.why for each in (selector_for(group, view) for group in usable) if isinstance(each, NoSelector)
    ]
    if lacks and len(lacks) == len(usable):
        return lacks[0]
    unsteady = (why_unsteady(view, settings, group, now) for group in better if not why_busy(view, group))
    return next(filter(None, unsteady), "") or next(
        filter(None, (why_busy(view, group) for group in better)), ""
    )


def is_due(view: View, now: float) -> bool:
    """Nodes should be moving: a better group could grow, and neither a person nor a window is against it."""
    settings, tiers = view.ranking.policy.move_back, view.top
    if settings is None or not nodes_to_move(view) or why_paused(view, settings, now):
        return False
    better = sources_of(view).better_groups(tiers)
    return any(not tiers.hold_on(group) and room_in(view, tiers, group) for group in better)
