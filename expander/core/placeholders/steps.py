"""The two steps of placeholders. The service and the simulation run both, again and again.

`after_looking` enters what became of the Jobs in the memory, and `plan` says which to make and to withdraw.
"""

import dataclasses
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from expander.core.holds.view import View, trusting_less
from expander.core.memory.accounts import Accounts, Purchase, joined_accounts
from expander.core.memory.memory import Memory
from expander.core.memory.merge import with_placeholders
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.groups import why_forbidden
from expander.core.placeholders.kinds import KINDS
from expander.core.placeholders.labels import NodeSelector, NoSelector, selector_for
from expander.core.placeholders.move_steps import progress
from expander.core.placeholders.planning import End, Job, Plan, reserve_for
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


def plan(view: View, now: float, jobs: Sequence[Job] = (), *, has_stray_pods: bool = False) -> Plan:
    """Stray pods are those of a Job that is gone. Without a policy and a status, nothing is made."""
    view = trusting_less(view)
    placeholders, existing = view.memory.placeholders, {job.placeholder.name for job in jobs}
    withdraw = [each for each in placeholders if each.result and each.name in existing]
    planned, pause = (
        Plan(view, now, withdraw, has_stray_pods=has_stray_pods),
        view.timing().pause_when_refused,
    )
    planned.warnings += dict.fromkeys(
        f"The placeholders' image does not start on the nodes of {quote(job.placeholder.group)}: {job.cannot_start}."
        " Set placeholders.image to one that those nodes can pull, and that is built for their architecture."
        for job in jobs
        if job.cannot_start
    )
    if not _can_judge(view):
        return planned
    if any(each.result == "refused" and now < each.ended + pause for each in placeholders):
        planned.move_back_waits = "The cluster refused the last placeholder."
        return planned
    for kind in KINDS.values():
        kind.plan(planned)
    return planned


def after_looking(view: View, jobs: Sequence[Job], now: float) -> View:
    """`jobs` may include another replica's that we did not know of, and lack some that it has just withdrawn."""
    view = after_making(view, [job.placeholder for job in jobs], now)
    if not _can_judge(view):
        return view
    view = view.remembering(_with_accounts(view.memory, progress(trusting_less(view))), now)
    judge = trusting_less(view)
    by_name = {job.placeholder.name: job for job in jobs}
    ends = (_ended(judge, each, by_name.get(each.name), now) for each in view.memory.open_placeholders)
    return after_making(view, filter(None, ends), now)


def after_making(view: View, placeholders: Iterable[Placeholder], now: float) -> View:
    """One that got no Job comes with its result, so that it is not planned again at once."""
    return view.remembering(_with_purchases(view, with_placeholders(view.memory, tuple(placeholders))), now)


def _can_judge(view: View) -> bool:
    """A replica that has just started must not withdraw what another has made."""
    return view.policy is not None and view.status is not None


def _ended(view: View, placeholder: Placeholder, job: Job | None, now: float) -> Placeholder | None:
    if (end := _end(view, placeholder, job, now)) is None:
        return None
    ended = replace(placeholder, ended=now, result=end[0], detail=end[1])
    with_findings = KINDS[placeholder.kind].with_findings
    return with_findings(view, ended, job or Job(placeholder)) if with_findings else ended


def _with_purchases(view: View, memory: Memory) -> Memory:
    """Each open placeholder that can cost a node has one."""
    known = {(each.name, each.made) for each in memory.accounts.purchases}
    new = []
    for each in memory.open_placeholders:
        if each.stage == "order" and (each.name, each.made) not in known:
            selector = selector_for(each.group, trusting_less(view))
            groups = (
                each.group,
                *(selector.others[:_MOST_LOOK_ALIKES] if isinstance(selector, NodeSelector) else ()),
            )
            is_room = each.purpose == "move-back"
            new.append(
                Purchase(each.name, each.made, groups, each.pods, reserve_for(each.purpose, view), is_room)
            )
    return _with_accounts(memory, Accounts(tuple(new))) if new else memory


def _with_accounts(memory: Memory, more: Accounts) -> Memory:
    both = memory.accounts if more == Accounts() else joined_accounts(memory.accounts, more)
    return memory if both is memory.accounts else dataclasses.replace(memory, accounts=both)


def _end(view: View, placeholder: Placeholder, job: Job | None, now: float) -> End:
    kind = KINDS[placeholder.kind]
    if objection := why_forbidden(view, placeholder.group):
        return "withdrawn", f"Now {objection}."
    is_known = placeholder.group in view.ranking.nodes
    if not kind.is_pinned and is_known and isinstance(selector_for(placeholder.group, view), NoSelector):
        return "withdrawn", "Its labels now also fit a group that must not grow for it."
    if job and not (job.pods or job.is_over) and now >= placeholder.made + view.timing().pod_is_due:
        return "refused", _NO_POD
    if end := kind.end(view, placeholder, job or Job(placeholder), now):
        return end
    if now >= placeholder.until:
        return "not-ordered", _NOT_ORDERED
    return ("lost", "Its Job was deleted, or its pod failed.") if job and job.is_over else None
