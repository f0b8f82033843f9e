"""`zone-balance`: the zone in which the winning tier targets the fewest nodes."""

import re
from collections import Counter

from expander.core.decide.tie_breakers.context import Context
from expander.core.model.request import Option

_ZONE_IN_GCE_ID = re.compile(r"/zones/([^/]+)/")


def zone_balance(options: list[Option], context: Context) -> list[Option]:
    targets = context.tier_targets()
    if targets is None:
        return options
    by_zone: Counter[str] = Counter()
    for group, target in targets.items():
        by_zone[_zone(group, context) or group] += target

    def nodes_in_zone(option: Option) -> int:
        return by_zone[_zone(option.node_group_id, context) or option.node_group_id]

    return context.keep_lowest(options, nodes_in_zone, "zone's target size")


def _zone(group: str, context: Context) -> str | None:
    """None if it is unknown, or the group has several. Such a group counts as a zone of its own."""
    node = context.remembered_node(group)
    zones = {each.zone for each in node.each_variant()} if node else {None}
    zone, found = zones.pop(), _ZONE_IN_GCE_ID.search(group)
    if zone and not zones and not zone.isdecimal():  # a number is a fault domain
        return zone
    return found[1] if found else None
