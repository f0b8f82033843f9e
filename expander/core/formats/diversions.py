"""What the autoscaler did after a call, where that was not what we chose."""

from expander.core.memory.memory import Memory
from expander.core.syntax.text import shorten, some_of


def diverted_text(called_at: float, memory: Memory) -> str | None:
    """Names the groups that grew after that call, though we had chosen others."""
    grew = [
        f"{shorten(group, 200)} (+{each.nodes})"
        for group, past in memory.histories.items()
        for each in past.diversions
        if each.called_at == called_at
    ]
    if not grew:
        return None
    return f"The autoscaler grew {some_of(grew, 3)}, which we had not chosen. --balance-similar-node-groups does that."
