"""The metrics that are read at each scrape, and not counted as things happen."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice

from expander.core.books.brake import brake_of
from expander.core.formats.moving import is_due, nodes_to_move
from expander.core.holds.view import View
from expander.core.moving.sources import sources_of
from expander.observe.metrics import MOST_LABEL_VALUES, OTHER, Metrics
from expander.service.expander import Expander
from expander.service.readiness import Readiness

Series = Iterable[tuple[str, float]]


def add_gauges(
    metrics: Metrics,
    expander: Expander,
    readiness: Readiness,
    certificate_expiry: Callable[[], datetime | None],
) -> None:
    state = expander.config_state
    metrics.gauge(
        "config_valid", "0 while the latest revision is invalid.", lambda: state().state != "invalid"
    )
    metrics.gauge("last_sync_timestamp_seconds", "When the source was last read.", readiness.synced_at)
    metrics.gauge(
        "tls_expiry_timestamp_seconds",
        "When the serving certificate expires.",
        lambda: expiry.timestamp() if (expiry := certificate_expiry()) else None,
    )
    metrics.labelled(
        "config_info",
        "The latest revision seen.",
        "revision",
        lambda: [(latest.revision, 1)] if (latest := state().latest) else [],
    )

    def of_view(name: str, meaning: str, label: str, read: Callable[[View], Series]) -> None:
        def series() -> Series:
            is_needed = expander.knows_of_a_cluster or state().in_force.policy
            return islice(read(expander.view()), MOST_LABEL_VALUES + 1) if is_needed else ()

        metrics.labelled(name, meaning, label, series)

    of_view("failover_active", "1 while a class is held.", "class", _failover_active)
    of_view("target_nodes", "The target sizes of a class's groups.", "class", _target_nodes)
    of_view("hourly_cost", "The price of a class's target nodes.", "class", _hourly_cost)
    of_view("boot_seconds", "How long a group's nodes take to be ready.", "node_group", _boot_seconds)
    of_view(
        "fallback_nodes_total",
        "Nodes ordered while a better tier could not grow.",
        "node_group",
        _fallback_nodes,
    )
    of_view(
        "moved_nodes_total", "Nodes removed while we kept room for their pods.", "node_group", _moved_nodes
    )

    def of_cluster(name: str, meaning: str, read: Callable[[View, float], float | None]) -> None:
        metrics.gauge(
            name,
            meaning,
            lambda: read(expander.view(), expander.clock()) if expander.knows_of_a_cluster else None,
        )

    of_cluster(
        "nodes_to_move",
        "Nodes that moveBack has yet to move.",
        lambda view, _: nodes_to_move(view) if view.ranking.policy.move_back and view.status else None,
    )
    of_cluster("move_back_due", "1 while there are nodes to move, and a better group could grow.", is_due)
    of_cluster(
        "unused_placeholder_node_seconds_total",
        "The lives of nodes that placeholders bought, and on which no real pod was seen.",
        lambda view, _: view.memory.books.tally.wasted,
    )
    most_saved = 0.0

    def saved(view: View, _: float) -> float:
        """A counter must not fall, so it stands still while new room costs more than has been saved."""
        nonlocal most_saved
        most_saved = max(most_saved, sum(each.moved.money for each in view.memory.books.series))
        return most_saved

    of_cluster("saved_cost_total", "What moving back has saved, less what it has bought.", saved)
    metrics.gauge(
        "prices_timestamp_seconds", "When the live prices were fetched.", lambda: _prices_time(expander)
    )
    of_cluster(
        "placeholders_paused",
        "1 while the brake lets placeholders buy no node.",
        lambda view, now: bool(brake_of(view.memory, now).why_on),
    )


def _prices_time(expander: Expander) -> float | None:
    """0 before the first have come. A list that people keep may have no time."""
    if not expander.has_live_prices:
        return None
    listed = expander.view().memory.prices
    return listed.fetched_at if listed.prices else 0


def _moved_nodes(view: View) -> Series:
    return (dict.fromkeys(sources_of(view), 0) | dict(view.memory.books.tally.moved)).items()


def _failover_active(view: View) -> Series:
    policy = view.policy
    if policy is None or policy.failover is None:
        return []
    held = dict.fromkeys((hold.name for hold in view.holds if hold.kind == "class"), 1.0)
    tiers = [tier for ladder in dict.fromkeys(policy.ladders.values()) for tier in ladder.tiers]
    others = {each.name: 0.0 for tier in tiers for each in tier.classes if each.name not in held}
    return islice((held | others).items(), MOST_LABEL_VALUES)


def _classes_of_groups(view: View) -> Iterator[tuple[str, str, int]]:
    """Each group once: under its top-level class, else that of the first workload that lists it."""
    ladders = list(dict.fromkeys(view.ladders.values()))
    for group, status in (view.status or {}).items():
        yield group, next(filter(None, (tiers.class_of(group) for tiers in ladders)), OTHER), status.target


def _target_nodes(view: View) -> Series:
    totals: Counter[str] = Counter()
    for _, name, target in _classes_of_groups(view):
        totals[name] += target
    return totals.items()


def _hourly_cost(view: View) -> Series:
    totals: dict[str, float] = {}
    for group, name, target in (
        _classes_of_groups(view) if view.ranking.policy.prices or view.memory.prices.prices else ()
    ):
        if (price := view.price_of(group)) is not None:
            totals[name] = totals.get(name, 0) + float(price * target)
    return totals.items()


def _boot_seconds(view: View) -> Series:
    return ((group, seconds) for group in view.groups if (seconds := view.timing(group).learned) is not None)


def _fallback_nodes(view: View) -> Series:
    """Groups below the best tier start at 0, since Prometheus sees no increase in a series that starts higher."""
    below = (groups for rank, groups in view.top.groups_by_rank.items() if rank > 0)
    ordered = view.memory.books.fallback.ordered
    zeros = ((group, 0) for groups in below for group in groups if group not in ordered and view.status)
    return [*sorted(ordered.items()), *zeros]
