"""A class's failures in order of time, without sorting them again for every ladder that has the class."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar


class _Item(Protocol):
    @property
    def group(self) -> str: ...
    def __lt__(self, other: Any, /) -> bool: ...


T = TypeVar("T", bound=_Item)


class _Sorted(NamedTuple, Generic[T]):
    members: frozenset[str]
    items: list[T]
    groups: list[str]
    """Of each item."""


class Timelines(Generic[T]):
    """A ladder's class lacks the groups that its higher tiers took, so it is a part of one that was sorted before."""

    def __init__(self, by_group: Mapping[str, Sequence[T]]) -> None:
        self._by_group = by_group
        self._by_class: dict[str, _Sorted[T]] = {}

    def of(self, name: str, members: Sequence[str]) -> list[T]:
        wanted = frozenset(members)
        known = self._sorted(name, wanted)
        return list(compress(known.items, map(wanted.__contains__, known.groups)))

    def reader(self, name: str, members: Sequence[str]) -> Callable[[float], Iterator[T]]:
        """Gives the members' items from a time on. It is cheaper than `of` where only a few are read."""
        wanted = frozenset(members)
        items = self._sorted(name, wanted).items

        def since(time: float) -> Iterator[T]:
            later = map(items.__getitem__, range(bisect_left(items, (time,)), len(items)))
            return (item for item in later if item.group in wanted)

        return since

    def _sorted(self, name: str, wanted: frozenset[str]) -> _Sorted[T]:
        known = self._by_class.get(name)
        if known is None or not wanted <= known.members:
            groups = wanted | known.members if known else wanted
            items = sorted(item for group in groups for item in self._by_group.get(group, ()))
            known = self._by_class[name] = _Sorted(groups, items, [item.group for item in items])
        return known
