"""Saying a thing once, and not at every retry."""

import time
from collections.abc import Iterable
from math import inf
from typing import TypeVar

T = TypeVar("T")


class Once:
    def __init__(self, again_after: float = inf) -> None:
        self._again_after = again_after
        self._said_at: dict[object, float] = {}

    def is_new(self, thing: object = None) -> bool:
        """From now on it counts as said."""
        now = time.monotonic()
        if is_new := now - self._said_at.get(thing, -inf) >= self._again_after:
            self._said_at[thing] = now
        return is_new

    def news_in(self, things: Iterable[T]) -> list[T]:
        """`things` is all that holds now, so anything else may be said again."""
        holding = dict.fromkeys(things)
        self._said_at = {thing: at for thing, at in self._said_at.items() if thing in holding}
        return list(filter(self.is_new, holding))

    def forget(self) -> bool:
        """Whether anything had been said."""
        said, self._said_at = self._said_at, {}
        return bool(said)
