"""All that a decision may depend on beside the view. Time and chance are part of it."""

from collections.abc import Mapping
from typing import NamedTuple

from expander.core.cluster.node_cache import Nodes
from expander.core.cluster.reclaims import Pool
from expander.core.model.request import Request


class Call(NamedTuple):
    request: Request
    now: float
    seed: int = 0
    is_what_if: bool = False
    """A person asks, and no scale-up follows, so nothing is remembered."""
    is_shadow: bool = False
    """The reply will hold every option."""
    nodes: Nodes | None = None
    reclaimed: Mapping[Pool, int] | None = None
    """Nodes lost in the last hour. This and `nodes` are None without a synced node cache."""
    is_hurried: bool = False
    with_placeholders: bool = False
    """They are on. Looking for their pods takes time, so otherwise only a what-if does."""
