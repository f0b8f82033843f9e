"""Announces when the brake stops placeholders, and what keeps a node from moving back."""

from collections.abc import Callable

from expander.core.books.brake import brake_of
from expander.core.formats.moving import findings_of, stay_sentences
from expander.observe.dispatcher import Observer
from expander.observe.events.event import Event, logged
from expander.once import Once
from expander.service.expander import Expander

_NODES_IN_AN_EVENT = 3
_PASSING = ("running-job", "budget-in-use")


class MoneyEvents(Observer):
    def __init__(self, expander: Expander, post: Callable[[Event], None]) -> None:
        self._expander, self._post = expander, post
        self._seen: object = None
        self._pauses, self._stays = Once(), Once()

    def tick(self) -> None:
        if not self._expander.knows_of_a_cluster:
            return
        view = self._expander.view()
        if self._seen == (facts := (view.top, view.memory.books.tally, view.memory.findings)):
            return
        self._seen, why_on = facts, brake_of(view.memory, self._expander.clock()).why_on
        if self._pauses.news_in(["on"] if why_on else []):
            last = [each.name for each in view.memory.placeholders if each.stage == "order"][-1:]
            self._post(logged(Event("PlaceholdersPaused", why_on, identity=f"pause after {last}")))
        if view.status is not None:
            lasting = [each for each in findings_of(view).stays if each.reason not in _PASSING]
            news = self._stays.news_in(stay_sentences(lasting))
            for first in range(0, len(news), _NODES_IN_AN_EVENT):
                message = " ".join(news[first : first + _NODES_IN_AN_EVENT])
                self._post(logged(Event("MoveBackStuck", message, identity=message)))
