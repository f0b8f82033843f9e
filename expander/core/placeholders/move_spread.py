"""How many nodes a step of moving back orders, and in which groups."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from expander.core.holds.pools import Places
from expander.core.model.request import Node
from expander.core.placeholders.groups import room_in, sizes_of, worth_of
from expander.core.placeholders.labels import NodeSelector
from expander.core.placeholders.move_sources import Sources
from expander.core.placeholders.move_target import Targets, spare_nodes
from expander.core.placeholders.planning import Plan

_MOST_POOLS = 3  # each costs the autoscaler a loop, and the next step takes the emptiest three again
_MOST_TRIED = 12


class Part(NamedTuple):
    group: str
    nodes: int
    worth: float
    """For how many nodes of `from` they have the capacity."""


def spread(plan: Plan, targets: Targets, wanted: float, most_nodes: int) -> list[Part]:
    """Node by node to the smallest pool, until there is capacity for the wanted nodes and for the largest one."""
    view, places, spare = plan.view, Places(plan.memory.templates), spare_nodes(plan)
    sizes = Counter[str]()
    for group in view.top.members.get(view.top.class_of(targets.groups[0]) or "", targets.groups):
        sizes[places[group].pool] += view.top.target_of([group])
    by_pool = {places[group].pool: group for group in reversed(targets.groups)}
    first = targets.groups[0]
    others = sorted(set(by_pool.values()) - {first}, key=lambda g: (g not in spare, sizes[places[g].pool], g))
    usable = (each for each in others[:_MOST_TRIED] if isinstance(plan.selector(each), NodeSelector))
    groups = [first, *usable][:_MOST_POOLS]

    usual = _usual_capacity(targets.sources, view.ranking.nodes)
    worth = {group: worth_of(view.ranking.nodes[group], usual) for group in groups}
    wanted = max(wanted, *(worth_of(view.ranking.nodes[group], usual) for group in targets.sources))
    rooms = {group: room_in(view, view.top, group) for group in groups}
    if view.top.shares and view.top.ladder.tiers[view.top.rank(first)].up_to:  # they share that limit
        most_nodes = min(most_nodes, *rooms.values())
    dealt = Counter[str]()
    while dealt.total() < most_nodes and sum(worth[g] * n for g, n in dealt.items()) < wanted - 1e-6:
        if not (open_groups := [group for group in groups if dealt[group] < rooms[group]]):
            break
        group = min(
            open_groups, key=lambda g: (dealt[g] >= spare.get(g, 0), sizes[places[g].pool] + dealt[g])
        )
        dealt[group if dealt or wanted > worth[first] else first] += 1
    # A group that has not delivered since it failed shows with one node whether it can. The next step adds the rest.
    cut = {group: 1 if view.memory.past(group).is_failing else nodes for group, nodes in dealt.items()}
    return [Part(group, nodes, round(nodes * worth[group], 2)) for group, nodes in cut.items()]


def _usual_capacity(sources: Sources, nodes: Mapping[str, Node]) -> dict[str, float]:
    """The mean of the nodes to move."""
    usual: defaultdict[str, float] = defaultdict(float)
    for group, source in sources.items():
        for resource, amount in sizes_of(nodes[group]).items():
            usual[resource] += amount * source.nodes / sources.nodes
    return dict(usual)
