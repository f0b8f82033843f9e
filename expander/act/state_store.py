"""Reading and writing the state ConfigMap, for the replicas and for `hold` and `release`."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import tenacity

from expander.core.formats.accounts import ACCOUNTS_KEY, accounts_text
from expander.core.formats.state import STATE_KEY, SUMMARY_KEY, NewerState, read_state
from expander.core.formats.state_size import fitted
from expander.core.formats.summary import summary_text
from expander.core.holds.view import View
from expander.core.memory.sharing import without_future_times
from expander.core.memory.state import State
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.problems import InputError

if TYPE_CHECKING:  # `check` imports this file, and the kubernetes client takes long to import
    from expander.kube.api import KubeApi


class Stored(NamedTuple):
    """One revision of the ConfigMap, as far as it can be used."""

    snapshot: Snapshot
    state: State
    flaw: str = ""
    """Why some or all of it must be written anew."""
    is_newer: bool = False

    @classmethod
    def of(cls, snapshot: Snapshot, now: float) -> "Stored":
        try:
            state = read_state(snapshot.data)
        except InputError as error:
            return cls(snapshot, State(), str(error), isinstance(error, NewerState))
        usable = without_future_times(state, now)
        return cls(snapshot, usable, "" if usable == state else "some of its times are far in the future")


class Unsaved(NamedTuple):
    state: State
    data: dict[str, str]

    @classmethod
    def of(
        cls, state: State, view: View, writer: str, now: float, give_way: Callable[[], object] = lambda: None
    ) -> "Unsaved":
        cut, text = fitted(replace(state, saved_at=now, saved_by=writer), view.policy, give_way)
        accounts = accounts_text(cut.memory.accounts, cut.unknown)
        return cls(cut, {SUMMARY_KEY: summary_text(view, cut, now), STATE_KEY: text, ACCOUNTS_KEY: accounts})

    def write(self, api: "KubeApi", over: Snapshot) -> Snapshot:
        """Raises ApiError, with status 409 if the object has changed since `over`.

        A patch of our keys leaves the rest, and so every field that Helm or Argo CD owns, as it is.
        """
        body = {"metadata": {"resourceVersion": over.revision}, "data": self.data}
        return Snapshot.of_configmap(api.call("PATCH", api.namespaced(f"configmaps/{over.name}"), body=body))


def retrying_conflicts(attempts: int, read_again: Callable[[], None]) -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: getattr(error, "status", None) == 409),
        stop=tenacity.stop_after_attempt(attempts),
        wait=tenacity.wait_random_exponential(multiplier=0.1, max=3),
        before=lambda attempt: read_again() if attempt.attempt_number > 1 else None,
        reraise=True,
    )
