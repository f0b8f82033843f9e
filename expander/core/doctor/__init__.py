"""What can be known before a scale-up: from facts that were read from a cluster, to findings."""

from collections.abc import Callable, Iterable, Mapping

from expander.core.doctor import (
    callers,
    certificate,
    flags,
    mixed_groups,
    move_back,
    placeholders,
    policy_fit,
    prices,
    replicas,
    status,
    wiring,
)
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding
from expander.core.doctor.unknown import Unknown

CHECKS: Mapping[str, Callable[[Facts], Iterable[Finding]]] = {
    "replicas": replicas.ready,
    "rights": replicas.rights,
    "state": replicas.state,
    "autoscaler": wiring.found,
    "expanders": wiring.expanders,
    "url": wiring.url,
    "dns": wiring.dns,
    "certificate": certificate.trusted,
    "restart": certificate.read_since_it_changed,
    "callers": callers.are_limited,
    "status": status.reaches_us,
    "revision": policy_fit.revision,
    "version": policy_fit.version,
    "balancing": policy_fit.balancing,
    "timeout": policy_fit.timeout,
    "mixed-groups": mixed_groups.are_absent,
    "flags": flags.let_us_act,
    "prices": prices.are_usable,
    "placeholders": placeholders.can_run,
    "move-back": move_back.can_move,
}


def examine(facts: Facts) -> list[tuple[str, Finding]]:
    """At least one finding for each check. One that lacks a fact keeps what it had found until then."""
    findings = []
    for name, check in CHECKS.items():
        try:
            for finding in check(facts):
                findings.append((name, finding))
        except Unknown as unknown:
            findings.append((name, Finding("unchecked", unknown.cause, unknown.fix)))
    return findings
