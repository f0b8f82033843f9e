"""What a cloud has said, and how it reads in the policy's format."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from expander.core.model.capacity import CapacityType
from expander.core.model.request import INSTANCE_TYPE_LABELS, REGION_LABEL, ZONE_LABELS
from expander.core.policy.prices import PriceList


class Quote(NamedTuple):
    region: str
    instance_type: str
    capacity_type: CapacityType
    hourly: Decimal
    zone: str = ""


def price_list(quotes: Collection[Quote], zones: Mapping[str, str], *, has_regions: bool) -> str:
    """A group whose zone has no quote gets the highest of the others. The first match counts, so zones come first.

    `zones` has the region of each zone whose nodes do not name that region in a label.
    """
    highest = {quote[:3]: quote for quote in sorted(quotes, key=lambda quote: quote.hourly)}
    anywhere = [quote._replace(zone="") for quote in highest.values()]
    in_zones = [
        q._replace(zone=zone) for q in anywhere for zone in zones if has_regions and zones[zone] == q.region
    ]
    every = {(*q[:3], not q.zone, q.zone): q for q in (*anywhere, *in_zones, *quotes)}
    return "".join(_lines((every[key] for key in sorted(every)), has_regions=has_regions))


def quotes_in(listed: PriceList, region_of: Callable[[str], str]) -> Iterator[Quote]:
    """Reads back what `price_list` wrote. The region is empty where an entry names no place."""
    for (rule, *_), hourly in ((price.applies_to.rules, price.hourly) for price in listed.prices):
        labels = {
            each.key: "".join(each.values) for each in (rule.labels.requirements if rule.labels else ())
        }
        if rule.capacity_type and (name := labels.get(INSTANCE_TYPE_LABELS[0])):
            zone = labels.get(ZONE_LABELS[0], "")
            yield Quote(labels.get(REGION_LABEL) or region_of(zone), name, rule.capacity_type, hourly, zone)


def _lines(quotes: Iterable[Quote], *, has_regions: bool) -> Iterable[str]:
    for each in quotes:
        labels = f"{INSTANCE_TYPE_LABELS[0]}={each.instance_type}"
        if each.zone or has_regions:
            labels += f",{ZONE_LABELS[0]}={each.zone}" if each.zone else f",{REGION_LABEL}={each.region}"
        hourly = f"{each.hourly.normalize():f}"
        yield f"- {{labels: {json.dumps(labels)}, capacityType: {each.capacity_type}, hourly: {hourly}}}\n"
