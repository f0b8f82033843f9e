"""Any pod can call us, so a call's templates serve its own decision, and all else only once a status bears it out."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import inf

from expander.core.memory.memory import MOST_VANISHED_GROUPS, Memory
from expander.core.memory.templates import Claim, Template, with_sample
from expander.core.memory.timing import LONGEST_LAG, READ_TEMPLATES_EVERY
from expander.core.model.request import Request

_MOST_STRAY_TEMPLATES = 20

Templates = Mapping[str, Template]


def with_templates(memory: Memory, request: Request, now: float, *, needed_now: bool) -> Memory:
    """For one decision. Decoding every node takes time, so it is done only now and then unless that needs them."""
    read_at = memory.templates_read_at
    if not needed_now and read_at is not None and now - read_at < READ_TEMPLATES_EVERY:
        return memory
    known, trusted, claimed = memory.templates, memory.trusted, memory.claim.news if memory.claim else {}
    sent = {}
    for group, node in request.nodes.items():
        new, old = with_sample(trusted.get(group), node, now), claimed.get(group) or known.get(group)
        sent[group] = old if old and old is not new and _is_alike(new, old) else new
    if not sent:
        return memory
    if any(template is not known.get(group) for group, template in sent.items()):
        others = _still_of_use(memory, [group for group in known if group not in sent])
        known = {group: trusted.get(group) or known[group] for group in others} | sent
    return replace(memory, templates=known, templates_read_at=now, claim=memory.claim or Claim(trusted))


def with_claim(memory: Memory, before: Memory, chosen: Collection[str], now: float) -> Memory:
    """Sets aside what a call has said. We cannot tell which call a status answers, so all must have said it."""
    claim, trusted = memory.claim or Claim(memory.templates), memory.trusted
    has_read = memory.templates_read_at == now and memory.templates is not trusted
    news = {g: each for g, each in memory.templates.items() if each is not trusted.get(g)} if has_read else {}
    if now < claim.time + LONGEST_LAG:
        news = {group: each for group, each in news.items() if claim.news.get(group) is each}
        chosen = (*chosen, *filter(memory.histories.__contains__, claim.chosen))
    templates = templates_in_force(memory.templates, trusted, before.templates)
    return replace(memory, templates=templates, claim=Claim(trusted, now, frozenset(chosen), news))


def with_trusted(memory: Memory, more: Mapping[str, Template]) -> Memory:
    """With templates that Nodes or another replica bear out."""
    if all(memory.trusted.get(group) is each for group, each in more.items()):
        return memory
    trusted = {**memory.trusted, **more}
    if memory.claim is None:
        return replace(memory, templates=trusted)
    templates = templates_in_force(memory.templates, trusted, memory.templates)
    return replace(memory, templates=templates, claim=memory.claim._replace(trusted=trusted))


def templates_in_force(claimed: Templates, trusted: Templates, before: Templates) -> Templates:
    """A claim places only a group of which nothing is trusted. It is `before` if equal, which spares a new view."""
    templates = {**claimed, **trusted}
    return before if templates == before else templates


def with_evidence(before: Memory, after: Memory, now: float) -> Memory:
    """`after` is `before` with one more status. The autoscaler has called if it has tried a group that we chose."""
    claim, listed = after.claim, after.status.groups if after.status else {}
    if claim is None or claim.time == -inf:
        return after
    is_borne_out = any(_was_tried(group, before, after) for group in claim.chosen)
    if not is_borne_out and now < claim.time + LONGEST_LAG:
        return after
    trusted: Mapping[str, Template] = claim.trusted
    if is_borne_out and claim.news:
        still_of_use = (group for group in trusted if group in listed or group in after.histories)
        trusted = {g: trusted[g] for g in still_of_use} | {g: t for g, t in claim.news.items() if g in listed}
    templates = templates_in_force(after.templates, trusted, after.templates)
    return replace(
        after, templates=templates, claim=None if len(templates) == len(trusted) else Claim(trusted)
    )


def _was_tried(group: str, before: Memory, after: Memory) -> bool:
    was, seen = before.past(group).progress.seen, after.past(group).progress.seen
    if seen is None:
        return False
    if was is None:
        return seen.is_growing or seen.sign is not None
    return seen.target > was.target or seen.is_growing > was.is_growing or bool(seen.sign) > bool(was.sign)


def _is_alike(one: Template, other: Template) -> bool:
    """Equal, but for their times."""
    first, second = (
        (each.samples, each.varying, replace(each.node, variants=()), [v[:-1] for v in each.node.variants])
        for each in (one, other)
    )
    return first == second


def _still_of_use(memory: Memory, unsent: list[str]) -> list[str]:
    """Every view and journal record pays for each template, so few are kept of groups that nothing else names."""
    listed = memory.status.groups if memory.status else {}
    strays = [group for group in unsent if group not in listed and group not in memory.histories]
    forgotten = set(strays[:-_MOST_STRAY_TEMPLATES])
    return [group for group in unsent if group not in forgotten][-MOST_VANISHED_GROUPS:]
