"""What a cloud has said, and how it reads in the policy's format."""

import json
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import NamedTuple

from expander.core.model.capacity import CapacityType
from expander.core.model.request import INSTANCE_TYPE_LABELS, REGION_LABEL, ZONE_LABELS


class Quote(NamedTuple):
    region: str
    instance_type: str
    capacity_type: CapacityType
    hourly: Decimal
    zone: str = ""


def price_list(quotes: Collection[Quote]) -> str:
    """A group whose zone has no quote gets the highest of the others. The first match counts, so zones come first."""
    highest = {
        (q.region, q.instance_type, q.capacity_type): q for q in sorted(quotes, key=lambda q: q.hourly)
    }
    every = {*quotes, *(each._replace(zone="") for each in highest.values())}
    has_regions = len({each.region for each in quotes}) > 1
    return "".join(_lines(sorted(every, key=lambda q: (*q[:3], not q.zone, q.zone)), has_regions=has_regions))


def _lines(quotes: Iterable[Quote], *, has_regions: bool) -> Iterable[str]:
    for each in quotes:
        labels = f"{INSTANCE_TYPE_LABELS[0]}={each.instance_type}"
        if each.zone or has_regions:
            labels += f",{ZONE_LABELS[0]}={each.zone}" if each.zone else f",{REGION_LABEL}={each.region}"
        hourly = f"{each.hourly.normalize():f}"
        yield f"- {{labels: {json.dumps(labels)}, capacityType: {each.capacity_type}, hourly: {hourly}}}\n"
