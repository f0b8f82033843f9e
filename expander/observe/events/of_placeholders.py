"""Says what each placeholder is for and how it ended, as events, in the log and in a count."""

from collections.abc import Callable, Sequence

from expander.core.memory.placeholders import Placeholder
from expander.observe.events.event import Event, logged

_REASONS = {
    "refused": "PlaceholderRefused",
    "stuck": "MoveBackStuck",
    **dict.fromkeys(("failed", "not-ordered", "no-new-node", "lost"), "PlaceholderFailed"),
}


class PlaceholderEvents:
    def __init__(self, post: Callable[[Event], None], count: Callable[[str, str], None]) -> None:
        self._post, self._count = post, count

    def made(self, placeholder: Placeholder) -> None:
        self._say(Event("PlaceholderMade", f"Placeholder {placeholder.name} is made. {placeholder.why}"))

    def ended(self, placeholder: Placeholder, before: Sequence[Placeholder]) -> None:
        result, detail = placeholder.result or "", placeholder.detail
        self._count(placeholder.purpose, result)
        if result == "shadow":
            self._say(
                Event("PlaceholderMade", f"A {placeholder.purpose} would be made. {placeholder.why} {detail}")
            )
        elif result != "refused" or not (before and before[-1].detail == detail):
            message = f"Placeholder {placeholder.name} has ended as {result}. {detail}"
            self._say(Event(_REASONS.get(result, "PlaceholderEnded"), message))

    def hindered(self, why: str) -> None:
        self._say(Event("PlaceholderHindered", why))

    def _say(self, event: Event) -> None:
        self._post(logged(event))
