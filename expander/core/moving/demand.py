"""The survey of the nodes in `from`: which can move, which of those still lack room, and what keeps the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

from expander.core.holds.view import View
from expander.core.memory.look import Demand, Look, is_being_drained, is_marked
from expander.core.memory.placeholders import MOST_PODS
from expander.core.memory.round import Findings, Phase, Stay
from expander.core.moving.setbacks import not_set_back, standing_setback
from expander.core.moving.sources import listed, nodes_of_from, sources_of
from expander.core.survey.objects import BetterGroup, ClusterNode
from expander.core.survey.packing import Packing, Preference
from expander.core.survey.rules import Survey, Surveyed
from expander.core.syntax.text import shorten

_MOST_NODES_NAMED = 20
_MOST_CAUSES_OF_A_NODE = 3
MOST_TO_PACK = 3 * MOST_PODS  # more than our empty room can take


def nodes_to_survey(view: View, look: Look) -> dict[str, str]:
    """With their groups. One that is being drained needs nothing more of us."""
    return {
        node.name: group
        for group, source in sources_of(view).items()
        if source.nodes
        for node in look.by_group.get(group, ())
        if node.is_ready and not is_being_drained(node)
    }


def kept_nodes(view: View) -> list[str]:
    return [name for each in view.memory.open_placeholders if each.kind == "keep" for name in each.nodes]


def has_had_room(view: View, now: float) -> bool:
    """Scale-down goes on filling the room after it was let go, as with the nodes that were guarded until then."""
    settings = view.ranking.policy.move_back
    since = now - (settings.within if settings else 0)
    return any(each.ended > since for each in view.memory.placeholders_of("keep"))


def surveyed(view: View, look: Look, now: float) -> tuple[Look, Findings]:
    """A result in `look.surveyed` stands, since it is dropped when the node's pods are read again."""
    sources, groups, results = sources_of(view), nodes_to_survey(view, look), dict[str, Surveyed]()
    for better, its in sources.by_better_groups(view.top).items():
        names = [name for name, group in groups.items() if group in its and name in look.pods]
        if names and (targets := better_groups(view, look, dict.fromkeys(better), names[0])):
            survey = Survey(targets, look.budgets, look.volumes)
            for name in names:
                node, known = look.nodes[name], look.surveyed.get(name)
                results[name] = known if known and known.node == node else survey.of(node, look.pods[name])

    # The status still counts a node that is being drained, or has just gone.
    present, movable, staying = Counter(groups.values()), [], []
    may_go = {group: min(each.nodes, present[group] - each.meant_to_stay) for group, each in sources.items()}
    for name in sorted(results, key=lambda name: (not is_marked(look.nodes[name]), name)):
        if not _can_move(view, results[name]):
            staying.append(results[name])
        elif may_go[groups[name]] > 0:
            may_go[groups[name]] -= 1
            movable.append(results[name])
    # Where enough others can go, a node that cannot is one of those that are meant to stay.
    staying = [each for each in staying if may_go[groups[each.node.name]] > 0]
    staying.sort(key=lambda each: each.node.name)
    stays = tuple(stay for each in staying[:_MOST_NODES_NAMED] for stay in _stays(each))
    counts = dict(Counter(groups[each.node.name] for each in staying))
    findings = Findings(now, counts, stays, _what_is_unknown(view, look))

    look = replace(look, surveyed=results)
    wanted = not_set_back(movable, standing_setback(view, look), now)
    demand = _demand(view, look, [each for each in wanted if each.pods])
    is_draining = any(map(is_being_drained, nodes_of_from(view, look)))
    is_done = len(results) == len(groups) and not (wanted or is_draining)
    return replace(look, demand=demand._replace(is_done=is_done)), findings


def better_groups(view: View, look: Look, limits: Mapping[str, int | None], source: str) -> list[BetterGroup]:
    """Those whose nodes are known. An empty one is taken to lose as much of a node to the system as `source` does."""
    groups, old = [], look.nodes[source]
    for group, may_add in limits.items():
        nodes = [each for each in look.by_group.get(group, ()) if each.is_ready]
        if nodes:
            sample = min(nodes, key=lambda each: (each.allocatable.get("cpu", 0), each.name not in look.pods))
        elif template := view.node_of(group):
            reserved = {
                key: old.capacity[key] - old.allocatable[key]
                for key in old.allocatable
                if key in old.capacity
            }
            allocatable = {key: n - min(n, reserved.get(key, 0)) for key, n in template.capacity.items()}
            sample = ClusterNode(
                "", template.labels, template.taints, template.capacity, allocatable=allocatable
            )
        else:
            continue
        zones = sorted({each.zone for each in nodes if each.zone})
        groups.append(
            BetterGroup(group, sample, zones, may_add, look.pods.get(sample.name) or look.pods[source])
        )
    return groups


def packing_on(
    look: Look, nodes: Iterable[str], groups: Sequence[BetterGroup] = (), prefer: Preference | None = None
) -> Packing:
    existing = [(look.nodes[name], look.pods[name]) for name in nodes if name in look.pods]
    return Packing(groups, existing, look.volumes, prefer)


def pack(packing: Packing, nodes: Sequence[Surveyed], most_new: float = inf) -> list[Surveyed]:
    """Those whose pods it could place. All at once packs tightest."""
    if packing.add([(each.node, each.pods) for each in nodes], most_new) is None:
        return list(nodes)
    return [each for each in nodes if packing.add([(each.node, each.pods)], most_new) is None]


def _demand(view: View, look: Look, wanted: Sequence[Surveyed]) -> Demand:
    # A list from before a node was kept may lack it, or show it as starting.
    listed_since = (
        each for each in view.memory.open_placeholders if each.kind == "keep" and each.made <= look.at
    )
    counted = {
        name: False
        for each in listed_since
        for name in each.nodes
        if name in look.pods or name not in look.nodes
    }
    room = packing_on(look, counted)
    covered = pack(room, wanted[:MOST_TO_PACK]) if room.rooms else []
    names = {each.node.name for each in covered}
    uncovered = [each for each in wanted if each.node.name not in names]
    # A candidate whose pods fit neither our room nor the other nodes in `from` has room that we do not see.
    if marked := [each for each in uncovered if is_marked(each.node)]:
        others = packing_on(look, (name for name in look.surveyed if not is_marked(look.nodes[name])))
        uncovered = pack(others, marked[:MOST_TO_PACK]) + uncovered[len(marked) :]
    return Demand(covered, uncovered, {**counted, **{each.node.name: bool(each.pods) for each in room.rooms}})


def _what_is_unknown(view: View, look: Look) -> str:
    for better, sources in sources_of(view).by_better_groups(view.top).items():
        # A group whose first nodes came after the list is not in it yet.
        if hidden := [g for g in sources if g not in look.by_group and g in look.sizes and look.sizes[g][0]]:
            return (
                f"No label tells which nodes are of {listed(hidden)}. Give each group the node label"
                ' "node-group", with its id as the value.'
            )
        if not any(map(view.node_of, better)):
            return f"No node shows the labels of {listed(better)}. They come with the autoscaler's next call."
    return ""


def _can_move(view: View, result: Surveyed) -> bool:
    """During a round, its own drains use up the budgets."""
    passing = ("budget-in-use",) if view.memory.round.phase is not Phase.IDLE else ()
    return not result.waits_for and all(each.reason in passing for each in result.blockers)


def _stays(result: Surveyed) -> Iterator[Stay]:
    name, by_cause = (
        result.node.name,
        {(each.reason, each.detail): each for each in reversed(result.blockers)},
    )
    for each in list(by_cause.values())[::-1][:_MOST_CAUSES_OF_A_NODE]:
        pod = each.pod.full_name if each.pod else ""
        cause = each.cause if pod in each.cause else f"for {pod}, {each.cause}"
        yield Stay(name, each.reason, pod, shorten(cause, 500), shorten(each.cure, 300))
    for pod in () if result.blockers else (each.full_name for each in result.waits_for[:1]):
        yield Stay(name, "running-job", pod, f"{pod} belongs to a Job, which is to finish first", "")
