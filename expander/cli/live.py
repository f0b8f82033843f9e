"""The view that the replicas have, built from the cluster's ConfigMaps by the functions that they use."""

from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from expander.cli.cluster import Cluster, Unreachable
from expander.core.books.entries import after_booked_status, with_books
from expander.core.books.rates import each_second
from expander.core.cluster.status import Status
from expander.core.formats.report import known_until
from expander.core.holds.changes import (
    after_edit,
    after_losing_policy,
    after_merge,
    after_prices,
    first_view,
)
from expander.core.holds.view import View
from expander.core.memory.memory import Memory
from expander.core.memory.series import extended
from expander.core.memory.sharing import shareable
from expander.core.policy.policy import Policy
from expander.core.policy.prices import NO_PRICES, PriceList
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


def problem_of_the_state(cluster: Cluster) -> str | None:
    """Raises InputError if there is no state."""
    stored = cluster.stored()
    if stored.flaw:
        return f"the state has flaws, and is used as far as it can be read: {stored.flaw}"
    if not stored.state.configmap:
        return "no replica has written the state yet, so perhaps none reads it. Are they running, and may they write it?"
    return None


def current_view(cluster: Cluster, live: Live) -> View:
    """With the books up to now, if no group has changed since they were stored: the replicas then write only hourly."""
    state, now, policy = cluster.state(), cluster.now(), live.policy
    if policy and not state.configmap:  # without a replica, nobody holds a group that fails
        policy = replace(policy, failover=None)
    view = view_of(state.memory, policy, live.status, now, cluster.prices())
    books, histories = view.memory.books, view.memory.histories
    has_changed = any(
        past.progress.seen != state.memory.past(g).progress.seen for g, past in histories.items()
    )
    stored_until = known_until(books.series, now)
    if has_changed or stored_until >= now or not (view.policy and view.status):
        return view
    series = extended(books.series, each_second(view), stored_until, now)
    return with_books(view, structs.replace(books, series=series))


def view_of(
    shared: Memory, policy: Policy | None, status: Status | None, now: float, prices: PriceList = NO_PRICES
) -> View:
    """The view of a replica that has just started."""
    view = after_merge(
        after_prices(first_view(None, now), prices, now), shareable(shared, Memory(status), now), now
    )
    if policy:
        view = after_edit(view, policy, now)
    elif shared.edit:  # enough to tell which groups are held
        view = after_losing_policy(view, Policy(failover=shared.edit.failover))
    return after_booked_status(view, status, now)
