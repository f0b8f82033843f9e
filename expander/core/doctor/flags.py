"""The autoscaler's flags that stop failover or a placeholder. Those of scale-down are in move_back.py."""

from collections.abc import Iterator

from expander.core.cluster.status import parse_status
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.policy_fit import valid_policy
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Unknown, known
from expander.core.memory.timing import MINUTE, STALE_AFTER
from expander.core.policy.policy import DEFAULT_BOOT_TIME
from expander.core.syntax.durations import format_duration
from expander.core.syntax.problems import InputError

_PLACEHOLDER_PRIORITY = 10**9
_NEARLY_ALL = 0.9
_LONGEST_BACKOFF = 45 * MINUTE  # as our longest hold, with the default bootTime
_GIVE_UP = "placeholders give up before the autoscaler acts"
_STAYS_OUT = "a group stays out long after it has capacity again"


def let_us_act(facts: Facts) -> Iterator[Finding]:
    policy = valid_policy(facts)
    if not (policy.failover or policy.move_back):
        yield ok("Without failover and moveBack, no other flag matters.")
        return
    autoscaler = known(facts.autoscaler)
    boot_time = (policy.failover and policy.failover.boot_time) or DEFAULT_BOOT_TIME
    findings = [*_of_failover(autoscaler), *_of_totals(facts, autoscaler)]
    if has_placeholders := known(facts.ours).is_on("--placeholders"):
        findings += _of_placeholders(autoscaler, boot_time)
    yield from findings or [ok("No flag of the autoscaler stops failover or a placeholder.")]
    if has_placeholders and autoscaler.value("--scheduler-config-file"):
        raise Unknown(
            "--scheduler-config-file changes where the autoscaler expects a placeholder to fit, and is not read.",
            "Make sure that it leaves the plugins NodeAffinity, InterPodAffinity and TaintToleration on.",
        )


def too_long(autoscaler: Program, *rows: tuple[str, str, float, str]) -> Iterator[Finding]:
    """Warns of durations. A row has the flag, its default, the most that works, and what follows from more."""
    for flag, default, most, consequence in rows:
        if (seconds := autoscaler.duration(flag, default)) > most:
            yield warning(
                f"{flag} is {format_duration(seconds)}, so {consequence}.",
                f"Set {flag}={format_duration(most)} or less.",
            )


def _of_failover(autoscaler: Program) -> Iterator[Finding]:
    yield from too_long(
        autoscaler,
        ("--scan-interval", "10s", STALE_AFTER / 2, "failures show late, and the status can go stale"),
        ("--initial-node-group-backoff-duration", "5m", _LONGEST_BACKOFF, _STAYS_OUT),
        ("--max-node-group-backoff-duration", "30m", _LONGEST_BACKOFF, _STAYS_OUT),
    )
    if (percentage := autoscaler.number("--max-total-unready-percentage", 45)) < 45:
        yield warning(
            f"--max-total-unready-percentage is {percentage:g}, so the autoscaler stops early"
            " when new nodes do not become ready, and nothing fails over.",
            "Remove that flag.",
        )


def _of_totals(facts: Facts, autoscaler: Program) -> Iterator[Finding]:
    """The autoscaler also counts nodes of no group, so the cluster may be fuller than this finds."""
    for flag, resource, unit in (
        ("--max-nodes-total", "", 1),
        ("--cores-total", "cpu", 1),
        ("--memory-total", "memory", 2**30),
    ):
        written = autoscaler.value(flag).rpartition(":")[2]
        if not (written.isdecimal() and (most := int(written))):
            continue
        try:
            groups = parse_status(known(facts.status_text) or "").groups
        except InputError:  # the check of the status reports it
            return
        nodes = known(facts.nodes)
        sizes = {group: node.capacity.get(resource, 0) for group, node in (nodes or {}).items()}
        used = (
            sum(each.target * (sizes.get(name, 0) if resource else 1) for name, each in groups.items()) / unit
        )
        if used >= _NEARLY_ALL * most:
            yield warning(
                f"{flag} allows {most}, and the groups have {used:.0f}. An order that is never filled counts too,"
                " so a fallback or a placeholder may get no node.",
                f"Raise {flag}.",
            )


def _of_placeholders(autoscaler: Program, boot_time: float) -> Iterator[Finding]:
    yield from too_long(
        autoscaler,
        ("--new-pod-scale-up-delay", "0s", boot_time / 2, _GIVE_UP),
        ("--scan-interval", "10s", boot_time / 2, _GIVE_UP),
    )
    schedulers = ",".join(autoscaler.values("--allowed-scheduler-names"))
    if schedulers and "default-scheduler" not in schedulers.split(","):
        yield error(
            f"--allowed-scheduler-names is {schedulers}, so the autoscaler ignores every placeholder.",
            "Add default-scheduler to it.",
        )
    if autoscaler.number("--expendable-pods-priority-cutoff", -10) > _PLACEHOLDER_PRIORITY:
        yield error(
            "--expendable-pods-priority-cutoff is above the placeholders' priority, so they order no node.",
            f"Set it to {_PLACEHOLDER_PRIORITY} or less.",
        )
