"""The one view of tiers and holds. Decisions, the page, events, metrics and commands all read it.

It follows from the memory, the policy and the time alone, so reading it can change nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from math import inf
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus
from expander.core.holds.auto import AutoRules
from expander.core.holds.class_state import Standing
from expander.core.holds.fixed import FixedRules
from expander.core.holds.hold import Hold
from expander.core.holds.tiers import Tiers
from expander.core.memory.manual import ManualHold
from expander.core.memory.memory import Memory
from expander.core.memory.timing import STALE_AFTER, Timing, timing_of
from expander.core.model.request import Node
from expander.core.policy.classes import Classifier
from expander.core.policy.policy import Policy, Workload
from expander.core.policy.ranking import Ranking, price_of

_NO_POLICY = Policy()
_BY_RELEASE = "It ends when that time is up, or with `priority-expander release`."
_FOLLOWS_FROM = (
    "status",
    "written_at",
    "is_current",
    "histories",
    "cleared_at",
    "manual_holds",
    "templates",
    "prices",
    "suspects",
)


class _Rules(NamedTuple):
    """The automatic holds for one memory. They may have run out, which alone does not change this."""

    of_groups: AutoRules | FixedRules
    of_class: Callable[[str, tuple[str, ...]], Standing]


@dataclass(frozen=True, eq=False)
class View:
    memory: Memory
    policy: Policy | None
    """None while no configuration is in force."""
    now: float
    """When it was worked out."""
    expires: float
    """When time alone next changes it."""
    ranking: Ranking
    groups: tuple[str, ...]
    """All that the autoscaler has told us of."""
    status: Mapping[str, GroupStatus] | None
    """None when it is missing or stale."""
    ladders: Mapping[Workload | None, Tiers]
    """For each workload, and under None for all other pods."""
    failed: Mapping[str, Hold]
    """The automatic holds on single groups."""
    own_hold: Callable[[str], Hold | None]
    """The manual hold on any group, else its automatic one."""
    holds: tuple[Hold, ...]
    """All of them, those on classes first."""
    rules: _Rules | None

    @property
    def top(self) -> Tiers:
        return self.ladders[None]

    @property
    def auto(self) -> AutoRules | None:
        return self.rules.of_groups if self.rules and isinstance(self.rules.of_groups, AutoRules) else None

    def timing(self, group: str = "") -> Timing:
        """Without a group, that of one whose nodes we have never seen boot."""
        return timing_of(group, self.memory.past(group).boots, self.ranking)

    def is_held_by_hand(self, group: str) -> bool:
        return (hold := self.own_hold(group)) is not None and hold.is_manual

    def node_of(self, group: str) -> Node | None:
        """The group's sample, if more than a call has shown it. Money follows only this, and `price_of`."""
        return template.node if (template := self.memory.trusted.get(group)) else None

    def price_of(self, group: str) -> Decimal | None:
        if group in self.memory.trusted or group not in self.memory.templates:
            return self.ranking.hourly_price(group)
        policy = self.ranking.policy
        return price_of(policy, self.memory.prices, Classifier(policy.patterns, {}), group)

    def at(self, now: float) -> "View":
        return self if self.now <= now < self.expires else build_view(self.memory, self.policy, now, self)

    def remembering(self, memory: Memory, now: float) -> "View":
        """Worked out again only if what it follows from has changed."""
        if memory is self.memory:
            return self.at(now)
        if _follows_alike(memory, self.memory):
            return replace(self, memory=memory).at(now)
        return build_view(memory, self.policy, now, self)


def build_view(memory: Memory, policy: Policy | None, now: float, earlier: View | None = None) -> View:
    """`earlier` only saves work."""
    in_force = policy or _NO_POLICY
    earlier_auto = earlier.auto if earlier else None  # it checks its inputs, so any policy's will do
    earlier = earlier if earlier and earlier.policy is policy else None
    if earlier and earlier.memory.templates is memory.templates and earlier.memory.prices is memory.prices:
        ranking = earlier.ranking
    else:
        nodes = {group: template.node for group, template in memory.templates.items()}
        ranking = Ranking(in_force, nodes, earlier.ranking if earlier else None, memory.prices)
    status = memory.groups_at(now)
    groups = tuple(memory.status.groups if memory.status else memory.templates)
    # A group that has left the status keeps its say in its class until its failures are forgotten.
    vanished = (group for group, past in memory.histories.items() if past.could_hold)
    roster = ranking.roster(tuple(dict.fromkeys((*groups, *vanished))))

    rules = _rules(memory, ranking, now, earlier, earlier_auto)
    automatic = rules.of_groups.groups if rules else {}
    failed = {group: hold for group, hold in automatic.items() if hold.until > now}
    manual = sorted(
        (each for each in memory.manual_holds if each.is_in_force(now)), key=lambda each: -each.until
    )

    def manual_hold(group: str) -> Hold | None:
        selecting = (each for each in manual if each.selection.selects(group, ranking))
        return next(
            (_manual(each, group) for each in selecting if not each.was_released(memory.past(group))), None
        )

    by_hand: dict[str, Hold | None] = dict.fromkeys(groups) if manual else {}
    for each in manual:
        for group in each.selection.among(groups, ranking):
            if by_hand[group] is None and not each.was_released(memory.past(group)):
                by_hand[group] = _manual(each, group)

    def any_hold(group: str) -> Hold | None:
        return (by_hand[group] if group in by_hand else manual_hold(group)) or failed.get(group)

    own_hold = any_hold if manual else failed.get
    of_class = rules.of_class if rules and automatic else None
    shared = {
        ladder: Tiers(ladder, ranking, roster, status, own_hold, of_class, now)
        for ladder in dict.fromkeys(in_force.ladders.values())
    }
    of_classes = {
        name: hold for tiers in reversed(shared.values()) for name, hold in tiers.class_holds.items()
    }
    holds = (*of_classes.values(), *filter(None, by_hand.values()), *failed.values())
    ends = [hold.until for tiers in shared.values() for hold in tiers.class_holds.values()]
    ends += [hold.until for hold in failed.values()] + [each.until for each in manual]
    ends.append(rules.of_groups.next_change if rules else inf)
    ends.append(inf if status is None else memory.written_at + STALE_AFTER)
    ladders = {workload: shared[ladder] for workload, ladder in in_force.ladders.items()}
    return View(
        memory, policy, now, min(ends), ranking, groups, status, ladders, failed, own_hold, holds, rules
    )


def _follows_alike(memory: Memory, other: Memory) -> bool:
    return all(getattr(memory, name) is getattr(other, name) for name in _FOLLOWS_FROM)


def _rules(
    memory: Memory, ranking: Ranking, now: float, earlier: View | None, earlier_auto: AutoRules | None
) -> _Rules | None:
    if (settings := ranking.policy.failover) is None:
        return None
    if (
        earlier
        and earlier.rules
        and _follows_alike(memory, earlier.memory)
        and earlier.status is memory.groups_at(now)
        and earlier.now <= now < earlier.rules.of_groups.next_change
    ):
        return earlier.rules
    rules: AutoRules | FixedRules
    if settings.boot_time is None:
        rules = FixedRules(memory, settings, now)
    else:
        rules = AutoRules(memory, ranking, now, earlier_auto)
    return _Rules(rules, cache(rules.of_class))


def _manual(hold: ManualHold, group: str) -> Hold:
    cause = hold.reason or "no reason was given"
    return Hold("group", group, hold.since, hold.until, hold.since, group, cause, _BY_RELEASE, is_manual=True)
