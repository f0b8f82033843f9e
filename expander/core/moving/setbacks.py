"""Room that scale-down did not use, though the survey found nothing against it. We cannot read the autoscaler's flags."""

from collections.abc import Sequence

from expander.core.holds.view import View
from expander.core.memory.look import Look
from expander.core.memory.round import Setback
from expander.core.memory.timing import DAY, cooldown
from expander.core.moving.sources import last_growth, nodes_of_from, sources_of
from expander.core.policy.policy import DEFAULT_WITHIN
from expander.core.survey.rules import Surveyed
from expander.core.survey.scale_down import LOCAL_DELAY
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, quote


def standing_setback(view: View, look: Look) -> Setback | None:
    """The latest, unless one of the nodes that it left has gone since."""
    setback = view.memory.round.setback
    return (
        setback
        if setback and (not look.nodes or _nodes_before(view, look, setback.at) >= setback.nodes)
        else None
    )


def not_set_back(nodes: Sequence[Surveyed], setback: Setback | None, now: float) -> Sequence[Surveyed]:
    """Nodes that came after it, and one of the others when it is time to try again."""
    if setback is None:
        return nodes
    left = [each for each in nodes if each.node.created < setback.at]
    retried = [left[setback.tries % len(left)]] if left and now >= setback.retry_at else []
    return [*(each for each in nodes if each.node.created >= setback.at), *retried]


def setback_now(view: View, now: float) -> Setback:
    """Each try waits twice as long as the last."""
    look, settings = view.memory.look, view.ranking.policy.move_back
    within = settings.within if settings else DEFAULT_WITHIN
    tries = 1 + (earlier.tries if (earlier := standing_setback(view, look)) else 0)
    wait = min(DAY, within * 2 ** min(tries, 20))
    return Setback(now, now + wait, tries, _nodes_before(view, look, now), _cause(view, within, now))


def _nodes_before(view: View, look: Look, time: float) -> int:
    return sum(node.created < time for node in nodes_of_from(view, look))


def _cause(view: View, within: float, now: float) -> str:
    if candidates := sources_of(view).candidates:
        grew_at, group = last_growth(view, view.groups)
        could = f"Scale-down could remove {plural(candidates, 'node')}, but does not."
        if now < grew_at + cooldown(within):
            return (
                f"{could} {quote(group)} grew at {time_text(grew_at)}, which stops all scale-down for a while unless"
                f" the autoscaler has {LOCAL_DELAY}=true."
            )
        return f"{could} Its unneeded time may be too long for `within`, or its drains may fail."
    # A threshold can be set on one group in the cloud, so it is named only where no pod explains the node.
    by_flags = [
        (each.node.name, blocker) for each in view.memory.look.demand.covered for blocker in each.by_flags
    ]
    named = [each for each in by_flags if each[1].pod] or by_flags
    by_flag = {blocker.flag: (node, blocker) for node, blocker in reversed(named)}
    causes = (
        f" {node} stays unless the autoscaler allows for this: {blocker.cause}. {blocker.cure}"
        for node, blocker in list(by_flag.values())[:2]
    )
    return "There was room, but no node became a candidate for scale-down." + (
        "".join(causes)
        or " No pod explains that: see the autoscaler's log, and the threshold of their group."
    )
