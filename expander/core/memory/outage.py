"""The latest time that the best tier could not grow. No decision rests on it: it is kept to be told."""

from collections.abc import Mapping
from math import inf

from msgspec.structs import replace

from expander.core.syntax.shapes import Count, Shape, Time

MOST_GROUPS_NAMED = 10


class Outage(Shape, frozen=True):
    tier: str
    since: Time
    failed_at: Time
    """When its latest failure began."""
    cause: str
    """Of that failure."""
    groups: tuple[str, ...]
    """The first few by name of those that failed."""
    group_count: Count
    went_to: Mapping[str, Count] = {}
    """By group: the fallback nodes that were ordered."""
    back_at: Time | None = None
    """When the tier had a new node, and could grow again."""


def joined_outage(one: Outage | None, other: Outage | None) -> Outage | None:
    """Two accounts of one outage add up. Of two outages, the later counts."""
    if not (one and other):
        return one or other
    first, second = sorted((one, other), key=lambda each: (each.since, each.tier))
    if first.tier != second.tier or (first.back_at or inf) <= second.since:
        return second
    groups, went_to = sorted({*one.groups, *other.groups}), (one.went_to, other.went_to)
    return replace(
        max(one, other, key=lambda each: (each.failed_at, len(each.cause), each.cause)),
        since=first.since,
        groups=tuple(groups[:MOST_GROUPS_NAMED]),
        group_count=max(one.group_count, other.group_count, len(groups)),
        went_to={group: max(each.get(group, 0) for each in went_to) for its in went_to for group in its},
        back_at=min(filter(None, (one.back_at, other.back_at)), default=None),
    )
