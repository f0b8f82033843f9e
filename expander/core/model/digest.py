"""A decision in a few hundred bytes, which is what replicas share and `why` reads."""

from collections.abc import Iterable, Mapping

from expander.core.model.carried import Owner
from expander.core.model.decision import Choice
from expander.core.syntax.shapes import Count, Shape, Time

MOST_DIGESTS = 100
MOST_STRAYS = 10
"""Kept beside the others, since the status lists a new group one loop after its first call."""


class Digest(Shape, frozen=True):
    time: Time
    """Unix seconds."""
    replica: str
    outcome: str
    revision: str | None = None
    shadow: bool = False
    options: tuple[Choice, ...] = ()
    """The first few that were chosen."""
    other_options: Count = 0
    offered: Count = 0
    dropped: Mapping[str, str] = {}
    """The reason, by id, for the first few groups that were dropped."""
    left_best_tier: str | None = None
    pods: tuple[Owner, ...] = ()
    other_pods: Count = 0
    steps: tuple[str, ...] = ()
    """Their names."""
    rules: tuple[str, ...] = ()
    """Sentences that say what put the chosen groups in their tier."""
    not_offered: tuple[str, ...] = ()
    """The first few groups of better tiers that were missing, with no cause in the status."""
    is_stray: bool = False
    """Whether the status listed none of the offered groups."""
    fell_back: bool = False
    """Whether a better tier was known to be held or failing."""


def newest_first(digests: Iterable[Digest]) -> tuple[Digest, ...]:
    by_call = {(each.time, each.replica): each for each in digests}
    keys = sorted(by_call, reverse=True)
    usual = [key for key in keys if not by_call[key].is_stray][:MOST_DIGESTS]
    strays = [key for key in keys if by_call[key].is_stray][:MOST_STRAYS]
    return tuple(by_call[key] for key in sorted(usual + strays, reverse=True))
