"""Any pod can call us, with any ids. Those that the autoscaler's status lacks crowd out nothing."""

import itertools

from expander.core.cluster.status import Status
from expander.core.model.digest import MOST_STRAYS
from expander.core.model.snapshot import Snapshot
from expander.observe.events.of_calls import CallEvents
from expander.observe.events.of_empty_replies import EmptyReplyEvents
from expander.observe.journal import Journal
from expander.observe.metrics import Metrics
from expander.service.expander import Expander
from expander.service.recent import RecentDecisions
from tests.support.deciding import group, request_of
from tests.support.messages import pod


def test_a_flood_costs_a_real_group_no_decision_record_label_event_or_reply():
    ticks, events, recent, metrics = itertools.count(), [], RecentDecisions(), Metrics()
    expander = Expander(clock=lambda: 1_000_000 + next(ticks) / 1000)
    policy = "version: 1\nclasses: {spot: {name: spot}, old: {name: old}}\ntiers: [spot]\nnever: [old]"
    expander.config_changed(Snapshot("name", "1", data={"policy": policy}))
    expander.status_changed(Status({"spot-a": group(), "spot-b": group()}, expander.clock()))
    journal = Journal("replica", on_call=recent.take_in)
    observers = [
        journal,
        metrics,
        *(kind(expander, events.append) for kind in (CallEvents, EmptyReplyEvents)),
    ]

    def call(*groups):
        answer = expander.answer(request_of(list(groups), pods=[pod(groups[0])]), "grpc")
        for observer in observers:
            observer.answered(answer, 0)

    call("spot-a")
    for number in range(210):
        call(f"made-up-{number}")
        call(f"old-{number}")
    call("spot-b", "made-up")
    call("spot-new")  # the status will list it at the end of the autoscaler's loop

    for digests in (recent.newest_first(), [each.digest for each in journal.newest_first()]):
        chosen = [option.node_group_id for each in digests for option in each.options]
        assert (chosen[:2], chosen[-1], len(digests)) == (["spot-new", "spot-b"], "spot-a", 2 + MOST_STRAYS)
    assert b'selected_total{node_group="spot-b"} 1' in metrics.exposition()
    assert events == []
    assert [list(reply) for reply in expander.view().memory.replies] == [["spot-b"], ["spot-a"]]
