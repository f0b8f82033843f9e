"""Where --balance-similar-node-groups would put an order: in the smallest look-alike, whatever we chose."""

from collections.abc import Collection, Mapping

from expander.core.holds.view import View
from expander.core.memory.timing import BALANCING_IS_ASSUMED_FOR


class Balancing:
    """Of some groups of one tier that the autoscaler can grow, as far as its recent scale-ups show."""

    def __init__(self, view: View, groups: Collection[str], now: float) -> None:
        self._view, memory = view, view.memory
        lately = [
            (group, each)
            for group in groups
            for each in memory.past(group).diversions
            if each.called_at > max(now - BALANCING_IS_ASSUMED_FOR, memory.past(group).released_at or 0)
        ]
        self._ignores_types = any(each.is_across_types for _, each in lately)
        balanced = {self._kind(group) for group, _ in lately}
        self._status = view.status or {}
        self._sizes: dict[str, int] = {}
        self._smallest_sound: dict[str | None, int] = {}
        self.silent: list[str] = []
        """Those that are held for taking orders and filling none. One that reports errors soon backs off."""
        for group in groups:
            if group in self._status and (kind := self._kind(group)) in balanced:
                size = self._sizes[group] = self._size(group, now)
                if group in view.failed and view.auto and view.auto.is_silent(group):
                    self.silent.append(group)
                else:
                    self._smallest_sound[kind] = min(size, self._smallest_sound.get(kind, size))

    def taken_from(self, chosen: str) -> Mapping[str, int]:
        """How many nodes of an order for that group each silent one gets, before a sound one gets any.

        Of equal groups the chosen one goes first, and one that has caught up with the others goes before them.
        """
        if chosen not in self._sizes or chosen in self.silent:
            return {}
        kind = self._kind(chosen)
        level = self._smallest_sound[kind] + 1
        return {
            group: nodes
            for group in self.silent
            if self._kind(group) == kind
            and self._sizes[group] < self._sizes[chosen]
            and (nodes := min(level, self._status[group].max_size) - self._sizes[group]) > 0
        }

    def _kind(self, group: str) -> str | None:
        return None if self._ignores_types else self._view.memory.instance_type(group)

    def _size(self, group: str, now: float) -> int:
        """The autoscaler drops an order and asks about its pods in one loop, before the status shows it."""
        oldest = now - self._view.timing(group).cover_until
        orders = self._view.memory.past(group).progress.orders
        return self._status[group].target - sum(each.nodes for each in orders if each.placed <= oldest)
