"""The autoscaler's flags that stop moving back, or slow it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from expander.core.assess.assessment import Assessment
from expander.core.assess.inventory import Autoscaler, Inventory
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.flags import too_long
from expander.core.doctor.policy_fit import valid_policy
from expander.core.doctor.program import Program
from expander.core.doctor.similarity import cloud_provider
from expander.core.doctor.unknown import known
from expander.core.memory.timing import cooldown
from expander.core.model.request import is_gpu
from expander.core.policy.policy import MoveBack
from expander.core.policy.ranking import Ranking
from expander.core.survey.scale_down import GPU_THRESHOLD, LOCAL_DELAY, THRESHOLD, ScaleDown
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import plural, some_of

_DRAINS = "--max-drain-parallelism"
_QUICKEST_DRAIN = 20  # seconds: it waits for its taint and for the pods, and then for its next loop
_OWN_THRESHOLD = {
    "aws": "the tag k8s.io/cluster-autoscaler/node-template/autoscaling-options/{option}={value}",
    "azure": "the tag k8s.io_cluster-autoscaler_node-template_autoscaling-options_{option}={value}",
    "gce": "autoscaling_options={option}={value} in AUTOSCALER_ENV_VARS of its kube-env",
    "clusterapi": 'the annotation cluster.x-k8s.io/autoscaling-options-{option}: "{value}"',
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
    scale_down = ScaleDown.of(autoscaler, autoscaler.version)
    if not scale_down.is_enabled:
        yield error("moveBack needs scale-down, and it is off.", "Remove --scale-down-enabled=false.")
        return
    found = None
    if isinstance(facts.inventory, Inventory):
        found = Assessment(replace(facts.inventory, autoscaler=Autoscaler(flags=scale_down)))
    findings = [
        *_what_is_drained(facts, scale_down, wanted, found.flags_met() if found else None),
        *_when_it_is_drained(autoscaler, wanted, len(found.movable) if found else 0),
    ]
    yield from findings or [ok("No flag of the autoscaler is in the way of moving today's pods back.")]
    if found and found.nodes:
        counted = f"{len(found.movable)} of {plural(len(found.nodes), 'node')}"
        yield ok(f"{counted} could move back. `priority-expander assess` says what keeps any other.")


def _what_is_drained(
    facts: Facts, scale_down: ScaleDown, wanted: MoveBack, met: set[str] | None
) -> Iterator[Finding]:
    """`met` has the flags that some pod or node runs into, or is None if no pod was seen."""
    nodes = facts.nodes if isinstance(facts.nodes, Mapping) else {}
    ranking = Ranking(valid_policy(facts), nodes)
    with_gpus = (group for group, node in nodes.items() if any(map(is_gpu, node.capacity)))
    moves_gpus = any(ranking.is_in_class(group, each.name) for group in with_gpus for each in wanted.sources)
    own_threshold = _OWN_THRESHOLD.get(cloud_provider(known(facts.autoscaler)))
    for flag, (value, why) in scale_down.advice().items():
        fix = f"Set {flag}={value}."
        if flag in (THRESHOLD, GPU_THRESHOLD) and own_threshold:
            setting = own_threshold.format(option=flag.replace("-", ""), value=value)
            sources = some_of([each.name for each in wanted.sources])
            fix = f"Give each group of {sources} {setting}, which cannot be seen from here. Or set {flag}={value}."
        is_met = flag != GPU_THRESHOLD if met is None else flag in (*met, LOCAL_DELAY)
        if is_met or (flag == GPU_THRESHOLD and moves_gpus):
            yield warning(f"With {flag} as it is, {why}. That can stop moving back.", fix)


def _when_it_is_drained(autoscaler: Program, wanted: MoveBack, nodes: int) -> Iterator[Finding]:
    within = wanted.within
    late = f"moving back gives up before the autoscaler acts, given `within: {format_duration(within)}`"
    is_local = autoscaler.is_on(LOCAL_DELAY)
    yield from too_long(
        autoscaler,
        ("--scale-down-unneeded-time", "10m", within / 2, late),
        ("--scale-down-delay-after-add", "10m", cooldown(within), late),
        ("--scale-down-delay-after-failure", "3m", within / 2, late),
        ("--unremovable-node-recheck-timeout", "5m", cooldown(within), late),
        ("--scale-down-delay-after-delete", "0s", 0 if is_local else 60, "moving back waits after each node"),
    )
    if autoscaler.number(_DRAINS, 1) == 1 and nodes * _QUICKEST_DRAIN > within:
        takes = f"moving {plural(nodes, 'node')} takes at least {format_duration(nodes * _QUICKEST_DRAIN)}"
        yield warning(f"The autoscaler drains one at a time, so {takes}.", f"Set {_DRAINS}=5.")
    for flag in (_DRAINS, "--max-scale-down-parallelism"):
        if autoscaler.number(flag, 1) < 1:
            yield error(f"{flag} is below 1, so no node is drained.", "Remove that flag.")
