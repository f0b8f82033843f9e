"""A group's history and a manual hold, as both the journal and the state keep them."""

from typing import Annotated, Self

from msgspec import Meta

from expander.core.cluster.signs import Sign, sign_of_backoff
from expander.core.memory.history import Boot, Failure, History, Order, Progress, Seen, Span
from expander.core.memory.manual import ManualHold, Selection, SelectionKind
from expander.core.syntax.shapes import Shape, Time

_SHORT = Meta(max_length=100)  # we write shorter lists, and a far longer one would slow every status
_Spans = Annotated[tuple[tuple[Time, Time, str], ...], _SHORT]


class StoredHistory(Shape, frozen=True, omit_defaults=True):
    failures: _Spans = ()
    """Each with its cause."""
    signs: tuple[Sign, ...] = ()
    """One for each failure."""
    stalls: _Spans = ()
    orders: Annotated[tuple[Order, ...], _SHORT] = ()
    unfilled: Annotated[tuple[Span, ...], _SHORT] = ()
    boots: Annotated[tuple[Boot, ...], _SHORT] = ()
    last_new_node: Time | None = None
    released_at: Time | None = None
    as_of: Time | None = None
    seen: Seen | None = None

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
        )

    def history(self) -> History:
        signs = self.signs or [_sign_in_the_first_journals(cause) for _, _, cause in self.failures]
        failures = (
            Failure(a, b, sign, cause) for (a, b, cause), sign in zip(self.failures, signs, strict=True)
        )
        stalls = tuple(Span(start, end) for start, end, _ in self.stalls)
        progress = Progress(self.as_of or 0.0, self.seen, self.orders, self.unfilled, stalls)
        return History(tuple(failures), progress, self.boots, self.last_new_node, self.released_at)


class StoredHold(
    Shape, frozen=True, omit_defaults=True, rename={"class_": "class", "released_at": "releasedAt"}
):
    since: Time
    until: Time
    group: str | None = None
    class_: str | None = None
    labels: str | None = None
    reason: str = ""
    released_at: Time | None = None

    def __post_init__(self) -> None:
        self.hold().selection.check()

    @classmethod
    def of(cls, hold: ManualHold) -> Self:
        texts = {hold.selection.kind: hold.selection.text}
        selection = texts.get("group"), texts.get("class"), texts.get("labels")
        return cls(hold.since, hold.until, *selection, hold.reason, hold.released_at)

    def hold(self) -> ManualHold:
        texts: dict[SelectionKind, str | None] = {
            "group": self.group,
            "class": self.class_,
            "labels": self.labels,
        }
        selections = [Selection(kind, text) for kind, text in texts.items() if text is not None]
        if len(selections) != 1:
            raise ValueError("a manual hold needs one of group, class and labels")
        return ManualHold(selections[0], self.since, self.until, self.reason, self.released_at)


def _sign_in_the_first_journals(cause: str) -> Sign:
    """The first release stored only words. Its files never change, so this is a migration."""
    word, _, error = cause.partition(" (")
    if word == "Backoff":
        return sign_of_backoff(*error.removesuffix(")").partition(": ")[::2])
    return Sign.UNHEALTHY if word == "Unhealthy" else Sign.SILENT
