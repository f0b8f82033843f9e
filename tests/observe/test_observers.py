"""Observers can neither block nor fail a call, and what waits for them is bounded."""

import threading

from expander.core.model.request import Request
from expander.core.model.snapshot import Snapshot
from expander.core.syntax import limits
from expander.observe import journal
from expander.observe.dispatcher import Dispatcher, Observer
from expander.observe.events import recorder as event_recorder
from expander.observe.events.event import Event
from expander.service.expander import Expander
from tests.support.waiting import wait_for_value

ANSWER = Expander().answer(Request.of_groups(["a"]), "grpc")
CONFIGMAP = Snapshot("name", "1", "uid")


class Broken(Observer):
    def answered(self, answer, request_bytes):
        raise RuntimeError


def test_a_broken_observer_starves_no_other_and_a_backlog_sheds_its_requests():
    records = journal.Journal("replica")
    dispatcher = Dispatcher(on_drop=lambda: None)
    dispatcher.observers += [Broken(), records]
    for _ in range(4):
        dispatcher.answered(ANSWER, 90 * limits.MIB)
    dispatcher.start()
    dispatcher.flush(timeout=60)
    assert [record.whole().endswith(b'"inputs":null}') for record in records.newest_first()] == [
        True,
        True,
        False,
        False,
    ]


def test_the_journal_keeps_only_the_newest():
    records = journal.Journal("replica")
    for _ in range(journal.MOST_RECORDS + 7):
        records.answered(ANSWER, 0)
    assert len(records.newest_first()) == journal.MOST_RECORDS
    assert b'"id":8,' in records.newest_first()[-1].brief


def test_events_fold_fit_and_are_dropped_when_too_many_wait():
    written, dropped, api_server = [], [], threading.Semaphore(1)

    def write(event, is_repeat):
        api_server.acquire()
        written.append(event)
        return True

    recorder = event_recorder.EventRecorder(
        write, lambda: CONFIGMAP, "ns", "replica-0", shadow=True, on_drop=lambda: dropped.append(1)
    )
    for _ in range(5):
        recorder.post(Event("Reason", "\u00e9\n" * 2000))
    for number in range(event_recorder.MOST_WAITING + 2):
        recorder.post(Event("Reason", str(number)))
    assert len(dropped) == 3

    recorder.start()
    wait_for_value(lambda: [event["count"] for event in written], [5])
    message = written[0]["message"]
    assert 1000 < len(message.encode()) <= 1024
    assert ("\n" in message, "replica-0, shadow mode" in message) == (False, True)


def test_in_a_storm_events_about_classes_go_before_those_about_groups():
    written = []
    recorder = event_recorder.EventRecorder(
        lambda event, _: not written.append(event["message"]),
        lambda: CONFIGMAP,
        "ns",
        "r",
        shadow=False,
        on_drop=lambda: None,
    )
    for number in range(event_recorder.MOST_WAITING + 5):
        recorder.post(Event("NodeGroupFailover", f"group {number}", is_minor=True))
    recorder.post(Event("NodeGroupFailover", "class"))
    recorder.start()
    recorder.stop()
    assert (written[0], len(written)) == ("class (replica r)", event_recorder.MOST_WAITING)


def test_events_wait_for_a_configmap_and_do_not_hold_up_the_end():
    written, configmaps = [], [None]
    recorder = event_recorder.EventRecorder(
        lambda event, _: not written.append(event),
        lambda: configmaps[-1],
        "ns",
        "r",
        shadow=False,
        on_drop=lambda: None,
    )
    for _ in range(2):
        recorder.post(Event("Reason", "early"))
    recorder.stop()
    recorder.run()
    assert written == []

    configmaps.append(CONFIGMAP)
    recorder.run()
    assert [(event["involvedObject"]["uid"], event["count"]) for event in written] == [("uid", 2)]
