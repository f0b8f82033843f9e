"""The life of a round. `make diagrams` draws the table here for the manual."""

import dataclasses
from collections.abc import Mapping
from enum import StrEnum
from math import inf, nextafter

from msgspec.structs import replace

from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.round import Phase, Round
from expander.core.memory.timing import cooldown
from expander.core.moving.pauses import why_paused
from expander.core.moving.setbacks import setback_now
from expander.core.moving.sources import last_growth, sources_of
from expander.core.policy.policy import MoveBack


class RoundEvent(StrEnum):
    ORDER = "room is ordered"
    ROOM = "the room is there"
    CANDIDATES = "scale-down has candidates"
    NO_CANDIDATES = "they have gone"
    NO_ROOM = "the room is full, lost or never came"
    STOP = "no node is left that can move, or it is paused"
    STUCK = "the room goes unused"


TRANSITIONS: Mapping[tuple[Phase, RoundEvent], Phase] = {
    (Phase.IDLE, RoundEvent.ORDER): Phase.ORDERING,
    (Phase.IDLE, RoundEvent.ROOM): Phase.READY,  # the room of a round whose record we lack
    (Phase.ORDERING, RoundEvent.ROOM): Phase.READY,
    (Phase.READY, RoundEvent.ORDER): Phase.ORDERING,
    (Phase.READY, RoundEvent.CANDIDATES): Phase.DRAINING,
    (Phase.DRAINING, RoundEvent.NO_CANDIDATES): Phase.READY,
    (Phase.READY, RoundEvent.STUCK): Phase.IDLE,
    (Phase.DRAINING, RoundEvent.STUCK): Phase.IDLE,
    **{
        (phase, event): Phase.IDLE
        for phase in (Phase.ORDERING, Phase.READY, Phase.DRAINING)
        for event in (RoundEvent.NO_ROOM, RoundEvent.STOP)
    },
}


def after_a_step(view: View, now: float) -> View:
    """Takes the round through one transition, if one is due."""
    known = view.memory.round
    due = (event for event in _events(view, now) if (known.phase, event) in TRANSITIONS)
    if (event := next(due, None)) is None:
        return view
    phase = TRANSITIONS[known.phase, event]
    # Whatever the clocks say, it must follow its predecessor, and a round's end must follow its placeholders.
    times = [known.since, *(each.made for each in view.memory.open_placeholders if phase is Phase.IDLE)]
    after = Round(
        max(now, nextafter(max(times), inf)),
        phase,
        0 if phase is Phase.IDLE else known.room_since or (now if event is RoundEvent.ROOM else 0),
        setback_now(view, now) if event is RoundEvent.STUCK else known.setback,
    )
    return view.remembering(dataclasses.replace(view.memory, round=after), now)


def is_of_the_round(view: View, placeholder: Placeholder) -> bool:
    """Else its round has ended, and it must go."""
    known = view.memory.round
    return known.phase is not Phase.IDLE or placeholder.made >= known.since


def room_to_keep(view: View, now: float) -> list[Placeholder]:
    """Orders that have just got their nodes, and keeps that have just run out, with their half-full nodes.

    Let go in mid-round, such a node would be drained into the room that is meant for others.
    """
    keeps, look, since = (
        view.memory.placeholders_of("keep"),
        view.memory.look,
        now - view.timing().expected_boot,
    )

    def is_new(room: Placeholder) -> bool:
        later = (keep for keep in keeps if keep.made >= room.made and keep.name != room.name)
        is_kept = (not set(keep.nodes).isdisjoint(room.nodes) for keep in later)
        return room.ended > since and is_of_the_round(view, room) and not any(is_kept)

    orders = view.memory.placeholders_of("move-back")
    room = [each for each in orders if each.result == "delivered" and is_new(each)]
    for keep in (each for each in keeps if each.result and each.ended >= each.until and is_new(each)):
        if half_full := [name for name in keep.nodes if look.real_pods(name) and not look.is_filled(name)]:
            room.append(replace(keep, nodes=tuple(half_full)))
    return room


def why_to_stop(view: View, now: float) -> str | None:
    """What is against going on with a round."""
    look = view.memory.look
    if (settings := view.ranking.policy.move_back) is None:
        return "The policy has no `moveBack` any more."
    is_done = look.demand.is_done and view.memory.round.since < look.at and now < look.good_until
    if is_done or not sources_of(view).nodes:
        return "No node is left that can move."
    return why_paused(view, settings, now)


def _events(view: View, now: float) -> list[RoundEvent]:
    """All that hold, the most pressing first."""
    settings, known = view.ranking.policy.move_back, view.memory.round
    kinds = {each.kind for each in view.memory.open_placeholders if is_of_the_round(view, each)}
    if known.phase is Phase.IDLE and not kinds:
        return []
    is_ordering, has_room = "move-back" in kinds, "keep" in kinds or bool(room_to_keep(view, now))
    has_candidates, look = bool(sources_of(view).candidates), view.memory.look
    is_quiet = settings is not None and known.phase is Phase.READY and now >= _quiet_at(view, settings)
    has_empty_room = any(
        is_needed and not look.real_pods(name) for name, is_needed in look.demand.room.items()
    )
    is_overdue = settings is not None and now >= _overdue_at(view, settings)
    holding = {
        RoundEvent.STOP: why_to_stop(view, now) is not None,
        RoundEvent.ORDER: is_ordering,
        RoundEvent.STUCK: has_room and (is_overdue or (is_quiet and not has_candidates and has_empty_room)),
        RoundEvent.NO_ROOM: not is_ordering and (not has_room or (is_quiet and not has_candidates)),
        RoundEvent.ROOM: has_room and not is_ordering,
        RoundEvent.CANDIDATES: has_candidates,
        RoundEvent.NO_CANDIDATES: not has_candidates,
    }
    return [event for event, holds in holding.items() if holds]


def _quiet_at(view: View, settings: MoveBack) -> float:
    """When scale-down has had its look at every node. It passes over a group that has just grown."""
    grew_at, _ = last_growth(view, sources_of(view))
    return max(view.memory.round.since, grew_at + cooldown(settings.within)) + cooldown(settings.within)


def _overdue_at(view: View, settings: MoveBack) -> float:
    """When a node should have gone. Never while new pods keep taking the room, so that it is always new."""
    memory = view.memory
    keeps = (each for each in memory.open_placeholders if any(map(memory.look.demand.room.get, each.nodes)))
    offered_at = min((each.made for each in keeps), default=inf)
    since = max(memory.round.room_since, memory.books.tally.moved_at, offered_at - settings.within / 2)
    return since + settings.within
