"""A decision in words. They follow from its digest and the memory, which are the same on every replica."""

from collections.abc import Iterable, Iterator

from expander.core.holds.hold import cause_of
from expander.core.memory.memory import Memory
from expander.core.memory.timing import LONGEST_LAG
from expander.core.model.decision import Placement
from expander.core.model.digest import Digest
from expander.core.syntax.text import plural, shorten, some_of

_OUTCOMES = {
    "no-match": "No tier matched",
    "no-config": "No configuration",
    "invalid-config": "Invalid configuration",
    "placeholder": "Placeholder",
    "wait": "Waiting",
    "error": "Internal error",
}


def decision_text(digest: Digest) -> str:
    chosen = [f"{each.node_group_id} (+{each.node_count})" for each in digest.options]
    more = f" and {digest.other_options} more" if digest.other_options else ""
    verb = "in shadow mode, would have chosen" if digest.shadow else "chose"
    outcome = "" if digest.outcome == "matched" else f" ({digest.outcome})"
    return f"{verb} {', '.join(chosen) or 'nothing'}{more} of {plural(digest.offered, 'option')}{outcome}."


def labels_of(digest: Digest, memory: Memory) -> list[str]:
    if "last-resort" in digest.steps:
        place = "Last resort"
    elif digest.fell_back or _failures_shown_later(digest, memory):
        place = "Failover"
    else:
        place = "Lower tier" if digest.left_best_tier else ""
    return list(filter(None, [_OUTCOMES.get(digest.outcome), place, "Shadow" * digest.shadow]))


def demand_text(digest: Digest) -> str:
    """The autoscaler grows one of the chosen groups, and they may need different numbers."""
    sizes = sorted({each.node_count for each in digest.options})
    nodes = f"{f'{sizes[0]} to ' if sizes[1:] else ''}{plural(sizes[-1], 'node')}" if sizes else "No node"
    pods = sum(each.count for each in digest.pods) + digest.other_pods
    namespaces = list(dict.fromkeys(each.namespace for each in digest.pods))
    return f"{nodes} for {plural(pods, 'pod')} in {some_of(namespaces, 2)}" if namespaces else nodes


def why_lower(digest: Digest, memory: Memory) -> str | None:
    """Why the choice is below the best tier, if it is."""
    if not (by_cause := _failures_shown_later(digest, memory)):
        return digest.left_best_tier
    shown = some_of([f"{some_of(groups, 3)}: {cause}" for cause, groups in by_cause.items()], 3, "; ")
    return f"{digest.left_best_tier}. The next status showed why. {shown}"


def _failures_shown_later(digest: Digest, memory: Memory) -> dict[str, list[str]]:
    """The missing groups of better tiers, by cause. The autoscaler calls before it writes their failure."""
    by_cause: dict[str, list[str]] = {}
    for group in digest.not_offered:
        past = memory.past(group)
        around = (each for each in past.failures if each.start - LONGEST_LAG <= digest.time <= each.end)
        if failure := next(around, None):
            by_cause.setdefault(shorten(cause_of(failure.sign, failure.cause, past), 200), []).append(group)
    return by_cause


def winning_rules(placements: Iterable[tuple[str, Placement]]) -> Iterator[str]:
    """A sentence for each rule that put a chosen group in its tier."""
    by_rule: dict[Placement, list[str]] = {}
    for group, placement in placements:
        by_rule.setdefault(placement, []).append(group)
    for placement, groups in by_rule.items():
        if (tier := placement.tier) is not None:
            where = f" ({placement.key} line {placement.line})".replace("( ", "(") if placement.line else ""
            kind = "priority" if tier.lstrip("-").isdigit() else "class"
            verb = "is" if len(groups) == 1 else "are"
            yield f"{some_of(groups, 2)} {verb} in {kind} {tier}, by {shorten(placement.rule, 150)}{where}."
