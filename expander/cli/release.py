"""`release`: end holds, both manual and automatic."""

import json
from typing import Any

import click

from expander.cli.cluster import Cluster
from expander.cli.options import format_flag, reader_flags
from expander.cli.status import hold_json
from expander.cli.steering import selected_groups, selection_flags, steer
from expander.core.formats.moving import why_it_waits
from expander.core.formats.story import story
from expander.core.formats.summary import hold_text, time_left_text
from expander.core.holds.changes import after_release
from expander.core.holds.listing import listed_holds
from expander.core.holds.view import View
from expander.core.memory.manual import MOVING_BACK, Selection
from expander.core.moving.pauses import hold_on_moving
from expander.core.syntax.text import printable, some_of


@click.command()
@selection_flags
@click.option("--all", "everything", is_flag=True, help="Every group. A hold on moving back stays.")
@click.option("--move-back", "of_moving", is_flag=True, help="No group: let moving back go on.")
@format_flag("text", "json")
@reader_flags
def release(
    by_group: tuple[Selection, ...],
    by_class: tuple[Selection, ...],
    by_labels: tuple[Selection, ...],
    everything: bool,
    of_moving: bool,
    output_format: str,
    **flags: Any,
) -> None:
    """End the holds on some groups, both manual and automatic.

    Their failures so far are set aside. A new failure holds them again.
    """
    selections = by_group + by_class + by_labels
    if len(selections) + everything + of_moving != 1:
        raise click.UsageError("give exactly one of --group, --class, --labels, --all and --move-back")
    if of_moving:
        _release_moving(Cluster(**flags), output_format)
        return

    def change(view: View, now: float) -> View:
        return _released(view, selections[0], now) if selections else after_release(view, None, now)

    before, after = steer(Cluster(**flags), change)
    left = listed_holds(after)
    still_held = {group for each in left for group in each.groups}
    freed = list(
        dict.fromkeys(g for each in listed_holds(before) for g in each.groups if g not in still_held)
    )
    if output_format == "json":
        click.echo(json.dumps({"released": freed, "holds": [hold_json(each) for each in left]}, indent=2))
        return
    lines = [f"No longer held: {some_of(freed, 20)}." if freed else "No group was freed."]
    lines += [hold_text(each, time_left_text(each, after.now)) for each in left] or ["Nothing is held."]
    for line in (*lines, *story(after, after.now)["sentences"]):
        click.echo(printable(line))


def _release_moving(cluster: Cluster, output_format: str) -> None:
    before, after = steer(cluster, lambda view, now: _released(view, MOVING_BACK, now))
    was_held, waits = hold_on_moving(before, after.now) is not None, why_it_waits(after, after.now)
    if output_format == "json":
        click.echo(json.dumps({"wasHeld": was_held, "moveBackWaits": waits or None}, indent=2))
        return
    click.echo("Moving back is no longer held." if was_held else "Moving back was not held.")
    if waits:
        click.echo(printable(f"It still waits. {waits}"))


def _released(view: View, selection: Selection, now: float) -> View:
    """A hold can always be ended with the words that made it, even if they select no group any more."""
    is_held = any(each.selection == selection and each.is_in_force(now) for each in view.memory.manual_holds)
    if not is_held and selection != MOVING_BACK:
        selected_groups(selection, view)
    # A group that has left the status still has a say in its class.
    known = {*view.groups, *view.memory.histories}
    return after_release(view, [g for g in known if selection.selects(g, view.ranking)], now, selection)
