"""`explain`: what a configuration would answer, and why."""

import time
from dataclasses import replace
from random import getrandbits
from typing import Any

import click

from expander import plugins
from expander.cli.cluster import Cluster
from expander.cli.inputs import read_config, read_prices, read_status, text_of
from expander.cli.live import view_of
from expander.cli.options import format_flag, groups_flag, reader_flags
from expander.cli.table import print_table
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.reply import ExplanationJson, explanation_json
from expander.core.formats.request import read_request
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.model.capacity import spot_label
from expander.core.model.decision import Decision, Step
from expander.core.model.request import Node, Request, group_ids
from expander.core.policy.prices import NO_PRICES
from expander.core.syntax.json_values import parse_json
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import indented_json
from expander.core.syntax.text import printable, some_of

_NO_GROUPS = "it lists no groups, as while the autoscaler starts"


@click.command()
@click.option("--config", "config_path", metavar="FILE", help="Any file that `check` reads.")
@groups_flag
@click.option("--request", "request_path", metavar="FILE", help="An HTTP API request, with pods and nodes.")
@click.option("--status", "status_path", metavar="FILE", help="The autoscaler's status, or its ConfigMap.")
@click.option("--prices", "prices_path", metavar="FILE", help="A list as the `prices` command prints it.")
@click.option("--from-cluster", is_flag=True, help="Take whatever is not given from the live cluster.")
@format_flag("text", "json")
@reader_flags
def explain(
    config_path: str | None,
    groups: list[str] | None,
    request_path: str | None,
    status_path: str | None,
    prices_path: str | None,
    from_cluster: bool,
    output_format: str,
    **flags: Any,
) -> None:
    """Show each group's tier, the rule that matched, and the step that dropped it."""
    if not config_path and not from_cluster:
        raise click.UsageError("give --config or --from-cluster")
    if groups and request_path:
        raise click.UsageError("give --groups or --request, not both")
    if not (groups or request_path or status_path or from_cluster):
        raise click.UsageError("give the node groups with --groups, --request, --status or --from-cluster")
    if [config_path, request_path, status_path, prices_path].count("-") > 1:
        raise click.UsageError("only one input can come from standard input")

    cluster = Cluster(**flags)
    config = read_config(config_path, cluster.configmap) if config_path else cluster.config()
    policy = config.policy_or_exit()
    shared = cluster.state().memory if from_cluster else Memory()
    now, status = cluster.now() if from_cluster else time.time(), None
    if status_path:
        status = read_status(status_path)
        if not (status.groups or groups or request_path):
            raise InputError(f"{status_path}: {_NO_GROUPS}. Give them with --groups.")
        now = status.time or now  # a saved status is explained as of its own time
        shared = Memory(templates=shared.templates)
    elif from_cluster:
        try:
            status = cluster.status()
        except InputError:
            if not (groups or request_path):
                raise
    prices = read_prices(prices_path) if prices_path else cluster.prices() if from_cluster else NO_PRICES
    view = view_of(shared, policy, status, now, prices)
    offered = ((group, 1, ()) for group in groups or (status.groups if status else ()))
    request = _read_request(request_path) if request_path else Request.of(offered, view.ranking.nodes)

    decision = _decision(view, Call(request, now, getrandbits(48), is_what_if=True))
    if status and not status.groups:
        steps = tuple(step for step in decision.steps if step.name != "status")
        decision = replace(decision, steps=steps).with_remark("status", f"{_NO_GROUPS}, so it is not used")
    if from_cluster:
        remark = _what_the_state_gave(cluster, view, has_holds=not status_path)
        decision = decision.with_remark("state", remark)
    reply = explanation_json(decision, config.revision, config.validation)
    if output_format == "json":
        click.echo(indented_json({"options": decision.options, **reply}))
    else:
        _print_table(reply, decision, request)


def _what_the_state_gave(cluster: Cluster, view: View, *, has_holds: bool) -> str:
    try:
        name = cluster.stored().snapshot.name
    except InputError as error:
        return f"the replicas' holds and the groups' labels are unknown, since {error}"
    if cluster.state().saved_at is None:
        return f"there are no holds and no labels in ConfigMap {name}, since no replica has written it yet"
    holds = f"the holds are from ConfigMap {name}" if has_holds else "with --status, no stored hold is used"
    if view.ranking.nodes:
        return f"{holds}; the labels are from the autoscaler's calls"
    return f"{holds}; there are no labels until the autoscaler has called"


def _decision(view: View, call: Call) -> Decision:
    """Decides with every group offered, unless that chooses one that the status rules out."""
    tie_breakers, options = plugins.installed_tie_breakers(), call.request.options
    first = answer(view, call, tie_breakers).decision
    if not any(map(view.top.obstacle, first.groups)):
        return first
    stuck = {it.node_group_id: why for it in options if (why := view.top.obstacle(it.node_group_id))}
    rest = ((it.node_group_id, it.node_count, it.pods) for it in options if it.node_group_id not in stuck)
    request = Request.of(rest, call.request.nodes)
    second = answer(view, call._replace(request=request), tie_breakers).decision
    reasons = {group: f"it would not be offered: {why}" for group, why in stuck.items()}
    offer = Step("offer", group_ids(request.options), reasons)
    return replace(second, steps=(offer, *second.steps), placements={**first.placements, **second.placements})


def _read_request(path: str) -> Request:
    with text_of(path) as text:
        return read_request(parse_json(text.encode(), "the request"))


def _print_table(reply: ExplanationJson, decision: Decision, request: Request) -> None:
    rows = [["GROUP", "TIER", "RULE", "LINE", *(["CAPACITY"] if request.nodes else []), "RESULT"]]
    dropped = {
        group: f"dropped by {step.name}: {reason}"
        for step in reply["steps"]
        for group, reason in step.dropped.items()
    }
    for group, placement in reply["groups"].items():
        line = f"{placement.key} {placement.line or '-'}".strip()
        capacity = [_capacity(request.nodes.get(group))] if request.nodes else []
        result = dropped.get(group, "chosen")
        rows.append([group, placement.tier or "-", placement.rule, line, *capacity, result])
    print_table(rows, stands_out=lambda row: row[-1] == "chosen")

    click.echo()
    for step in reply["steps"]:
        if step.note:
            click.echo(printable(f"{step.name}: {step.note}"))
    chosen = some_of(decision.groups, 20)
    click.echo(printable(f"{reply['outcome']}: {chosen or 'no group grows'}"))


def _capacity(node: Node | None) -> str:
    if node is None:
        return "unknown"
    label = spot_label(node.labels)
    return f"spot ({label})" if label else "on-demand (no spot label)"
