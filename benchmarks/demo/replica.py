"""One replica of the service on the simulated clock, and the model's expander that works through it."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from benchmarks.simulation.cloud import Cloud
from benchmarks.simulation.estimate import Option
from benchmarks.simulation.listing import NAMESPACE
from benchmarks.simulation.ours import node_of
from benchmarks.simulation.placeholders import WithPlaceholders
from benchmarks.simulation.pods import Pod
from benchmarks.simulation.status import GroupReport, group_status
from expander.core.cluster.status import Status
from expander.core.config.revision import DEFAULT_CONFIGMAP
from expander.core.holds.changes import first_view
from expander.core.holds.view import View
from expander.core.model.request import Pod as SentPod
from expander.core.model.request import Request
from expander.core.model.snapshot import Snapshot
from expander.observe.dispatcher import Dispatcher
from expander.observe.journal import Journal, Record
from expander.service.expander import Expander
from expander.service.readiness import Readiness
from expander.service.recent import RecentDecisions
from expander.transport.http.api import Api

from .story import BEGINS, POLICY

NAME = "simulation"


class Replica:
    """The parts that `serve` puts behind its HTTP port."""

    def __init__(self) -> None:
        self.now = BEGINS
        self.dispatcher = Dispatcher(on_drop=lambda: None)
        self.expander = Expander(eager=True, placeholders=True, clock=lambda: self.now)
        recent, readiness = RecentDecisions(), Readiness(lambda: self.now)
        self._journal = Journal(NAME, on_call=recent.take_in)
        self.dispatcher.observers.append(self._journal)
        readiness.has_started = True
        self.api = Api(
            self.expander, NAME, None, self.dispatcher.answered, self._records, recent.newest_first, readiness
        )

    def _records(self) -> Sequence[Record]:
        self.dispatcher.flush()
        return self._journal.newest_first()


class Served(WithPlaceholders):
    """It keeps no view of its own. Calls, statuses, looks and plans all go to the replica's."""

    def __init__(self, replica: Replica, cloud: Cloud) -> None:
        self._replica = replica
        super().__init__("", cloud)
        # In place of the model's own policy comes a revision, whose text the page can show.
        self.view = first_view(None, replica.now)
        replica.expander.config_changed(Snapshot(DEFAULT_CONFIGMAP, "1", data={"policy": POLICY}))

    @property
    def view(self) -> View:
        return self._replica.expander.view()

    @view.setter
    def view(self, view: View) -> None:
        self._replica.expander.change(lambda _: view)

    def best_options(self, options: Mapping[str, Option], now: int) -> Sequence[str]:
        self._replica.now = now
        pods = {pod: _as_sent(pod) for option in options.values() for pod in option.pods}
        offer = ((group, count, [pods[pod] for pod in its]) for group, (count, its) in options.items())
        nodes = {name: node_of(self._cloud, name, now) for name in self._cloud.groups}
        answer = self._replica.expander.answer(Request.of(offer, nodes), "grpc")
        self._replica.dispatcher.answered(answer, request_bytes=0)
        return answer.decision.groups

    def see_status(self, reports: Sequence[GroupReport], now: int) -> None:
        self._replica.now = now
        self._replica.expander.status_changed(
            Status({each.name: group_status(each) for each in reports}, now)
        )


def _as_sent(pod: Pod) -> SentPod:
    """With the owner by which the timeline lists it. A pod without an app is a placeholder's."""
    kind = pod.app.kind.replace("Deployment", "ReplicaSet") if pod.app else "Job"
    requests = {"cpu": Decimal(str(pod.needs.cores)), "memory": Decimal(pod.needs.mebibytes * 2**20)}
    owner = f"{kind}/{pod.name.rpartition('-')[0]}"
    return SentPod(NAMESPACE, pod.name, labels=pod.labels, requests=requests, owner=owner)
