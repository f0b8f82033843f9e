"""Plays the autoscaler and the kubelet in the background, while a test breaks things."""

import threading
import time
from typing import Self

import grpc

from tests.cluster.installation import GROUPS
from tests.support.server import Server
from tests.support.waiting import pause, wait_until


class Traffic:
    """On leaving the block, asserts that every call was answered and that every probe passed."""

    def __init__(self, server: Server) -> None:
        self.answers: list[list[str]] = []
        self._server = server
        self._failures: list[str] = []
        self._was_ready = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        wait_until(lambda: self.answers or self._failures, "the first call")
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        if error is None:
            self._call_and_probe()
            assert self._failures == []
            assert all(self.answers), "a reply was empty"

    def _run(self) -> None:
        began = time.monotonic()
        while not self._stop.wait(pause(0.1, began)):
            self._call_and_probe()

    def _call_and_probe(self) -> None:
        try:
            self.answers.append(self._server.best_options(GROUPS, timeout=20))
        except grpc.RpcError as error:
            self._failures.append(f"call failed: {error}")
        if (status := self._server.probe("/healthz")) != 200:
            self._failures.append(f"/healthz gave {status}")
        if (status := self._server.probe("/readyz")) == 200:
            self._was_ready = True
        elif self._was_ready:
            self._failures.append(f"/readyz gave {status}")
