"""Reads the nodes and pods that moving back and the books need, slowly and in a thread of its own."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from expander.core.formats.cluster_objects import BUDGETS, NODES, PODS, VOLUMES, Kind
from expander.core.plan.looks import PAGE_SIZE, after_failing, is_due, look_at
from expander.core.survey.objects import Budget, ClusterNode, RunningPod, Volume
from expander.core.syntax.problems import InputError
from expander.kube.api import ApiError, KubeApi
from expander.once import Once
from expander.service.expander import Expander
from expander.service.running import Worker

log = logging.getLogger(__name__)

T = TypeVar("T")

_SECONDS_BETWEEN_REQUESTS = 1 / 3
# A look is long there, and with our Jobs and ConfigMaps must stay under five requests a second.
_IN_A_LARGE_CLUSTER = 0.6
_SECONDS_AFTER_A_FAILURE = 10
_RIGHT = (
    "Placeholders buy no node without the right to list nodes, pods, poddisruptionbudgets and persistentvolumes in"
    " the whole cluster. The chart grants it with placeholders.enabled."
)


class Looker(Worker):
    def __init__(
        self, api: KubeApi, expander: Expander, hindered: Callable[[str], None], give_way: Callable[[], None]
    ) -> None:
        super().__init__("looks")
        self._api, self._expander, self._hindered, self._give_way = api, expander, hindered, give_way
        self._is_wanted = False
        self._next_request, self._gap = 0.0, _SECONDS_BETWEEN_REQUESTS
        self._troubles = Once()

    def hurry(self) -> None:
        """A plan is waiting for a look."""
        self._is_wanted = True

    def run(self) -> None:
        expander, pause = self._expander, _SECONDS_BETWEEN_REQUESTS
        while not self.stopped.wait(pause):
            if not expander.knows_of_a_cluster:
                continue
            try:
                self._give_way()
                view = expander.view()
                pause = view.timing().jobs_every
                if is_due(view, expander.clock(), is_wanted=self._is_wanted):
                    look_at(self, expander, expander.clock)
                    self._is_wanted = False
                    self._troubles.forget()
            except Exception as error:
                pause = max(_SECONDS_AFTER_A_FAILURE, error.retry_after if isinstance(error, ApiError) else 0)
                self._fail(error)

    def nodes(self) -> Sequence[ClusterNode]:
        self._gap = _SECONDS_BETWEEN_REQUESTS
        return self._list(NODES)

    def pods_on(self, node: str) -> Sequence[RunningPod]:
        # The API server's cache has an index by node. Without a version, older ones would read every pod from etcd.
        return self._list(PODS, fieldSelector=f"spec.nodeName={node}", resourceVersion="0")

    def budgets(self) -> Sequence[Budget]:
        return self._list(BUDGETS)

    def volumes(self) -> Sequence[Volume]:
        return self._list(VOLUMES)

    def _list(self, kind: Kind[T], **query: str) -> list[T]:
        items: list[T] = []
        while True:
            if self.stopped.wait(max(0, self._next_request - time.monotonic())):
                raise ApiError("the service is stopping")
            self._give_way()
            self._next_request = time.monotonic() + self._gap
            body = self._api.read(kind.path, query | {"limit": str(PAGE_SIZE)})
            page = kind.page(body, self._give_way)
            items += page.items
            if not page.token:
                return items
            query.pop("resourceVersion", None)
            query["continue"], self._gap = page.token, _IN_A_LARGE_CLUSTER

    def _fail(self, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        trouble = (
            _RIGHT
            if status == 403
            else "The cluster's nodes and pods cannot be read, so placeholders buy no node."
        )
        self._expander.change(lambda view: after_failing(view, trouble, self._expander.clock()))
        if self.stopped.is_set() or not self._troubles.is_new((type(error), status)):
            return
        if isinstance(error, ApiError | InputError):
            self._hindered(f"{trouble} The answer was: {error}")
        else:
            log.error("looking at the cluster failed, and is being retried", exc_info=error)
