"""How things stand, as one story. The page, `status` and the state's summary all start with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from expander.core.books.outages import latest_outage
from expander.core.formats.moving import progress_text
from expander.core.formats.report import known_until
from expander.core.holds.balancing import Balancing
from expander.core.holds.view import View
from expander.core.memory.outage import MOST_GROUPS_NAMED, Outage
from expander.core.memory.series import Period, between
from expander.core.memory.timing import DAY, HOUR
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, shorten, some_of

Tone = Literal["warn", "info", "good", "plain"]


class Story(NamedTuple):
    tone: Tone
    """It is plain if nothing has happened."""
    sentences: list[str]
    """The first is the headline."""


def story(view: View, now: float) -> Story:
    outage = latest_outage(view)
    outage = outage if outage and _is_worth_telling(view, outage, now) else None
    troubles = list(_troubles(view, outage.groups if outage and outage.back_at is None else ()))
    if outage is None:
        return Story("warn" if troubles else "plain", [*troubles, *where_nodes_go(view)])
    tone, headline = _headline(view, outage)
    sentences = [headline, *_course(outage), *troubles, *where_nodes_go(view), *_what_is_left(view)]
    sentences += _cost_lines(last_day(view, now))
    is_other_trouble = bool(troubles) and any(_troubles(view, outage.groups))
    return Story("warn" if is_other_trouble else tone, sentences)


def where_nodes_go(view: View) -> Iterator[str]:
    """Are we back on the best tier? Nothing, if there are no tiers."""
    tiers, rank = view.top, view.top.open_rank
    best = tiers.ladder.tier_at(tiers.best_rank)
    if best and tiers.groups_by_rank:
        if rank is None:
            yield "Every group is held, failing or full. Held groups are still tried, as a last resort."
        elif rank == tiers.best_rank:
            yield f"New nodes go to {best}, which is the best one."
            offered = [group for group in tiers.groups_by_rank[rank] if not tiers.obstacle(group)]
            if silent := Balancing(view, offered, view.now).silent:
                yield (
                    f"But the autoscaler's balancing also orders from what is held: {_names(silent, len(silent))}."
                    " Without placeholders, an order that would go there whole is sent to the next tier."
                )
        else:
            yield f"New nodes go to {tiers.ladder.tier_at(rank) or 'groups in no tier'}, and not to {best}."
            # A release does not open these groups, which would surprise without a word.
            if closed := [
                f"{group}, {shorten(obstacle, 120)}"
                for group in tiers.groups_by_rank[tiers.best_rank]
                if not tiers.hold_on(group) and (obstacle := tiers.obstacle(group))
            ]:
                yield f"Not held, but the autoscaler does not offer them: {some_of(closed, 3, '; ')}."


def fallback_lines(view: View, now: float) -> Iterator[str]:
    yield _still_running(view) or "No fallback node runs."
    yield from _cost_lines(last_day(view, now))


def last_day(view: View, now: float) -> Period:
    """As far as fallback nodes ran in it."""
    series = view.memory.books.series
    until = known_until(series, now)
    return between([each for each in series if each.fallback.seconds], until - DAY, until)


def _is_worth_telling(view: View, outage: Outage, now: float) -> bool:
    """Until a day after it was last felt."""
    is_closed = outage.back_at is None and view.top.open_rank != view.top.best_rank
    is_recent = now < (outage.back_at or outage.failed_at) + DAY
    return is_closed or is_recent or bool(outage.went_to and last_day(view, now).fallback.seconds)


def _headline(view: View, outage: Outage) -> tuple[Tone, str]:
    tier, tiers = outage.tier[:1].upper() + outage.tier[1:], view.top
    if outage.back_at is None:
        if view.status is None:
            return "warn", f"{tier} failed. Without the autoscaler's status, it is unknown how it stands now."
        if tiers.open_rank != tiers.best_rank and str(tiers.ladder.tier_at(tiers.best_rank)) == outage.tier:
            return "warn", f"{tier} is out."
        return "info", f"{tier} failed, and has had no new node since."
    if view.memory.books.fallback.running:
        return "info", f"{tier} has capacity again, but not all work is back."
    return "good", f"{tier} has capacity again{', and the work is back' if outage.went_to else ''}."


def _course(outage: Outage) -> Iterator[str]:
    groups = _names(outage.groups, outage.group_count)
    yield f"{groups} failed, from {time_text(outage.since)} on. The latest cause: {outage.cause.rstrip('.')}."
    if outage.went_to:
        largest = sorted(outage.went_to.items(), key=lambda each: (-each[1], each[0]))
        yield f"Scale-ups went to {some_of([f'{group} (+{nodes})' for group, nodes in largest], 3)}."
    if outage.back_at is not None:
        yield f"Capacity returned at {time_text(outage.back_at)}."


def _what_is_left(view: View) -> Iterator[str]:
    if not (running := _still_running(view)):
        return
    yield running
    if view.ranking.policy.move_back is None:
        yield "Without `moveBack`, their work stays there until it ends."
    elif progress := progress_text(view):
        yield progress


def _troubles(view: View, told: Iterable[str]) -> Iterator[str]:
    """Of the groups that the outage does not explain. A manual hold does not hide a failure."""
    tiers, is_told = view.top, set(told).__contains__
    groups = [group for group in view.groups if not view.ranking.barred(group)]
    in_a_held_class = set[str]().union(
        *(each.members[name] for each in set(view.ladders.values()) for name in each.class_holds)
    )
    own = {group: hold for group in groups if (hold := view.own_hold(group))}
    if by_hand := [group for group, hold in own.items() if hold.is_manual]:
        yield f"{_are(by_hand)} held by hand."
    by_rule = (g for g in groups if (not own[g].is_manual if g in own else g in in_a_held_class))
    if held := [group for group in by_rule if not is_told(group)]:
        yield f"{_are(held)} held."
    failures = {
        group: failure
        for group in groups
        if (status := (tiers.status or {}).get(group)) and (failure := status.failure) and not is_told(group)
    }
    if failures:
        first, failure = next(iter(failures.items()))
        yield f"{_are(list(failures))} failing."
        yield f"The autoscaler reports for {first}: {shorten(failure, 300).rstrip('.')}."


def _still_running(view: View) -> str:
    fallback = view.memory.books.fallback.running
    total, where = sum(fallback.values()), [f"{n} in {group}" for group, n in sorted(fallback.items())]
    runs = "runs" if total == 1 else "run"
    return f"{plural(total, 'fallback node')} still {runs}: {some_of(where, 3)}." if total else ""


def _cost_lines(day: Period) -> Iterator[str]:
    (seconds, priced, money), extra = day.fallback, day.fallback_extra.money
    if seconds:
        yield f"In the 24 hours to {time_text(day.end)}, fallback nodes ran for {_amount(seconds / HOUR)} node-hours."
    if money:
        more = f", which is {_amount(extra)} more than on the best tier" if extra > 0 else ""
        rest = (
            f" {_amount((seconds - priced) / HOUR)} of the node-hours have no price."
            if priced < seconds
            else ""
        )
        yield f"They cost {_amount(money)}{more}.{rest}"


def _names(groups: Sequence[str], count: int) -> str:
    named = [shorten(group, 200) for group in groups[:MOST_GROUPS_NAMED]]
    *others, last = named + ([f"{count - len(named)} more"] if count > len(named) else []) or ["Some groups"]
    return f"{', '.join(others)} and {last}" if others else last


def _are(groups: Sequence[str]) -> str:
    return f"{_names(groups, len(groups))} {'is' if len(groups) == 1 else 'are'}"


def _amount(number: float) -> str:
    return f"{number:,.2f}" if number >= 0.005 else "under 0.01"
