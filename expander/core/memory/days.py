"""What ran on each of the last 90 days, and what it cost. Amounts are in node-seconds, or in money."""

from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

from msgspec import Meta

from expander.core.memory.timing import DAY, REPORT_DAYS
from expander.core.syntax.shapes import Shape, Time

Amount = Annotated[float, Meta(gt=-1e100, lt=1e100)]


class Usage(NamedTuple):
    seconds: Amount = 0
    priced_seconds: Amount = 0
    """Those that `money` is for."""
    money: Amount = 0

    def plus(self, other: "Usage", times: float = 1) -> "Usage":
        return Usage(*(ours + theirs * times for ours, theirs in zip(self, other, strict=True)))

    def rounded(self) -> "Usage":
        return Usage(round(self.seconds, 1), round(self.priced_seconds, 1), round(self.money, 8))


class Day(Shape, frozen=True, omit_defaults=True):
    """In UTC. The money of the last three is what those nodes cost, or would have cost, above the better tier."""

    start: Time
    counted_until: Time
    seen: Time = 0
    """For how long a replica had a current status."""
    tiers: Mapping[str, Usage] = {}
    """By name. Groups in no tier are under ""."""
    spot_seconds: Amount = 0
    unlabelled_seconds: Amount = 0
    """Of groups that are not known to be spot, or not to be."""
    wasted_before: Amount = 0
    wasted: Amount = 0
    fallback: Usage = Usage()
    moved: Usage = Usage()
    """The nodes that moving back removed, for as long as their groups have not grown again."""
    below_an_open_tier: Usage = Usage()


def joined_days(one: Iterable[Day], other: Iterable[Day]) -> tuple[Day, ...]:
    """Of two accounts of a day, the one that saw more of it. Each counts no moment twice, and they are never added."""
    ordered = sorted((*one, *other), key=lambda each: (each.start, each.seen, each.counted_until, repr(each)))
    days = list({each.start: each for each in ordered}.values())
    return tuple(each for each in days if each.start > days[-1].start - REPORT_DAYS * DAY)
