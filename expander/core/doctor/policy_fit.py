"""Whether the latest revision is valid, and this autoscaler will let it work."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations, islice, product

from expander.core.cluster.status import parse_status
from expander.core.config.audit import audit
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.similarity import Comparison, cloud_provider
from expander.core.doctor.unknown import Unknown, known
from expander.core.model.request import Node
from expander.core.policy.classes import Classifier
from expander.core.policy.policy import Policy
from expander.core.syntax.durations import format_duration
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import some_of

_FIRST_TO_HEED_AN_EMPTY_REPLY = (1, 32)


def revision(facts: Facts) -> Iterator[Finding]:
    names, validation = known(facts.names), known(facts.configuration)
    if validation is None:
        yield error(
            f"There is no ConfigMap {names.configmap} in namespace {names.namespace}, so we return every option.",
            "Set priorities in our chart, or set configMap.name to the ConfigMap that has them.",
        )
        return
    problems = list(validation.problems)
    if validation.policy and isinstance(facts.status_text, str):
        with suppress(InputError):  # the check of the status reports it
            nodes = facts.nodes if isinstance(facts.nodes, Mapping) else {}
            problems += audit(validation.policy, list(parse_status(facts.status_text).groups), nodes)
    for problem in problems:
        if problem.severity == "error":
            yield error(
                str(problem), f"Correct it in {names.configmap}. Until then this revision is not in force."
            )
        else:
            yield warning(str(problem), f"Correct it in {names.configmap}, unless you mean it.")
    if not problems:
        yield ok(f"The latest revision of {names.configmap} is valid.")


def valid_policy(facts: Facts) -> Policy:
    validation = known(facts.configuration)
    if validation is None or validation.policy is None:
        raise Unknown("There is no valid revision to compare with.", "Mend the revision first.")
    return validation.policy


def version(facts: Facts) -> Iterator[Finding]:
    policy = valid_policy(facts)
    waiting = [workload.name for workload in policy.workloads if workload.waits]
    if not waiting and not policy.never:
        yield ok("The policy withholds no scale-up, so it works with any release.")
        return
    autoscaler = known(facts.autoscaler)
    if not autoscaler.version:
        raise Unknown(
            f"The image {autoscaler.container['image']} does not tell its release.",
            "Make sure that it is 1.32 or newer.",
        )
    release, upgrade = f"1.{autoscaler.version[1]}", "Upgrade the autoscaler to 1.32 or newer"
    if autoscaler.version >= _FIRST_TO_HEED_AN_EMPTY_REPLY:
        yield ok(f"Autoscaler {release} adds no node after an empty reply.")
        return
    cause = f"Autoscaler {release} reads an empty reply as all options"
    if waiting:
        yield error(
            f"{cause}, so {some_of(waiting)} will not wait.",
            f"{upgrade}, or give those pods a node affinity.",
        )
    if policy.never:
        yield warning(
            f"{cause}, so a group in never grows when nothing else is offered.",
            f"{upgrade}, or lower those groups' maximum size.",
        )


def balancing(facts: Facts) -> Iterator[Finding]:
    autoscaler = known(facts.autoscaler)
    if not autoscaler.is_on("--balance-similar-node-groups"):
        yield ok("--balance-similar-node-groups is off.")
        return
    policy = valid_policy(facts)
    if policy.failover and not (policy.failover.boot_time and known(facts.ours).is_on("--placeholders")):
        yield warning(
            "With --balance-similar-node-groups, a group that is silently out gets orders although we hold it."
            " Without placeholders, pods then wait longer, and the next tier grows although other zones have capacity.",
            "Set placeholders.enabled=true in our chart, with `failover: auto`."
            " Or remove that flag, and put zone-balance into the policy's tieBreakers.",
        )
    fix = "Give each tier's nodes a label of their own, such as tier=spot"
    fix += ", and add it with --balancing-label." if autoscaler.values("--balancing-label") else "."
    if cloud_provider(autoscaler) == "aws" and not autoscaler.values("--balancing-label"):
        fix += " On AWS, lifecycle and the node group's name are not compared."
    if not (nodes := known(facts.nodes)):
        raise Unknown(
            "--balance-similar-node-groups is on. The state has the groups' labels only after a scale-up, if they fit.",
            f"Run this again then. Groups that look alike grow together, whatever their tiers. {fix}",
        )
    if pairs := _alike_across_tiers(policy, nodes, Comparison(autoscaler, nodes.values())):
        yield warning(
            "--balance-similar-node-groups may grow these groups together, though they are in different tiers:"
            f" {some_of(pairs, 3)}. No label that it compares tells them apart.",
            fix,
        )
    else:
        yield ok("--balance-similar-node-groups is on, and labels tell the tiers apart.")


def _alike_across_tiers(policy: Policy, nodes: Mapping[str, Node], comparison: Comparison) -> list[str]:
    """One example for each two tiers."""
    classifier, ladders = Classifier(policy.patterns, nodes), list(dict.fromkeys(policy.ladders.values()))
    tiers: dict[Hashable, list[str]] = {}
    for group in nodes:
        ranks = tuple(ladder.position(group, classifier).rank for ladder in ladders)
        tiers.setdefault(None if policy.bars(group, classifier) else ranks, []).append(group)
    examples: list[str] = []
    for two_tiers in combinations(tiers.values(), 2):
        alike = (
            f"{a} with {b}" for a, b in product(*two_tiers) if comparison.may_be_alike(nodes[a], nodes[b])
        )
        examples += islice(alike, 1)
    return examples


def timeout(facts: Facts) -> Iterator[Finding]:
    policy = valid_policy(facts)
    if not (policy.failover and policy.failover.boot_time):
        yield ok("Without `failover: auto`, nothing depends on the autoscaler's timeout.")
        return
    theirs = format_duration(known(facts.autoscaler).duration("--max-node-provision-time", "15m"))
    if (ours := format_duration(policy.provision_timeout)) == theirs:
        yield ok(f"The policy and the autoscaler both give a node {ours}.")
    else:
        yield warning(
            f"provisionTimeout is {ours}, but the autoscaler's --max-node-provision-time is {theirs}."
            " So holds and placeholders are timed wrongly in a silent outage.",
            f"In the policy, write failover: {{auto: true, provisionTimeout: {theirs}}}.",
        )
