"""Two replicas of the service, with the state between them. They restart, their clocks differ, and a pod lies to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from random import Random
from typing import NamedTuple

from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.state import read_state, state_data
from expander.core.holds.changes import after_merge
from expander.core.memory.memory import Memory
from expander.core.memory.sharing import shareable, without_future_times
from expander.core.memory.state import State
from expander.core.model.request import Pod, Request

from .cloud import Cloud
from .estimate import Option
from .jobs import Jobs
from .ours import node_of
from .placeholders import WithPlaceholders
from .scheduler import Scheduler
from .status import GroupReport


class Troubles(NamedTuple):
    clocks: tuple[int, int] = (0, 0)
    """How many seconds each replica's clock is ahead."""
    restarts: float = 0
    false_calls: float = 0
    """Both are chances, in each of the autoscaler's loops."""
    unwritable: tuple[float, float] = (0, 0)
    """From when until when the state cannot be written."""


class Replicas:
    def __init__(self, policy: str, troubles: Troubles, seed: int, cloud: Cloud) -> None:
        self._policy, self._troubles, self._cloud = policy, troubles, cloud
        self._rng, self._jobs = Random(f"replicas {seed}"), Jobs(cloud)
        self.replicas = [self._new() for _ in troubles.clocks]
        self._shared: list[object] = [None] * len(self.replicas)
        self._stored = Memory()

    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]:
        number = self._rng.randrange(len(self.replicas))
        return self.replicas[number].best_options(options, now + self._troubles.clocks[number])

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None:
        for number, ahead in enumerate(self._troubles.clocks):
            if self._rng.random() < self._troubles.restarts:
                self.replicas[number], self._stored = self._new(), _through_its_text(self._stored)
                self._read_state(number, now + ahead)
            if self._rng.random() < self._troubles.false_calls:
                self._lie_to(self.replicas[number], now + ahead)
            self.replicas[number].see_status(reports, now + ahead)

    def act(self, scheduler: Scheduler, now: int) -> None:
        for number in self._rng.sample(range(len(self.replicas)), len(self.replicas)):
            replica, (since, until) = self.replicas[number], self._troubles.unwritable
            replica.can_store = not since <= now < until
            replica.act(scheduler, now, self._troubles.clocks[number])
            if replica.can_store:
                self._write_state(number, now)

    def _new(self) -> WithPlaceholders:
        return WithPlaceholders(self._policy, self._cloud, self._jobs)

    def _read_state(self, number: int, now: int) -> None:
        replica = self.replicas[number]
        usable = without_future_times(State(self._stored), now).memory
        replica.view = after_merge(replica.view, shareable(usable, replica.view.memory, now), now)

    def _write_state(self, number: int, now: int) -> None:
        """To save time, only when something has changed that money depends on."""
        memory = self.replicas[number].view.memory
        if (facts := (memory.placeholders, memory.books, memory.round, memory.calls)) == self._shared[number]:
            return
        self._shared[number] = facts
        self._stored = shareable(memory, memory, now + self._troubles.clocks[number])
        for other, ahead in enumerate(self._troubles.clocks):
            if other != number:
                self._read_state(other, now + ahead)

    def _lie_to(self, replica: WithPlaceholders, now: int) -> None:
        """It gives each group the labels of another and any size, and asks for any number of nodes."""
        rng, groups = self._rng, list(self._cloud.groups)
        nodes = {
            group: replace(node_of(self._cloud, other, now), capacity={"cpu": Decimal(rng.choice([1, 400]))})
            for group, other in zip(groups, rng.sample(groups, len(groups)), strict=True)
        }
        pods = [Pod(name=f"false-{now}")]
        request = Request.of(((group, rng.choice([1, 90]), pods) for group in groups), nodes)
        replica.view = answer(replica.view, Call(request, now, with_placeholders=True)).view


def _through_its_text(memory: Memory) -> Memory:
    return read_state(state_data(State(memory))).memory
