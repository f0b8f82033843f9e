"""`status`: are we on the best tier, what is held, and what did the fallback cost?"""

import json
from collections import Counter
from typing import Any

import click
from msgspec import to_builtins

from expander.cli.cluster import Cluster
from expander.cli.live import current_view, problem_of_the_state, read_live
from expander.cli.options import format_flag, reader_flags
from expander.cli.table import print_table
from expander.core.books.brake import brake_of
from expander.core.formats.decision_text import decision_text, why_lower
from expander.core.formats.diversions import diverted_text
from expander.core.formats.moving import moving_text, stay_lines
from expander.core.formats.situation import placeholders_to_show, situation_json
from expander.core.formats.summary import hold_text, left_out_lines, opening_lines, time_left_text
from expander.core.holds.listing import ListedHold, listed_holds
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.state import State
from expander.core.model.digest import Digest
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural, printable


@click.command()
@format_flag("text", "json")
@reader_flags
def status(output_format: str, **flags: Any) -> None:
    """Show the tiers, their sizes and holds, the last call, and what the fallback has cost.

    Exits with 1 if the configuration, the autoscaler's status or the state is missing or cannot be used.
    """
    cluster = Cluster(**flags)
    state = cluster.state()
    live = read_live(cluster)
    view, problems = current_view(cluster, live), live.problems
    now = view.now
    if live.status and view.status is None:
        age = format_duration(now - view.memory.written_at)
        problems.append(f"the autoscaler last wrote its status {age} ago. Is it running?")
    try:
        problems += filter(None, [problem_of_the_state(cluster)])
    except InputError as error:
        problems.append(f"{error} Without the state, earlier failures and manual holds are unknown.")

    if output_format == "json":
        click.echo(json.dumps(_status_json(view, state, now) | {"problems": problems}, indent=2))
    else:
        _print_status(view, state, now)
        for problem in problems:
            click.echo(f"{click.style('problem', fg='red', bold=True)}: {printable(problem)}", err=True)
    if problems:
        raise click.exceptions.Exit(1)


def hold_json(hold: ListedHold) -> Json:
    return {
        "name": hold.name,
        "kind": hold.kind,
        "manual": hold.is_manual,
        "cause": hold.cause,
        "since": time_text(hold.since),
        "until": time_text(hold.until),
        "groups": hold.groups,
    }


def call_json(digest: Digest, memory: Memory) -> Json:
    told_later = {"leftBestTier": why_lower(digest, memory), "diverted": diverted_text(digest.time, memory)}
    return {**to_builtins(digest), "time": time_text(digest.time), **told_later}


def _status_json(view: View, state: State, now: float) -> Json:
    """The page's situation, with times as text."""
    tiers, rank, situation = view.top, view.top.open_rank, situation_json(view, now)
    below = (groups for each, groups in tiers.groups_by_rank.items() if each > tiers.best_rank)
    return {
        **situation,
        "time": time_text(now),
        "story": situation["story"]["sentences"],
        "fallback": {
            **situation["fallback"],
            "nodes": view.memory.books.fallback.running,
            "until": time_text(situation["fallback"]["until"]),
        },
        "placeholders": [
            {
                **each,
                "made": time_text(each["made"]),
                "until": time_text(each["until"]),
                "ended": each["ended"] and time_text(each["ended"]),
            }
            for each in situation["placeholders"]
        ],
        "placeholderSpending": situation["allowance"],
        "bestTier": _tier_name(view, tiers.best_rank),
        "openTier": None if rank is None else _tier_name(view, rank),
        "nodesBelowBestTier": sum(map(tiers.target_of, below)),
        "holds": [hold_json(hold) for hold in listed_holds(view)],
        "groups": _groups_json(view),
        "lastCall": call_json(state.decisions[0], view.memory) if state.decisions else None,
        "savedAt": None if state.saved_at is None else time_text(state.saved_at),
        "leftOut": state.left_out,
    }


def _placeholders_text(view: View, now: float) -> str:
    """One line, however many there are. The open ones of moving back are told by how that stands."""
    opened = Counter(each.kind for each in view.memory.open_placeholders if each.purpose != "move-back")
    text = f"Open placeholders: {', '.join(plural(n, kind) for kind, n in opened.items())}." * bool(opened)
    if last := next((each for each in placeholders_to_show(view, now) if each.result), None):
        text += f" Placeholder {last.name} ended as {last.result} at {time_text(last.ended)}. {last.detail}"
    return text.strip()


def _tier_name(view: View, rank: int) -> str | None:
    tier = view.top.ladder.tier_at(rank)
    return tier.name if tier else None


def _groups_json(view: View) -> list[Json]:
    tiers, listed = view.top, []
    for group in sorted(
        view.groups, key=lambda each: (bool(view.ranking.barred(each)), tiers.rank(each), each)
    ):
        sizes, barred = (view.status or {}).get(group), view.ranking.barred(group)
        obstacle = (
            "never grows: it is in `never`" if barred else tiers.obstacle(group) or tiers.over_cap(group)
        )
        listed.append(
            {
                "name": group,
                "tier": None if barred else _tier_name(view, tiers.rank(group)),
                "target": sizes.target if sizes else None,
                "ready": sizes.ready if sizes else None,
                "maxSize": sizes.max_size if sizes else None,
                "bootSeconds": view.timing(group).learned,
                "held": tiers.hold_on(group) is not None,
                "obstacle": obstacle,
            }
        )
    return listed


def _print_status(view: View, state: State, now: float) -> None:
    lines = opening_lines(view, now)
    if state.decisions:
        last = state.decisions[0]
        lines.append(f"Last call, {format_duration(max(0, now - last.time))} ago: {decision_text(last)}")
        lines += filter(None, [diverted_text(last.time, view.memory)])
    elif state.configmap:
        lines.append("No call from the autoscaler is recorded. It calls only when it is about to add nodes.")
    holds = [hold_text(hold, time_left_text(hold, now)) for hold in listed_holds(view)]
    lines += ["", *(holds or ["Nothing is held."])]
    about = [moving_text(view, now), *stay_lines(view), _placeholders_text(view, now)]
    about.append(brake_of(view.memory, now).text)
    moving = [line for line in dict.fromkeys(about) if line and line not in lines]
    for line in (*lines, *([""] if moving else []), *moving, *left_out_lines(state)):
        click.echo(printable(line))

    rows = [["TIER", "GROUP", "TARGET", "READY", "MAX", "BOOT", "NOTE"]]
    for group in _groups_json(view):
        sizes = ("-" if group[key] is None else str(group[key]) for key in ("target", "ready", "maxSize"))
        boot = format_duration(group["bootSeconds"]) if group["bootSeconds"] else "-"
        note = "; ".join(filter(None, ["held" if group["held"] else "", group["obstacle"]]))
        rows.append([group["tier"] or "-", group["name"], *sizes, boot, note])
    if rows[1:]:
        click.echo()
        print_table(rows)
