"""How many nodes the next order of room is for, and in which groups."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from expander.core.holds.pools import Places
from expander.core.memory.placeholders import MOST_PODS
from expander.core.memory.timing import LOOK_IS_GOOD_FOR
from expander.core.moving.demand import MOST_TO_PACK, better_groups, kept_nodes, pack, packing_on
from expander.core.placeholders.groups import preference, room_in
from expander.core.placeholders.labels import NodeSelector
from expander.core.placeholders.planning import Plan
from expander.core.policy.policy import MoveBack
from expander.core.survey.fit import Room
from expander.core.survey.packing import Bought, Preference, pool_of
from expander.core.survey.rules import Surveyed
from expander.core.syntax.text import plural

_MOST_EMPTY = 75
_LEAST_REFILL = 25  # each order can pause scale-down
_MOST_KEPT = 2 * MOST_PODS
_MOST_POOLS = 3  # each costs the autoscaler a loop; pods that fit none of them get another all the same


def room_for(
    plan: Plan, settings: MoveBack, nodes: Sequence[Surveyed], usable: Sequence[str]
) -> Counter[str]:
    """New nodes by group, for as many of `nodes` as may move now."""
    view, look, kept = plan.view, plan.memory.look, kept_nodes(plan.view)
    covered, uncovered, *_ = look.demand
    most = _most_new_nodes(plan, settings, len(nodes))
    if isinstance(settings.at_once, Fraction):
        nodes = nodes[: max(0, ceil(settings.at_once * (len(covered) + len(uncovered))) - len(covered))]
    if not (nodes and most > 0 and (most := min(most, plan.affordable("move-back")))):
        return Counter()
    nodes = [each for each in nodes if look.read_at[each.node.name] > plan.now - LOOK_IS_GOOD_FOR]
    plan.needs_look |= not nodes
    if not (nodes and (limits := _limits(plan, usable))):
        return Counter()
    capped = (group for group in limits if view.top.ladder.tiers[view.top.rank(group)].up_to)
    most = min([most, *(room_in(view, view.top, group) for group in capped)])  # they share their `upTo`

    groups = better_groups(view, look, limits, nodes[0].node.name)
    packing = packing_on(look, kept, groups, _spread(plan, list(limits)))
    pack(packing, [*covered, *nodes[:MOST_TO_PACK]], most)
    new_nodes = Counter(room.group for room in packing.rooms if room.group)
    if not (new_nodes or kept) and most == settings.at_once:
        plan.warnings.append(f"No node's pods fit on the {plural(most, 'node')} that `atOnce` allows.")
    return new_nodes


def _most_new_nodes(plan: Plan, settings: MoveBack, waiting: int) -> int:
    """Refilled before it runs out, the room keeps the drains going."""
    look = plan.memory.look
    room, empty = look.demand.room, {name for name in look.demand.room if not look.real_pods(name)}
    most = min(plan.pods_left("order"), _MOST_EMPTY - len(empty), _MOST_KEPT - len(room))
    if most < min(waiting, _LEAST_REFILL):
        return 0
    if isinstance(settings.at_once, Fraction):
        return most
    return min(most, settings.at_once - sum(is_needed or name in empty for name, is_needed in room.items()))


def _limits(plan: Plan, usable: Sequence[str]) -> dict[str, int]:
    """How many nodes each group may get."""
    view, look, limits = plan.view, plan.memory.look, dict[str, int]()
    keeps = [each for each in plan.memory.open_placeholders if each.kind == "keep"]
    needless = (name for name, is_needed in look.demand.room.items() if name in look.pods and not is_needed)
    unused = {name for name in needless if not look.real_pods(name)}
    # Its last node came in a zone that no pod needs, or the like, and so might the next.
    passed_over = {keep.group for keep in keeps if not unused.isdisjoint(keep.nodes)}
    for group in usable:
        if isinstance(selector := plan.selector(group), NodeSelector):
            is_unproven = keeps and view.memory.past(group).is_failing
            if group not in passed_over:
                limits[group] = 1 if is_unproven else room_in(view, view.top, group)
        elif not limits and selector.why not in plan.warnings:
            plan.warnings.append(selector.why)
    return limits


def _spread(plan: Plan, groups: Sequence[str]) -> Preference:
    """Ranks the next node to buy: in the best class, on an empty node that we have, and in the smallest pool."""
    view, tiers, kept = plan.view, plan.view.top, set(kept_nodes(plan.view))
    places, pool_sizes = Places(view.memory.trusted), Counter[str]()
    for group in tiers.groups_by_rank[tiers.rank(groups[0])]:
        pool_sizes[places[group].pool] += tiers.target_of([group])
    sizes = {group: pool_sizes[places[group].pool] for group in groups}
    unused = (node for each in view.memory.books.tally.purchases for node in each.unused)
    spare = Counter(node.group for node in unused if node.name not in kept)

    within_a_tier = preference(view, tiers, plan.now)
    best_first = sorted(
        groups, key=lambda g: (tiers.rank(g), view.memory.past(g).is_failing, within_a_tier(g))
    )
    classes = list(dict.fromkeys(map(tiers.class_of, best_first)))
    by_pool = {places[g].pool: g for g in reversed(best_first) if tiers.class_of(g) == classes[0]}
    pools = sorted(by_pool.values(), key=lambda g: (g != best_first[0], g not in spare, sizes[g], g))
    order = {group: (classes.index(tiers.class_of(group)), place) for place, group in enumerate(best_first)}

    def rank(room: Room, bought: Bought) -> tuple[float, ...]:
        (of_class, place), nodes = order[room.group], bought[pool_of(room)]
        size = sizes[room.group] + nodes if bought else 0
        return of_class, nodes >= spare[room.group], room.group not in pools[:_MOST_POOLS], size, place

    return rank
