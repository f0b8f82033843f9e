"""What is valid and may be meant, but often is not. A note fails no check and is no event."""

import re
from collections.abc import Iterator, Mapping

from expander.core.model.request import Node
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import Policy
from expander.core.syntax.patterns import Pattern
from expander.core.syntax.problems import Problem
from expander.core.syntax.text import quote

_ON_DEMAND = re.compile(r"on.?demand|(?<![a-z])(?:od(?![a-z])|no[nt]?.?(?:spot|preempt))", re.IGNORECASE)
_ORDINARY = re.compile(rf"{_ON_DEMAND.pattern}|standard|regular|normal|fallback", re.IGNORECASE)
_PAID_FOR = re.compile(r"reserv|commit|saving|prepaid|(?<![a-z])(?:ri|cud|odcr)(?![a-z])", re.IGNORECASE)
_SPOT = re.compile(r"spot|preempt", re.IGNORECASE)


def notes_on(policy: Policy, nodes: Mapping[str, Node]) -> list[Problem]:
    """All notes on a policy. `nodes` has each group's node, or is empty."""
    return [
        *_spot_below_on_demand(policy),
        *_waiting_can_leak(policy, nodes),
        *_splits_count_all_nodes(policy),
    ]


def _waiting_can_leak(policy: Policy, nodes: Mapping[str, Node]) -> Iterator[Problem]:
    for workload in policy.workloads:
        if not workload.waits or any(tier.split for tier in workload.tiers):
            continue
        classes = list(dict.fromkeys(each for tier in workload.tiers for each in tier.classes))
        message = (
            f"workload {quote(workload.name)} waits, but a scale-up for other pods can still carry its pods outside"
            " its tiers. Node affinity would rule that out"
            f"{', and also keep them there past maxWait' if workload.max_wait else ''}."
            f" {affinity_advice(classes, policy.patterns, nodes)}"
        )
        yield Problem("note", message, workload.line, "policy")


def _splits_count_all_nodes(policy: Policy) -> Iterator[Problem]:
    for workload in policy.workloads:
        if any(tier.split for tier in workload.tiers):
            message = (
                f"the split of workload {quote(workload.name)} counts all nodes of its classes, whichever pods they"
                " run. It shares out new nodes and not pods, and no node affinity can hold pods to those shares."
            )
            yield Problem("note", message, workload.line, "policy")


def _spot_below_on_demand(policy: Policy) -> Iterator[Problem]:
    """Notes spot below a dearer tier, since many people expect the lowest number to win."""
    above: list[Pattern] = []
    for tier in policy.priorities:
        patterns = list(tier.classes[0].patterns())
        if spot := next(
            (p for p in patterns if _SPOT.search(p.text) and not _ON_DEMAND.search(p.text)), None
        ):
            # With nothing below it, spot is the last resort, whatever the others are called.
            rivals = (p for p in above if _ORDINARY.search(p.text) or tier is policy.priorities[-1])
            if rival := next((p for p in rivals if not _PAID_FOR.search(p.text)), None):
                message = (
                    f"spot ranks below on-demand: the highest number wins, so {quote(rival.text)} is tried before"
                    f" {quote(spot.text)}. If spot should come first, swap the numbers."
                )
                yield Problem("note", message, spot.line, "priorities")
            return
        above += patterns
