"""Tie-breakers. Each is a function `(options, context) -> options`, exactly as a plugin's is."""

from collections.abc import Mapping
from types import MappingProxyType

from expander.core.decide.tie_breakers.cheapest import cheapest
from expander.core.decide.tie_breakers.context import StepFunction
from expander.core.decide.tie_breakers.counts import least_nodes, most_pods, smallest_group
from expander.core.decide.tie_breakers.least_gpu_waste import least_gpu_waste
from expander.core.decide.tie_breakers.least_reclaimed import least_reclaimed
from expander.core.decide.tie_breakers.least_waste import least_waste
from expander.core.decide.tie_breakers.preferred_affinity import preferred_affinity
from expander.core.decide.tie_breakers.random_pick import random_pick
from expander.core.decide.tie_breakers.zone_balance import zone_balance

BUILT_IN_TIE_BREAKERS: Mapping[str, StepFunction] = MappingProxyType(
    {
        "least-waste": least_waste,
        "least-gpu-waste": least_gpu_waste,
        "least-nodes": least_nodes,
        "most-pods": most_pods,
        "random": random_pick,
        "cheapest": cheapest,
        "preferred-affinity": preferred_affinity,
        "smallest-group": smallest_group,
        "zone-balance": zone_balance,
        "least-reclaimed": least_reclaimed,
    }
)
