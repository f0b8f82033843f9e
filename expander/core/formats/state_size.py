"""Keeping the state well below the 1 MiB that a ConfigMap holds. What matters least goes first."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from msgspec import structs

from expander.core.formats.state import state_data
from expander.core.memory.books import books_of_groups
from expander.core.memory.history import History
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.capacity import CAPACITY_LABELS
from expander.core.model.request import is_gpu
from expander.core.policy.policy import Policy
from expander.core.syntax.selectors import parse_selector
from expander.core.syntax.text import shorten

MOST_STATE_BYTES = 640 * 1024

_PLACE_AND_KIND = re.compile(
    r"zone$|region$|instance-type$|kubernetes\.io/(?:arch|os)$"
    r"|(?:node|instance)[-_]?group|pool|machine-?(?:set|deployment)",
    re.IGNORECASE,
)
_HALVINGS = 20  # which leave nothing of whatever fits in memory

Cut = Callable[[State], State]


def fitted(
    state: State, policy: Policy | None, give_way: Callable[[], object] = lambda: None
) -> tuple[State, dict[str, str]]:
    """The state as far as it fits, and its keys. Manual holds and what placeholders have spent are never cut."""
    data = state_data(state, give_way)
    for what, cut in _cuts(policy):
        if sum(map(len, data.values())) <= MOST_STATE_BYTES:
            break
        give_way()
        if (smaller := cut(state)) != state:
            state = replace(smaller, left_out=tuple(dict.fromkeys((*state.left_out, what))))
            data = state_data(state, give_way)
    return state, data


def _cuts(policy: Policy | None) -> Iterator[tuple[str, Cut]]:
    yield "labels that nothing reads", partial(_fewer_labels, policy)
    yield "the ends of long errors", partial(_each_history, partial(_shorter_errors, 100))
    yield "older decisions", partial(_fewer_decisions, 20)
    yield "older placeholders and calls", _fewer_placeholders
    yield "older failures and boot times", partial(_each_history, _only_the_latest)
    yield "the ends of long errors", partial(_each_history, partial(_shorter_errors, 40))
    yield "older decisions", partial(_fewer_decisions, 3)
    for _ in range(_HALVINGS):
        yield "the groups that failed least recently", _fewer_groups


def _fewer_labels(policy: Policy | None, state: State) -> State:
    memory = state.memory
    classes = (*policy.classes, *(price.applies_to for price in policy.prices)) if policy else ()
    selectors = [rule.labels for each in classes for rule in each.rules if rule.labels]
    selections = (hold.selection for hold in memory.manual_holds)
    selectors += [parse_selector(text) for kind, text in selections if kind == "labels"]
    keys = {key for template in memory.templates.values() for key in template.node.labels}
    read = {each.key for selector in selectors for each in selector.requirements}
    read |= {key for key in keys if key in CAPACITY_LABELS or _PLACE_AND_KIND.search(key)}
    tiers = policy.all_tiers if policy else ()
    resources = {"cpu", "memory", *(resource for tier in tiers for resource in tier.up_to or ())}
    # Without its samples, the labels that are cut are not taken for ones that some nodes lack.
    templates = {
        group: Template(
            as_of,
            replace(
                node,
                labels={k: v for k, v in node.labels.items() if k in read},
                capacity={k: v for k, v in node.capacity.items() if k in resources or is_gpu(k)},
            ),
            (),
            tuple(filter(read.__contains__, varying)),
        )
        for group, (as_of, node, _, varying) in memory.templates.items()
    }
    return replace(state, memory=replace(memory, templates=templates))


def _each_history(cut: Callable[[History], History], state: State) -> State:
    histories = {group: cut(past) for group, past in state.memory.histories.items()}
    return replace(state, memory=replace(state.memory, histories=histories))


def _shorter_errors(most: int, past: History) -> History:
    failures = (f._replace(cause=shorten(f.cause, most)) if f.cause else f for f in past.failures)
    return past._replace(failures=tuple(failures))


def _only_the_latest(past: History) -> History:
    progress = past.progress._replace(unfilled=past.progress.unfilled[-1:], stalls=past.progress.stalls[-1:])
    return past._replace(
        failures=past.failures[-2:], boots=past.boots[-1:], progress=progress, diversions=past.diversions[-1:]
    )


def _fewer_decisions(most: int, state: State) -> State:
    return replace(state, decisions=state.decisions[:most])


def _fewer_placeholders(state: State) -> State:
    memory = state.memory
    last_of_each = {(each.purpose, each.stage): each for each in memory.placeholders}
    kept = {*memory.open_placeholders, *last_of_each.values(), *memory.placeholders[-10:]}
    placeholders = tuple(each for each in memory.placeholders if each in kept)
    unsettled = (each for each in memory.books.tally.purchases if not each.is_settled)
    purchases = tuple(structs.replace(each, came=tuple(each.ours)) for each in unsettled)
    tally = structs.replace(memory.books.tally, purchases=purchases, leaving={})
    smaller = replace(memory, placeholders=placeholders, calls=memory.calls[-10:], losses=memory.losses[-10:])
    return replace(state, memory=replace(smaller, books=structs.replace(memory.books, tally=tally)))


def _fewer_groups(state: State) -> State:
    memory, books, findings = state.memory, state.memory.books, state.memory.findings

    def last_trouble(group: str) -> tuple[float, str]:
        past = memory.past(group)
        times = [each.start for each in past.failures] + [order.placed for order in past.progress.orders]
        return max([*times, past.released_at or 0]), group

    named = {*memory.histories, *memory.templates, *books.fallback.ordered, *books.tally.moved}
    groups = sorted(named, key=last_trouble, reverse=True)
    kept = set(groups[: len(groups) // 2])
    smaller = replace(
        memory,
        histories={group: past for group, past in memory.histories.items() if group in kept},
        templates={group: each for group, each in memory.templates.items() if group in kept},
        calls=tuple(call for call in memory.calls if all(group in kept for group, _ in call.nodes)),
        findings=structs.replace(findings, staying={g: n for g, n in findings.staying.items() if g in kept}),
        books=books_of_groups(books, kept),
    )
    return replace(state, memory=smaller)
