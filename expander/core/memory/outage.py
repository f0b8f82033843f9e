"""The latest time that the best tier could not grow. No decision rests on it: it is kept to be told."""

from collections.abc import Mapping

from expander.core.syntax.shapes import Count, Shape, Time

MOST_GROUPS_NAMED = 10


class Outage(Shape, frozen=True):
    changed_at: Time
    """Of two replicas' versions, the later one counts."""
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
