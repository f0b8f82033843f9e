"""From a view and a request to a decision. Each step says what it dropped and why."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random

from expander.core.decide.by_orders import away_from_balancing, away_from_failures, idle_first
from expander.core.decide.by_tier import (
    fell_back,
    first_open_tier,
    held_in_listed_tiers,
    last_resort,
    why_not_higher,
)
from expander.core.decide.call import Call
from expander.core.decide.tie_breakers.chain import break_ties
from expander.core.decide.tie_breakers.context import Context, StepFunction
from expander.core.decide.workloads import WorkloadPods, pending_demands
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.model.decision import Decision, Leak, Outcome, Shortlist
from expander.core.model.request import group_ids
from expander.core.policy.classes import Classifier
from expander.core.policy.policy import Policy
from expander.core.syntax.text import plural, shorten, some_of

_NO_STATUS = (
    "the autoscaler's status is missing or stale: holds run out, upTo does not apply, split draws by weight"
)


def decide(view: View, call: Call, tie_breakers: Mapping[str, StepFunction]) -> Decision:
    deciding = _Deciding(view, call, tie_breakers)
    allowed = deciding.without_never()
    waiting = []

    demands = pending_demands(view.ranking.policy, allowed.options, call.now)
    for demand in demands:
        tiers, candidates = view.ladders[demand.workload], demand.candidates(allowed)
        first_open = partial(
            first_open_tier, tiers=tiers, now=call.now, rng=deciding.rng, only_listed_tiers=demand.waits
        )
        # A placeholder can order from one group alone, so with them a hedge does better than the next tier.
        steered = (
            candidates
            if call.with_placeholders
            else away_from_balancing(candidates, allowed, tiers, view, call.now)
        )
        best = first_open(steered)
        if not best and steered is not candidates:
            best = first_open(candidates)
        if not best and not demand.waits:
            best = last_resort(candidates, tiers, view)
        if best:
            return deciding.reply(best, candidates, tiers, demands)
        if demand.workload:
            waiting.append(demand)
            allowed = allowed.remark(
                "wait", f"workload {demand.workload.name} waits: none of its tiers can grow"
            )

    for demand in waiting:
        tiers, candidates = view.ladders[demand.workload], demand.candidates(allowed)
        if held := held_in_listed_tiers(candidates, tiers):
            return deciding.reply(last_resort(held, tiers, view), candidates, tiers, demands)

    return deciding.withhold(allowed, waiting)


def by_priorities_alone(policy: Policy, groups: Sequence[str]) -> tuple[str, ...]:
    """What the built-in expander would answer."""
    classifier = Classifier(policy.patterns, {})
    ranks = [policy.priorities_ladder.position(group, classifier).rank for group in groups]
    best = min(ranks, default=0)
    return tuple(group for group, rank in zip(groups, ranks, strict=True) if rank == best)


def _describe(leak: Leak) -> str:
    groups = shorten(some_of(leak.groups, 3), 600)
    return f"growing {groups} also makes room for {plural(leak.pods, 'pod')} of workload {leak.workload} outside its tiers"


class _Deciding:
    """The bookkeeping around one decision."""

    def __init__(self, view: View, call: Call, tie_breakers: Mapping[str, StepFunction]) -> None:
        self._view, self._call, self._installed = view, call, tie_breakers
        self._policy, self._request = view.ranking.policy, call.request
        self.rng = Random(call.seed)

    def without_never(self) -> Shortlist:
        allowed = Shortlist(self._request.options)
        if self._policy.needs_status and self._view.status is None:
            allowed = allowed.remark("status", _NO_STATUS)
        if not self._policy.never:
            return allowed
        barred = {group: self._view.ranking.barred(group) for group in group_ids(allowed.options)}
        return allowed.drop(
            "never", {group: f"class {by.tier} is in never" for group, by in barred.items() if by}
        )

    def reply(
        self, best: Shortlist, candidates: Shortlist, tiers: Tiers, demands: list[WorkloadPods]
    ) -> Decision:
        view, names = self._view, self._policy.tie_breakers
        context = Context(self._call, tiers, best.options, self.rng)
        # The user's tie-breakers outrank our wish to spread orders, but chance does not.
        by_chance = names.index("random") if "random" in names else len(names)
        chosen = away_from_failures(best, tiers, view)
        chosen = break_ties(chosen, names[:by_chance], self._installed, context)
        chosen = break_ties(idle_first(chosen, view), names[by_chance:], self._installed, context)
        matched = any(tiers.class_of(group) is not None for group in group_ids(candidates.options))
        leaks = tuple(
            filter(None, (demand.leak(chosen, view.ladders[demand.workload]) for demand in demands))
        )
        if leaks:
            chosen = chosen.remark("leak", some_of(list(map(_describe, leaks)), 3))
        return replace(self._decision(chosen, "matched" if matched else "no-match", tiers, []), leaks=leaks)

    def withhold(self, allowed: Shortlist, waiting: list[WorkloadPods]) -> Decision:
        if allowed:
            allowed = allowed.narrow(
                "wait", lambda _: "only workloads that wait are pending, and not for this group"
            )
        tiers = self._view.ladders[waiting[0].workload if waiting else None]
        return self._decision(allowed, "wait" if self._request.options else "no-match", tiers, waiting)

    def _decision(
        self, chosen: Shortlist, outcome: Outcome, tiers: Tiers, waiting: list[WorkloadPods]
    ) -> Decision:
        policy, ranking = self._policy, self._view.ranking
        groups = group_ids(self._request.options)
        placements = {group: ranking.barred(group) or tiers.placement(group) for group in groups}
        unmatched = [
            group
            for group, placement in placements.items()
            if policy.ranks_groups and placement.tier is None and ranking.is_overlooked(group)
        ]
        if flaws := self._request.flaws:
            chosen = chosen.remark("decode", f"read as empty: {some_of(flaws, 3)}")
        left_best_tier, not_offered = why_not_higher(chosen, groups, tiers)
        return Decision(
            chosen.choices(),
            outcome,
            chosen.steps,
            placements,
            tuple(unmatched),
            nothing_matched=outcome == "no-match"
            and bool(groups)
            and (policy.ranks_groups or policy.is_priorities_alone),
            waiting=tuple(demand.as_waiting() for demand in waiting),
            left_best_tier=left_best_tier,
            not_offered=not_offered,
            fell_back=fell_back(chosen, tiers),
        )
