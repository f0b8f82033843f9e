"""What `hold` and `release` share: choosing groups, and changing the state while replicas write to it too."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import click

from expander.act.state_store import Unsaved, retrying_conflicts
from expander.cli.cluster import WRITTEN_ANEW, Cluster, warn
from expander.cli.live import problem_of_the_state, read_live, view_of
from expander.cli.options import F
from expander.core.formats.history import StoredHold
from expander.core.holds.view import View
from expander.core.memory.manual import MOST_MANUAL_HOLDS, Selection, SelectionKind
from expander.core.memory.memory import Memory
from expander.core.syntax.problems import InputError
from expander.core.syntax.shapes import compact_json
from expander.core.syntax.text import printable, quote, some_of

_ATTEMPTS = 60
_MOST_LISTED = 30
_ROOM_FOR_MANUAL_HOLDS = 128 * 1024
_AN_INSTANT = 0.001
_ADVICE = {
    403: " The missing permission is: patch on that ConfigMap.",
    None: " It may have been written all the same: run `status`.",
}


class Steered(NamedTuple):
    before: View
    after: View


def selection_flags(command: F) -> F:
    def flag(kind: SelectionKind, metavar: str, meaning: str) -> Callable[[F], F]:
        def read(text: str) -> Selection:
            selection = Selection(kind, text)
            try:
                if not text.strip():
                    raise InputError("it is empty")
                selection.check()
            except InputError as error:
                raise click.BadParameter(printable(str(error))) from None
            return selection

        return click.option(
            f"--{kind}", f"by_{kind}", type=read, multiple=True, metavar=metavar, help=meaning
        )

    command = flag("labels", "SELECTOR", "The groups whose nodes have these labels, as for kubectl.")(command)
    command = flag("class", "NAME", "The groups of a class of the policy, or of a priority.")(command)
    return flag("group", "PATTERN", "The groups whose id contains a match of this pattern.")(command)


def selected_groups(selection: Selection, view: View) -> list[str]:
    """Raises InputError, which lists what exists, if there is none."""
    groups = [group for group in view.groups if selection.selects(group, view.ranking)]
    if not groups:
        raise InputError(
            f"--{selection.kind} {quote(selection.text)} matches no group. {_what_exists(selection, view)}"
        )
    return groups


def steer(cluster: Cluster, change: Callable[[View, float], View]) -> Steered:
    """Makes the change on the newest state. Only what a person did is written: all other facts are the replicas'."""
    from expander.kube.api import ApiError

    name = cluster.stored().snapshot.name
    policy, status, problems = read_live(cluster)
    problems += filter(None, [problem_of_the_state(cluster)])
    for problem in problems:
        warn(problem)

    def attempt() -> Steered:
        stored = cluster.stored()
        state = stored.state
        if state.flaws:
            raise InputError(f"nothing was changed, since the state has flaws: {stored.flaw}. {WRITTEN_ANEW}")
        if stored.is_older:  # in today's format they would no longer read it
            raise InputError(
                "nothing was changed, since the replicas are of an older release. Upgrade them, or run this command in"
                " one of them with kubectl exec."
            )
        now = max([cluster.now(), *(time + _AN_INSTANT for time in _times_of_people(state.memory))])
        before = view_of(state.memory, policy, status, now)
        after = change(before, now)
        if MOST_MANUAL_HOLDS < _holds_in_force(after) > _holds_in_force(before):
            raise InputError(
                f"there are {MOST_MANUAL_HOLDS} manual holds already, which is the limit. Release some, or hold many"
                " groups with one pattern."
            )
        ours = replace(state, memory=_with_holds_and_releases(state.memory, after.memory))
        Unsaved.of(ours, after, "a person", now).write(cluster.api, stored)
        return Steered(before, after)

    try:
        return retrying_conflicts(_ATTEMPTS, cluster.read_state_again)(attempt)
    except ApiError as error:
        if error.status == 409:
            raise InputError(
                f"nothing was changed, since others keep writing ConfigMap {name}. Try again."
            ) from None
        advice = _ADVICE.get(error.status, "")
        raise InputError(f"cannot write ConfigMap {name}: {str(error).rstrip('.')}.{advice}") from None


def _holds_in_force(view: View) -> int:
    return sum(each.is_in_force(view.now) for each in view.memory.manual_holds)


def _times_of_people(memory: Memory) -> Iterable[float]:
    """A new hold or release must come after these, whatever the clocks of those who made them."""
    yield from (hold.released_at or hold.since for hold in memory.manual_holds)
    yield from (past.released_at for past in memory.histories.values() if past.released_at)


def _with_holds_and_releases(stored: Memory, changed: Memory) -> Memory:
    added = {each.identity for each in changed.manual_holds} - {each.identity for each in stored.manual_holds}
    if added and len(compact_json(list(map(StoredHold.of, changed.manual_holds)))) > _ROOM_FOR_MANUAL_HOLDS:
        raise InputError(
            "the state has no room for more manual holds. Each is kept until a day after its end."
        )
    released = {
        group: stored.past(group)._replace(released_at=past.released_at)
        for group, past in changed.histories.items()
        if past.released_at is not None
    }
    return replace(stored, manual_holds=changed.manual_holds, histories={**stored.histories, **released})


def _what_exists(selection: Selection, view: View) -> str:
    if not view.groups:
        return "No group is known, since there is no status of the autoscaler and no call."
    if selection.kind == "group":
        return f"The groups are: {some_of(view.groups, _MOST_LISTED)}."
    no_labels = "No labels are known yet: they come with the next scale-up. Use --group."
    nodes, policy = view.ranking.nodes, view.ranking.policy
    if selection.kind == "labels":
        labels = sorted({f"{key}={value}" for node in nodes.values() for key, value in node.labels.items()})
        labels.sort(key=lambda label: label.partition("=")[0] not in selection.text)
        return f"The labels are: {some_of(labels, _MOST_LISTED)}." if labels else no_labels
    names = [each.name for each in (*policy.classes, *(tier.classes[0] for tier in policy.priorities))]
    if selection.text in names and not nodes and policy.reads_labels:
        return no_labels
    used = [name for name in names if any(view.ranking.is_in_class(group, name) for group in view.groups)]
    listed = some_of(used if selection.text in names else names, _MOST_LISTED)
    return f"The classes{' with groups' if selection.text in names else ''} are: {listed or 'none'}."
