"""The last day's nodes by tier, as JSON of a bounded size."""

from collections.abc import Sequence

from expander.core.memory.ledger import Sample
from expander.transport.http.reply_types import LastDayJson, SampleJson

_MOST_TIERS = 5


def last_day_json(samples: Sequence[Sample]) -> LastDayJson:
    # The newest first, so that a tier that an edit has removed ranks below today's.
    named = (
        name
        for sample in reversed(samples)
        for name, nodes in sample.nodes
        if name and (nodes or name in sample.held)
    )
    order = {name: rank for rank, (name, _) in enumerate(samples[-1].nodes)} if samples else {}
    tiers = sorted(dict.fromkeys(named), key=lambda name: order.get(name, len(order)))[:_MOST_TIERS]
    return {"tiers": tiers, "samples": [_sample_json(sample, tiers) for sample in samples]}


def _sample_json(sample: Sample, tiers: list[str]) -> SampleJson:
    by_tier = dict(sample.nodes)
    nodes = [by_tier.pop(name, 0) for name in tiers]
    held = {tiers.index(name) if name in tiers else len(tiers) for name in sample.held}
    return {"time": sample.time, "nodes": [*nodes, sum(by_tier.values())], "held": sorted(held)}
