"""How things stand now, in a few sentences. The page, `status` and the state's summary all start with them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, TypedDict

from expander.core.books.outages import best_tier, going_on, latest_outage
from expander.core.formats.moving import moving_text, nodes_to_move
from expander.core.formats.report import amount, known_until
from expander.core.holds.balancing import Balancing
from expander.core.holds.class_state import ClassState
from expander.core.holds.view import View
from expander.core.memory.outage import Outage
from expander.core.memory.series import Period, between
from expander.core.memory.timing import DAY, HOUR
from expander.core.placeholders.own_order import failure_of
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, shorten, some_of

Tone = Literal["warn", "info", "good", "plain"]

_MOST_NAMED = 4


class StoryJson(TypedDict):
    tone: Tone
    """It is plain if nothing has happened."""
    sentences: list[str]
    """The first is the headline: what is true now, and where the next scale-up goes."""


def story(view: View, now: float) -> StoryJson:
    tiers, outage = view.top, latest_outage(view)
    is_closed = bool(tiers.groups_by_rank) and tiers.open_rank != tiers.best_rank
    is_out = is_closed and any(_is_failed(view, group) for group in tiers.best_groups)
    if outage and not is_out and now > (outage.back_at or outage.failed_at) + DAY:
        outage = None
    troubles = list(_troubles(view, set(tiers.best_groups if is_out and going_on(view) else ())))
    if outage and outage.back_at is not None and (is_closed or troubles or view.status is None):
        outage = None  # it is over, and explains nothing of what is wrong now
    tone, headline = _closed(view, is_out) if is_closed else _open(view, outage, troubles)
    moving = "" if is_closed else moving_text(view, now)
    sentences = [
        headline,
        moving,
        outage_text(outage) if outage else "",
        " ".join(each for each in troubles if each not in headline),
        _balancing_text(view),
        _still_running(view) if (outage or is_closed) and not moving else "",
    ]
    tone = "info" if tone == "plain" and nodes_to_move(view) else tone
    return {"tone": tone, "sentences": list(filter(None, sentences))}


def outage_text(outage: Outage) -> str:
    """It follows from the record alone, so it never changes once the outage has ended."""
    groups, since = _names(outage.groups, outage.group_count), time_text(outage.since)
    largest = sorted(outage.went_to.items(), key=lambda each: (-each[1], each[0]))
    went_to = some_of([f"{group} (+{nodes})" for group, nodes in largest], 3)
    return (
        f"From {since} on, {groups} failed: {outage.cause.rstrip('.')}."
        + (f" Scale-ups went to {went_to}." if went_to else "")
        + (f" Capacity returned at {time_text(outage.back_at)}." if outage.back_at is not None else "")
    )


def fallback_lines(view: View, now: float) -> Iterator[str]:
    yield _still_running(view) or "No fallback node runs."
    day = last_day(view, now)
    (seconds, priced, money), extra = day.fallback, day.fallback_extra.money
    if seconds:
        yield f"In the 24 hours to {time_text(day.end)}, fallback nodes ran for {amount(seconds / HOUR)} node-hours."
    if money:
        more = f", which is {amount(extra)} more than on the best tier" if extra > 0 else ""
        rest = f" {amount((seconds - priced) / HOUR)} of the node-hours have no price." * (priced < seconds)
        yield f"They cost {amount(money)}{more}.{rest}"


def last_day(view: View, now: float) -> Period:
    """As far as fallback nodes ran in it."""
    series = view.memory.books.series
    until = known_until(series, now)
    return between([each for each in series if each.fallback.seconds], until - DAY, until)


def _closed(view: View, is_out: bool) -> tuple[Tone, str]:
    """Like `_open`, it speaks of pods that fit every group and belong to no workload."""
    tiers, groups = view.top, view.top.best_groups
    held = [group for group in groups if tiers.hold_on(group)]
    trials = [trial.group for group in held if (trial := tiers.standing(group).trial)]
    probes = (p for p in view.memory.open_placeholders if p.kind == "probe" and p.group in held)
    trials += [probe.group for probe in probes if not failure_of(view, probe, view.now)]
    if not is_out:
        why = "is held by hand" + " or full" * (len(held) < len(groups)) if held else "has no room"
    elif trials:
        why = f"is on trial, and waits for a node of {shorten(trials[0], 200)}"
    else:
        why = "is out" if held else "is out: the autoscaler does not offer its groups"
    if tiers.open_rank is None:
        goes = "No group is open, so held groups are still tried, as a last resort."
    else:
        goes = f"New nodes go to {tiers.ladder.tier_at(tiers.open_rank) or 'groups in no tier'}."
    return "warn", f"{tier[0].upper()}{tier[1:]} {why}. {goes}" if (tier := best_tier(view)) else goes


def _open(view: View, outage: Outage | None, troubles: Sequence[str]) -> tuple[Tone, str]:
    tiers, best = view.top, best_tier(view)
    tier, goes = (
        best[:1].upper() + best[1:],
        f" New nodes go to {best}." if best and tiers.best_groups else "",
    )
    states = {tiers.standing(group).state for group in filter(tiers.is_open, tiers.best_groups)}
    if outage and view.status is None:
        return "warn", f"{tier} failed. Without the autoscaler's status, it is unknown how it stands.{goes}"
    if states == {ClassState.ON_TRIAL} or (outage and outage.back_at is None and not troubles):
        trial = f"The next scale-up goes to {best}, as a trial."
        return "info", f"{tier} has had no new node since it failed. {trial}"
    if troubles:
        return "warn", troubles[0] + goes
    if outage and (view.memory.books.fallback.running or nodes_to_move(view)):
        return "info", f"{tier} has capacity again, but not all work is back.{goes}"
    if outage:
        return "good", f"{tier} has capacity again{', and the work is back' * bool(outage.went_to)}.{goes}"
    return "plain", goes and f"New nodes go to {best}, which is the best one."


def _balancing_text(view: View) -> str:
    tiers = view.top
    offered = [group for group in tiers.best_groups if not tiers.obstacle(group)]
    if tiers.open_rank != tiers.best_rank or not (silent := Balancing(view, offered, view.now).silent):
        return ""
    return (
        f"The autoscaler's balancing also orders from what is held: {_names(silent, len(silent))}."
        " Without placeholders, an order that would go there whole is sent to the next tier."
    )


def _troubles(view: View, told: Collection[str]) -> Iterator[str]:
    """Without the failures that the outage explains. A manual hold does not hide a failure."""
    groups, status = [group for group in view.groups if not view.ranking.barred(group)], view.status or {}
    failures = {
        g: failure for g in groups if g in status and g not in told and (failure := status[g].failure)
    }
    held = set(view.failed).union(
        *(each.members[name] for each in set(view.ladders.values()) for name in each.class_holds)
    )
    by_hand = list(filter(view.is_held_by_hand, groups))
    held.difference_update(told, failures, by_hand)
    if failures:
        yield f"{_are(list(failures))} failing."
        first, failure = next(iter(failures.items()))
        yield f"The autoscaler reports for {shorten(first, 200)}: {shorten(failure, 300).rstrip('.')}."
    if held_groups := [group for group in groups if group in held]:
        yield f"{_are(held_groups)} held after a failure."
    if by_hand:
        yield f"{_are(by_hand)} held by hand."


def _is_failed(view: View, group: str) -> bool:
    """It is failing, or is held for a failure. A manual hold would keep it out anyway."""
    status = (view.status or {}).get(group)
    return not view.is_held_by_hand(group) and bool(view.top.hold_on(group) or (status and status.failure))


def _still_running(view: View) -> str:
    if view.status is None:
        return "Without the autoscaler's status, it is unknown how many fallback nodes run."
    fallback = view.memory.books.fallback.running
    total, where = sum(fallback.values()), [f"{n} in {group}" for group, n in sorted(fallback.items())]
    is_booting = any(view.memory.past(group).progress.orders for group in fallback)
    runs = ", with those on order" if is_booting else " still runs" if total == 1 else " still run"
    could_move = view.top.open_rank == view.top.best_rank and not view.ranking.policy.move_back
    stay = " Without `moveBack`, their work stays there until it ends." * could_move
    return f"{plural(total, 'fallback node')}{runs}: {some_of(where, 3)}.{stay}" if total else ""


def _names(groups: Sequence[str], count: int) -> str:
    named = [shorten(group, 200) for group in groups[:_MOST_NAMED]]
    *others, last = named + ([f"{count - len(named)} more"] if count > len(named) else []) or ["Some groups"]
    return f"{', '.join(others)} and {last}" if others else last


def _are(groups: Sequence[str]) -> str:
    return f"{_names(groups, len(groups))} {'is' if len(groups) == 1 else 'are'}"
