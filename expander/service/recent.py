"""The autoscaler's recent calls, whichever replica answered them."""

import threading
from collections.abc import Iterable
from itertools import islice

from expander.core.formats.decision_text import winning_rules
from expander.core.formats.reply import located
from expander.core.model.decision import Choice
from expander.core.model.digest import Digest, newest_first
from expander.core.syntax.text import shorten
from expander.service.answer import Answer

_MOST_GROUPS = 10
_MOST_RULES = 2
_LONGEST_TEXT = 300


class RecentDecisions:
    def __init__(self) -> None:
        self._digests: tuple[Digest, ...] = ()
        self._lock = threading.Lock()

    def newest_first(self) -> tuple[Digest, ...]:
        return self._digests

    def take_in(self, digests: Iterable[Digest]) -> None:
        with self._lock:
            self._digests = newest_first((*digests, *self._digests))


def digest_of(answer: Answer, replica: str) -> Digest:
    """This decodes pods, so it is for after the reply."""
    decision = answer.decision
    dropped = islice((each for step in decision.steps for each in step.dropped.items()), _MOST_GROUPS)
    placements = (
        (group, located(decision.placements[group], answer.in_force.active_validation))
        for group in decision.groups[:_MOST_GROUPS]
        if group in decision.placements
    )
    return Digest(
        answer.time,
        replica,
        decision.outcome,
        answer.in_force.active_revision,
        answer.shadow,
        tuple(
            Choice(_short(each.node_group_id), each.node_count) for each in decision.options[:_MOST_GROUPS]
        ),
        len(decision.options[_MOST_GROUPS:]),
        len(answer.offered),
        {_short(group): _short(why) for group, why in dropped},
        shorten(decision.left_best_tier, 2 * _LONGEST_TEXT) or None,
        answer.carried["pods"],
        answer.carried["otherPods"],
        tuple(dict.fromkeys(step.name for step in decision.steps)),
        tuple(map(_short, islice(winning_rules(placements), _MOST_RULES))),
        tuple(map(_short, decision.not_offered)),
        answer.is_stray,
        decision.fell_back,
    )


def _short(text: str) -> str:
    return shorten(text, _LONGEST_TEXT)
