"""Drives the core through the functions that the service calls, with time as a plain number."""

from textwrap import dedent

from expander.core.books.entries import after_booked_status
from expander.core.cluster.status import GroupStatus, Status
from expander.core.config.revision import validate_data
from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.request import read_request
from expander.core.holds.changes import (
    after_edit,
    after_hold,
    after_merge,
    after_release,
    first_view,
)
from expander.core.memory.manual import ManualHold, Selection
from expander.core.memory.memory import Memory
from expander.core.memory.templates import with_sample
from tests.support import messages

MINUTE = 60


def policy_of(policy=None, priorities=None):
    data = {
        key: dedent(text)
        for key, text in (("policy", policy), ("priorities", priorities))
        if text is not None
    }
    validation = validate_data(data)
    assert validation.policy, [str(problem) for problem in validation.problems]
    return validation.policy


def request_of(groups, **details):
    """From ids, or from the HTTP API's JSON."""
    return read_request(groups if isinstance(groups, dict) else messages.request(groups, **details))


def decided(policy, request, **details):
    """With nothing remembered."""
    return answer(first_view(policy, 0), Call(request, 0, **details)).decision


def group(scale_up="NoActivity", target=0, **details):
    nodes = details.get("ready", 0)
    return GroupStatus(
        **{"scale_up": scale_up, "target": target, "max_size": 50, "registered": nodes, **details}
    )


class Replica:
    def __init__(self, policy=None, priorities=None, groups=()):
        self.now = 1_000_000.0
        self.view = first_view(policy_of(policy, priorities), self.now)
        self.status = {name: group() for name in groups}

    @property
    def policy(self):
        return self.view.policy

    @policy.setter
    def policy(self, policy):
        self.view = after_edit(self.view, policy, self.now)

    @property
    def holds(self):
        return {hold.name: hold for hold in self.view.at(self.now).holds}

    def reads(self, status):
        self.view = after_booked_status(self.view, status, self.now)

    def sees(self, changes=None):
        self.status = self.status | (changes or {})
        self.reads(Status(self.status, self.now))

    def waits(self, minutes):
        """With the status rewritten every minute."""
        for _ in range(minutes):
            self.now += MINUTE
            self.sees()

    def fails(self, name, error="no capacity"):
        """A backoff that is over a second later."""
        self.now += 1
        self.sees({name: self.status[name]._replace(scale_up="Backoff", error=error)})
        self.now += 1
        self.sees({name: self.status[name]._replace(scale_up="NoActivity", error="")})

    def resizes(self, name, target=0, ready=0):
        """By these numbers of nodes, a second later."""
        self.now += 1
        target, ready = self.status[name].target + target, self.status[name].ready + ready
        self.sees({name: group("InProgress" if target > ready else "NoActivity", target, ready=ready)})

    def boots(self, name, minutes):
        self.resizes(name, target=1)
        self.waits(minutes)
        self.resizes(name, ready=1)

    def is_shown(self, nodes):
        """By another replica, which had them from a call that was borne out."""
        known, sent = self.view.memory.trusted, request_of({"options": [], "nodes": nodes}).nodes
        later = max([self.now, *(each.as_of + 0.001 for each in known.values())])
        templates = {name: with_sample(known.get(name), node, later) for name, node in sent.items()}
        self.view = after_merge(self.view, Memory(templates=templates), self.now)

    def is_told_to_hold(self, kind, text, minutes, reason=""):
        self.now += 1
        hold = ManualHold(Selection(kind, text), self.now, self.now + minutes * MINUTE, reason)
        self.view = after_hold(self.view, hold)

    def is_told_to_release(self, groups=None):
        self.now += 1
        self.view = after_release(self.view, groups, self.now)

    def answers(self, groups, *, seed=0, is_what_if=False, **details):
        answered = answer(self.view, Call(request_of(groups, **details), self.now, seed, is_what_if))
        self.view = answered.view
        return answered

    def decides(self, groups, **details):
        return self.answers(groups, **details).decision

    def chooses(self, groups, **details):
        return list(self.decides(groups, **details).groups)
