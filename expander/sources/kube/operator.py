"""The kopf operator that watches our ConfigMaps for the lister.

It runs once for each ConfigMap, since a field selector can name only one. Without a selector, every
ConfigMap of the namespace would be fetched, and others can be many and large.

kopf takes over signals and cancels every task of its loop when it exits, so each run gets a thread and
a loop of its own, and is started again whenever it ends.
"""

import asyncio
import logging
import random
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import kopf

from expander.core.model.snapshot import Snapshot
from expander.kube.api import KubeApi, Login
from expander.kube.complaints import Complaints
from expander.kube.tls import client_tls
from expander.once import Once
from expander.service.running import Worker
from expander.sources.lister import Lister

_IDENTITY: Any = "priority-expander"  # else kopf looks up a user name, which a container lacks


@dataclass(frozen=True, kw_only=True)
class _Connection(kopf.ConnectionInfo):
    tls: ssl.SSLContext = field(compare=False)  # or kopf would take refused credentials for new ones

    def as_ssl_context(self) -> ssl.SSLContext:
        return self.tls


class Operator:
    def __init__(self, api: KubeApi, lister: Lister) -> None:
        complaints = Complaints("watching ConfigMaps", f"list and watch on configmaps in {api.namespace}")
        self.watches = {name: Watch(api, lister, name, complaints) for name in lister.names}

    def start(self) -> None:
        _quieten_kopf()
        for watch in self.watches.values():
            watch.start()

    def stop(self) -> None:
        for watch in self.watches.values():  # all wind down at once
            watch.stopped.set()
            watch.wake()
        for watch in self.watches.values():
            watch.stop()


class Watch(Worker):
    def __init__(self, api: KubeApi, lister: Lister, name: str, complaints: Complaints) -> None:
        super().__init__("kopf", grace=0.5)
        self._api = api
        self._lister = lister
        self._name = name
        self._complaints = complaints
        self._login: Login | None = None
        self._seen = self._expected = 0
        self._end_run: Callable[[], object] = lambda: None

    def wake(self) -> None:
        """Ends the run, after which another starts."""
        with suppress(RuntimeError):  # that run's loop has closed already
            self._end_run()

    def adopt_newer_login(self) -> None:
        """kopf logs in again only after a 401, and would retry an old CA or an anonymous 403 for ever."""
        if self._login not in (None, self._api.login):
            self._login = None
            self.wake()

    def expect(self, snapshot: Snapshot) -> None:
        """Starts again if it has missed what the last read found: kopf can run on with no working watch."""
        has_missed, self._expected = self._seen < self._expected, int(snapshot.revision)
        if has_missed:
            self.wake()

    def run(self) -> None:
        while not self.stopped.is_set():
            try:
                asyncio.run(self._run())
            except (Exception, asyncio.CancelledError) as error:
                self._complaints.failed(error)
            self.stopped.wait(random.uniform(1, 3))

    async def _run(self) -> None:
        stop_flag, loop = asyncio.Event(), asyncio.get_running_loop()
        # A run that fails leaves tasks behind, which would repeat its error with a traceback.
        loop.set_exception_handler(lambda _, context: logging.getLogger("kopf").debug("%s", context))
        self._end_run = lambda: loop.call_soon_threadsafe(stop_flag.set)
        self._seen = self._expected = 0
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._log_in)
        # Only an event handler leaves the object alone: all others write annotations or finalizers.
        kopf.on.event("v1", "configmaps", registry=registry)(self._on_event)
        await kopf.operator(
            registry=registry,
            settings=_settings(self._name),
            standalone=True,
            identity=_IDENTITY,
            namespaces=[self._api.namespace],
            stop_flag=stop_flag,
        )

    async def _log_in(self, **_: Any) -> kopf.ConnectionInfo:
        """kopf's own logins ignore either exec plugins or the choice of context."""
        # A login that this watch has not tried is used as it is, or each watch would outdate the others'.
        login = self._api.login
        login = self._login = self._api.log_in_again() if login is self._login else login
        scheme, _space, token = (login.authorization() or "").partition(" ")
        return _Connection(
            server=login.configuration.host,
            tls=client_tls(login.configuration),
            scheme=scheme or None,
            token=token or None,
            proxy_url=login.proxy_url,
        )

    async def _on_event(self, **arguments: Any) -> None:
        self._complaints.succeeded()
        event = arguments["event"]
        if event["object"]["metadata"].get("name") == self._name:
            snapshot = Snapshot.of_configmap(event["object"])
            self._seen = int(snapshot.revision)
            self._lister.observe(self._name, None if event["type"] == "DELETED" else snapshot, self._seen)


class _EndlessBackoffs:
    """With kopf's finite default, a minute without the API server ends the operator."""

    def __iter__(self) -> Iterator[float]:
        while True:
            yield random.uniform(1, 4)


def _settings(name: str) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.process.ultimate_exiting_timeout = None  # else a failure schedules a SIGKILL of the process
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.networking.error_backoffs = _EndlessBackoffs()
    # Without these a connection that hangs is never noticed.
    settings.networking.connect_timeout = settings.watching.connect_timeout = 5
    settings.networking.request_timeout = 15
    settings.watching.server_timeout = 20
    settings.watching.client_timeout = 25
    settings.watching.reconnect_backoff = 0.5
    settings.watching.field_selectors["v1", "configmaps"] = f"metadata.name={name}"
    return settings


class _KopfDigest(logging.Handler):
    """kopf logs a line for each event and an error for each retry. This passes on one error a minute."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._once = Once(60)

    def emit(self, record: logging.LogRecord) -> None:
        if self._once.is_new():
            logging.getLogger(__name__).warning("the watch reports: %s", record.getMessage()[:600])


def _quieten_kopf() -> None:
    if not logging.getLogger().isEnabledFor(logging.DEBUG):
        kopf_log = logging.getLogger("kopf")
        kopf_log.setLevel(logging.ERROR)
        kopf_log.propagate = False
        kopf_log.handlers = [_KopfDigest()]
