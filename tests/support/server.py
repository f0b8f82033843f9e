"""Runs the real `priority-expander serve` as a child process, and talks to it as its callers do."""

import http.client
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support import messages
from tests.support.certs import Certs
from tests.support.forked import Forked
from tests.support.waiting import wait_until

COMMAND = Path(sys.executable).with_name("priority-expander")
BEST_OPTIONS = "/grpcplugin.Expander/BestOptions"

_reservations: list[socket.socket] = []

WITH_A_WRONG_CLOCK = """
import sys, time, types
from grpc._cython import cygrpc
from expander.cli import main
cygrpc.time = types.SimpleNamespace(**vars(time))  # it shares deadlines with C code, which has the right time
error, right = float(sys.argv.pop(1)), time.time
time.time = lambda: right() + error
main()
"""


def free_port() -> int:
    """A loopback port that stays ours across restarts of whatever listens on it.

    It lies below the range that outgoing connections use, and holding the UDP port of the same number
    keeps parallel test workers from choosing it too.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return port


def isolated_env(overrides: Mapping[str, object] | None = None) -> dict[str, str]:
    """This process's environment, without anything that could lead to the developer's own cluster."""
    ambient = ("PRIORITY_EXPANDER_", "KUBERNETES_", "HELM_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(ambient)}
    env |= {"KUBECONFIG": os.devnull, "no_proxy": "127.0.0.1,localhost", "NO_PROXY": "127.0.0.1,localhost"}
    return env | {key: str(value) for key, value in (overrides or {}).items()}


def run_cli(
    *args: object, env: Mapping[str, object] | None = None, cwd: Path | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a command of ours that ends by itself: in a fork, unless it has an `env` or `options`."""
    words = list(map(str, args))
    if env is not None or options:
        return subprocess.run(
            [COMMAND, *words],
            env=isolated_env(env),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
    with tempfile.TemporaryDirectory(prefix="priority-expander-") as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        process = Forked(words, isolated_env(), cwd, stdout, stderr)
        try:
            return subprocess.CompletedProcess(
                words, process.wait(120), stdout.read_text(), stderr.read_text()
            )
        finally:
            process.kill()


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class Server:
    """`with Server("--config", path) as server: server.best_options(["a", "b"])`.

    `args` come last on the command line, so they override the flags that are set here.
    Without a `command`, the process is `Forked`.
    """

    def __init__(
        self,
        *args: object,
        tls: bool = True,
        certs: Certs | None = None,
        env: Mapping[str, object] | None = None,
        wait: bool = True,
        command: Sequence[object] | None = (COMMAND,),
        cwd: Path | None = None,
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="priority-expander-")
        self._log = Path(self._folder.name, "log")
        self._channel: grpc.Channel | None = None
        self.certs = (certs or Certs(Path(self._folder.name))) if tls else None
        self.grpc_port, self.http_port, self.health_port = free_port(), free_port(), free_port()
        self.grpc_address = f"127.0.0.1:{self.grpc_port}"
        self.http_url = f"http://127.0.0.1:{self.http_port}"
        flags = [
            *("--grpc-listen", self.grpc_address),
            *("--http-listen", f"127.0.0.1:{self.http_port}"),
            *("--health-listen", f"127.0.0.1:{self.health_port}"),
            *("--shutdown-delay", 0),
            *(("--tls-cert", self.certs.cert, "--tls-key", self.certs.key) if self.certs else ()),
        ]
        words = [str(part) for part in (*(command or ()), "serve", *flags, *args)]
        if command is None:
            self.process = Forked(words, isolated_env(env), cwd, self._log, self._log)
        else:
            with self._log.open("wb") as log:
                self.process = subprocess.Popen(
                    words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=isolated_env(env), cwd=cwd
                )
        if wait:
            try:
                self.wait_ready()
            except BaseException:
                self.close()
                raise

    @property
    def pid(self) -> int:
        return self.process.pid

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Needs a `command`, since only a parent can wait for a process to stop."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(self.pid, os.WUNTRACED)  # its threads run on for a moment after the signal
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def probe(self, path: str) -> int | None:
        """The status of /healthz or /readyz, or None if nothing listens."""
        try:
            return self.get(path).status
        except (OSError, http.client.HTTPException):
            return None

    def wait_ready(self) -> None:
        self._wait_for_probe("/readyz")

    def wait_healthy(self) -> None:
        self._wait_for_probe("/healthz")

    def _wait_for_probe(self, path: str) -> None:
        def passes() -> bool:
            assert self.process.poll() is None, f"serve exited with {self.process.returncode}"
            return self.probe(path) == 200

        try:
            wait_until(passes, path, timeout=90)
        except AssertionError as error:
            raise AssertionError(f"{error}; its log:\n{self.log()}") from None

    def new_channel(self) -> grpc.Channel:
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),  # Or a new channel would reuse an old handshake.
        ]
        if self.certs is None:
            return grpc.insecure_channel(self.grpc_address, options)
        credentials = grpc.ssl_channel_credentials(self.certs.ca.read_bytes())
        return grpc.secure_channel(self.grpc_address, credentials, options)

    @property
    def channel(self) -> grpc.Channel:
        if self._channel is None:
            self._channel = self.new_channel()
        return self._channel

    def call(self, request: bytes, *, timeout: float = 60) -> bytes:
        return self.channel.unary_unary(BEST_OPTIONS)(request, timeout=timeout)

    def best_options(
        self,
        request: bytes | Mapping[str, Any] | Iterable[str],
        generation: str = "1.35",
        *,
        timeout: float = 60,
    ) -> list[str]:
        """The ids of the gRPC reply to raw bytes, to the HTTP API's JSON, or to a list of ids."""
        if not isinstance(request, bytes):
            shaped = request if isinstance(request, Mapping) else messages.request(request)
            request = messages.encode_request(shaped, generation)
        return messages.reply_ids(self.call(request, timeout=timeout))

    def http(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        port = self.health_port if path in ("/healthz", "/readyz", "/metrics") else self.http_port
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request(method, path, body, dict(headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode(errors="replace"))
        finally:
            connection.close()

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Response:
        return self.http("GET", path, headers=headers)

    def post(self, path: str, body: Any, headers: Mapping[str, str] | None = None) -> Response:
        """Sends `body` as JSON, unless it is `bytes`."""
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.http("POST", path, payload, {"Content-Type": "application/json", **(headers or {})})

    def get_json(self, path: str) -> Any:
        return _json_of_success(self.get(path))

    def post_json(self, path: str, body: Any) -> Any:
        return _json_of_success(self.post(path, body))

    def metric(self, name: str, labels: Mapping[str, str] | None = None, **more_labels: str) -> float | None:
        """The sum of the samples with these labels, or None without one. `name` has no prefix."""
        wanted = {**(labels or {}), **more_labels}.items()
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"priority_expander_{name}" and wanted <= sample.labels.items()
        ]
        return sum(values) if values else None

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status. The log stays readable until `close`."""
        if self._channel is not None:
            self._channel.close()
            self._channel = None
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(timeout=60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _json_of_success(response: Response) -> Any:
    assert response.status == 200, f"HTTP {response.status}: {response.text}"
    return response.json()
