"""Ordering packed room in the better groups, for the nodes that can move and lack it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import ceil, inf

from expander.core.holds.pools import Places
from expander.core.holds.view import View
from expander.core.memory.look import is_being_drained
from expander.core.memory.placeholders import MOST_PODS, Placeholder
from expander.core.memory.round import Phase
from expander.core.memory.timing import LOOK_IS_GOOD_FOR
from expander.core.moving.demand import (
    MOST_TO_PACK,
    better_groups,
    kept_nodes,
    nodes_to_survey,
    pack,
    packing_on,
)
from expander.core.moving.pauses import why_busy, why_paused, why_unsteady
from expander.core.moving.phases import is_of_the_round, room_to_keep, why_to_stop
from expander.core.moving.sources import listed, sources_of
from expander.core.placeholders.groups import expects_nodes, last_delivery, orders_of, preference, room_in
from expander.core.placeholders.labels import NodeSelector
from expander.core.placeholders.own_order import failure_of, nodes_ordered_for
from expander.core.placeholders.planning import End, Job, Plan
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack
from expander.core.survey.fit import Room
from expander.core.survey.packing import Bought, pool_of
from expander.core.survey.rules import Surveyed
from expander.core.syntax.text import plural, quote, some_of

_MOST_EMPTY = 75
_LEAST_REFILL = 25  # each order can pause scale-down
_MOST_KEPT = 2 * MOST_PODS
_MOST_POOLS = 3  # each costs the autoscaler a loop; pods that fit none of them get another all the same


def plan(plan: Plan) -> None:
    view, now, settings = plan.view, plan.now, plan.view.ranking.policy.move_back
    if view.memory.findings.trouble and now < view.memory.look.good_until:
        plan.warnings.append(view.memory.findings.trouble)
    if settings is None or not view.memory.look.demand.needs_room:
        return
    if why_paused(view, settings, now) or _is_under_way(plan) or not _may_add_room(view):
        return
    for better, sources in sources_of(view).by_better_groups(view.top).items():
        usable = usable_groups(view, settings, better, now)
        if usable and _order(plan, settings, usable, sources):
            plan.warnings += _workloads_at_risk(view, settings, sources)
            return


def end(view: View, order: Placeholder, job: Job, now: float) -> End:
    group, failure = order.group, failure_of(view, order, now)
    if (objection := why_to_stop(view, now)) or not is_of_the_round(view, order):
        return "withdrawn", objection or "Its round has ended."
    if not any(group in better for better in sources_of(view).by_better_groups(view.top)):
        return "withdrawn", "The policy no longer puts its group above one in `from`."
    hold, delivered = view.top.hold_on(group), last_delivery(view, [group])
    has_had_its_chance = not orders_of(view, group) and now >= delivered + view.timing().pod_is_due
    is_late = now >= order.until or (
        delivered > order.made and (has_had_its_chance or nodes_ordered_for(view, order) > order.pods)
    )
    if len(job.nodes) >= order.pods or (job.nodes and (failure or hold or is_late)):
        return "delivered", f"There is room on {some_of(job.nodes, 3)}."
    if hold and not (failure or orders_of(view, group)):
        return "withdrawn", f"Its {hold.kind} is held: {hold.cause[:300]}."
    if is_late and delivered > order.made:
        if (view.status or {})[group].ready <= order.target:
            return "failed", "Its nodes came, and were taken away again."
        return (
            "failed",
            "Nodes came, but other pods took them, or their labels or taints are not as the autoscaler says.",
        )
    return ("failed", failure) if failure else None


def usable_groups(view: View, settings: MoveBack, better: Sequence[str], now: float) -> list[str]:
    idle = [group for group in better if not why_busy(view, group)]
    steady = [group for group in idle if not why_unsteady(view, settings, group, now)]
    is_failing = {group: view.memory.past(group).is_failing for group in idle}
    # While the only group that works is settling, failures in the others could close the class again.
    return [] if all(map(is_failing.get, steady)) and not all(is_failing.values()) else steady


def _is_under_way(plan: Plan) -> bool:
    """Whether room, or nodes of `from`, are about to change."""
    view, now = plan.view, plan.now
    return (
        plan.is_clearing_up
        or view.memory.round.phase is Phase.ORDERING
        or now < view.memory.round.since
        or any(each.kind in ("move-back", "hedge") for each in plan.current())
        or any(each.kind == "keep" and not is_of_the_round(view, each) for each in plan.current())
        or bool(room_to_keep(view, now))
        or expects_nodes(view, sources_of(view), now)
        or plan.has_shadowed("move-back")
    )


def _may_add_room(view: View) -> bool:
    """The scheduler spreads small pods over any empty node, and so spoils it for the large pods that it is for.

    So once all room is in use, more is added only when the drains are over.
    """
    look, kept = view.memory.look, [name for name in kept_nodes(view) if name in view.memory.look.nodes]
    moved_at = view.memory.books.tally.moved_at
    is_current = {name: look.read_at.get(name, -inf) >= moved_at or look.is_filled(name) for name in kept}
    if look.demand.room.keys() != set(kept_nodes(view)):  # the next look will count it
        return False
    if not kept or any(is_current[name] and not look.real_pods(name) for name in kept):
        return True
    is_draining = any(
        is_being_drained(node) for group in sources_of(view) for node in look.by_group.get(group, ())
    )
    return all(is_current.values()) and not (is_draining or sources_of(view).candidates)


def _order(plan: Plan, settings: MoveBack, usable: Sequence[str], sources: Sequence[str]) -> bool:
    view, look = plan.view, plan.memory.look
    kept, group_of, (covered, uncovered, room, _) = (
        kept_nodes(view),
        nodes_to_survey(view, look),
        look.demand,
    )
    nodes: Sequence[Surveyed] = [each for each in uncovered if group_of.get(each.node.name) in sources]
    # Refilled before it runs out, the room keeps the drains going.
    empty = sum(not look.real_pods(name) for name in kept)
    most = min(plan.pods_left("order"), _MOST_EMPTY - empty, _MOST_KEPT - len(kept))
    if most < min(len(nodes), _LEAST_REFILL):
        return False
    if isinstance(settings.at_once, Fraction):
        nodes = nodes[: max(0, ceil(settings.at_once * (len(covered) + len(uncovered))) - len(covered))]
    else:
        most = min(most, settings.at_once - sum(room[name] or not look.real_pods(name) for name in kept))
    if not nodes or most <= 0 or not (most := min(most, plan.affordable("move-back"))):
        return False
    if not (nodes := [each for each in nodes if look.read_at[each.node.name] > plan.now - LOOK_IS_GOOD_FOR]):
        plan.needs_look = True
        return False

    if not (limits := _limits(plan, usable)):
        return False
    if view.top.shares:  # the groups of a tier share its `upTo`
        most = min(
            [
                most,
                *(
                    room_in(view, view.top, g)
                    for g in limits
                    if view.top.ladder.tiers[view.top.rank(g)].up_to
                ),
            ]
        )
    # A group that has not delivered since it failed shows with one node whether it can. In a round's first step the
    # rest of its share waits for that, or the one pool that was probed would get all the work.
    unproven = {group for group in limits if view.memory.past(group).is_failing}
    limits |= dict.fromkeys(unproven if kept else (), 1)
    groups, prefer = better_groups(view, look, limits, nodes[0].node.name), _Spread(plan, list(limits))
    chosen = pack(packing_on(look, kept, groups, prefer=prefer), [*covered, *nodes[:MOST_TO_PACK]], most)
    packing = packing_on(look, kept, groups, prefer=prefer)
    pack(packing, chosen, most)
    new_nodes = Counter(room.group for room in packing.rooms if room.group)
    # Only once every node is chosen, or the spare nodes would move more than `atOnce`.
    if new_nodes and not kept and len(chosen) == len(uncovered):
        group = next(iter(new_nodes))
        spare = min(_taken_by_new_pods(plan, settings), most - new_nodes.total())
        new_nodes[group] = min(new_nodes[group] + spare, limits[group])
    for group, share in new_nodes.items():
        pods = 1 if group in unproven else share
        why = f"{plural(pods, 'node')} of {quote(group)}, to make room for the pods of {listed(sources)}."
        plan.add("move-back", "order", group, pods, view.timing(group).trial_lasts, why=why)
    if not (new_nodes or kept) and most == settings.at_once:
        plan.warnings.append(f"No node's pods fit on the {plural(most, 'node')} that `atOnce` allows.")
    return bool(new_nodes)


def _taken_by_new_pods(plan: Plan, settings: MoveBack) -> int:
    """How many nodes of our room since the last drain. As many will be taken again before scale-down acts."""
    tally = plan.memory.books.tally
    since = max(tally.moved_at, plan.now - settings.within)
    orders = {each.name for each in plan.memory.placeholders_of("move-back") if each.made > since}
    came = (node for each in tally.purchases if each.name in orders for node in each.came)
    return sum(node.is_used or bool(plan.memory.look.real_pods(node.name)) for node in came)


def _limits(plan: Plan, usable: Sequence[str]) -> dict[str, int]:
    """How many nodes each group may get."""
    view, look, limits = plan.view, plan.memory.look, dict[str, int]()
    # Its last node came in a zone that no pod needs, or the like, and so might the next.
    in_vain = {
        keep.group
        for keep in plan.memory.open_placeholders
        if keep.kind == "keep"
        and any(
            name in look.pods and not (look.demand.room[name] or look.real_pods(name)) for name in keep.nodes
        )
    }
    for group in usable:
        if isinstance(selector := plan.selector(group), NodeSelector):
            if group not in in_vain:
                limits[group] = room_in(view, view.top, group)
        elif not limits and selector.why not in plan.warnings:
            plan.warnings.append(selector.why)
    return limits


class _Spread:
    """Ranks the next node to buy: in the best class, on an empty node that we have, and in the smallest pool."""

    def __init__(self, plan: Plan, groups: Sequence[str]) -> None:
        view, tiers, kept = plan.view, plan.view.top, set(kept_nodes(plan.view))
        places, sizes = Places(view.memory.trusted), Counter[str]()
        for group in view.status or ():
            sizes[places[group].pool] += tiers.target_of([group]) * (
                tiers.rank(group) == tiers.rank(groups[0])
            )
        unused = (node for each in view.memory.books.tally.purchases for node in each.unused)
        self._spare = Counter(node.group for node in unused if node.name not in kept)
        self._sizes = {group: sizes[places[group].pool] for group in groups}

        within_a_tier = preference(view, tiers, plan.now)
        best_first = sorted(
            groups, key=lambda g: (tiers.rank(g), view.memory.past(g).is_failing, within_a_tier(g))
        )
        classes = list(dict.fromkeys(map(tiers.class_of, best_first)))
        by_pool = {(tiers.class_of(g), places[g].pool): g for g in reversed(best_first)}
        others = sorted(
            by_pool.values(), key=lambda g: (g != best_first[0], g not in self._spare, self._sizes[g], g)
        )
        first_few = [group for group in others if tiers.class_of(group) == classes[0]][:_MOST_POOLS]
        self._ranks: Mapping[str, tuple[int, bool, int]] = {
            group: (classes.index(tiers.class_of(group)), group not in first_few, place)
            for place, group in enumerate(best_first)
        }

    def __call__(self, room: Room, bought: Bought) -> tuple[float, ...]:
        (of_class, is_further, place), nodes = self._ranks[room.group], bought[pool_of(room)]
        size = self._sizes[room.group] + nodes if bought else 0
        return of_class, nodes >= self._spare[room.group], is_further, size, place


def _workloads_at_risk(view: View, settings: MoveBack, sources: Sequence[str]) -> Iterator[str]:
    """Only the groups show that two classes overlap. If it is the same class, the policy's reader has warned."""
    policy = view.ranking.policy
    for workload in policy.workloads:
        first, tiers = workload.tiers[0].classes, view.ladders[workload]
        if workload.tiers[0].up_to or workload.tiers[0].split or not set(first).isdisjoint(settings.sources):
            continue
        if any(tiers.rank(group) == 0 for group in sources):
            yield (
                f"Moving back can carry the pods of workload {quote(workload.name)} off the groups that it ranks"
                f" first, unless they have node affinity. {affinity_advice(first, policy.patterns, view.ranking.nodes)}"
            )
