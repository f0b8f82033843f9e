"""The product's own core as the model's expander."""

import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache

from expander.core.books.entries import after_booked_status
from expander.core.cluster.status import Status
from expander.core.config.revision import validate_data
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.holds.changes import after_status, first_view
from expander.core.model.request import Node, Pod, Request
from expander.core.policy.policy import Policy

from . import MINUTE
from .cloud import MEBIBYTES_FOR_EACH_CORE, Cloud, Group
from .estimate import Option
from .samples import sample_of
from .status import GroupReport, group_status


class Ours:
    """To save time, it reads only some of a run of equal statuses. A test shows that this changes no decision."""

    with_placeholders = False
    after_status = staticmethod(after_booked_status)
    longest_gap = 4 * MINUTE  # the core takes a status for stale after five

    def __init__(self, policy: str, cloud: Cloud) -> None:
        groups = tuple(cloud.groups.values())
        self.view = first_view(policy_of(policy, groups), 0)
        self._cloud = cloud
        self._reports: Sequence[GroupReport] = ()
        self._status = Status({})
        self._written_at = self._read_at = 0

    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]:
        self._read_the_latest()
        pending = {pod for option in options.values() for pod in option.pods}
        pods = {pod: Pod(name=pod.name, labels=pod.labels) for pod in pending}
        offer = ((group, count, [pods[pod] for pod in its]) for group, (count, its) in options.items())
        nodes = {name: node_of(self._cloud, name, now) for name in self._cloud.groups}
        call = Call(Request.of(offer, nodes), now, seed=now, with_placeholders=self.with_placeholders)
        decided = answer(self.view, call)
        self.view = decided.view
        self._reports = ()  # A call can leave a suspicion that the next status settles.
        return decided.decision.groups

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None:
        if reports == self._reports and reports:
            self._written_at = now
            if now >= self._read_at + self.longest_gap:
                self._read_the_latest()
            return
        self._read_the_latest()
        self._reports, self._written_at = reports, now
        self._status = Status({report.name: group_status(report) for report in reports})
        self._read()

    def _read_the_latest(self) -> None:
        if self._read_at < self._written_at:
            self._read()

    def _read(self) -> None:
        self._read_at = self._written_at
        self.view = self.after_status(self.view, self._status, self._read_at)


class WithoutBooks(Ours):
    """For runs in which only the decisions count. The same test shows that they stay the same."""

    after_status = staticmethod(after_status)


def node_of(cloud: Cloud, group: str, now: int) -> Node:
    labels, provider_id = sample_of(cloud, group, now)
    cores = Decimal(cloud.groups[group].cores)
    capacity = {"cpu": cores, "memory": cores * MEBIBYTES_FOR_EACH_CORE * 2**20}
    return Node("", labels, cloud.groups[group].provider.taints, capacity, provider_id)


@cache
def policy_of(settings: str, groups: tuple[Group, ...]) -> Policy:
    patterns: dict[int, list[str]] = {}
    for group in groups:
        patterns.setdefault(group.priority, []).append(f"^{re.escape(group.name)}$")
    priorities = "".join(f"{priority}: {json.dumps(its)}\n" for priority, its in sorted(patterns.items()))
    validation = validate_data({"priorities": priorities, "policy": f"version: 1\n{settings}\n"})
    if validation.policy is None:
        raise ValueError(f"{settings!r} is invalid: {validation.problems}")
    return validation.policy
