"""Our own Deployment: whether it runs, and may do its work."""

from collections.abc import Iterator

from expander.core.doctor.facts import EVERYWHERE, Facts, Right
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Missing, known


def ready(facts: Facts) -> Iterator[Finding]:
    if isinstance(facts.ours, Missing):
        yield error(facts.ours.cause, facts.ours.fix)
        return
    ours = known(facts.ours)
    count = ours.deployment.get("status", {}).get("readyReplicas", 0)
    counted = f"{count} of {ours.deployment['spec']['replicas']} replicas of {ours.name} are ready."
    if not count:
        yield error(
            counted, f"See why with: kubectl --namespace {ours.namespace} describe deployment {ours.name}"
        )
    elif ours.is_on("--shadow"):
        yield ok(f"{counted} They are in shadow mode, so their decisions change nothing.")
    else:
        yield ok(counted)


def needed_rights(ours: Program) -> list[Right]:
    needed = [Right(verb, "configmaps") for verb in ("list", "watch")]
    needed += [Right(verb, "events") for verb in ("create", "patch")]
    if name := ours.value("--state-configmap"):
        needed.append(Right("patch", "configmaps", name))
    if ours.is_on("--watch-nodes"):
        needed += [Right(verb, "nodes", namespace=EVERYWHERE) for verb in ("list", "watch")]
    if ours.is_on("--placeholders"):
        namespace = ours.value("--placeholder-namespace")
        needed += [Right(verb, "jobs", "", "batch", namespace) for verb in ("list", "create", "delete")]
        needed += [
            Right("list", each, namespace=EVERYWHERE) for each in ("nodes", "pods", "persistentvolumes")
        ]
        needed.append(Right("list", "poddisruptionbudgets", "", "policy", EVERYWHERE))
    return list(dict.fromkeys(needed))


def service_account(ours: Program) -> str:
    return str(ours.pod.get("serviceAccountName", "default"))


def rights(facts: Facts) -> Iterator[Finding]:
    denied, account = known(facts.denied), service_account(known(facts.ours))
    if not denied:
        yield ok(f"The ServiceAccount {account} has every right that our flags need.")
        return
    listed = ", ".join(
        " ".join(filter(None, (*right[:3], right.namespace and f"in {right.namespace}"))) for right in denied
    )
    yield error(
        f"The ServiceAccount {account} may not: {listed}.",
        "Set rbac.create=true in our chart, or add these to your own Role. Those in all namespaces need a ClusterRole.",
    )


def state(facts: Facts) -> Iterator[Finding]:
    names = known(facts.names)
    if names.state is None:
        known(facts.ours)
        yield ok("The state is off, so each replica has its own memory.")
    elif known(facts.nodes) is None:
        yield warning(
            f"There is no ConfigMap {names.state} in namespace {names.namespace}, so a restart forgets every hold.",
            f"Apply our chart again, or run: kubectl --namespace {names.namespace} create configmap {names.state}",
        )
    else:
        yield ok(f"The replicas share the ConfigMap {names.state}.")
