"""The autoscaler's flags that stop moving back, or slow it."""

import re
from collections.abc import Iterator

from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.policy_fit import valid_policy
from expander.core.doctor.program import Program
from expander.core.doctor.similarity import cloud_provider
from expander.core.doctor.unknown import known
from expander.core.memory.timing import cooldown, step_lasts
from expander.core.policy.policy import DEFAULT_BOOT_TIME, MoveBack
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import some_of

_OPTION = "scaledownutilizationthreshold"
_OWN_THRESHOLD = {
    "aws": f"the tag k8s.io/cluster-autoscaler/node-template/autoscaling-options/{_OPTION}=1",
    "azure": f"the tag k8s.io_cluster-autoscaler_node-template_autoscaling-options_{_OPTION}=1",
    "gce": f"autoscaling_options={_OPTION}=1 in AUTOSCALER_ENV_VARS of its kube-env",
    "clusterapi": f'the annotation cluster.x-k8s.io/autoscaling-options-{_OPTION}: "1"',
}


def can_move(facts: Facts) -> Iterator[Finding]:
    policy = valid_policy(facts)
    if (wanted := policy.move_back) is None:
        yield ok("The policy has no moveBack.")
        return
    if not known(facts.ours).is_on("--placeholders"):
        yield error(
            "moveBack needs placeholders, and they are off.", "Set placeholders.enabled=true in our chart."
        )
    autoscaler = known(facts.autoscaler)
    if not autoscaler.is_on("--scale-down-enabled", default=True):
        yield error("moveBack needs scale-down, and it is off.", "Remove --scale-down-enabled=false.")
        return
    boot_time = (policy.failover and policy.failover.boot_time) or DEFAULT_BOOT_TIME
    findings = [*_what_is_drained(autoscaler, wanted), *_when_it_is_drained(autoscaler, wanted, boot_time)]
    yield from findings or [ok("The autoscaler drains busy nodes too, and does so while other groups grow.")]


def _what_is_drained(autoscaler: Program, wanted: MoveBack) -> Iterator[Finding]:
    threshold = autoscaler.value("--scale-down-utilization-threshold", "0.5")
    if not re.fullmatch(r"0*[1-9]\d*(\.\d*)?", threshold):
        sources = some_of([each.name for each in wanted.sources])
        own = _OWN_THRESHOLD.get(cloud_provider(autoscaler))
        yield warning(
            f"moveBack frees only nodes that are less busy than --scale-down-utilization-threshold, which is"
            f" {threshold}. A group's own threshold cannot be seen from here.",
            f"Give each group of {sources} {own}, if you have not."
            if own
            else f"Set the threshold to 1: for the groups of {sources} if your provider can, else with that flag.",
        )
    if autoscaler.is_on("--skip-nodes-with-local-storage", default=True):
        yield warning(
            "--skip-nodes-with-local-storage is on, so a node stays if one of its pods has an emptyDir or a hostPath.",
            "Set --skip-nodes-with-local-storage=false, or give those pods the annotation"
            " cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes. A pod of kube-system keeps its node too,"
            " unless it has a disruption budget or you set --skip-nodes-with-system-pods=false.",
        )


def _when_it_is_drained(autoscaler: Program, wanted: MoveBack, boot_time: float) -> Iterator[Finding]:
    is_local = autoscaler.is_on("--scale-down-delay-type-local")
    if not is_local and autoscaler.duration("--scale-down-delay-after-add", "10m"):
        yield warning(
            "Each scale-up postpones scale-down in the whole cluster, so in a busy one nothing moves back.",
            "Set --scale-down-delay-type-local=true. It needs autoscaler 1.30 or newer.",
        )
    within = f"within ({format_duration(wanted.within)})"
    limits = (
        ("--scale-down-unneeded-time", "10m", wanted.within / 2, within),
        ("--scale-down-delay-after-add", "10m", cooldown(wanted.within), within),
        ("--unremovable-node-recheck-timeout", "5m", step_lasts(wanted.within, boot_time), within),
        ("--new-pod-scale-up-delay", "0s", boot_time / 2, f"bootTime ({format_duration(boot_time)})"),
    )
    for flag, default, most, setting in limits:
        if (seconds := autoscaler.duration(flag, default)) > most:
            yield warning(
                f"{flag} is {format_duration(seconds)}, which is too long for the policy's {setting}."
                " Moving back gives up before the autoscaler has acted.",
                f"Set {flag}={format_duration(most)} or less, or raise {setting.split()[0]}.",
            )
    if (seconds := autoscaler.duration("--scale-down-delay-after-delete", "0s")) and (
        is_local or seconds > 60
    ):
        yield warning(
            f"--scale-down-delay-after-delete is {format_duration(seconds)}, so moving back waits after each node."
            + (" The other nodes of its group are then unneeded anew." if is_local else ""),
            "Set --scale-down-delay-after-delete=0s.",
        )
