"""Whether we read the status that the autoscaler writes."""

from collections.abc import Iterator

from expander.core.cluster.status import DEFAULT_STATUS_CONFIGMAP, parse_status
from expander.core.config.revision import Validation
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import known
from expander.core.memory.timing import STALE_AFTER
from expander.core.syntax.durations import format_duration
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural


def reaches_us(facts: Facts) -> Iterator[Finding]:
    policy = facts.configuration.policy if isinstance(facts.configuration, Validation) else None
    problem = error if policy and policy.needs_status else warning
    if isinstance(facts.autoscaler, Program) and (mismatch := _mismatch(facts, facts.autoscaler)):
        yield problem(*mismatch)
        return

    names, text = known(facts.names), known(facts.status_text)
    place = f"{names.status} in namespace {names.namespace}"
    if text is None:
        yield problem(
            f"There is no ConfigMap {place}.", "Read the autoscaler's log: it writes that at each loop."
        )
        return
    try:
        status = parse_status(text)
    except InputError as cause:
        yield problem(
            f"{place} cannot be read: {cause}.",
            "Set statusConfigMap in our chart to the autoscaler's status.",
        )
        return
    age = None if status.time is None else max(facts.now - status.time, 0)
    if age is not None and age > STALE_AFTER:
        yield problem(
            f"{place} was last written {format_duration(age)} ago.",
            "Read the autoscaler's log. It has stopped, has a long --scan-interval,"
            " may not update that ConfigMap, or has a status over 1 MiB.",
        )
    else:
        written = "" if age is None else f", and is {format_duration(age)} old"
        yield ok(f"{place} lists {plural(len(status.groups), 'group')}{written}.")
    known(facts.autoscaler)  # without it, this may be another autoscaler's status


def _mismatch(facts: Facts, autoscaler: Program) -> tuple[str, str] | None:
    names = known(facts.names)
    name = autoscaler.value("--status-config-map-name", DEFAULT_STATUS_CONFIGMAP)
    namespace = autoscaler.value("--namespace", "kube-system")  # not its pod's namespace
    is_apart = isinstance(facts.ours, Program) and bool(facts.ours.value("--kubeconfig"))
    if not autoscaler.is_on("--write-status-configmap", default=True):
        return (
            "The autoscaler writes no status, so we see no failure.",
            "Remove --write-status-configmap=false.",
        )
    if (
        autoscaler.value("--cloud-provider") == "clusterapi"
        and autoscaler.value("--kubeconfig")
        and not is_apart
    ):
        return (
            "The autoscaler keeps its ConfigMaps in the workload cluster, and we read the cluster that we run in.",
            "Set workloadCluster.kubeconfigSecret in our chart.",
        )
    if namespace != names.namespace:
        ours = (
            f"set workloadCluster.namespace={namespace} in our chart"
            if is_apart
            else "install our chart there"
        )
        return (
            f"The autoscaler keeps its ConfigMaps in namespace {namespace}, and we read {names.namespace}.",
            f"Give it --namespace={names.namespace}, or {ours}.",
        )
    if name != names.status:
        return (
            f"The autoscaler writes {name}, and we read {names.status}.",
            f"Set statusConfigMap={name} in our chart.",
        )
    return None
