"""The report: what ran and what was saved, as JSON, in sentences and as CSV. The command and the page share it."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TypedDict

from expander.core.memory.days import Day, Usage
from expander.core.memory.timing import DAY, HOUR, MINUTE
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import printable

_LONGEST_UNSAVED = HOUR + 10 * MINUTE  # a quiet cluster writes its state once an hour


class UsageJson(TypedDict):
    nodeHours: float
    unpricedNodeHours: float
    cost: float | None
    """Of the node-hours that have a price. Null if none has."""


class PeriodJson(TypedDict):
    unknownHours: float
    """That no replica saw. The other figures leave them out, and are null if nothing was seen."""
    total: UsageJson | None
    tiers: dict[str, UsageJson] | None
    """Groups in no tier are under ""."""
    spotShare: float | None
    """Of the node-hours of groups whose labels are known."""
    outages: UsageJson | None
    """Fallback nodes. Like the next two, its cost is the difference to as many CPUs of the better tier."""
    savedByMovingBack: UsageJson | None
    belowAnOpenTier: UsageJson | None
    wastedNodeHours: float | None
    """By placeholders, at most."""


class DayJson(PeriodJson):
    day: str


class ReportJson(PeriodJson):
    since: str
    until: str
    sentences: list[str]
    days: list[DayJson]
    """In UTC, oldest first."""


def report_json(days: Sequence[Day], count: int, now: float) -> ReportJson:
    until = days[-1].counted_until if days and now - days[-1].counted_until < _LONGEST_UNSAVED else now
    starts = [until // DAY * DAY - n * DAY for n in reversed(range(count))]
    by_start = {start: [each for each in days if each.start == start] for start in starts}
    whole = _period([each for its in by_start.values() for each in its], until - starts[0])
    return {
        "since": time_text(starts[0]),
        "until": time_text(until),
        **whole,
        "sentences": list(_sentences(whole)),
        "days": [
            {"day": time_text(s)[:10], **_period(its, min(DAY, until - s))} for s, its in by_start.items()
        ],
    }


def report_csv(report: ReportJson) -> str:
    """A row for each day. A cell is empty where nothing is known."""
    parts = {
        "total": "total",
        "outages": "outages",
        "savedByMovingBack": "saved by moving back",
        "belowAnOpenTier": "below an open tier",
    }
    tiers = list(report["tiers"] or ())
    # Each heading with a user's name in it starts with a word of ours, so that no spreadsheet takes it for a formula.
    names = [*parts.values(), *(f"tier {printable(tier_label(name))}" for name in tiers)]
    out = io.StringIO()
    rows = csv.writer(out, lineterminator="\n")
    headings = (f"{name} {unit}" for name in names for unit in ("node-hours", "cost"))
    rows.writerow(["day", "unknown hours", "spot share", "wasted node-hours", *headings])
    for day in report["days"]:
        nothing = None if day["tiers"] is None else _usage(Usage())
        usages = [day["total"], day["outages"], day["savedByMovingBack"], day["belowAnOpenTier"]]
        usages += [(day["tiers"] or {}).get(name, nothing) for name in tiers]
        cells = (
            cell for each in usages for cell in ((each["nodeHours"], each["cost"]) if each else (None, None))
        )
        rows.writerow([day["day"], day["unknownHours"], day["spotShare"], day["wastedNodeHours"], *cells])
    return out.getvalue()


def tier_label(name: str) -> str:
    return f"priority {name}" if name.lstrip("-").isdecimal() else name or "(none)"


def _period(days: Sequence[Day], seconds: float) -> PeriodJson:
    def summed(usages: Iterator[Usage]) -> UsageJson | None:
        return _usage(reduce(Usage.plus, usages, Usage())) if days else None

    tiers: dict[str, Usage] = {}
    for name, usage in (each for day in reversed(days) for each in day.tiers.items()):
        tiers[name] = tiers.get(name, Usage()).plus(usage)
    labelled = sum(each.seconds for each in tiers.values()) - sum(day.unlabelled_seconds for day in days)
    return {
        "unknownHours": round(max(0, seconds - sum(day.seen for day in days)) / HOUR, 2),
        "total": summed(iter(tiers.values())),
        "tiers": {name: _usage(each) for name, each in tiers.items()} if days else None,
        "spotShare": round(min(1, sum(day.spot_seconds for day in days) / labelled), 4)
        if labelled >= 1
        else None,
        "outages": summed(day.fallback for day in days),
        "savedByMovingBack": summed(day.moved for day in days),
        "belowAnOpenTier": summed(day.below_an_open_tier for day in days),
        "wastedNodeHours": round(sum(day.wasted for day in days) / HOUR, 4) if days else None,
    }


def _usage(usage: Usage) -> UsageJson:
    return {
        "nodeHours": round(usage.seconds / HOUR, 4),
        "unpricedNodeHours": round((usage.seconds - usage.priced_seconds) / HOUR, 4),
        "cost": round(usage.money, 4) if usage.priced_seconds else None,
    }


def _sentences(period: PeriodJson) -> Iterator[str]:
    def hours(usage: UsageJson) -> str:
        return f"{usage['nodeHours']:,.1f} node-hours"

    def money(usage: UsageJson, template: str) -> str:
        unpriced = (
            f" {usage['unpricedNodeHours']:,.1f} of them have no price." if usage["unpricedNodeHours"] else ""
        )
        return "" if usage["cost"] is None else " " + template.format(f"{usage['cost']:,.2f}") + unpriced

    if (total := period["total"]) is None:
        yield "No replica saw any of this time, so nothing is known of it."
        return
    spot = "" if period["spotShare"] is None else f", {period['spotShare']:.0%} of them on spot"
    cost = money(total, "They cost {}.") or " They have no prices." * bool(total["nodeHours"])
    yield f"Nodes ran for {hours(total)}{spot}.{cost}"
    if (outages := period["outages"]) and outages["nodeHours"]:
        extra = money(outages, "They cost {} more than as many CPUs of the best tier's cheapest group.")
        yield f"Nodes that were bought while a better tier could not grow ran for {hours(outages)}.{extra}"
    if (moved := period["savedByMovingBack"]) and moved["nodeHours"]:
        saved = money(moved, "That saved {}, if the best tier's cheapest group took their work.")
        yield f"Moving back spared {hours(moved)} of lower tiers, compared with leaving those nodes where they were.{saved}"
    if (below := period["belowAnOpenTier"]) and below["nodeHours"]:
        gain = money(
            below, "On that tier they would have cost {} less, which is the most that moving them could save."
        )
        yield f"Nodes ran for {hours(below)} in a lower tier while a better one was open.{gain}"
    if wasted := period["wastedNodeHours"]:
        yield f"Placeholders wasted up to {wasted:,.1f} node-hours, which are part of the total."
    if period["unknownHours"] >= 0.1:
        yield f"No replica saw {period['unknownHours']:,.1f} hours of this time. They are left out, and not counted as zero."
