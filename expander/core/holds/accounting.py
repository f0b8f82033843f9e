"""Entering a status in the ledger. Nodes are counted when a target rises, so ties in a reply count for nothing."""

from collections.abc import Mapping

from msgspec.structs import replace

from expander.core.holds.tiers import Tiers
from expander.core.holds.usage import extra_over, with_usage
from expander.core.holds.view import View
from expander.core.memory.accounts import Accounts, with_moves
from expander.core.memory.history import History
from expander.core.memory.ledger import Ledger, Sample, thinned
from expander.core.memory.memory import MOST_VANISHED_GROUPS


def ledger_after(before: View, after: View) -> Ledger:
    """`after` is `before` with one more status."""
    ledger = after.memory.ledger
    if after.status is None or after.policy is None:
        return ledger
    fallback = {group: nodes for group, nodes in ledger.fallback.items() if group in after.status}
    ordered = dict(ledger.ordered)
    for group, change in _target_changes(before.memory.histories, after.memory.histories).items():
        if change > 0 and (_is_fallback(before, group) or _is_fallback(after, group)):
            fallback[group] = fallback.get(group, 0) + change
            ordered[group] = ordered.pop(group, 0) + change
        elif change < 0 and (left := fallback.pop(group, 0) + change) > 0:
            fallback[group] = left
    if fallback != ledger.fallback:
        ordered = dict(list(ordered.items())[-MOST_VANISHED_GROUPS:])
        ledger = replace(ledger, as_of=after.now, fallback=fallback, ordered=ordered)
    sample = _sample(after, fallback)
    if ledger.samples and ledger.samples[-1][1:] == sample[1:]:
        return ledger
    return replace(
        ledger, samples=thinned([*(each for each in ledger.samples if each.time != sample.time), sample])
    )


def accounts_after(before: View, after: View) -> Accounts:
    """Counts the nodes that went from a group of `from` while we kept room for their pods, and those that came back."""
    accounts = with_usage(after.memory.accounts, before, after.now)
    if not (accounts.moved or after.ranking.policy.move_back):
        return accounts
    changes = _target_changes(before.memory.histories, after.memory.histories)
    back = {
        group: min(moved, accounts.came_back.get(group, 0) + changes[group])
        for group, moved in accounts.moved.items()
        if changes.get(group, 0) > 0
    }
    accounts = replace(accounts, came_back={**accounts.came_back, **back}) if back else accounts
    if not any(each.kind == "keep" for each in after.memory.open_placeholders):
        return accounts
    moved = {group: -changes[group] for group in from_groups(before.top) if changes.get(group, 0) < 0}
    return with_moves(accounts, moved, after.now) if moved else accounts


def from_groups(tiers: Tiers) -> list[str]:
    """A class that is a tier holds only the groups that no better tier has taken, or has taken up to a limit."""
    settings = tiers.ranking.policy.move_back
    names = {each.name for each in settings.sources} if settings else set()
    untiered = names - {each.name for each in tiers.ladder.classes}
    return [
        group
        for group in tiers.status or ()
        if tiers.class_of(group) in names
        or any(
            tiers.ranking.is_in_class(group, name) for name in (names if tiers.over_cap(group) else untiered)
        )
    ]


def _target_changes(before: Mapping[str, History], after: Mapping[str, History]) -> dict[str, int]:
    changed = ((group, past) for group, past in after.items() if before.get(group, past) is not past)
    pairs = ((group, before[group].progress.seen, past.progress.seen) for group, past in changed)
    return {
        group: new.target - old.target
        for group, old, new in pairs
        if old and new and new.target != old.target
    }


def _is_fallback(view: View, group: str) -> bool:
    """A GPU group that grows while spot is well is below the best tier too, but it is no fallback."""
    return view.top.best_rank_in_trouble is not None and view.top.rank(group) > view.top.best_rank_in_trouble


def _sample(view: View, fallback: Mapping[str, int]) -> Sample:
    tiers, price_of = view.top, view.ranking.hourly_price
    nodes, held = [], []
    for rank, groups in tiers.groups_by_rank.items():
        tier = tiers.ladder.tier_at(rank)
        name = tier.name if tier else ""
        nodes.append((name, tiers.target_of(groups)))
        if any(map(tiers.hold_on, groups)):
            held.append(name)
    prices = {group: float(price) for group in fallback if (price := price_of(group)) is not None}
    priced = sum(fallback[group] for group in prices)
    hourly = sum(price * fallback[group] for group, price in prices.items())
    extra = float(extra_over(tiers, tiers.best_rank, fallback).money)
    total = sum(fallback.values())
    return Sample(
        view.now, tuple(nodes), tuple(held), total, total - priced, round(hourly, 6), round(extra, 6)
    )
