"""Announces when a hold starts and ends."""

from collections.abc import Callable, Iterator, Mapping

from expander.core.formats.diversions import diverted_text
from expander.core.formats.summary import hold_text
from expander.core.holds.hold import Hold
from expander.core.holds.listing import listed
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import quote, shorten, some_of
from expander.observe.dispatcher import Observer
from expander.observe.events.event import Event, logged
from expander.observe.events.of_manual_holds import Held, held_by_hand, manual_events
from expander.once import Once
from expander.service.expander import Expander


class HoldEvents(Observer):
    def __init__(self, expander: Expander, post: Callable[[Event], None]) -> None:
        self._expander = expander
        self._post = post
        self._seen: object = None
        self._held: dict[tuple[str, str], Hold] = {}
        self._by_hand: Held = {}
        self._diversions = Once()

    def tick(self) -> None:
        if not (self._expander.knows_of_a_cluster or self._held or self._by_hand):
            return
        view = self._expander.view()
        if view.ladders is self._seen:  # it is a new object whenever the view is worked out anew
            return
        held: dict[tuple[str, str], Hold] = {(h.kind, h.name): h for h in view.holds if not h.is_manual}
        by_hand = held_by_hand(view)
        # The cloud's own error can arrive after the hold has begun, and is then news too.
        begun = [
            hold for key, hold in held.items() if key not in self._held or self._held[key].cause != hold.cause
        ]
        ended = [hold for key, hold in self._held.items() if key not in held]
        for event in manual_events(self._by_hand, by_hand, view):
            self._post(logged(event))
        for kind in ("class", "group"):
            self._say_once({h.name: _begun(h, view) for h in begun if h.kind == kind}, "Held with it")
            self._say_once(
                {h.name: _ended(h, view.memory) for h in ended if h.kind == kind}, "Restored with it"
            )
        for event in self._of_diversions(view):
            self._post(logged(event))
        self._seen, self._held, self._by_hand = view.ladders, held, by_hand

    def _of_diversions(self, view: View) -> Iterator[Event]:
        """Only of those to held groups, since balancing is routine while all is well."""
        calls = (
            each.called_at
            for hold in view.holds
            for each in view.memory.past(hold.group).diversions
            if each.called_at >= hold.since
        )
        for called_at in self._diversions.news_in(calls):
            message = f"A scale-up went to a group that is held. {diverted_text(called_at, view.memory)}"
            yield Event("ScaleUpDiverted", message, is_minor=True, identity=f"diverted {called_at}")

    def _say_once(self, events: Mapping[str, Event], together: str) -> None:
        """Holds that change together, by name, share one event. The log has a line for each."""
        for event in events.values():
            logged(event)
        if events:
            first, *others = sorted(events)
            also = f" {together}: {some_of([quote(each) for each in others], 2)}."
            message = shorten(events[first].message, 650) + also if others else events[first].message
            self._post(events[first]._replace(message=message))


def _begun(hold: Hold, view: View) -> Event:
    told = listed(hold, view)
    length = f"for {'at least ' * told.is_growing}{format_duration(hold.until - hold.since)}"
    return Event(
        "NodeGroupFailover", f"{hold_text(told, length)}. {hold.ends}", is_minor=hold.kind != "class"
    )


def _ended(hold: Hold, memory: Memory) -> Event:
    subject, past, how = quote(hold.name), memory.histories.get(hold.group), ""
    if past and past.released_at is not None and past.released_at >= hold.since:
        how = " It was released by hand."
    elif past and past.last_delivery is not None and past.last_delivery >= hold.since:
        how = f" {quote(hold.group)} has a new node."
    if hold.kind == "class":
        message = f"Class {subject} is no longer held.{how} It was held for {quote(hold.group)}."
        return Event("NodeGroupRestored", message)
    return Event("NodeGroupRestored", f"Group {subject} is no longer held.{how}", is_minor=True)
