"""Wires sources, servers and observers together. Parts start in the order in which they are added."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from expander import lifetime, plugins, tuning
from expander.core.memory.state import State
from expander.observe.decision_log import DecisionLog
from expander.observe.dispatcher import Dispatcher
from expander.observe.events.event import Event
from expander.observe.events.of_calls import CallEvents
from expander.observe.events.of_empty_replies import EmptyReplyEvents
from expander.observe.events.of_holds import HoldEvents
from expander.observe.events.of_money import MoneyEvents
from expander.observe.events.of_placeholders import PlaceholderEvents
from expander.observe.events.recorder import EventRecorder
from expander.observe.gauges import add_gauges
from expander.observe.journal import Journal, Record
from expander.observe.journal_file import JournalFile
from expander.observe.metrics import Metrics
from expander.service.expander import Expander
from expander.service.readiness import Readiness
from expander.service.recent import RecentDecisions
from expander.service.running import Part
from expander.settings import Settings
from expander.sources.file import FileSource
from expander.sources.lister import Consumer, Lister, logged
from expander.sources.price_reader import PriceReader
from expander.sources.status_reader import StatusReader
from expander.transport.grpc_server import GrpcServer
from expander.transport.http.api import Api
from expander.transport.http.listener import Listener
from expander.transport.http.probes import health_app
from expander.transport.http.token import Token
from expander.transport.tls import Certificate
from expander.transport.turns import Turns

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Part)


def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT. Raises InputError if the settings cannot work."""
    lifetime.exit_on_sigterm()
    tuning.tune_interpreter()
    app = _App(settings)
    lifetime.run_until_signal(
        app.parts, app.readiness, app.started, app.grpc.set_ready, settings.shutdown_delay
    )


class _App:
    def __init__(self, settings: Settings) -> None:
        self.parts: list[Part] = []
        self._settings = settings
        self._replica = socket.gethostname()
        self._recent = RecentDecisions()
        self._turns = turns = Turns()
        self._state_saved_at: Callable[[], float | None] = lambda: None
        self._post: Callable[[Event], None] = lambda _: None

        heap = tuning.HeapTrimmer()  # before any thread starts
        self._clock: Callable[[], float] = time.time
        self._metrics = metrics = Metrics()
        self._indexes = plugins.installed_indexes()
        self._dispatcher = dispatcher = Dispatcher(metrics.observations_dropped.inc)
        self._expander = expander = Expander(
            plugins.installed_tie_breakers(),
            eager=settings.validate == "eager",
            keep_last_valid=settings.on_invalid == "keep",
            shadow=settings.shadow,
            placeholders=settings.placeholders,
            live_prices=bool(settings.prices_configmap),
            on_validated=dispatcher.validated,
            clock=lambda: self._clock(),
        )
        self._certificate = certificate = (
            self._part(Certificate(settings.tls_cert, settings.tls_key))
            if settings.tls_cert and settings.tls_key
            else None
        )
        token = self._part(Token(settings.http_token_file)) if settings.http_token_file else None
        self._journal = self._make_journal()
        if settings.config:
            file = self._part(FileSource(settings.config, settings.configmap, expander.config_changed))
            self.readiness = Readiness(lambda: file.synced_at)
        else:
            self.readiness = self._wire_cluster()

        events = [
            kind(expander, self._post) for kind in (CallEvents, EmptyReplyEvents, HoldEvents, MoneyEvents)
        ]
        self._part(dispatcher).observers += [metrics, *events, DecisionLog(), self._journal, heap]
        add_gauges(metrics, expander, self.readiness, lambda: certificate.expires_at if certificate else None)
        metrics.gauge(
            "state_saved_timestamp_seconds", "When the state was last written.", self._state_saved_at
        )

        probes = health_app(self.readiness, turns.giving_way(self._exposition))
        self._health = self._part(Listener(probes, settings.health_listen, "--health-listen", grace=1))
        api = Api(
            expander,
            self._replica,
            token,
            dispatcher.answered,
            self._records,
            self._recent.newest_first,
            self.readiness,
            f"The file {settings.config}" if settings.config else f"The ConfigMap {settings.configmap}",
            turns.give_way,
            self._offered_groups,
        )
        self._http = self._part(Listener(api.app(), settings.http_listen, "--http-listen", grace=3))
        self.grpc = self._part(
            GrpcServer(
                expander,
                turns,
                settings.grpc_listen,
                certificate.credentials() if certificate else None,
                settings.max_request_bytes,
                dispatcher.answered,
                lambda reason: metrics.refused.labels(reason).inc(),
            )
        )
        self.readiness.why_stuck = turns.why_stuck

    def started(self) -> None:
        tuning.freeze_start_up()
        log.info(
            "serving gRPC on %s (%s), HTTP on http://%s, health on http://%s",
            self.grpc.address,
            "TLS" if self._certificate else "plaintext",
            self._http.address,
            self._health.address,
        )

    def _part(self, part: P) -> P:
        self.parts.append(part)
        return part

    def _wire_cluster(self) -> Readiness:
        # Imported here, since kopf and kubernetes cost a second and 40 MB that file mode need not pay.
        from expander.act.placeholder_job import JobSettings
        from expander.act.placeholder_store import JobStore
        from expander.act.placeholders import Placeholders
        from expander.act.state_keeper import StateKeeper
        from expander.kube.api import KubeApi
        from expander.sources.kube.configmaps import ConfigMapSource
        from expander.sources.kube.event_writer import EventWriter
        from expander.sources.kube.looks import Looker
        from expander.sources.kube.nodes import NodeSource, NodeViews
        from expander.sources.kube.operator import Operator

        settings, expander, giving_way = self._settings, self._expander, self._turns.giving_way
        api = KubeApi(settings.kubeconfig, settings.context, settings.namespace)
        self._clock = api.now
        recorder = EventRecorder(
            giving_way(EventWriter(api).write),
            lambda: expander.config_state().latest,
            api.namespace,
            self._replica,
            shadow=settings.shadow,
            on_drop=self._metrics.events_dropped.inc,
        )
        self._post = self._part(recorder).post
        if settings.watch_nodes:
            self._part(NodeSource(api, self._part(NodeViews(self._indexes, expander.nodes_changed, api.now))))
        consumers: dict[str, Consumer] = {}
        if name := settings.state_configmap:
            ours = State(
                configmap=settings.configmap,
                status_configmap=settings.status_configmap,
                prices_configmap=settings.prices_configmap or "",
                saved_by=self._replica,
            )
            keeper = StateKeeper(
                api,
                name,
                ours,
                expander,
                self._recent,
                lambda why: self._metrics.state_errors.labels(why).inc(),
                self._turns.give_way,
            )
            self._state_saved_at = keeper.saved_at
            consumers[name] = self._part(keeper).offer
            if settings.placeholders:
                of_jobs = JobSettings(
                    name,
                    settings.placeholder_image or "",
                    settings.placeholder_priority_class or "",
                    settings.placeholder_pull_secret,
                    settings.placeholder_namespace or "",
                    settings.placeholder_service_account or "",
                )
                events = PlaceholderEvents(self._post, self._metrics.count_placeholder)

                @giving_way
                def is_fresh() -> bool:
                    return source.is_fresh() and not statuses.is_behind

                looker = self._part(Looker(api, expander, events.hindered, self._turns.give_way))
                self._part(
                    Placeholders(JobStore(api, of_jobs), expander, events, is_fresh, keeper, looker.hurry)
                )
        if of_prices := settings.prices_configmap:
            reader = PriceReader(
                of_prices, expander.prices_changed, lambda why: self._post(Event("PricesInvalid", why))
            )
            consumers[of_prices] = self._part(reader).offer
        consumers[settings.configmap] = logged(settings.configmap, expander.config_changed)
        statuses = self._part(StatusReader(giving_way(expander.status_changed)))
        consumers[settings.status_configmap] = statuses.offer
        # The state comes first, so that an edit and a status are compared with those from before a restart.
        lister = Lister(consumers)
        source = self._part(ConfigMapSource(api, lister, self._part(Operator(api, lister)), name))
        return Readiness(lambda: source.synced_at)

    def _make_journal(self) -> Journal:
        settings = self._settings
        if settings.journal is None:
            return Journal(self._replica, on_call=self._recent.take_in)
        file = JournalFile(settings.journal, settings.journal_max_bytes, self._metrics.journal_errors.inc)
        return Journal(self._replica, self._part(file).add, self._recent.take_in)

    def _exposition(self) -> bytes:
        self._dispatcher.flush()
        return self._metrics.exposition()

    def _records(self) -> Sequence[Record]:
        self._dispatcher.flush()
        return self._journal.newest_first()

    def _offered_groups(self) -> Sequence[str]:
        self._dispatcher.flush()
        return self._journal.offered_groups
