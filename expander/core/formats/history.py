"""A group's history and a manual hold, as the journal keeps them. The state keeps a hold in the same way."""

from typing import Annotated, Self

from msgspec import UNSET, UnsetType

from expander.core.cluster.signs import Sign, sign_of_backoff
from expander.core.memory.history import SHORT, Boot, Diversion, Failure, History, Order, Progress, Seen, Span
from expander.core.memory.manual import ManualHold, Selection, SelectionKind
from expander.core.syntax.shapes import Shape, Time

_Spans = Annotated[tuple[tuple[Time, Time, str], ...], SHORT]


class StoredHistory(Shape, frozen=True, omit_defaults=True):
    failures: _Spans = ()
    """Each with its cause."""
    signs: tuple[Sign, ...] = ()
    """One for each failure."""
    stalls: _Spans = ()
    orders: Annotated[tuple[Order, ...], SHORT] = ()
    unfilled: Annotated[tuple[Span, ...], SHORT] = ()
    boots: Annotated[tuple[Boot, ...], SHORT] = ()
    last_new_node: Time | None = None
    released_at: Time | None = None
    as_of: Time | None = None
    seen: Seen | None = None
    diversions: Annotated[tuple[Diversion, ...], SHORT] = ()

    def __post_init__(self) -> None:
        if self.signs and len(self.signs) != len(self.failures):
            raise ValueError("each failure needs one sign")

    @classmethod
    def of(cls, past: History) -> Self:
        as_of, seen, orders, unfilled, stalls = past.progress
        return cls(
            tuple([(start, end, cause) for start, end, _, cause in past.failures]),
            tuple([each.sign for each in past.failures]),
            tuple([(start, end, "") for start, end in stalls]),
            orders,
            unfilled,
            past.boots,
            past.last_delivery,
            past.released_at,
            as_of or None,
            seen,
            past.diversions,
        )

    def history(self) -> History:
        signs = self.signs or [_sign_in_the_first_journals(cause) for _, _, cause in self.failures]
        failures = (
            Failure(a, b, sign, cause) for (a, b, cause), sign in zip(self.failures, signs, strict=True)
        )
        stalls = tuple(Span(start, end) for start, end, _ in self.stalls)
        progress = Progress(self.as_of or 0.0, self.seen, self.orders, self.unfilled, stalls)
        return History(
            tuple(failures), progress, self.boots, self.last_new_node, self.released_at, self.diversions
        )


class StoredHold(
    Shape, frozen=True, rename={"class_": "class", "move_back": "moveBack", "released_at": "releasedAt"}
):
    since: Time
    until: Time
    group: str | UnsetType = UNSET
    class_: str | UnsetType = UNSET
    labels: str | UnsetType = UNSET
    move_back: bool | UnsetType = UNSET
    reason: str = ""
    released_at: Time | None = None

    def __post_init__(self) -> None:
        self.hold().selection.check()

    @classmethod
    def of(cls, hold: ManualHold) -> Self:
        texts = {hold.selection.kind: hold.selection.text}
        selection = texts.get("group", UNSET), texts.get("class", UNSET), texts.get("labels", UNSET)
        return cls(
            hold.since, hold.until, *selection, "move-back" in texts or UNSET, hold.reason, hold.released_at
        )

    def hold(self) -> ManualHold:
        texts: dict[SelectionKind, str | UnsetType] = {
            "group": self.group,
            "class": self.class_,
            "labels": self.labels,
            "move-back": "" if self.move_back is True else UNSET,
        }
        selections = [Selection(kind, text) for kind, text in texts.items() if text is not UNSET]
        if len(selections) != 1:
            raise ValueError("a manual hold needs one of group, class, labels and moveBack")
        return ManualHold(selections[0], self.since, self.until, self.reason, self.released_at)


def _sign_in_the_first_journals(cause: str) -> Sign:
    """The migration of records that have only words."""
    word, _, error = cause.partition(" (")
    if word == "Backoff":
        return sign_of_backoff(*error.removesuffix(")").partition(": ")[::2])
    return Sign.UNHEALTHY if word == "Unhealthy" else Sign.SILENT
