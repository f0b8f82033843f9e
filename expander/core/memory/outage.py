"""A time in which the best tier could not grow. No decision rests on it: it is kept to be told."""

from collections.abc import Iterable, Mapping

from expander.core.syntax.shapes import Count, Shape, Time

MOST_GROUPS_NAMED = 10
_MOST_OUTAGES = 5


class Outage(Shape, frozen=True):
    number: Count
    changed_at: Time
    """Of two replicas' versions, the first that has ended counts, else the later one."""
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


def newest_outages(outages: Iterable[Outage]) -> tuple[Outage, ...]:
    """Oldest first, and each once."""

    def standing(each: Outage) -> tuple[int, bool, float, str]:
        has_ended = each.back_at is not None
        return each.number, has_ended, -each.changed_at if has_ended else each.changed_at, repr(each)

    ordered = sorted(outages, key=standing)
    return tuple({each.number: each for each in ordered}.values())[-_MOST_OUTAGES:]
