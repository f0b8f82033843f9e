"""Entering the time between two statuses in the days of the report."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.memory.accounts import Accounts
from expander.core.memory.days import Day, Usage
from expander.core.memory.timing import DAY, HOUR, REPORT_DAYS
from expander.core.syntax.text import shorten

_MOST_TIERS_IN_A_DAY = 12
_OTHER_TIERS = "(other tiers)"


class _Rates(NamedTuple):
    """For each second."""

    tiers: Mapping[str, Usage]
    spot: int
    unlabelled: int
    fallback: Usage
    moved: Usage
    below_an_open_tier: Usage


def with_usage(accounts: Accounts, before: View, now: float) -> Accounts:
    """Things stood as in `before` since its status was written. If that is stale, nobody knows how they stood."""
    if before.status is None:
        return accounts
    days, rates, saved = list(accounts.days), _rates(before), accounts.saved
    since = max(before.memory.written_at, days[-1].counted_until if days else 0)
    while since < now:
        start = since // DAY * DAY
        if not days or days[-1].start < start:
            days.append(Day(start, since, wasted_before=before.memory.accounts.wasted))
        until = min(now, start + DAY)
        days[-1] = _longer(days[-1], rates, since, until, accounts.wasted)
        saved, since = saved + max(0, rates.moved.money) * (until - since), until
    return replace(
        accounts, days=tuple(each for each in days if each.start > now - REPORT_DAYS * DAY), saved=saved
    )


def extra_over(tiers: Tiers, rank: int, nodes: Mapping[str, int]) -> Usage:
    """What those nodes cost in an hour above as many CPUs of the tier's cheapest group."""
    ranking, total = tiers.ranking, Usage()
    if not nodes:
        return total
    better = [
        (g, float(p))
        for g in tiers.groups_by_rank.get(rank, ())
        if (p := ranking.hourly_price(g)) is not None
    ]

    def cpus(group: str) -> float:
        return float(node.capacity.get("cpu", 0)) if (node := ranking.nodes.get(group)) else 0

    for_a_node = min((price for _, price in better), default=None)
    for_a_cpu = min((price / cpus(group) for group, price in better if cpus(group)), default=None)
    for group, count in nodes.items():
        there = for_a_cpu * cpus(group) if for_a_cpu is not None and cpus(group) else for_a_node
        price = ranking.hourly_price(group)
        total = total.plus(
            Usage(1) if price is None or there is None else Usage(1, 1, float(price) - there), count
        )
    return total


def _rates(view: View) -> _Rates:
    tiers, status, memory, nodes = view.top, view.status or {}, view.memory, view.ranking.nodes
    running = {group: each.registered for group, each in status.items() if each.registered}
    by_rank: dict[int, list[float]] = {}
    for group, count in running.items():
        price, sums = view.ranking.hourly_price(group), by_rank.setdefault(tiers.rank(group), [0, 0, 0])
        sums[0] += count
        if price is not None:
            sums[1:] = sums[1] + count, sums[2] + count * float(price) / HOUR
    by_tier = _by_name(tiers, ((rank, Usage(*sums)) for rank, sums in sorted(by_rank.items())))
    spot = sum(count for group, count in running.items() if group in nodes and view.ranking.is_spot(group))

    def extra(rank: int, counts: Mapping[str, int]) -> Usage:
        usage = extra_over(tiers, rank, {group: count for group, count in counts.items() if count > 0})
        return usage._replace(money=usage.money / HOUR)

    fallback = {group: min(count, running.get(group, 0)) for group, count in memory.ledger.fallback.items()}
    open_rank = tiers.open_rank
    below = {
        group: count - status[group].min_size
        for group, count in running.items()
        if open_rank is not None and open_rank < tiers.rank(group) < len(tiers.ladder.tiers)
    }
    return _Rates(
        by_tier,
        spot,
        sum(count for group, count in running.items() if group not in nodes),
        extra(tiers.best_rank, fallback),
        extra(tiers.best_rank, _moved_away(view, running)),
        extra(open_rank or 0, below),
    )


def _moved_away(view: View, running: Mapping[str, int]) -> dict[str, int]:
    """No more than run in better tiers now, since the work may have ended or be Pending."""
    accounts, tiers, away = view.memory.accounts, view.top, dict[str, int]()
    for group, moved in accounts.moved.items():
        if (nodes := moved - accounts.came_back.get(group, 0)) > 0 and group in (view.status or {}):
            rank = tiers.rank(group) + bool(tiers.over_cap(group)) * len(tiers.ladder.tiers)
            better = sum(
                n for other, n in running.items() if tiers.rank(other) <= rank and other not in accounts.moved
            )
            away[group] = min(nodes, better - sum(away.values()))
    return away


def _by_name(tiers: Tiers, usages: Iterable[tuple[int, Usage]]) -> dict[str, Usage]:
    named: dict[str, Usage] = {}
    for rank, usage in usages:
        name = shorten(tier.name, 60) if (tier := tiers.ladder.tier_at(rank)) else ""
        named[name] = named.get(name, Usage()).plus(usage)
    return named


def _longer(day: Day, rates: _Rates, since: float, until: float, wasted: float) -> Day:
    seconds, tiers = until - since, dict(day.tiers)
    for name, rate in rates.tiers.items():
        key = name if name in tiers or len(tiers) < _MOST_TIERS_IN_A_DAY else _OTHER_TIERS
        tiers[key] = tiers.get(key, Usage()).plus(rate, seconds).rounded()
    return replace(
        day,
        counted_until=until,
        seen=round(day.seen + seconds, 3),
        tiers=tiers,
        spot_seconds=round(day.spot_seconds + rates.spot * seconds, 1),
        unlabelled_seconds=round(day.unlabelled_seconds + rates.unlabelled * seconds, 1),
        wasted=max(day.wasted, wasted - day.wasted_before),
        fallback=day.fallback.plus(rates.fallback, seconds).rounded(),
        moved=day.moved.plus(rates.moved, seconds).rounded(),
        below_an_open_tier=day.below_an_open_tier.plus(rates.below_an_open_tier, seconds).rounded(),
    )
