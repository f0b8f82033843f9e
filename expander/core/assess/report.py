"""An assessment as JSON, and as text for one screen."""

import textwrap
from collections.abc import Iterator, Sequence
from decimal import Decimal

from expander.core.assess.assessment import HOURS_A_MONTH, WORST_AVAILABILITY, Assessment, cpus, gpus
from expander.core.assess.cautions import limits, risks
from expander.core.model.request import REGION_LABEL
from expander.core.survey.blockers import Blocker
from expander.core.survey.objects import ClusterNode
from expander.core.syntax.json_values import Json
from expander.core.syntax.selectors import is_a_label
from expander.core.syntax.text import plural, printable, some_of

_WIDTH = 110
_MOST_OBSTACLES = 7


def as_json(found: Assessment) -> Json:
    saving = found.saving()
    return {
        "lowerTiers": _size([each.node for each in found.nodes]),
        "canMove": _size([each.node for each in found.movable]),
        "newNodes": _size([room.node for room in found.new_nodes]),
        "monthlySaving": saving and {"least": _money(saving[0]), "most": _money(saving[1])},
        "flags": [
            {"flag": flag, **advice._asdict(), "nodes": nodes}
            for flag, (advice, nodes) in found.advice().items()
        ],
        "obstacles": [
            {
                "workload": o.subject,
                **_blocker(o.blocker),
                "nodes": len(o.nodes),
                "monthlyCost": _money(o.monthly),
            }
            for o in found.obstacles()
        ],
        "risks": [risk._asdict() for risk in risks(found)],
        "cannotHelp": list(limits(found)),
        "unchecked": found.inventory.unchecked,
        "nodes": [
            {
                "name": each.node.name,
                "group": found.group_of[each.node.name].name,
                "canMove": each.can_move,
                "blockers": list(map(_blocker, each.blockers)),
                "waitsFor": [pod.full_name for pod in each.waits_for],
            }
            for each in found.verdicts()
        ],
    }


def _size(nodes: Sequence[ClusterNode]) -> Json:
    return {"nodes": len(nodes), "cpus": float(cpus(nodes)), "gpus": float(gpus(nodes))}


def _money(amount: Decimal | None) -> float | None:
    return None if amount is None else round(float(amount), 2)


def _blocker(blocker: Blocker) -> Json:
    pod = blocker.pod.full_name if blocker.pod else None
    return {"reason": blocker.reason, "pod": pod, "message": blocker.cause, "fix": blocker.cure}


def as_text(found: Assessment) -> str:
    sections = {
        "": [*_what_can_move(found), *(_what_it_saves(found) if found.movable else ())],
        "Where we cannot help": list(limits(found)),
        "The autoscaler needs these flags": [
            f"{flag}={advice.value}, or {advice.why} ({plural(nodes, 'node')})"
            for flag, (advice, nodes) in found.advice().items()
        ],
        "What keeps the rest, the dearest first": list(_obstacles(found)),
        "At risk on spot": [f"{r.what}: {some_of(r.subjects, 3)}. {r.fix}" for r in risks(found)],
        "Not checked": found.inventory.unchecked,
    }
    return "\n\n".join(_section(heading, items) for heading, items in sections.items() if items)


def _section(heading: str, items: Sequence[str]) -> str:
    """A command is indented, and stays on one line so that it can be copied."""
    first, rest = ("- ", "  ") if heading else ("", "")
    wrapper = textwrap.TextWrapper(_WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    lines = [heading] if heading else []
    for item in items:
        words, _, command = printable(item).partition(": $ ")
        lines += [wrapper.fill(f"{words}:"), f"    {command}"] if command else [wrapper.fill(words)]
    return "\n".join(lines)


def _what_can_move(found: Assessment) -> Iterator[str]:
    lower, moved = [each.node for each in found.nodes], [each.node for each in found.movable]
    is_to_spot = all(g.is_spot for g in found.tiers.better) and not any(g.is_spot for g in found.tiers.lower)
    old, new = ("on-demand", "spot") if is_to_spot else ("lower-tier", "better-tier")
    if not lower:
        yield f"There is no {old} node, so nothing is left to move."
        return
    amounts = f"{cpus(moved):,.0f} of {cpus(lower):,.0f} CPUs"
    amounts += f" and {gpus(moved):,.0f} of {gpus(lower):,.0f} GPUs" if gpus(lower) else ""
    yield f"{len(moved)} of {plural(len(lower), f'{old} node')} could move to {new} nodes, with {amounts}."
    if moved:
        yield f"Their pods need {plural(len(found.new_nodes), f'new {new} node')}, beside the free room on those that exist."
    if found.inventory.policy and found.tiers.better and not found.tiers.ranks:
        yield "Your configuration does not prefer those groups yet."
    if waiting := sum(bool(each.waits_for) for each in found.movable):
        yield f"{plural(waiting, 'node')} would first wait for a Job to finish."
    if unsure := sum(each.can_move is None for each in found.nodes):
        yield f"Of {plural(unsure, 'more node')} it cannot be told."


def _what_it_saves(found: Assessment) -> Iterator[str]:
    lower = [each.node for each in found.nodes]
    if saving := found.saving():
        bill = found.monthly(lower)
        yield (
            f"That saves {saving[0]:,.0f} to {saving[1]:,.0f} a month"
            + (f", of the {bill:,.0f} that all {len(lower)} cost." if bill else ".")
            + " The high end assumes that pods are packed and spot is always there. The low end assumes as many"
            f" CPUs as today, and spot for {WORST_AVAILABILITY:.0%} of the time. Both assume today's pods for"
            f" {HOURS_A_MONTH} hours at the given prices, and no commitment that is paid anyway."
        )
        return
    hours, new_hours = len(found.movable) * HOURS_A_MONTH, len(found.new_nodes) * HOURS_A_MONTH
    yield (
        f"That is {len(found.movable) / len(lower):.0%} of them, or {hours:,} node-hours a month in exchange for"
        f" {new_hours:,}. There is no price for {some_of(sorted(found.unpriced))}. {_how_to_get_prices(found)}"
    )


def _how_to_get_prices(found: Assessment) -> str:
    nodes = [node for group in found.groups for node in group.nodes]
    cloud = nodes[0].provider_id.partition(":")[0]
    if cloud not in ("aws", "azure", ""):
        return (
            "To see money, list them as the reference says under `prices`, and give that file with --prices."
        )

    def listed(values: set[str | None], unknown: str) -> str:
        return ",".join(sorted(each for each in values if each and is_a_label("a", each))) or unknown

    regions = listed({node.labels.get(REGION_LABEL) for node in nodes}, "REGION")
    types = listed({node.instance_type for node in nodes}, "TYPES")
    command = (
        f"priority-expander prices --cloud {cloud or 'CLOUD'} --region {regions} --instance-types {types}"
    )
    return f"To see money, add --prices prices.yaml after: $ {command} > prices.yaml"


def _obstacles(found: Assessment) -> Iterator[str]:
    obstacles = [each for each in found.obstacles() if each.blocker.reason not in ("no-group", "karpenter")]
    for subject, blocker, nodes, monthly in obstacles[:_MOST_OBSTACLES]:
        cost = f"{cpus(nodes):,.0f} CPUs" if monthly is None else f"{monthly:,.0f} a month"
        yield f"{subject} ({plural(len(nodes), 'node')}, {cost}): {blocker.cause_for('its pod')}. {blocker.cure}"
    if rest := [each.subject for each in obstacles[_MOST_OBSTACLES:]]:
        yield f"{len(rest)} more, which --format json lists: {some_of(list(dict.fromkeys(rest)), 3)}."
