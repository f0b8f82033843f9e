"""Reading and writing the state ConfigMap, for the replicas and for `hold` and `release`."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import tenacity
from msgspec import structs

from expander.core.formats.state import BOOKS_KEY, SUMMARY_KEY, NewerState, is_waste_unknown, read_state
from expander.core.formats.state_size import fitted
from expander.core.formats.state_v1 import ACCOUNTS_KEY
from expander.core.formats.summary import summary_text
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.sharing import without_future_times
from expander.core.memory.state import State
from expander.core.memory.timing import DAY
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.text import some_of

if TYPE_CHECKING:  # `check` imports this file, and the kubernetes client takes long to import
    from expander.kube.api import KubeApi


_ASIDE_KEY = "unreadable.txt"
_MOST_BYTES_ASIDE = 256 * 1024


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
        except NewerState as error:
            return cls(snapshot, State(), str(error), is_newer=True)
        usable = without_future_times(state, now)
        flaws = [f"{key}: {flaw}" for key, its in state.flaws.items() for flaw in its]
        if usable != state:
            flaws.append("some of its times are far in the future")
        return cls(snapshot, usable, some_of(flaws, 2, "; "))

    @property
    def is_older(self) -> bool:
        """Whether it was last written in the earlier format."""
        data = self.snapshot.data
        return ACCOUNTS_KEY in data or (self.state.saved_at is not None and BOOKS_KEY not in data)

    def memory_for_a_new_replica(self, now: float) -> Memory:
        """It has no books of its own to mend these with. So if the waste is unknown, the brake is on for a day."""
        memory = self.state.memory
        if not is_waste_unknown(self.state):
            return memory
        return replace(memory, books=structs.replace(memory.books, paused_until=now + DAY))


class Unsaved(NamedTuple):
    """A state that was cut to fit, with the text of its keys."""

    state: State
    data: dict[str, str]

    @classmethod
    def of(
        cls, state: State, view: View, writer: str, now: float, give_way: Callable[[], object] = lambda: None
    ) -> "Unsaved":
        cut, data = fitted(replace(state, saved_at=now, saved_by=writer, flaws={}), view.policy, give_way)
        return cls(cut, {SUMMARY_KEY: summary_text(view, cut, now), **data})

    def write(self, api: "KubeApi", over: Stored) -> Stored:
        """Raises ApiError, with status 409 if the object has changed since `over`.

        A patch of our keys leaves the rest, and so every field that Helm or Argo CD owns, as it is.
        """
        old, data = over.snapshot, {**self.data, ACCOUNTS_KEY: None}
        if broken := "".join(f"{key}:\n{old.data[key]}\n" for key in over.state.flaws if key in old.data):
            data[_ASIDE_KEY] = broken.encode(errors="replace")[:_MOST_BYTES_ASIDE].decode(errors="ignore")
        body = {"metadata": {"resourceVersion": old.revision}, "data": data}
        written = api.call("PATCH", api.namespaced(f"configmaps/{old.name}"), body=body)
        return Stored(Snapshot.of_configmap(written), self.state)


def retrying_conflicts(attempts: int, read_again: Callable[[], None]) -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: getattr(error, "status", None) == 409),
        stop=tenacity.stop_after_attempt(attempts),
        wait=tenacity.wait_random_exponential(multiplier=0.1, max=3),
        before=lambda attempt: read_again() if attempt.attempt_number > 1 else None,
        reraise=True,
    )
