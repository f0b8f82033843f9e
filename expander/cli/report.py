"""`report`: what ran, what it cost, and what was saved."""

import json
from itertools import dropwhile
from typing import Any

import click

from expander.cli.cluster import Cluster, warn
from expander.cli.live import current_view, problem_of_the_state, read_live
from expander.cli.options import format_flag, reader_flags
from expander.cli.table import print_table
from expander.core.formats.report import ReportJson, UsageJson, amount, report_csv, report_json, tier_label
from expander.core.memory.timing import REPORT_DAYS


@click.command()
@click.option(
    "--days", type=click.IntRange(1, REPORT_DAYS), default=30, show_default=True, help="In UTC, with today."
)
@format_flag("text", "json", "csv")
@reader_flags
def report(days: int, output_format: str, **flags: Any) -> None:
    """Show node-hours and money by tier and by day, what outages cost, and what moving back saved."""
    cluster = Cluster(**flags)
    if problem := problem_of_the_state(cluster):
        warn(problem)
    view = current_view(cluster, read_live(cluster))
    figures = report_json(view.memory.books.series, days, view.now)
    if output_format == "json":
        click.echo(json.dumps(figures, indent=2))
    elif output_format == "csv":
        click.echo(report_csv(figures), nl=False)
    else:
        _print(figures)


def _print(figures: ReportJson) -> None:
    click.echo("\n".join([f"From {figures['since']} to {figures['until']}.", *figures["sentences"]]))
    if not figures["tiers"]:
        return
    by_tier = ([tier_label(name), *_cells(usage)] for name, usage in figures["tiers"].items())
    click.echo()
    print_table([["TIER", "NODE-HOURS", "COST"], *by_tier])

    rows = [["DAY", "NODE-HOURS", "COST", "SPOT", "OUTAGES", "SAVED", "RESTARTS", "WASTED", "UNKNOWN"]]
    for day in dropwhile(lambda day: not day["total"], figures["days"]):
        unknown = f"{day['unknownHours']:.1f} h" if day["unknownHours"] >= 0.1 else "-"
        spot = "?" if day["spotShare"] is None else f"{day['spotShare']:.0%}"
        wasted = "?" if day["wastedNodeHours"] is None else f"{amount(day['wastedNodeHours'])} h"
        restarts = "?" if day["restartedPods"] is None else str(day["restartedPods"])
        extras = (_money_or_hours(day["outages"]), _money_or_hours(day["savedByMovingBack"]), restarts)
        rows.append([day["day"], *_cells(day["total"]), spot, *extras, wasted, unknown])
    click.echo()
    print_table(rows)


def _cells(usage: UsageJson | None) -> list[str]:
    if usage is None:
        return ["?", "?"]
    return [amount(usage["nodeHours"]), "?" if usage["cost"] is None else amount(usage["cost"])]


def _money_or_hours(usage: UsageJson | None) -> str:
    hours, money = _cells(usage)
    if usage is None or usage["cost"] is not None:
        return money
    return f"{hours} h" if usage["nodeHours"] else "-"
