"""Keeps the lister true: one watch for speed, and periodic reads for what a watch misses.

A watch that was broken reports no deletions, and kopf cannot say when its first list has arrived.
"""

import logging
import random
import time

from expander.kube.api import ApiError, KubeApi, retrying
from expander.kube.complaints import Complaints
from expander.service.running import Worker
from expander.sources.kube.operator import Operator
from expander.sources.lister import Lister

log = logging.getLogger(__name__)

_READ_EVERY = (7, 10)
_READS_TO_BELIEVE_A_RESTORE = 3
_SECONDS_FRESH = 25
_SECONDS_TO_TRY_THE_STATE = 20


class ConfigMapSource(Worker):
    def __init__(self, api: KubeApi, lister: Lister, operator: Operator, state: str | None) -> None:
        """A replica works without the ConfigMap named `state`, if it must."""
        super().__init__("read")
        self._api = api
        self._lister = lister
        self._watches = operator.watches
        self._reads_from_the_past = 0
        self._complaints = Complaints(
            "reading ConfigMaps", f"get, list and watch on configmaps in namespace {api.namespace}"
        )
        self._state, self._awaits_state_until = state, time.monotonic() + _SECONDS_TO_TRY_THE_STATE
        self.synced_at = 0.0
        """When the last complete read began."""

    def run(self) -> None:
        names = ", ".join(self._lister.names)
        log.info("following the ConfigMaps %s in namespace %s", names, self._api.namespace)
        while not self.stopped.is_set():
            try:
                began = retrying(self.stopped, self._complaints.failed)(self._read_all)
            except Exception:  # the retries end only when we stop
                return
            self._complaints.succeeded()
            for watch in self._watches.values():
                watch.adopt_newer_login()
            self.synced_at = self._api.now() - (time.time() - began)
            self.stopped.wait(random.uniform(*_READ_EVERY))

    def is_fresh(self) -> bool:
        """False after a time in which we did not run, or could not read, until all has been read again."""
        return self._api.now() - self.synced_at < _SECONDS_FRESH

    def _read_all(self) -> float:
        began = time.time()
        for name in self._lister.names:
            try:
                self._read(name)
                self._lister.start_telling()  # only now do we have the API server's clock
            except ApiError as error:
                may_pass = error.status not in (401, 403) and not self.synced_at
                if name != self._state or (may_pass and time.monotonic() < self._awaits_state_until):
                    raise
                log.debug("reading ConfigMap %s failed: %s", name, error)
        return began

    def _read(self, name: str) -> None:
        known = self._lister.version(name)
        snapshot, version = self._api.read_configmap(name)
        self._reads_from_the_past = self._reads_from_the_past + 1 if version < known else 0
        if self._reads_from_the_past >= _READS_TO_BELIEVE_A_RESTORE * len(self._lister.names):
            log.warning("the cluster's resourceVersions went back, as after a restore: starting afresh")
            self._lister.forget_versions()
            for watch in self._watches.values():
                watch.wake()
        self._lister.observe(name, snapshot, version)
        if snapshot:
            self._watches[name].expect(snapshot)
