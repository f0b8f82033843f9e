"""The expanders that ours is measured against."""

from collections.abc import Iterable, Mapping, Sequence

from .cloud import Cloud, Group
from .estimate import Option
from .status import GroupReport


class BuiltIn:
    """The highest priority on offer, with no memory."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud

    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]:
        return [group.name for group in self._highest(options)]

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None:
        pass

    def _highest(self, names: Iterable[str]) -> list[Group]:
        groups = [self._cloud.groups[name] for name in names]
        highest = max(group.priority for group in groups)
        return [group for group in groups if group.priority == highest]


class Foresight(BuiltIn):
    """Knows which orders the cloud would fill. Of the highest priority that has some, it takes the quickest."""

    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]:
        filled = [name for name, option in options.items() if self._cloud.fills(name, option.node_count, now)]
        groups = self._highest(filled or options)
        quickest = min(group.boot_time for group in groups)
        return [group.name for group in groups if group.boot_time == quickest]
