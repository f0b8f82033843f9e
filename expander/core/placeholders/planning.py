"""One pass of planning: what is to be made, and why something is not."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from expander.core.books.brake import Brake, brake_of
from expander.core.holds.view import View
from expander.core.memory.placeholders import MOST_PODS, Kind, Placeholder, Purpose, Result, Stage
from expander.core.memory.timing import UNUSED_NODE_GOES_IN, UNUSED_NODE_LIVES
from expander.core.placeholders.labels import NodeSelector, NoSelector, repelling_taints, selector_for

_MOST_SELECTORS_TRIED = 10  # each costs a look at every group

End = tuple[Result, str] | None
"""How a placeholder has ended, with a sentence about it. None while it goes on."""


class Job(NamedTuple):
    """A placeholder as the cluster has it."""

    placeholder: Placeholder
    pods: int = 0
    nodes: tuple[str, ...] = ()
    """Those that its pods are bound to."""
    is_over: bool = False
    """It has finished, failed or been deleted."""
    cannot_start: str = ""
    """The kubelet's word for why a container does not run."""


class Wanted(NamedTuple):
    placeholder: Placeholder
    selector: NodeSelector
    pull: int = 0
    """How strongly its nodes draw other pods, as the weight of a preferred affinity."""


def reserve_for(purpose: Purpose, view: View) -> float:
    """The longest that one of its nodes should stay unused."""
    settings = view.ranking.policy.move_back
    return settings.within + UNUSED_NODE_GOES_IN if settings and purpose == "move-back" else UNUSED_NODE_LIVES


class Plan:
    def __init__(
        self, view: View, now: float, withdraw: list[Placeholder], *, has_stray_pods: bool, is_shadow: bool
    ) -> None:
        self.view, self.memory, self.now = view, view.memory, now
        self.withdraw = withdraw
        self.is_clearing_up = bool(withdraw) or has_stray_pods
        """Pods of a placeholder that has ended are still there."""
        self.make: list[Wanted] = []
        self.warnings: list[str] = []
        """What a person must mend before a placeholder can be made."""
        self.needs_look = False
        """It would buy nodes, but on facts that are too old."""
        self._is_shadow = is_shadow
        self._selectors: dict[str, NodeSelector | NoSelector] = {}

    def earlier(self, *kinds: Kind) -> list[Placeholder]:
        """One that shadow mode did not make counts only in shadow mode, where it is not to be announced again."""
        return [
            each for each in self.memory.placeholders_of(*kinds) if self._is_shadow or each.result != "shadow"
        ]

    def has_shadowed(self, kind: Kind) -> bool:
        lately = self.now - self.view.timing().pause
        return any(each.result == "shadow" and each.ended > lately for each in self.earlier(kind))

    def selector(self, group: str) -> NodeSelector | NoSelector:
        if group not in self._selectors:
            self._selectors[group] = selector_for(group, self.view)
        return self._selectors[group]

    def first_with_a_selector(self, groups: Iterable[str]) -> str | None:
        """Warns if that is not the first of them."""
        for position, group in enumerate(islice(groups, _MOST_SELECTORS_TRIED)):
            if isinstance(selector := self.selector(group), NodeSelector):
                return group
            if position == 0 and selector.why not in self.warnings:
                self.warnings.append(selector.why)
        return None

    def current(self) -> list[Placeholder]:
        """Those that are open, or about to be."""
        return [*self.memory.open_placeholders, *(each.placeholder for each in self.make)]

    def pods_left(self, stage: Stage) -> int:
        return MOST_PODS - sum(each.pods for each in self.current() if each.stage == stage)

    def affordable(self, purpose: Purpose) -> int:
        """How many nodes it may order: none without a good look at the cluster, and no more than the brake allows."""
        left = self.brake.left(for_room=purpose == "move-back")
        new = (each.placeholder for each in self.make if each.placeholder.stage == "order")
        left -= sum(each.pods * reserve_for(each.purpose, self.view) for each in new)
        nodes = max(0, int(left // reserve_for(purpose, self.view)))
        self.needs_look |= nodes > 0 and self.now >= self.memory.look.good_until
        return nodes * (self.now < self.memory.look.good_until)

    @cached_property
    def brake(self) -> Brake:
        return brake_of(self.memory, self.now)

    def add(
        self,
        purpose: Purpose,
        stage: Stage,
        group: str,
        pods: int,
        lasts: float,
        pull: int = 0,
        **fields: Any,
    ) -> None:
        """`fields` are those of the placeholder."""
        selector = self.selector(group)
        if fields.get("nodes") and (node := self.view.node_of(group)):  # their names confine it
            selector = NodeSelector({}, repelling_taints(node), ())
        if pods > 0 and isinstance(selector, NodeSelector):
            known = (*self.memory.placeholders, *(each.placeholder for each in self.make))
            earlier = (each.number for each in known if (each.purpose, each.stage) == (purpose, stage))
            number, until = 1 + max(earlier, default=0), self.now + lasts
            fields.setdefault("target", self.view.top.target_of([group]))
            placeholder = Placeholder(purpose, stage, number, group, pods, self.now, until, **fields)
            self.make.append(Wanted(placeholder, selector, pull))
