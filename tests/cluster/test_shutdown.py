"""SIGTERM, whatever state the API server is in."""

import signal
import threading
from functools import partial

import grpc
import pytest

from tests.cluster.installation import GROUPS
from tests.support import messages
from tests.support.proxy import Drop, Hang, Refuse
from tests.support.server import BEST_OPTIONS, COMMAND
from tests.support.waiting import wait_for_value, wait_until

# Kubernetes' default terminationGracePeriodSeconds, after which the kubelet kills.
GRACE_SECONDS = 30


@pytest.fixture
def serve(serve):
    """No forks here, since the interpreter's own end can hang or crash too."""
    return partial(serve, command=[COMMAND])


def test_goes_unready_keeps_answering_and_exits_zero(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch("--shutdown-delay", 5)
    assert server.best_options(GROUPS) == ["spot-a"]

    server.process.send_signal(signal.SIGTERM)
    wait_for_value(lambda: server.probe("/readyz"), 503)
    assert server.best_options(GROUPS) == ["spot-a"]
    assert server.probe("/healthz") == 200
    assert server.process.wait(GRACE_SECONDS) == 0
    assert "Traceback" not in server.log()


def test_finishes_a_call_in_flight(installation):
    installation.prefer("spot-a")
    server = installation.serve()
    release = threading.Event()

    def slow_request():
        release.wait()
        yield messages.encode_request(messages.request(GROUPS))

    def refuses_new_calls():
        try:
            server.best_options(GROUPS)
        except grpc.RpcError:
            return True
        return False

    # On the wire, a stream of one message is a unary call whose message is late.
    in_flight = server.channel.stream_unary(BEST_OPTIONS).future(slow_request())
    try:
        for _ in range(3):
            server.best_options(GROUPS)
        server.process.send_signal(signal.SIGTERM)
        wait_until(refuses_new_calls, "the drain to begin")
    finally:
        release.set()

    assert messages.reply_ids(in_flight.result(GRACE_SECONDS)) == ["spot-a"]
    assert server.process.wait(GRACE_SECONDS) == 0


@pytest.mark.parametrize("fault", [Drop(), Hang(), Refuse(401)], ids=["down", "hung", "unauthorized"])
def test_exits_zero_without_ever_having_read_the_configmap(installation, proxy, fault):
    proxy.inject(fault)
    server = installation.serve(wait=False)
    server.wait_healthy()
    wait_until(lambda: proxy.exchanges, "the first attempt")

    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(GRACE_SECONDS) == 0
    assert "Traceback" not in server.log()


def test_exits_zero_with_a_hung_watch_and_events_still_queued(installation, proxy):
    installation.write(priorities="10: [spot]\n")
    server = installation.serve_and_watch()
    proxy.inject(Hang())
    proxy.freeze_connections()
    for number in range(10):
        server.best_options([f"unmatched-{number}"])

    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(GRACE_SECONDS) == 0


def test_events_that_are_still_queued_are_sent(installation):
    installation.write(priorities="10: [spot]\n")
    server = installation.serve()
    for call in range(6):  # far more than it writes in the time that these calls take
        server.best_options(["spot", *(f"unmatched-{call}-{number}" for number in range(10))])

    assert server.stop() == 0
    assert len(installation.events("PriorityConfigMapNotMatchedGroup")) == 60
