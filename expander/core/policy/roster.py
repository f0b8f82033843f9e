"""Which of the known groups each ladder has in each class."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse

from expander.core.policy.classes import GroupClass
from expander.core.policy.ladder import Ladder


def by_rank(groups: Iterable[str], rank: Callable[[str], int]) -> Mapping[int, Sequence[str]]:
    ranked: dict[int, list[str]] = {}
    for group in groups:
        ranked.setdefault(rank(group), []).append(group)
    return dict(sorted(ranked.items()))


class Roster:
    """Each group is classified once, however many ladders there are."""

    def __init__(self, classes_of: Mapping[str, tuple[GroupClass, ...]]) -> None:
        self.groups = tuple(classes_of)
        """Without those in `never`."""
        self._by_class: dict[GroupClass, list[str]] = {}
        for group, classes in classes_of.items():
            for group_class in classes:
                self._by_class.setdefault(group_class, []).append(group)
        self._by_ladder: dict[Ladder, Mapping[str, tuple[str, ...]]] = {}
        self._ranks: dict[Ladder, Mapping[str, int]] = {}
        self._by_rank: dict[Ladder, Mapping[int, Sequence[str]]] = {}

    def ranks(self, ladder: Ladder) -> Mapping[str, int]:
        if ladder not in self._ranks:
            ranks = dict.fromkeys(self.groups, len(ladder.tiers))
            for rank, tier in reversed(list(enumerate(ladder.tiers))):
                for group_class in tier.classes:
                    ranks.update(dict.fromkeys(self._by_class.get(group_class, ()), rank))
            self._ranks[ladder] = ranks
        return self._ranks[ladder]

    def by_rank(self, ladder: Ladder) -> Mapping[int, Sequence[str]]:
        if ladder not in self._by_rank:
            self._by_rank[ladder] = by_rank(self.groups, self.ranks(ladder).__getitem__)
        return self._by_rank[ladder]

    def members(self, ladder: Ladder) -> Mapping[str, tuple[str, ...]]:
        """By the class's name. A group belongs to the first class that holds it."""
        if ladder not in self._by_ladder:
            members: dict[str, tuple[str, ...]] = {}
            taken: set[str] = set()
            for group_class in ladder.classes:
                if left := tuple(filterfalse(taken.__contains__, self._by_class.get(group_class, ()))):
                    members[group_class.name] = members.get(group_class.name, ()) + left
                    taken.update(left)
            self._by_ladder[ladder] = members
        return self._by_ladder[ladder]
