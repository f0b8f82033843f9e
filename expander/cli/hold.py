"""`hold`: skip some groups for a while."""

import json
from typing import Any

import click

from expander.cli.cluster import Cluster, warn
from expander.cli.options import format_flag, reader_flags
from expander.cli.status import hold_json
from expander.cli.steering import selected_groups, selection_flags, steer
from expander.core.formats.story import story
from expander.core.formats.summary import hold_text
from expander.core.holds.changes import after_hold
from expander.core.holds.listing import listed_holds
from expander.core.holds.view import View
from expander.core.memory.manual import MOVING_BACK, ManualHold, Selection
from expander.core.memory.timing import LONGEST_HOLD
from expander.core.syntax.durations import format_duration, parse_duration, time_text
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable

_LONGEST_REASON = 500
_WHAT_GOES_ON = "An open round lets its room go. The autoscaler's own scale-down goes on."


def _length(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None
    if not 1 <= seconds <= LONGEST_HOLD:
        raise click.BadParameter(f"a hold lasts from 1s to {format_duration(LONGEST_HOLD)}")
    return seconds


@click.command()
@selection_flags
@click.option("--move-back", "of_moving", is_flag=True, help="No group: pause moving back.")
@click.option("--for", "length", type=_length, required=True, metavar="DURATION", help="Such as 30m or 2h.")
@click.option("--reason", default="", metavar="TEXT", help="Shown in the event, the status and the page.")
@format_flag("text", "json")
@reader_flags
def hold(
    by_group: tuple[Selection, ...],
    by_class: tuple[Selection, ...],
    by_labels: tuple[Selection, ...],
    of_moving: bool,
    length: float,
    reason: str,
    output_format: str,
    **flags: Any,
) -> None:
    """Skip some groups for a while, unless nothing else can grow. Or pause moving back.

    It removes no node. Holding the same selection again replaces the earlier hold.
    """
    selections = by_group + by_class + by_labels
    if len(selections) + of_moving != 1:
        raise click.UsageError("give exactly one of --group, --class, --labels and --move-back")
    if len(reason) > _LONGEST_REASON:
        raise click.UsageError(f"--reason may have at most {_LONGEST_REASON} characters")

    selection = selections[0] if selections else MOVING_BACK

    def change(view: View, now: float) -> View:
        if selections:
            selected_groups(selection, view)
        return after_hold(view, ManualHold(selection, now, now + length, reason.strip()))

    view = steer(Cluster(**flags), change).after
    made = max((each for each in listed_holds(view) if each.is_manual), key=lambda each: each.since)
    if of_moving and view.policy and not view.policy.move_back:
        warn("the policy has no moveBack.")
    if output_format == "json":
        click.echo(json.dumps({"moveBackHold" if of_moving else "hold": hold_json(made)}, indent=2))
        return
    click.echo(printable(hold_text(made, f"for {format_duration(length)}, until {time_text(made.until)}")))
    for line in [_WHAT_GOES_ON] if of_moving else story(view, view.now)["sentences"]:
        click.echo(printable(line))
