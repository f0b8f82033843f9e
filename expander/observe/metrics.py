"""The Prometheus metrics. docs/reference.md describes each."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.metrics import disable_created_metrics
from prometheus_client.registry import Collector

from expander.core.decide.decide import by_priorities_alone
from expander.core.memory.placeholders import Purpose, Result
from expander.core.model.decision import OUTCOMES
from expander.core.syntax.text import printable, shorten
from expander.observe.dispatcher import Observer
from expander.service.answer import Answer
from expander.service.revisions import InForce

_PREFIX = "priority_expander_"
MOST_LABEL_VALUES = 200
OTHER = "(other)"
_REFUSALS = ("too-large", "malformed", "timed-out", "late", "stalled", "busy")
_STATE_ERRORS = ("missing", "forbidden", "unreadable", "newer", "failed")

Reading = Callable[[], float | None]
LabelledReading = Callable[[], Iterable[tuple[str, float]]]


def label_value(text: str) -> str:
    return printable(shorten(text, 256))


class _Reading(Collector):
    """Read at each scrape. Gives no series while there is nothing to say."""

    def __init__(self, name: str, meaning: str, label: str | None, read: LabelledReading) -> None:
        self._name, self._meaning, self._label, self._read = _PREFIX + name, meaning, label, read

    def collect(self) -> Iterator[Metric]:
        kind = CounterMetricFamily if self._name.endswith("_total") else GaugeMetricFamily
        family = kind(self._name, self._meaning, labels=[self._label] if self._label else [])
        for value_of_label, value in self._read():
            family.add_metric([label_value(value_of_label)] if self._label else [], value)
        yield family


class Metrics(Observer):
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._labelled_groups: set[str] = set()
        self._labelled_unlisted: set[str] = set()
        self._labelled_workloads: set[str] = set()

        counter = self._counter
        self._decisions = counter("decisions", "Calls answered.", "outcome", OUTCOMES)
        self._selected = counter("selected", "Times a group was among those chosen.", "node_group")
        self._validations = counter(
            "config_validations", "Revisions validated.", "result", ("valid", "invalid")
        )
        self._differs = counter("differs_from_priorities", "Decisions unlike those of `priorities` alone.")
        self._leaks = counter(
            "workload_leaks",
            "Scale-ups that carried a waiting workload's pods outside its tiers.",
            "workload",
        )
        self._step_failures = counter("step_failures", "Steps skipped because they failed.", "step")
        self._hurried = counter("hurried_decisions", "Decisions made without reading pods.")
        self.refused = counter("requests_refused", "Calls not answered.", "reason", _REFUSALS)
        self.events_dropped = counter("events_dropped", "Events that could not be queued or written.")
        self.observations_dropped = counter(
            "observations_dropped", "Decisions that went unrecorded in a flood."
        )
        self.journal_errors = counter("journal_write_errors", "Decisions missing from the journal file.")
        self.state_errors = counter(
            "state_errors", "Times that the state ConfigMap could not be used.", "reason", _STATE_ERRORS
        )
        self._placeholders = Counter(
            _PREFIX + "placeholders",
            "Placeholders that ended.",
            ["purpose", "result"],
            registry=self._registry,
        )
        for labels in product(get_args(Purpose), get_args(Result)):
            self._placeholders.labels(*labels)
        self._duration = Histogram(
            _PREFIX + "decision_duration_seconds",
            "Time from a received request to its decision.",
            buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5),
            registry=self._registry,
        )
        self._request_bytes = Histogram(
            _PREFIX + "request_bytes",
            "Size of the autoscaler's requests.",
            buckets=[4**power for power in range(5, 16)],
            registry=self._registry,
        )
        build = [(version("priority-expander"), 1.0)]
        self.labelled("build_info", "The running release.", "version", lambda: build)

    def gauge(self, name: str, meaning: str, read: Reading) -> None:
        def series() -> list[tuple[str, float]]:
            value = read()
            return [] if value is None else [("", value)]

        self._registry.register(_Reading(name, meaning, None, series))

    def labelled(self, name: str, meaning: str, label: str, read: LabelledReading) -> None:
        self._registry.register(_Reading(name, meaning, label, read))

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def count_placeholder(self, purpose: str, result: str) -> None:
        self._placeholders.labels(purpose, result).inc()

    def validated(self, in_force: InForce) -> None:
        self._validations.labels(in_force.state).inc()

    def answered(self, answer: Answer, request_bytes: int) -> None:
        decision, policy = answer.decision, answer.in_force.policy
        self._duration.observe(answer.duration)
        if answer.source == "grpc":
            self._request_bytes.observe(request_bytes)
            for leak in decision.leaks:
                self._leaks.labels(_bounded(leak.workload, self._labelled_workloads)).inc()
        if answer.is_lost:
            return
        self._decisions.labels(decision.outcome).inc()
        for group in decision.groups:
            is_listed = group in (answer.listed or ()) or label_value(group) in self._labelled_groups
            labelled = self._labelled_groups if is_listed else self._labelled_unlisted
            self._selected.labels(_bounded(group, labelled)).inc()
        for step in decision.steps:
            if step.failed:
                self._step_failures.labels(label_value(step.name)).inc()
        if answer.hurried:
            self._hurried.inc()
        if policy and not policy.is_priorities_alone and decision.outcome != "placeholder":
            offered = [choice.node_group_id for choice in answer.offered]
            if by_priorities_alone(policy, offered) != decision.groups:
                self._differs.inc()

    def _counter(
        self, name: str, meaning: str, label: str | None = None, values: Iterable[str] = ()
    ) -> Counter:
        counter = Counter(_PREFIX + name, meaning, [label] if label else [], registry=self._registry)
        for value in values:
            counter.labels(value)
        return counter


def _bounded(name: str, labelled: set[str]) -> str:
    label = label_value(name)
    if len(labelled) < MOST_LABEL_VALUES:
        labelled.add(label)
    return label if label in labelled else OTHER
