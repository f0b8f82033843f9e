"""Counting the nodes that were drained into our room, and ending their saving when their group grows again."""

from collections.abc import Mapping

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.look import Look, is_being_drained, is_marked
from expander.core.memory.tally import Drained, Leaving, Tally

_MOST_LEAVING = 300


def with_drains(tally: Tally, view: View, look: Look, sources: Mapping[str, str]) -> Tally:
    """`sources` has the group of each node that could be drained into room that we keep."""
    drained, moved, restarted = dict(tally.drained), dict(tally.moved), tally.restarted
    # A node that went with no taint of scale-down counts only as far as there was room to spare for it.
    spare = sum(tally.room.values()) - sum(each.nodes for each in drained.values())
    for name, (group, pods, cpus, was_marked) in tally.leaving.items():
        if name not in look.nodes and (was_marked or spare >= 1):
            nodes, all_cpus, target = drained.get(group) or Drained(0, 0, _target(view, group) or 0)
            drained[group] = Drained(nodes + 1, round(all_cpus + cpus, 3), target)
            moved[group], restarted, spare = moved.get(group, 0) + 1, restarted + pods, spare - 1
    return replace(
        tally,
        leaving=_leaving(tally, look, sources),
        drained=drained,
        moved=moved,
        restarted=restarted,
        moved_at=look.at if restarted > tally.restarted else tally.moved_at,
    )


def with_regrowth(tally: Tally, view: View) -> Tally:
    """A group that grows would have used its drained nodes. Their share of the room stops counting with them."""
    drained = {}
    for group, (nodes, cpus, was) in tally.drained.items():
        target = _target(view, group)
        if target is not None and (left := nodes - max(0, target - was)) > 0:
            drained[group] = Drained(left, round(cpus * left / nodes, 3), target)
    before, after = (sum(each.nodes for each in its.values()) for its in (tally.drained, drained))
    # Room that nothing was drained into stays on the bill, but once it is settled it is no longer moving back's.
    share = 1 - (before - after) / (before + len(tally.leaving)) if before else float(bool(tally.purchases))
    room = {group: round(nodes * share, 3) for group, nodes in tally.room.items() if share}
    if (drained, room) == (tally.drained, tally.room):
        return tally
    return replace(tally, changed_at=max(tally.changed_at, view.now), drained=drained, room=room)


def _leaving(tally: Tally, look: Look, sources: Mapping[str, str]) -> dict[str, Leaving]:
    """The pods of a node that is being drained are no longer all there, so its entry stands."""
    leaving = {
        name: each._replace(is_marked=True)
        for name, each in tally.leaving.items()
        if name in look.nodes and is_being_drained(look.nodes[name])
    }
    for name, group in sources.items():
        if name in leaving:
            continue
        if name not in look.pods and name in tally.leaving:
            leaving[name] = tally.leaving[name]
        elif pods := [pod for pod in look.real_pods(name) if not pod.is_ending]:
            cpus = float(sum(pod.requests.get("cpu", 0) for pod in pods))
            leaving[name] = Leaving(group, len(pods), cpus, is_marked(look.nodes[name]))
    return dict(sorted(leaving.items(), key=lambda each: not each[1].is_marked)[:_MOST_LEAVING])


def _target(view: View, group: str) -> int | None:
    """From the history, which another replica may have brought further than our own status."""
    seen = view.memory.past(group).progress.seen
    return seen.target if seen else None
