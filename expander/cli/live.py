"""The view that the replicas have, built from the cluster's ConfigMaps by the functions that they use."""

from typing import NamedTuple

from expander.cli.cluster import Cluster, Unreachable
from expander.core.cluster.status import Status
from expander.core.holds.changes import (
    after_edit,
    after_losing_policy,
    after_merge,
    after_status,
    first_view,
)
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.sharing import worth_sharing
from expander.core.policy.policy import Policy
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


def view_of(shared: Memory, policy: Policy | None, status: Status | None, now: float) -> View:
    """As a replica has it that has just started."""
    view = after_merge(first_view(None, now), worth_sharing(shared, Memory(status), now), now)
    if policy:
        view = after_edit(view, policy, now)
    elif shared.edit:  # enough to tell which groups are held
        view = after_losing_policy(view, Policy(failover=shared.edit.failover))
    return after_status(view, status, now)
