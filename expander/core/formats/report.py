"""The report: what ran and what was saved, as JSON, in sentences and as CSV. The command and the page share it."""

import csv
import io
import re
from collections.abc import Iterator
from functools import reduce
from typing import TypedDict, TypeVar

from expander.core.memory.series import Period, Series, Usage, between
from expander.core.memory.timing import DAY, HOUR, LONGEST_UNSAVED
from expander.core.syntax.durations import time_text
from expander.core.syntax.text import plural, printable

T = TypeVar("T")

_BEFORE_A_FORMULA = re.compile(r'[,;|]["\s]*(?=[-=+@])')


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
    """Fallback nodes. The cost is the difference to as many CPUs of the best tier."""
    savedByMovingBack: UsageJson | None
    """Drained nodes. The cost is what they would have cost, less the nodes that were bought for them."""
    belowAnOpenTier: UsageJson | None
    """Nodes that could have moved to an open tier. The cost is the difference."""
    wastedNodeHours: float | None
    """By placeholders."""
    restartedPods: int | None
    """By moving back."""


class DayJson(PeriodJson):
    day: str


class ReportJson(PeriodJson):
    since: str
    """No earlier than the install."""
    until: str
    sentences: list[str]
    days: list[DayJson]
    """In UTC, oldest first."""


def report_json(series: Series, count: int, now: float) -> ReportJson:
    until = known_until(series, now)
    installed_at = next((each.start for each in series if each.seen), until)
    since = max(until // DAY * DAY - (count - 1) * DAY, installed_at)
    days = range(int(since // DAY) * DAY, int(until) + 1, DAY)
    whole = _period(between(series, since, until))
    return {
        "since": time_text(since),
        "until": time_text(until),
        **whole,
        "sentences": list(_sentences(whole)),
        "days": [
            {"day": time_text(day)[:10], **_period(between(series, max(since, day), min(until, day + DAY)))}
            for day in days
        ],
    }


def known_until(series: Series, now: float) -> float:
    """The time up to which figures are given. What is only not stored yet is not unknown."""
    return series[-1].end if series and now - series[-1].end < LONGEST_UNSAVED else now


def report_csv(report: ReportJson) -> str:
    """A row for each day. A cell is empty where nothing is known."""
    tiers = list(report["tiers"] or ())
    # A user's name must start no cell, whatever a spreadsheet takes for the separator: it could be a formula.
    labels = (_BEFORE_A_FORMULA.sub(r"\g<0>'", printable(tier_label(name))) for name in tiers)
    names = ["total", "outages", "saved by moving back", "below an open tier"]
    names += [f"tier {label}" for label in labels]
    out = io.StringIO()
    rows = csv.writer(out, lineterminator="\n")
    headings = (f"{name} {unit}" for name in names for unit in ("node-hours", "cost"))
    rows.writerow(["day", "unknown hours", "spot share", "wasted node-hours", *headings, "restarted pods"])
    for day in report["days"]:
        nothing = None if day["tiers"] is None else _usage(Usage())
        usages = [day["total"], day["outages"], day["savedByMovingBack"], day["belowAnOpenTier"]]
        usages += [(day["tiers"] or {}).get(name, nothing) for name in tiers]
        row: list[object] = [day["day"], day["unknownHours"], day["spotShare"], day["wastedNodeHours"]]
        for usage in usages:
            row += [usage["nodeHours"], usage["cost"]] if usage else [None, None]
        rows.writerow([*row, day["restartedPods"]])
    return out.getvalue()


def amount(number: float) -> str:
    """Node-hours or money, as the page and every command write them."""
    return "under 0.01" if 0 < number < 0.005 else f"{number:,.2f}"


def tier_label(name: str) -> str:
    return f"priority {name}" if name.lstrip("-").isdecimal() else name or "(none)"


def _period(period: Period) -> PeriodJson:
    def known(value: T) -> T | None:
        return value if period.seen else None

    total = reduce(Usage.plus, period.tiers.values(), Usage())
    labelled = total.seconds - period.unlabelled_seconds
    return {
        "unknownHours": round(max(0, period.end - period.start - period.seen) / HOUR, 2),
        "total": known(_usage(total)),
        "tiers": known({name: _usage(each) for name, each in period.tiers.items()}),
        "spotShare": round(min(1, period.spot_seconds / labelled), 4) if labelled >= 1 else None,
        "outages": known(_usage(period.fallback_extra)),
        "savedByMovingBack": known(_usage(period.moved)),
        "belowAnOpenTier": known(_usage(period.below_an_open_tier)),
        "wastedNodeHours": known(round(period.wasted / HOUR, 4)),
        "restartedPods": known(period.restarted),
    }


def _usage(usage: Usage) -> UsageJson:
    return {
        "nodeHours": round(usage.seconds / HOUR, 4),
        "unpricedNodeHours": round((usage.seconds - usage.priced_seconds) / HOUR, 4),
        "cost": round(usage.money, 4) if usage.priced_seconds or usage.money else None,
    }


def _sentences(period: PeriodJson) -> Iterator[str]:
    def hours(usage: UsageJson) -> str:
        return f"{amount(usage['nodeHours'])} node-hours"

    def money(usage: UsageJson, template: str) -> str:
        unpriced = f" {amount(rest)} of them have no price." if (rest := usage["unpricedNodeHours"]) else ""
        return "" if usage["cost"] is None else " " + template.format(amount(usage["cost"])) + unpriced

    if (total := period["total"]) is None:
        yield "No replica saw any of this time, so nothing is known of it."
        return
    spot = "" if period["spotShare"] is None else f", {period['spotShare']:.0%} of them on spot"
    cost = money(total, "They cost {}.") or (" They have no prices." if total["nodeHours"] else "")
    yield f"Nodes ran for {hours(total)}{spot}.{cost}"
    if (outages := period["outages"]) and outages["nodeHours"]:
        extra = money(outages, "They cost {} more than as many CPUs of the best tier's cheapest group.")
        yield f"Nodes that were bought while a better tier could not grow ran for {hours(outages)}.{extra}"
    if (moved := period["savedByMovingBack"]) and (moved["nodeHours"] or moved["cost"]):
        saved = money(moved, "Less every node that was bought for their pods, that has saved {} so far.")
        restarted = f" It restarted {plural(period['restartedPods'] or 0, 'pod')}."
        yield f"Moving back spared {hours(moved)} of lower tiers.{saved}{restarted}"
    if (below := period["belowAnOpenTier"]) and below["nodeHours"]:
        gain = money(
            below, "There they would have cost {} less, which is the most that moving them could save."
        )
        yield f"Nodes whose pods might fit a better tier ran for {hours(below)} while it was open.{gain}"
    if wasted := period["wastedNodeHours"]:
        yield f"Placeholders wasted {amount(wasted)} node-hours, which are part of the total."
    if period["unknownHours"] >= 0.1:
        yield f"No replica saw {period['unknownHours']:,.1f} hours of this time. They are left out, and not counted as zero."
