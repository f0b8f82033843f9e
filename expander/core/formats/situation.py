"""How things stand, in figures and sentences. The page and `status` both show what this builds."""

from typing import TypedDict

from expander.core.books.brake import brake_of
from expander.core.formats.moving import findings_of, nodes_to_move, progress_text, stay_lines, why_it_waits
from expander.core.formats.story import StoryJson, fallback_lines, last_day, outage_text, story
from expander.core.holds.view import View
from expander.core.memory.placeholders import Placeholder, Purpose, Result
from expander.core.memory.timing import DAY, HOUR

_MOST_ENDED_PLACEHOLDERS = 5


class FallbackJson(TypedDict):
    nodes: int
    """Those that were ordered while a better tier could not grow, and are still there. As last seen."""
    until: float
    """In Unix seconds. The next figures are of the 24 hours before it."""
    nodeHours: float
    unpricedNodeHours: float
    cost: float | None
    """Of those hours. Null unless `prices` covers them all."""
    extraCost: float | None
    """What of that is above the best tier's price."""
    sentences: list[str]


class PlaceholderJson(TypedDict):
    name: str
    purpose: Purpose
    group: str
    pods: int
    why: str
    made: float
    """Unix seconds."""
    until: float
    """When it ends at the latest."""
    ended: float | None
    result: Result | None
    """Null while it is open."""
    detail: str
    """How it ended."""


class StayJson(TypedDict):
    node: str
    reason: str
    """As in `assess`, or "running-job"."""
    pod: str | None
    cause: str
    fix: str


class AllowanceJson(TypedDict):
    wastedNodeHours: float
    """In the last 24 hours."""
    reservedNodeHours: float
    allowedNodeHours: float
    paused: bool


class SituationJson(TypedDict):
    story: StoryJson
    outages: list[str]
    """The last few, newest first. One that has ended never changes."""
    fallback: FallbackJson
    placeholders: list[PlaceholderJson]
    """Those that are open, and then the last few that ended."""
    nodesToMove: int
    """Without those that cannot move."""
    moveBackProgress: str | None
    """What is moving, in one line."""
    moveBackWaits: str | None
    """Why, if there are nodes to move and none is going."""
    moveBackStays: list[str]
    """How many nodes cannot move and what that costs, and then a sentence for each of the first few."""
    stays: list[StayJson]
    """What keeps each of those."""
    allowance: AllowanceJson
    placeholderSpending: str | None
    """The allowance in sentences."""
    placeholdersPaused: bool


def situation_json(view: View, now: float) -> SituationJson:
    day, brake, stays = last_day(view, now), brake_of(view.memory, now), findings_of(view).stays
    has_prices = bool(day.fallback.seconds or view.ranking.policy.prices or view.memory.prices.prices)
    is_priced = has_prices and day.fallback.priced_seconds >= day.fallback.seconds
    return {
        "story": story(view, now),
        "outages": [outage_text(each) for each in reversed(view.memory.books.outages)],
        "fallback": {
            "nodes": sum(view.memory.books.fallback.running.values()),
            "until": day.end,
            "nodeHours": round(day.fallback.seconds / HOUR, 4),
            "unpricedNodeHours": round((day.fallback.seconds - day.fallback.priced_seconds) / HOUR, 4),
            "cost": round(day.fallback.money, 4) if is_priced else None,
            "extraCost": round(day.fallback_extra.money, 4) if is_priced else None,
            "sentences": list(fallback_lines(view, now)) if day.fallback.seconds else [],
        },
        "placeholders": [_placeholder_json(each) for each in placeholders_to_show(view, now)],
        "nodesToMove": nodes_to_move(view),
        "moveBackProgress": progress_text(view) or None,
        "moveBackWaits": why_it_waits(view, now) or None,
        "moveBackStays": stay_lines(view),
        "stays": [
            {
                "node": each.node,
                "reason": each.reason,
                "pod": each.pod or None,
                "cause": each.cause,
                "fix": each.cure,
            }
            for each in stays
        ],
        "allowance": {
            "wastedNodeHours": round(brake.wasted / HOUR, 4),
            "reservedNodeHours": round(brake.reserved / HOUR, 4),
            "allowedNodeHours": round(brake.allowance / HOUR, 4),
            "paused": bool(brake.why_on),
        },
        "placeholderSpending": brake.text or None,
        "placeholdersPaused": bool(brake.why_on),
    }


def placeholders_to_show(view: View, now: float) -> list[Placeholder]:
    ended = sorted((each for each in view.memory.placeholders if each.result), key=lambda each: -each.ended)
    recent = (each for each in ended[:_MOST_ENDED_PLACEHOLDERS] if now - each.ended < DAY)
    return [*view.memory.open_placeholders, *recent]


def _placeholder_json(placeholder: Placeholder) -> PlaceholderJson:
    return {
        "name": placeholder.name,
        "purpose": placeholder.purpose,
        "group": placeholder.group,
        "pods": placeholder.pods,
        "why": placeholder.why,
        "made": placeholder.made,
        "until": placeholder.until,
        "ended": placeholder.ended if placeholder.result else None,
        "result": placeholder.result,
        "detail": placeholder.detail,
    }
