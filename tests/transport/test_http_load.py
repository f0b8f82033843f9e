"""What a large cluster, and readers that are many or slow, cost the HTTP port."""

import socket
from contextlib import ExitStack

import psutil
import pytest

from expander.core.syntax import limits
from tests.support.files import SPOT_FIRST, write
from tests.support.server import Server
from tests.support.waiting import wait_for_value

pytestmark = pytest.mark.slow


def stall(stack, server, target):
    """A client that asks, sees its reply begin, and reads no more."""
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", server.http_port))
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
    assert client.recv(12) == b"HTTP/1.1 200"
    return client


@pytest.fixture(scope="module")
def with_long_records(tmp_path_factory):
    """Its status, and each of its three records, is several megabytes."""
    groups = [f"spot-{number}-{'x' * 980}" for number in range(2000)]
    with Server("--config", write(tmp_path_factory.mktemp("load") / "config.yaml", SPOT_FIRST)) as server:
        for _ in range(3):
            server.best_options(groups)
        wait_for_value(lambda: len(server.get_json("/v1/summaries")["decisions"]), 3)
        yield server


@pytest.mark.parametrize("target", ["/v1/decisions?limit={}", "/v1/status?limit=9999{}"])
def test_stalled_readers_hold_bounded_memory_and_keep_nobody_out(with_long_records, target):
    server, process = with_long_records, psutil.Process(with_long_records.pid)
    whole = server.get(target.format(99)).text
    before, readers = process.memory_info().rss, 60
    with ExitStack() as stack:
        for number in range(readers):
            stall(stack, server, target.format(100 + number))
        assert len(server.get(target.format(99)).text) == pytest.approx(len(whole), abs=50)
        grown = process.memory_info().rss - before

    assert grown < 128 * limits.MIB < readers * len(whole)
    assert "Traceback" not in server.log()


def test_the_oldest_idle_connections_make_room_even_for_a_burst(spot_first):
    address = ("127.0.0.1", spot_first.http_port)
    with ExitStack() as stack:

        def connect(count):
            return [stack.enter_context(socket.create_connection(address, 30)) for _ in range(count)]

        oldest, *_ = connect(60)
        assert spot_first.get("/v1/config").status == 200
        with spot_first.frozen():  # so that it finds them all waiting
            *_, newest = connect(90)

        assert oldest.recv(1) == b""
        newest.sendall(b"GET /v1/config HTTP/1.1\r\nHost: test\r\n\r\n")
        assert newest.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("port", ["http_port", "health_port"])
@pytest.mark.parametrize(
    "rest",
    [
        b"Authorization: Bearer sec\0ret\r\n\r\n",
        b"No Colon\r\n\r\n",
        b"Long: " + b"x" * 10_000 + b"\r\n\r\n",
        b"Content-Length: many\r\n\r\n",
    ],
    ids=["NUL", "no colon", "too long", "no number"],
)
def test_what_is_no_http_is_refused_without_a_traceback(spot_first, port, rest):
    with socket.create_connection(("127.0.0.1", getattr(spot_first, port)), 60) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: test\r\n" + rest)
        assert b" 400 " in client.recv(100)

    assert "Traceback" not in spot_first.log()
