"""Choosing among candidates by their tiers."""

from collections.abc import Mapping, Sequence
from itertools import islice
from math import inf
from random import Random

from expander.core.holds.hold import Hold
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.model.decision import Shortlist
from expander.core.model.request import Option, group_ids
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import shorten

_MOST_REASONS = 3
_MOST_UNEXPLAINED = 6


def first_open_tier(
    candidates: Shortlist, tiers: Tiers, now: float, rng: Random, *, only_listed_tiers: bool
) -> Shortlist:
    """The candidates of the first tier that has one, leaving out those held or over `upTo`."""
    if only_listed_tiers:
        candidates = _in_listed_tiers(candidates, tiers)
    candidates = candidates.drop_any("failover", lambda group: _held(tiers.hold_on(group), now))
    candidates = candidates.drop_any("upTo", tiers.over_cap)
    if not candidates or not tiers.ladder.tiers:
        return candidates

    best_rank = min(map(tiers.rank, group_ids(candidates.options)))
    best = tiers.ladder.tier_at(best_rank)

    def outranked(option: Option) -> str | None:
        rank = tiers.rank(option.node_group_id)
        if best is None or rank == best_rank:
            return None
        tier = tiers.ladder.tier_at(rank)
        if tier is None:
            return (
                "no pattern matches it at a priority that can win"
                if best.priority is not None
                else "it is in no tier"
            )
        return f"{tier} is below {best.name}"

    step = "tiers" if tiers.ladder.tiers[0].priority is None else "priority"
    candidates = candidates.narrow(step, outranked, "" if best else "none is in a tier, so all are kept")
    return _split(candidates, best_rank, tiers, rng) if best and best.split else candidates


def held_in_listed_tiers(candidates: Shortlist, tiers: Tiers) -> Shortlist:
    """For a workload that found no open tier, where each listed candidate is held or over `upTo`."""
    listed = _in_listed_tiers(candidates, tiers)
    return listed.drop_any("upTo", lambda group: None if tiers.hold_on(group) else tiers.over_cap(group))


def _held(hold: Hold | None, now: float) -> str | None:
    if hold is None:
        return None
    left, cause = format_duration(hold.until - now), shorten(hold.cause, 200)
    if hold.kind == "class":
        return f"class {hold.name} is held for another {left}, because of {hold.group}: {cause}"
    return f"held{' by hand' if hold.is_manual else ''} for another {left}: {cause}"


def _in_listed_tiers(candidates: Shortlist, tiers: Tiers) -> Shortlist:
    def unlisted(option: Option) -> str | None:
        return (
            None
            if tiers.class_of(option.node_group_id) is not None
            else "it is in none of the workload's tiers"
        )

    return candidates.narrow("wait", unlisted)


def last_resort(candidates: Shortlist, tiers: Tiers, view: View) -> Shortlist:
    """The groups with no hold of their own, from the lowest tier; else the one that failed longest ago."""
    groups = group_ids(candidates.options)
    own = {group: view.failed.get(group) or view.own_hold(group) for group in groups}
    # A group that is only held by hand has not failed at all.
    failed_at = {group: -inf if hold.is_manual else hold.last_failed for group, hold in own.items() if hold}
    lowest = max((tiers.rank(group) for group in groups if group not in failed_at), default=None)
    earliest = min(failed_at.values(), default=None)

    def objection(option: Option) -> str | None:
        group = option.node_group_id
        if (hold := own[group]) is None:
            return None if tiers.rank(group) == lowest else "a lower tier is the safer last resort"
        cause = shorten(hold.cause, 200)
        if lowest is not None:
            return f"it is held by hand: {cause}" if hold.is_manual else f"it has failed itself: {cause}"
        return None if failed_at[group] == earliest else f"it failed more recently than another: {cause}"

    return candidates.narrow("last-resort", objection, "every candidate is held or over its upTo")


def why_not_higher(chosen: Shortlist, offered: Sequence[str], tiers: Tiers) -> tuple[str, tuple[str, ...]]:
    """What kept out the groups of the tiers above the choice, best first, and a few for which nothing shows it."""
    rank = min(map(tiers.rank, group_ids(chosen.options)), default=0)
    if rank == 0:
        return "", ()
    higher: dict[int, list[str]] = {each: [] for each in tiers.groups_by_rank if each < rank}
    for group in offered:
        if tiers.rank(group) < rank and not tiers.ranking.barred(group):
            higher.setdefault(tiers.rank(group), []).append(group)
    dropped = {group: reason for step in chosen.steps for group, reason in step.dropped.items()}
    sentences, unexplained = [], list[str]()
    for each in sorted(higher)[:_MOST_REASONS]:
        groups = (*higher[each], *tiers.groups_by_rank.get(each, ()))
        reasons = _reasons(groups, dropped, tiers)
        unexplained += islice(
            (g for g in groups if not (g in dropped or tiers.obstacle(g))), _MOST_UNEXPLAINED
        )
        sentences.append(f"{tiers.ladder.tiers[each]} was passed over. {reasons}")
    return ". Then ".join(sentences), tuple(unexplained[:_MOST_UNEXPLAINED])


def fell_back(chosen: Shortlist, tiers: Tiers) -> bool:
    """Whether a tier above the choice, and below its `upTo`, lost a group to a hold or a failure."""
    rank = min(map(tiers.rank, group_ids(chosen.options)), default=0)
    if rank == 0:
        return False
    held = [group for step in chosen.steps if step.name == "failover" for group in step.dropped]
    failing = [group for group, status in (tiers.status or {}).items() if status.sign]
    return any(
        tiers.rank(group) < rank and not (tiers.over_cap(group) or tiers.ranking.barred(group))
        for group in (*held, *failing)
    )


def _reasons(groups: Sequence[str], dropped: Mapping[str, str], tiers: Tiers) -> str:
    """The first few that differ, each with one group."""
    by_reason: dict[str, str] = {}
    for group in groups:
        obstacle = tiers.obstacle(group)
        absence = f"not offered: {shorten(obstacle, 200)}" if obstacle else "not offered"
        by_reason.setdefault(dropped.get(group) or absence, group)
        if len(by_reason) == _MOST_REASONS:
            break
    return "; ".join(f"{shorten(group, 200)}: {reason}" for reason, group in by_reason.items())


def _split(candidates: Shortlist, rank: int, tiers: Tiers, rng: Random) -> Shortlist:
    present = set(map(tiers.class_of, group_ids(candidates.options)))
    weights = {
        name: weight for name, weight in (tiers.ladder.tiers[rank].split or {}).items() if name in present
    }
    if any(weights.values()):
        weights = {name: weight for name, weight in weights.items() if weight}
    if len(weights) == 1 or not any(weights.values()):
        chosen, why = next(iter(weights)), "no other class of the split has a candidate and a share"
    elif tiers.status is None:
        chosen, why = (
            rng.choices(list(weights), list(weights.values()))[0],
            "drawn by weight, for lack of a status",
        )
    else:
        targets = {name: tiers.nodes_in(rank, name) for name in weights}
        total, whole = sum(targets[name] for name in weights), sum(weights.values())
        chosen = max(weights, key=lambda name: (weights[name] * total - targets[name] * whole, weights[name]))
        why = f"it targets {targets[chosen]} of {total} nodes, and its share is {weights[chosen] / whole:.0%}"
    reason = f"the split goes to {chosen}: {why}"
    return candidates.narrow("split", lambda o: None if tiers.class_of(o.node_group_id) == chosen else reason)
