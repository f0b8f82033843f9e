"""The two steps of placeholders. The service and the simulation run both, again and again.

`after_jobs` enters what became of the Jobs in the memory, and `plan` says which to make and to withdraw.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from expander.core.books.entries import with_books
from expander.core.holds.view import View
from expander.core.memory.merge import with_placeholders
from expander.core.memory.placeholders import Placeholder
from expander.core.memory.tally import Purchase, with_purchases
from expander.core.moving.phases import after_a_step
from expander.core.placeholders.groups import why_forbidden
from expander.core.placeholders.labels import NodeSelector, NoSelector, selector_for
from expander.core.placeholders.own_order import with_its_order
from expander.core.placeholders.planning import End, Job, Plan, reserve_for
from expander.core.plan.kinds import KINDS
from expander.core.syntax.text import quote

_MOST_LOOK_ALIKES = 24
_NO_POD = (
    "The Job was accepted but got no pod. A ResourceQuota, a LimitRange, an admission policy or a missing PriorityClass"
    " refuses it: the FailedCreate events in its namespace say which."
)
_NOT_ORDERED = (
    "The autoscaler ordered no node for it. It may be at a limit such as --max-nodes-total, or wait out"
    " --new-pod-scale-up-delay: the NotTriggerScaleUp events in its namespace say more."
)


def plan(
    view: View, now: float, jobs: Sequence[Job] = (), *, has_stray_pods: bool = False, is_shadow: bool = False
) -> Plan:
    """Says which placeholders to make and to withdraw. Stray pods are those of a Job that is gone."""
    placeholders, existing = view.memory.placeholders, {job.placeholder.name for job in jobs}
    withdraw = [each for each in placeholders if each.result and each.name in existing]
    planned = Plan(view, now, withdraw, has_stray_pods=has_stray_pods, is_shadow=is_shadow)
    planned.warnings += dict.fromkeys(
        f"The placeholders' image does not start on the nodes of {quote(job.placeholder.group)}: {job.cannot_start}."
        " Set placeholders.image to one that those nodes can pull, and that is built for their architecture."
        for job in jobs
        if job.cannot_start
    )
    if _can_judge(view) and not was_refused(view, now):
        for kind in KINDS.values():
            kind.plan(planned)
    return planned


def after_jobs(view: View, jobs: Sequence[Job], now: float) -> View:
    """`jobs` may include another replica's that we did not know of, and lack some that it has just withdrawn."""
    known = {each.name for each in view.memory.placeholders}
    view = after_making(view, [job.placeholder for job in jobs if job.placeholder.name not in known], now)
    if not _can_judge(view):
        return view
    view, by_name = after_a_step(view, now), {job.placeholder.name: job for job in jobs}
    ends = [_ended(view, each, by_name.get(each.name), now) for each in view.memory.open_placeholders]
    return after_making(view, filter(None, ends), now)


def after_making(view: View, placeholders: Iterable[Placeholder], now: float) -> View:
    """Enters them, and reserves the nodes of those that order some. One that got no Job comes with its result."""
    more = tuple(placeholders)
    view, books = view.remembering(with_placeholders(view.memory, more), now), view.memory.books
    if purchases := [_purchase(view, each) for each in more if each.stage == "order" and each.result is None]:
        return with_books(view, replace(books, tally=with_purchases(books.tally, purchases)))
    return view


def was_refused(view: View, now: float) -> bool:
    """Whether the cluster has refused a placeholder so lately that none is made."""
    since = now - view.timing().pause_when_refused
    return any(each.result == "refused" and each.ended > since for each in view.memory.placeholders)


def _can_judge(view: View) -> bool:
    """A replica that has just started must not withdraw what another has made."""
    return view.policy is not None and view.status is not None


def _ended(view: View, placeholder: Placeholder, job: Job | None, now: float) -> Placeholder | None:
    if (end := _end(view, placeholder, job, now)) is None:
        return None
    ended = replace(placeholder, ended=now, result=end[0], detail=end[1])
    return with_its_order(view, ended, job) if ended.kind in ("probe", "move-back") else ended


def _purchase(view: View, order: Placeholder) -> Purchase:
    selector = selector_for(order.group, view)
    groups = (
        order.group,
        *(selector.others[:_MOST_LOOK_ALIKES] if isinstance(selector, NodeSelector) else ()),
    )
    # With `moveBack`, a probe's node is the first of the room.
    is_room = order.purpose != "hedge" and view.ranking.policy.move_back is not None
    return Purchase(order.name, order.made, groups, order.pods, reserve_for(order.purpose, view), is_room)


def _end(view: View, placeholder: Placeholder, job: Job | None, now: float) -> End:
    kind = KINDS[placeholder.kind]
    if placeholder.stage != "guard" and (objection := why_forbidden(view, placeholder.group)):
        return "withdrawn", f"Now {objection}."
    is_known = placeholder.group in view.memory.trusted
    if (
        not placeholder.is_pinned
        and is_known
        and isinstance(selector_for(placeholder.group, view), NoSelector)
    ):
        return "withdrawn", "Its labels now also fit a group that must not grow for it."
    if job and not (job.pods or job.is_over) and now >= placeholder.made + view.timing().pod_is_due:
        return "refused", _NO_POD
    if end := kind.end(view, placeholder, job or Job(placeholder), now):
        return end
    if now >= placeholder.until:
        return "not-ordered", _NOT_ORDERED
    return ("lost", "Its Job was deleted, or its pod failed.") if job and job.is_over else None
