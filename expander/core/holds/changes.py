"""How statuses, edits, people and other replicas change the memory. Each function returns the next view."""

from collections.abc import Collection
from dataclasses import replace

from expander.core.cluster.status import Status
from expander.core.holds.listing import groups_held_by
from expander.core.holds.view import View, build_view
from expander.core.memory.manual import MOVING_BACK, ManualHold, Selection
from expander.core.memory.memory import Memory, with_edit
from expander.core.memory.merge import merge
from expander.core.memory.statuses import with_status
from expander.core.policy.policy import Policy
from expander.core.policy.prices import PriceList


def first_view(policy: Policy | None, now: float) -> View:
    view = build_view(Memory(), None, now)
    return after_edit(view, policy, now) if policy else view


def after_status(view: View, status: Status | None, now: float) -> View:
    """None stands for a status that was deleted or cannot be read."""
    return view.remembering(with_status(view.memory, status, now), now)


def after_edit(view: View, policy: Policy, seen_at: float) -> View:
    """A valid revision has arrived. If it changes `failover`, every automatic hold ends."""
    return build_view(with_edit(view.memory, policy.failover, seen_at), policy, max(view.now, seen_at), view)


def after_losing_policy(view: View, stand_in: Policy | None) -> View:
    """No valid revision is in force. That is no edit of `failover`, so the holds outlast it."""
    return view if view.policy is stand_in else build_view(view.memory, stand_in, view.now, view)


def after_hold(view: View, hold: ManualHold) -> View:
    """It replaces an earlier hold of the same selection."""
    earlier = (
        each._replace(released_at=hold.since)
        if each.selection == hold.selection and each.released_at is None
        else each
        for each in view.memory.manual_holds
    )
    return view.remembering(replace(view.memory, manual_holds=(*earlier, hold)), hold.since)


def after_release(
    view: View, groups: Collection[str] | None, now: float, named: Selection | None = None
) -> View:
    """Ends the holds on these groups, or on all, and sets aside every failure of theirs that has begun.

    A hold of the `named` selection ends too, whichever groups it has.
    """
    memory = view.memory
    released = {*view.groups, *memory.histories} if groups is None else set(groups)
    histories = {group: memory.past(group)._replace(released_at=now) for group in released}

    def is_over(hold: ManualHold) -> bool:
        held = set(groups_held_by(hold, view))
        is_released = hold.selection != MOVING_BACK if groups is None else bool(held) and held <= released
        return (is_released or hold.selection == named) and hold.is_in_force(now)

    manual_holds = tuple(
        each._replace(released_at=now) if is_over(each) else each for each in memory.manual_holds
    )
    return view.remembering(
        replace(memory, histories={**memory.histories, **histories}, manual_holds=manual_holds), now
    )


def after_prices(view: View, prices: PriceList, now: float) -> View:
    return view.remembering(replace(view.memory, prices=prices), now)


def after_merge(view: View, shared: Memory, now: float) -> View:
    """Takes in what other replicas and people have written to the state."""
    return view.remembering(merge(view.memory, shared), now)
