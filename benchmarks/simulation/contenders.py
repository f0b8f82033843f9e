"""The expanders under comparison, by name."""

from collections.abc import Callable
from functools import partial

from .autoscaler import Expander
from .baselines import BuiltIn, Foresight
from .cloud import Cloud
from .ours import WithoutBooks

AUTO, BUILT_IN, FIXED, FORESIGHT = "`auto`", "Built-in", "`failover: {}`", "Knows the future"

CONTENDERS: dict[str, Callable[[Cloud], Expander]] = {
    AUTO: partial(WithoutBooks, "failover: auto"),
    BUILT_IN: BuiltIn,
    FIXED: partial(WithoutBooks, "failover: {}"),
    FORESIGHT: Foresight,
}
