"""Which of a class's nodes count in which tier. Those above a tier's `upTo` count in the class's next tier."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus
from expander.core.model.request import Node
from expander.core.policy.ladder import NODES, Ladder


class Share(NamedTuple):
    """Of one tier."""

    nodes: Mapping[str, Fraction]
    """By class, without those above `upTo`."""
    reached: Mapping[str, Fraction]
    """For each resource of `upTo`, how much the tier's classes target, less what earlier tiers hold."""
    full_of: str | None
    """The resource whose limit is reached."""


def amount_of(resource: str, node: Node | None) -> Fraction:
    return Fraction(1 if resource == NODES else node.capacity.get(resource, 0) if node else 0)


def shares_of(
    ladder: Ladder,
    members: Mapping[str, Sequence[str]],
    status: Mapping[str, GroupStatus],
    nodes: Mapping[str, Node],
) -> list[Share]:
    """By rank."""

    def total(name: str, resource: str) -> Fraction | int:
        targets = ((g, status[g].target) for g in members.get(name, ()) if g in status and status[g].target)
        return sum(n if resource == NODES else n * amount_of(resource, nodes.get(g)) for g, n in targets)

    shares, placed = [], Counter[str]()
    for tier in ladder.tiers:
        left = {each.name: Fraction(1) - placed[each.name] for each in tier.classes}
        limits = {resource: Fraction(most) for resource, most in (tier.up_to or {}).items()}
        reached = {r: sum((part * total(name, r) for name, part in left.items()), Fraction()) for r in limits}
        fits = min([Fraction(1), *(limits[r] / reached[r] for r in limits if reached[r])])
        full_of = next((r for r in limits if reached[r] >= limits[r]), None)
        placed.update({name: part * fits for name, part in left.items()})
        inside = {name: part * fits * total(name, NODES) for name, part in left.items()}
        shares.append(Share(inside, reached, full_of))
    return shares
