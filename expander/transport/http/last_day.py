"""The last day's nodes by tier, as JSON of a bounded size."""

from collections.abc import Sequence

from expander.core.books.rates import each_second
from expander.core.holds.view import View
from expander.core.memory.series import Period
from expander.core.memory.timing import DAY
from expander.transport.http.reply_types import LastDayJson, SampleJson

_MOST_TIERS = 5


def last_day_json(view: View) -> LastDayJson:
    """A sample for each period of the series that differs from the one before, and one for now."""
    series = view.memory.books.series
    periods = [(each.start, each) for each in series if each.seen and each.end > series[-1].end - DAY]
    if view.status is not None and view.policy:
        periods.append(
            (max([view.memory.written_at, *(each.end for each in series[-1:])]), each_second(view))
        )
    # The newest first, so that a tier that an edit has removed ranks below today's.
    names = list(dict.fromkeys(name for _, period in reversed(periods) for name in period.tiers if name))
    order = {tier.name: rank for rank, tier in reversed(list(enumerate(view.top.ladder.tiers)))}
    tiers = sorted(names, key=lambda name: order.get(name, len(view.top.ladder.tiers)))[:_MOST_TIERS]
    samples: list[SampleJson] = []
    for sample in (_sample_json(time, period, tiers) for time, period in periods):
        if not samples or (sample["nodes"], sample["held"]) != (samples[-1]["nodes"], samples[-1]["held"]):
            samples.append(sample)
    return {"tiers": tiers, "samples": samples}


def _sample_json(time: float, period: Period, tiers: Sequence[str]) -> SampleJson:
    by_tier = {name: round(usage.seconds / period.seen) for name, usage in period.tiers.items()}
    nodes = [by_tier.pop(name, 0) for name in tiers]
    held = {tiers.index(name) if name in tiers else len(tiers) for name in period.held}
    return {"time": time, "nodes": [*nodes, sum(by_tier.values())], "held": sorted(held)}
