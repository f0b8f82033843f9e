"""Callers that stall, replies that come too late, and workers that are stuck."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager

import grpc
import pytest

from expander.transport import turns
from tests.support.messages import encode_request, request
from tests.support.server import BEST_OPTIONS, COMMAND
from tests.support.waiting import wait_for_value, wait_until


class Caller:
    def __init__(self, seconds=1e9):
        self.seconds, self.is_cancelled = seconds, False

    def time_remaining(self):
        return self.seconds

    def is_active(self):
        return not self.is_cancelled

    def cancel(self):
        self.is_cancelled = True


def passes(queue, seconds):
    for _ in range(round(seconds / turns.TICK)):
        queue.tick()


@contextmanager
def stalling(server, callers):
    """Calls with no deadline that never send their message."""
    over = threading.Event()

    def nothing():
        over.wait()
        yield from ()

    with server.new_channel() as channel:
        try:
            yield [channel.stream_unary(BEST_OPTIONS).future(nothing()) for _ in range(callers)]
        finally:
            over.set()


def test_a_stalled_call_is_ended_but_not_one_that_is_being_decided():
    queue, stalled, deciding = turns.Turns(), Caller(), Caller()
    with queue.take(stalled), queue.take(deciding) as turn:
        turn.is_receiving = False
        passes(queue, turns.SECONDS_TO_SEND - 1)
        assert not stalled.is_cancelled
        passes(queue, 2)
        assert (stalled.is_cancelled, deciding.is_cancelled) == (True, False)


def test_the_autoscaler_goes_first_and_a_stalled_call_makes_way_for_it():
    queue, stalled, served = turns.Turns(), [Caller(60), Caller()], []

    def call(caller):
        with queue.take(caller):
            served.append(caller.seconds)

    with ThreadPoolExecutor(2) as pool, queue.take(stalled[0]), ExitStack() as second:
        second.enter_context(queue.take(stalled[1]))
        for waiting, seconds in enumerate((600, 5), start=1):
            pool.submit(call, Caller(seconds))
            wait_for_value(lambda: len(queue._waiting), waiting)
        passes(queue, turns.SECONDS_TO_SEND_IN_THE_WAY)
        assert [each.is_cancelled for each in stalled] == [False, True]
        second.close()
        wait_for_value(lambda: served, [5, 600])


def test_workers_are_stuck_only_when_all_are():
    queue = turns.Turns()
    with queue.take(Caller()):
        passes(queue, turns.SECONDS_UNTIL_STUCK)
        with queue.take(Caller()):
            assert queue.why_stuck() is None
            passes(queue, turns.SECONDS_UNTIL_STUCK)
            assert "every gRPC worker" in queue.why_stuck()
    assert queue.why_stuck() is None


@pytest.mark.parametrize(("deadline", "waits"), [(5, True), (60, False)])
def test_background_work_waits_only_for_a_call_in_a_hurry(deadline, waits, monkeypatch):
    monkeypatch.setattr(turns, "_SECONDS_TO_GIVE_WAY", 600)
    queue = turns.Turns()
    with ThreadPoolExecutor(1) as background:
        with queue.take(Caller(deadline)):
            work = background.submit(queue.giving_way(str), 7)
            assert bool(wait([work], 0.2 if waits else 60).not_done) == waits
        assert work.result(60) == "7"


def test_a_call_that_never_ends_does_not_stop_background_work(monkeypatch):
    monkeypatch.setattr(turns, "_SECONDS_TO_GIVE_WAY", 0.01)
    queue = turns.Turns()
    with ThreadPoolExecutor(1) as background, queue.take(Caller(5)):
        assert background.submit(queue.giving_way(str), 7).result(60) == "7"


def test_many_stalled_callers_do_not_keep_the_autoscaler_out(serve, config):
    server, more = serve("--config", config), 5

    def reply():
        try:
            return server.best_options(["od", "spot"], timeout=5)
        except grpc.RpcError:  # a busy machine may miss the deadline
            return None

    with stalling(server, turns.AT_ONCE + turns.MOST_WAITING + more) as calls:
        wait_for_value(lambda: server.metric("requests_refused_total", reason="busy"), more)
        wait_for_value(reply, ["spot"])
        assert not all(call.done() for call in calls)
        wait_until(lambda: server.metric("requests_refused_total", reason="stalled"), "a stalled call")
    assert "ended a call from ipv4:127.0.0.1" in server.log()


def test_a_frozen_process_does_not_blame_the_size(serve, config):
    server = serve("--config", config, command=[COMMAND])
    with stalling(server, turns.AT_ONCE + turns.MOST_WAITING + 1) as calls:
        wait_for_value(
            lambda: server.metric("requests_refused_total", reason="busy"), 1
        )  # so two are reading
        with server.frozen():
            for call in calls:
                call.cancel()
            with pytest.raises(grpc.RpcError):
                server.call(encode_request(request(["spot"])), timeout=1.5)
        wait_until(lambda: "this process did not run for" in server.log(), "the true cause")
    assert server.best_options(["od", "spot"]) == ["spot"]
    assert server.metric("requests_refused_total", reason="too-large") == 0


NEVER_DECIDING = """
import threading
from expander import cli
from expander.service.expander import Expander
from expander.transport import turns

turns.SECONDS_UNTIL_STUCK = 1
Expander.answer = lambda *_: threading.Event().wait()
cli.main()
"""


def test_the_probes_fail_while_every_worker_is_stuck(serve, config):
    server = serve("--config", config, command=[sys.executable, "-c", NEVER_DECIDING])
    try:
        method, data = server.channel.unary_unary(BEST_OPTIONS), encode_request(request(["spot"]))
        calls = [method.future(data) for _ in range(turns.AT_ONCE)]
        wait_for_value(lambda: (server.probe("/healthz"), server.probe("/readyz")), (503, 503))
        assert "every gRPC worker" in server.get("/healthz").text
        assert not any(call.done() for call in calls)
    finally:
        server.process.kill()
