"""A cloud runs out of a pool, which is an instance type in a zone."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from expander.core.memory.templates import Template


class Place(NamedTuple):
    """What a failure of a group may be about, the narrowest first, in words. Empty where it is not known."""

    pool: str
    zone: str = ""
    instance_type: str = ""

    def shared_with(self, other: "Place") -> "Place":
        return Place(*(ours if ours == theirs else "" for ours, theirs in zip(self, other, strict=True)))


class Places(dict[str, Place]):
    """By group, worked out when first asked for. A group whose zone is not known is a pool of its own."""

    def __init__(self, templates: Mapping[str, Template]) -> None:
        super().__init__()
        self.templates = templates

    def under(self, templates: Mapping[str, Template]) -> "Places":
        """With the same groups worked out, so that the two can be compared."""
        if templates is self.templates:
            return self
        places = Places(templates)
        for group, place in list(self.items()):
            places[group] = place if templates.get(group) is self.templates.get(group) else places[group]
        return places

    def are_all_in(self, groups: Sequence[str], place: Place) -> bool:
        parts = [(position, part) for position, part in enumerate(place) if part]
        return all(set(map(itemgetter(at), map(self.__getitem__, groups))) <= {part} for at, part in parts)

    def __missing__(self, group: str) -> Place:
        template = self.templates.get(group)
        zone, kind = (template.only_zone(group), template.instance_type) if template else (None, None)
        in_zone, of_type = f"zone {zone}" if zone else "", f"type {kind}" if kind else ""
        self[group] = Place(f"{kind} in {in_zone}" if zone and kind else in_zone or group, in_zone, of_type)
        return self[group]
