"""Which revision is in force. Each is validated once, and not before something needs it."""

import logging
import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from expander.core.config.revision import Validation
from expander.core.holds.changes import after_edit, after_losing_policy
from expander.core.holds.view import View
from expander.core.model.snapshot import Snapshot
from expander.core.policy.policy import Policy
from expander.core.syntax import limits
from expander.core.syntax.problems import Problem

log = logging.getLogger(__name__)

# What a call may have to validate.
_MOST_WAITING = 16
_MOST_WAITING_BYTES = limits.MIB

Validity = Literal["missing", "unchecked", "valid", "invalid"]


class Revision:
    def __init__(
        self, snapshot: Snapshot, seen_at: float, validate: Callable[[Snapshot], Validation]
    ) -> None:
        self.snapshot = snapshot
        self.seen_at = seen_at
        self._validate = validate
        self._validation: Validation | None = None
        self._validating = threading.Lock()  # whoever waits here would have to do the same work

    @property
    def validation(self) -> Validation:
        with self._validating:
            try:
                self._validation = self._validation or self._validate(self.snapshot)
            except Exception as error:
                log.exception("validating revision %s failed", self.snapshot.revision)
                self._validation = Validation((Problem("error", f"internal error: {error!r}"),))
            return self._validation

    @property
    def mentions_failover(self) -> bool:
        return b"failover" in (self.snapshot.file or b"") or "failover" in self.snapshot.data.get(
            "policy", ""
        )


class InForce(NamedTuple):
    latest: Revision | None = None
    active: Revision | None = None
    policy: Policy | None = None

    @property
    def active_revision(self) -> str | None:
        return self.active.snapshot.revision if self.active else None

    @property
    def active_validation(self) -> Validation | None:
        return self.active.validation if self.active else None

    @property
    def state(self) -> Validity:
        if self.latest is None:
            return "missing"
        return "valid" if self.latest.validation.policy else "invalid"


class ConfigState(NamedTuple):
    """What can be said without validating anything."""

    state: Validity
    latest: Snapshot | None
    in_force: InForce
    problems: tuple[Problem, ...] = ()


class Revisions(NamedTuple):
    keep_last_valid: bool
    latest: Revision | None = None
    waiting: tuple[Revision, ...] = ()
    last_valid: Revision | None = None
    in_force: InForce = InForce()
    """What a call finds, as of the last `applied_to`."""

    def followed_by(self, revision: Revision | None) -> "Revisions":
        """None when it was deleted."""
        return self._replace(latest=revision, waiting=(*self.waiting, revision) if revision else self.waiting)

    def is_another_object(self, snapshot: Snapshot | None) -> bool:
        return self.latest is not None and (snapshot is None or snapshot.uid != self.latest.snapshot.uid)

    @property
    def is_backlogged(self) -> bool:
        older = self.waiting[:-1]
        return len(older) > _MOST_WAITING or sum(each.snapshot.size for each in older) > _MOST_WAITING_BYTES

    def applied_to(self, view: View) -> tuple["Revisions", View]:
        """After the revisions that have arrived. The result is the same however often this is asked in between."""
        if self.in_force.latest is self.latest:
            return self, view
        waiting, valid, edit = self.waiting, self.last_valid, view.memory.edit
        if not ((edit and edit.failover) or any(each.mentions_failover for each in waiting)):
            newest_valid = next((each for each in reversed(waiting) if each.validation.policy), None)
            waiting = (newest_valid,) if newest_valid else ()  # no older one can matter
        for revision in waiting:
            if policy := revision.validation.policy:
                view, valid = after_edit(view, policy, revision.seen_at), revision
        in_force = self._in_force(valid)
        return self._replace(waiting=(), last_valid=valid, in_force=in_force), after_losing_policy(
            view, in_force.policy
        )

    def state(self, announced: InForce) -> ConfigState:
        """`announced` is what the last call found."""
        if (latest := self.latest) is None:
            return ConfigState("missing", None, InForce())
        if latest is announced.latest:
            return ConfigState(announced.state, latest.snapshot, announced, latest.validation.problems)
        same_object = announced.latest is not None and announced.latest.snapshot.uid == latest.snapshot.uid
        return ConfigState("unchecked", latest.snapshot, announced if same_object else InForce())

    def _in_force(self, valid: Revision | None) -> InForce:
        if (latest := self.latest) is None:
            return InForce()
        if valid and (valid is latest or self.keep_last_valid):
            return InForce(latest, valid, valid.validation.policy)
        alone = latest.validation.priorities_alone if self.keep_last_valid else None
        return InForce(latest, latest if alone else None, alone)
