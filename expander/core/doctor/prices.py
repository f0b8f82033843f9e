"""Whether the live prices are there, fresh, and cover the groups."""

from collections.abc import Iterator, Mapping

from expander.core.config.price_list import lack_of_prices, read_price_list
from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.unknown import known
from expander.core.memory.timing import PRICES_ARE_OLD_AFTER
from expander.core.policy.policy import Policy
from expander.core.policy.prices import may_be_unlabelled_spot
from expander.core.policy.ranking import Ranking, is_in_a_spot_class
from expander.core.syntax.durations import format_duration
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural, some_of

_SEE_THE_JOB = "Read the log of the last Job of our CronJob, or run `priority-expander prices` yourself."


def are_usable(facts: Facts) -> Iterator[Finding]:
    validation, name = known(facts.configuration), known(facts.ours).value("--prices-configmap")
    policy = (validation and validation.policy) or Policy()
    if not name:
        if lack_of_prices(policy):
            yield warning(
                "cheapest does nothing, since there are no prices.", "Set prices.cloud in our chart."
            )
        else:
            nodes = facts.nodes if policy.prices and isinstance(facts.nodes, Mapping) else {}
            yield from list(_unpriced(Ranking(policy, nodes))) or [ok("Live prices are off.")]
        return
    data = known(facts.prices)
    try:
        listed = read_price_list(data or {})
    except InputError as mistake:
        place = f" at line {mistake.line}" if mistake.line else ""
        yield error(
            f"The prices in ConfigMap {name} cannot be used{place}: {mistake}", "Mend or write them again."
        )
        return
    if not listed.prices:
        yield warning(f"ConfigMap {name} has no prices yet.", _SEE_THE_JOB)
    elif listed.fetched_at is not None and (age := facts.now - listed.fetched_at) > PRICES_ARE_OLD_AFTER:
        yield warning(
            f"The prices in ConfigMap {name} are {format_duration(age // 3600 * 3600)} old.", _SEE_THE_JOB
        )
    else:
        stored = known(facts.nodes)
        ranking = Ranking(policy, stored or {}, live_prices=listed)
        yield from list(_unpriced(ranking)) or [
            ok(f"ConfigMap {name} has {plural(len(listed.prices), 'price')}.")
        ]


def _unpriced(ranking: Ranking) -> Iterator[Finding]:
    unpriced = [group for group in sorted(ranking.nodes) if ranking.hourly_price(group) is None]
    unlabelled = [
        group
        for group in unpriced
        if may_be_unlabelled_spot(
            group, ranking.nodes[group], is_in_a_spot_class(ranking.policy, ranking.classifier, group)
        )
    ]
    if unlabelled:
        yield warning(
            f"There is no price for {some_of(unlabelled)}: each looks like spot, but no label says whether it is.",
            "Give their nodes the label capacity-type=spot, or capacity-type=on-demand, and declare it to the autoscaler.",
        )
    if others := [group for group in unpriced if group not in unlabelled]:
        yield warning(
            f"There is no price for {some_of(others)}, so cheapest and the report leave them out.",
            "Check their label node.kubernetes.io/instance-type, or price them in the policy.",
        )
