"""A round of moving back goes in steps. Each makes room, and the candidates for scale-down show if that helped."""

from enum import Enum, auto
from math import ceil, inf
from typing import NamedTuple

from expander.core.holds.view import View
from expander.core.memory.accounts import Accounts, BestSoFar
from expander.core.memory.placeholders import Move, Placeholder
from expander.core.memory.timing import DAY, cooldown, step_lasts
from expander.core.placeholders.move_sources import last_growth, sources_of
from expander.core.policy.policy import MoveBack

_GROWTH = 4
_LONGER_WITH_ROOM = 3  # once room was found free, it is looked at less often


class Verdict(Enum):
    TOO_EARLY = auto()
    KEPT_UP = auto()
    FELL_BEHIND = auto()


class Step(NamedTuple):
    move: Move
    orders: list[Placeholder]
    keeps: list[Placeholder]

    def gain(self, view: View) -> int:
        """The nodes that have become candidates since it began, or have gone."""
        return max(0, self.move.staying - self.fewest_staying(view))

    def fewest_staying(self, view: View) -> int:
        best, staying = view.memory.accounts.best_so_far, sources_of(view).staying
        return min(staying, best.staying) if best and best.step == self.move.step else staying

    def has_lost_candidates(self, view: View) -> bool:
        return sources_of(view).staying > self.fewest_staying(view)

    @property
    def had_room(self) -> bool:
        return any(move_of(each).had_room for each in self.keeps)


def move_of(placeholder: Placeholder) -> Move:
    """One of release 252417f is a round of its own."""
    made, pods = placeholder.made, placeholder.pods
    return placeholder.move or Move(made, made, pods, placeholder.target if placeholder.nodes else 0, pods)


def last_step(view: View) -> Step | None:
    parts = view.memory.placeholders_of("move-back", "keep")
    if not parts:
        return None
    began = max(move_of(each).step for each in parts)
    its = [each for each in parts if move_of(each).step == began]
    orders, keeps = ([each for each in its if each.stage == stage] for stage in ("order", "keep"))
    return Step(move_of(its[-1]), orders, keeps)


def progress(view: View) -> Accounts:
    """What to join to the accounts."""
    step = last_step(view) if open_keeps(view) else None
    is_judged = step and step.keeps and step.gain(view)
    return Accounts(
        best_so_far=BestSoFar(step.move.step, step.fewest_staying(view)) if step and is_judged else None
    )


def open_keeps(view: View) -> list[Placeholder]:
    return [each for each in view.memory.open_placeholders if each.kind == "keep"]


def room_to_keep(view: View, now: float) -> list[Placeholder]:
    """The orders that have just got their nodes."""
    lately = now - view.timing().guess
    return [
        each
        for each in view.memory.placeholders
        if each.ended > lately
        and (each.result, each.purpose) == ("delivered", "move-back")
        and not any(
            keep.nodes == each.nodes and keep.made >= each.made
            for keep in view.memory.placeholders_of("keep")
        )
    ]


def is_ordering(view: View, now: float) -> bool:
    is_open = any(each.kind == "move-back" for each in view.memory.open_placeholders)
    return is_open or bool(room_to_keep(view, now))


def verdict_on(step: Step, view: View, settings: MoveBack, now: float) -> Verdict:
    if is_ordering(view, now):
        return Verdict.TOO_EARLY
    sources, gain = sources_of(view), step.gain(view)
    worth = sum(move_of(each).worth for each in step.keeps if each.result != "lost")
    expected = min(step.move.wish, step.move.staying, ceil(worth))
    if gain >= expected or not sources.staying:
        return Verdict.KEPT_UP
    # With --scale-down-delay-type-local, a group that has just grown shows no candidates.
    blind_until = -inf if gain else last_growth(view, sources)[0] + cooldown(settings.within)
    lasts = step_lasts(settings.within, view.timing().guess) * (_LONGER_WITH_ROOM if step.had_room else 1)
    if now < max(max(each.made for each in step.keeps) + lasts, blind_until + view.timing().between_rounds):
        return Verdict.TOO_EARLY
    was_disturbed = any(
        each.result == "lost" and each.ended >= step.move.step for each in view.memory.placeholders_of("keep")
    )
    return Verdict.KEPT_UP if was_disturbed or 2 * gain >= expected else Verdict.FELL_BEHIND


def next_move(view: View, settings: MoveBack, now: float) -> Move | None:
    """None while the last step is not judged. Its `worth` is the number of nodes to make room for."""
    step, sources = last_step(view), sources_of(view)
    staying, left = sources.staying, unmovable_nodes(view)
    if step and open_keeps(view) and not (was_given_up(step, view, now) or is_ordering(view, now)):
        if verdict_on(step, view, settings, now) is not Verdict.KEPT_UP:
            return None
        gain, move = step.gain(view), step.move
        # After a second try the candidates set the pace.
        wish = max(1, gain) if move.is_retry else max(move.wish, _GROWTH * gain)
        left = move.unmovable if staying >= move.unmovable else 0
        taken = staying - step.fewest_staying(view)  # new pods may take as much again
        return Move(move.round, now, wish, staying, min(wish, staying - left) + taken, left)
    if is_ordering(view, now):
        return None
    if step and was_given_up(step, view, now):
        return _second_try(step, staying, now)
    has_kept_up = step and now < step.move.step + DAY and staying > left and not _has_failed(step)
    wish = step.move.wish if step and has_kept_up else 1
    baseline = staying + min(wish, sources.candidates)  # a probe's node may have given room to some already
    return Move(now, now, wish, baseline, min(wish, staying - left if staying > left else staying), left)


def was_given_up(step: Step, view: View, now: float) -> bool:
    """Whether its room has just been let go, since the candidates fell behind."""
    return any(
        move_of(each).gain is not None and now < each.ended + view.timing().guess for each in step.keeps
    )


def unmovable_nodes(view: View) -> int:
    """Those that never became candidates while others moved."""
    keeps = view.memory.placeholders_of("keep")
    return min(move_of(keeps[-1]).unmovable, sources_of(view).nodes) if keeps else 0


def nodes_to_move(view: View) -> int:
    return sources_of(view).nodes - unmovable_nodes(view)


def have_others_moved(move: Move, view: View, settings: MoveBack) -> bool:
    return bool(move.unmovable) or 0 < view.memory.accounts.moved_at > move.round - settings.within


def stuck_at(move: Move, view: View, settings: MoveBack) -> float:
    keeps = (each for each in view.memory.placeholders_of("keep") if move_of(each).round == move.round)
    first = min((each.made for each in keeps), default=move.round)
    return max(first, view.memory.accounts.moved_at) + settings.within


def _second_try(step: Step, staying: int, now: float) -> Move:
    """Its pods shun all others. So they take the nodes that are still free, and order new ones for the rest."""
    move, gain = step.move, max(move_of(each).gain or 0 for each in step.keeps)
    was_taken = move.is_retry and not step.had_room
    wish, baseline = max(gain + 1, 2 * move.wish if was_taken else 1), max(move.staying, staying)
    worth = wish if was_taken else min(wish, baseline)
    return Move(move.round, now, wish, baseline, worth, move.unmovable, True, step.had_room and not gain)


def _has_failed(step: Step) -> bool:
    return any(each.result == "stuck" or move_of(each).gain is not None for each in step.keeps)
