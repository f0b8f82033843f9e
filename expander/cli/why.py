"""`why`: the recent decisions that carried a pod or its siblings. It needs no right to read pods."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import click

from expander.cli.cluster import Cluster
from expander.cli.options import format_flag, reader_flags
from expander.cli.status import call_json
from expander.core.formats.decision_text import decision_text, why_lower
from expander.core.formats.diversions import diverted_text
from expander.core.memory.memory import Memory
from expander.core.model.carried import Owner
from expander.core.model.digest import Digest
from expander.core.syntax.durations import format_duration, time_text
from expander.core.syntax.text import plural, printable, some_of

_MOST_SHOWN = 5


def _namespace_and_name(text: str) -> tuple[str, str]:
    namespace, _, name = text.replace("/pod/", "/").partition("/")
    if not namespace or not name or "/" in name:
        raise click.BadParameter(f"write NAMESPACE/POD, such as shop/web-5d8f9c-x2x4k, and not {text!r}")
    return namespace, name


@click.command()
@click.argument("pod", metavar="NAMESPACE/POD", type=_namespace_and_name)
@format_flag("text", "json")
@reader_flags
def why(pod: tuple[str, str], output_format: str, **flags: Any) -> None:
    """Show the recent decisions that carried this pod, or others of its owner.

    Exits with 1 if there is none.
    """
    namespace, name = pod
    cluster = Cluster(**flags)
    state, now = cluster.stored().state, cluster.now()
    decisions, memory = state.decisions, state.memory
    found = [
        (digest, theirs)
        for digest in decisions
        if (theirs := [each for each in digest.pods if each.namespace == namespace and each.has(name)])
    ]
    if output_format == "json":
        listed = [
            call_json(digest, memory) | {"namesThePod": any(name in p.names for p in pods)}
            for digest, pods in found
        ]
        click.echo(json.dumps({"decisions": listed}, indent=2))
    else:
        # The calls of its siblings must not push out its own.
        own = [(digest, pods) for digest, pods in found if any(each.may_have(name) for each in pods)]
        shown = (own or found)[:_MOST_SHOWN]
        lines = [line for digest, pods in shown for line in (*_story(digest, memory, pods, name, now), "")]
        if others := len(found) - len(shown):
            lines += [f"--format json also shows {plural(others, 'other decision')}.", ""]
        for line in lines[:-1] or _why_there_is_none(decisions, namespace, name, now):
            click.echo(printable(line))
    if not found:
        raise click.exceptions.Exit(1)


def _story(digest: Digest, memory: Memory, pods: Sequence[Owner], name: str, now: float) -> Iterator[str]:
    age = format_duration(max(0, now - digest.time))
    yield f"{age} ago ({time_text(digest.time)}), replica {digest.replica} {decision_text(digest)}"
    if diverted := diverted_text(digest.time, memory):
        yield f"  {diverted}"
    for each in pods:
        whose = f" of {each.owner}" if each.owner else ""
        if name in each.names:
            which = "among them this one" if each.count > 1 else "this one"
        else:
            which = (
                f"{'such as' if each.count > len(each.names) else 'not this one but'} {', '.join(each.names)}"
            )
        yield f"  The call had {plural(each.count, 'pod')}{whose}: {which}."
    yield from (f"  {each}" for each in digest.rules)
    if digest.left_best_tier:
        yield f"  It left the best tier: {why_lower(digest, memory)}"
    for group, reason in digest.dropped.items():
        if f"{group}: {reason}" not in (digest.left_best_tier or ""):
            yield f"  Not {group}: {reason}"


def _why_there_is_none(decisions: Sequence[Digest], namespace: str, name: str, now: float) -> Iterator[str]:
    if decisions:
        span = format_duration(max(0, now - decisions[-1].time))
        yield f"{namespace}/{name} and its siblings are not in the {plural(len(decisions), 'call')} of the last {span}."
    else:
        yield "No call from the autoscaler is recorded."
    owners = (each for digest in decisions for each in digest.pods if each.namespace == namespace)
    if others := list(dict.fromkeys(each.owner or some_of(each.names) for each in owners)):
        yield f"In that namespace they carried: {some_of(others)}."
    if uncounted := sum(1 for digest in decisions if digest.other_pods):
        yield f"{plural(uncounted, 'call')} had too many owners to list them all, and may have carried it."
    yield "A decision lists only the pods that fit the chosen groups. The autoscaler says why it adds no node for others:"
    yield f"  kubectl --namespace {namespace} describe pod {name}"
