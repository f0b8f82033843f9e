"""The view that the replicas have, built from the cluster's ConfigMaps by the functions that they use."""

from typing import NamedTuple

from expander.cli.cluster import Cluster, Unreachable
from expander.core.cluster.status import Status
from expander.core.holds.changes import (
    after_edit,
    after_losing_policy,
    after_merge,
    after_prices,
    after_status,
    first_view,
)
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.sharing import worth_sharing
from expander.core.memory.timing import HOUR
from expander.core.policy.policy import Policy
from expander.core.policy.prices import NO_PRICES, PriceList
from expander.core.syntax.durations import format_duration
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError


class Live(NamedTuple):
    """The configuration and the status, as far as they could be read."""

    policy: Policy | None
    status: Status | None
    problems: list[str]


def read_live(cluster: Cluster) -> Live:
    policy, status, problems = None, None, []
    try:
        config = cluster.config()
        if (policy := config.validation.policy) is None:
            problems.append(
                f"{config.name} is invalid, so the tiers are unknown here. The replicas may still use an earlier"
                " revision. Run `priority-expander check --from-cluster`."
            )
    except Unreachable:
        raise
    except InputError as error:
        problems.append(f"{error} Without a configuration all options pass, whatever is held.")
    try:
        status = cluster.status(advice="")
    except InputError as error:
        problems.append(str(error))
    return Live(policy, status, problems)


def why_nobody_follows(cluster: Cluster, status: Status | None) -> str | None:
    """A state outlasts its replicas, as after a rollback to a release that has none."""
    from expander.sources.kube.installation import our_programs

    snapshot, state, *_ = cluster.stored()
    if not state.configmap:
        return "no replica has written the state yet, so perhaps none reads it. Are they running, and may they write it?"
    nobody = "no replica follows this state, so its holds are not obeyed"
    ours = our_programs(cluster.api)
    if ours and not any(
        snapshot.name in " ".join(each.words) or _may_name_it_elsewhere(each.container) for each in ours
    ):
        return f"{nobody}: Deployment {ours[0].name} has no --state-configmap={snapshot.name}."
    seen = {group: past.progress.seen for group, past in state.memory.histories.items() if past.progress.seen}
    has_missed = status and any(seen[g].ready != each.ready for g, each in status.groups.items() if g in seen)
    if has_missed and (age := cluster.now() - (state.saved_at or 0)) > 2 * HOUR:  # a replica writes each hour
        return f"likely {nobody}: none has written it for {format_duration(age)}, though groups have changed."
    return None


def _may_name_it_elsewhere(container: Json) -> bool:
    names = (each["name"] for each in container.get("env", ()))
    return "PRIORITY_EXPANDER_STATE_CONFIGMAP" in names or "envFrom" in container


def view_of(
    shared: Memory, policy: Policy | None, status: Status | None, now: float, prices: PriceList = NO_PRICES
) -> View:
    """As a replica has it that has just started."""
    view = after_merge(
        after_prices(first_view(None, now), prices, now), worth_sharing(shared, Memory(status), now), now
    )
    if policy:
        view = after_edit(view, policy, now)
    elif shared.edit:  # enough to tell which groups are held
        view = after_losing_policy(view, Policy(failover=shared.edit.failover))
    return after_status(view, status, now)
