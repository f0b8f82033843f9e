"""Looking at the cluster: when a look is due, whose pods it reads, and what it changes in the memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Protocol

from msgspec import structs

from expander.core.books.drains import with_drains
from expander.core.books.entries import with_books
from expander.core.books.purchases import may_be_ours, with_new_nodes
from expander.core.holds.view import View
from expander.core.memory.claims import with_trusted
from expander.core.memory.look import Look, Sizes, is_marked
from expander.core.memory.round import Findings, Phase
from expander.core.memory.timing import LOOK_IS_GOOD_FOR
from expander.core.moving.demand import has_had_room, kept_nodes, nodes_to_survey, surveyed
from expander.core.moving.sources import sources_of
from expander.core.plan.node_groups import by_group, templates_from
from expander.core.survey.objects import Budget, ClusterNode, RunningPod, Volume

PAGE_SIZE = 500
_MOST_NODES_READ = 150  # in one look, so that it ends while its list of nodes is good
_SECONDS_FOR_A_PAGE = 6  # between lists, which spares the API server of a large cluster
_NO_NODE = "none.invalid"


class ClusterReader(Protocol):
    def nodes(self) -> Sequence[ClusterNode]: ...
    def pods_on(self, node: str) -> Sequence[RunningPod]: ...
    def budgets(self) -> Sequence[Budget]: ...
    def volumes(self) -> Sequence[Volume]: ...


class Replica(Protocol):
    def view(self) -> View: ...
    def change(self, step: Callable[[View], View]) -> View: ...


def is_due(view: View, now: float, *, is_wanted: bool) -> bool:
    """`is_wanted` if a plan is waiting for one. Otherwise none is due while there is nothing to move or settle."""
    look, timing = view.memory.look, view.timing()
    if view.policy is None or view.status is None or now < look.at + _shortest_gap(view):
        return False
    if is_wanted or _sizes(view) != look.sizes:
        return True
    if now >= look.good_until - timing.look_every / 2 and _may_soon_hedge(view, now):
        return True
    has_work = _is_busy(view) or sources_of(view).nodes > 0
    return has_work and (look.policy is not view.policy or now >= look.at + _period(view))


def look_at(cluster: ClusterReader, replica: Replica, clock: Callable[[], float]) -> None:
    """Whatever the cluster raises passes through, and what was read until then stays."""
    began, sizes = clock(), _sizes(replica.view())
    nodes = cluster.nodes()
    view = replica.change(lambda view: _after_nodes(view, nodes, began, sizes, clock()))
    look, pods, read_at = view.memory.look, dict[str, Sequence[RunningPod]](), dict[str, float]()
    due = _pods_due(view, clock())
    for name in due[:_MOST_NODES_READ]:
        read_at[name], pods[name] = clock(), cluster.pods_on(name)
        # Money follows the list of nodes, so a new list goes before more pods.
        if clock() > began + _shortest_gap(view) and _sizes(replica.view()) != sizes:
            break
    if not due and began >= look.good_until:
        cluster.pods_on(_NO_NODE)  # nothing may be bought without the right to see if it is used
    look = replace(
        look,
        pods={**look.pods, **pods},
        read_at={**look.read_at, **read_at},
        surveyed={
            name: each
            for name, each in look.surveyed.items()
            if name not in pods and look.policy is view.policy
        },
    )
    if sources := nodes_to_survey(view, look).keys() & pods.keys():
        claims = {
            f"{pod.namespace}/{claim}" for name in sources for pod in pods[name] for claim in pod.claims
        }
        # A volume stays where it is, so only a new claim needs another list.
        volumes = (
            look.volumes
            if claims <= look.volumes.keys()
            else {each.claim: each for each in cluster.volumes()}
        )
        look = replace(look, budgets=cluster.budgets(), volumes=volumes)
    look, findings = surveyed(view := replica.view(), look, clock())
    look = replace(look, policy=view.policy, good_until=began + LOOK_IS_GOOD_FOR)
    replica.change(lambda view: _remembering(view, look, findings, clock()))


def after_failing(view: View, trouble: str, now: float) -> View:
    """Nothing is bought until a look succeeds."""
    look = replace(view.memory.look, good_until=-inf, policy=None, sizes={})
    return _remembering(
        view, look, structs.replace(view.memory.findings, changed_at=now, trouble=trouble), now
    )


def _after_nodes(view: View, nodes: Sequence[ClusterNode], began: float, sizes: Sizes, now: float) -> View:
    if unknown := _unknown_groups(view):
        view = view.remembering(with_trusted(view.memory, templates_from(nodes, view, unknown)), now)
    before, books = view.memory.look, view.memory.books
    look = replace(
        before,
        at=began,
        sizes=sizes,
        nodes={each.name: each for each in nodes},
        by_group=by_group(view, nodes),
    )
    sources = nodes_to_survey(view, look)
    if began > books.tally.looked_at:  # else another replica has seen more
        tally = with_new_nodes(books.tally, view, before, look)
        tally = with_drains(tally, view, look, sources if has_had_room(view, now) else {})
        tally = structs.replace(tally, looked_at=began, changed_at=max(now, tally.changed_at))
        view = with_books(view, structs.replace(books, tally=tally))
    wanted = look.nodes.keys() & {*sources, *kept_nodes(view), *may_be_ours(view.memory.books.tally, look)}
    look = replace(
        look,
        pods={name: its for name, its in look.pods.items() if name in wanted},
        read_at={name: at for name, at in look.read_at.items() if name in wanted},
        surveyed={name: each for name, each in look.surveyed.items() if name in wanted},
    )
    return view.remembering(replace(view.memory, look=look), now)


def _remembering(view: View, look: Look, findings: Findings, now: float) -> View:
    known = view.memory.findings
    is_news = structs.replace(findings, changed_at=known.changed_at) != known
    return view.remembering(replace(view.memory, look=look, findings=findings if is_news else known), now)


def _pods_due(view: View, now: float) -> list[str]:
    """Our own nodes first: a pod that moves meanwhile is then missed, and not given room twice."""
    look, tally = view.memory.look, view.memory.books.tally
    ours = {name: None for name in (*kept_nodes(view), *may_be_ours(tally, look)) if name in look.nodes}
    since = now - view.timing().look_every + _shortest_gap(view)
    filled = set(filter(look.is_filled, ours))
    if not sources_of(view).candidates:  # the drains are over, and have changed every node
        since = max(since, tally.moved_at)
    due = [
        name
        for name in {**ours, **nodes_to_survey(view, look)}
        if look.read_at.get(name, -inf) < since and name not in filled
    ]
    return sorted(
        due,
        key=lambda name: (name not in ours, not is_marked(look.nodes[name]), look.read_at.get(name, -inf)),
    )


def _sizes(view: View) -> Sizes:
    """Of the groups whose nodes matter. A change in them calls for a new list."""
    status, tally, sources = view.status or {}, view.memory.books.tally, sources_of(view)
    bought = (
        group for each in tally.purchases if each.is_room or not each.is_settled for group in each.groups
    )
    moving = sources if sources.nodes or tally.leaving or view.memory.findings.staying else ()
    followed = {*bought, *moving, *_unknown_groups(view)} & status.keys()
    return {g: (status[g].ready, status[g].registered, status[g].candidates) for g in followed}


def _unknown_groups(view: View) -> list[str]:
    """Those whose nodes may be to move, or may show where to, though no call has told us of them."""
    status = view.status if view.status and view.ranking.policy.move_back else {}
    return [group for group, each in status.items() if each.ready and group not in view.memory.trusted]


def _is_busy(view: View) -> bool:
    memory = view.memory
    is_unsettled = not all(each.is_settled for each in memory.books.tally.purchases)
    return (
        is_unsettled
        or memory.round.phase is not Phase.IDLE
        or any(p.stage == "guard" for p in memory.open_placeholders)
    )


def _period(view: View) -> float:
    look = view.memory.look
    has_unread = not look.read_at.keys() >= nodes_to_survey(view, look).keys()
    if has_unread or look.demand.room.keys() != set(kept_nodes(view)):
        return 0
    return view.timing().look_every * (1 if _is_busy(view) else 5)


def _shortest_gap(view: View) -> float:
    return view.timing().look_every / 12 + len(view.memory.look.nodes) // PAGE_SIZE * _SECONDS_FOR_A_PAGE


def _may_soon_hedge(view: View, now: float) -> bool:
    """A hedge needs a good look, and should not have to wait for it."""
    ages = (
        (now - order.placed) / view.timing(group).patience
        for group, past in (view.memory.histories.items() if view.auto else ())
        for order in past.progress.orders
    )
    return any(0.8 < age < 1 for age in ages)
