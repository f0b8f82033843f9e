"""`python -m benchmarks.speed [PART...]`. Exits 1 if a figure is past its limit."""

import sys

from benchmarks.speed import (
    assess,
    in_cluster,
    latency,
    many_pods,
    memory,
    moving_back,
    prices,
    scaling,
    worst_week,
)

PARTS = {
    "latency": latency,
    "week": worst_week,
    "prices": prices,
    "pods": many_pods,
    "scaling": scaling,
    "memory": memory,
    "cluster": in_cluster,
    "moving": moving_back,
    "assess": assess,
}

chosen = sys.argv[1:] or list(PARTS)
if not set(chosen) <= set(PARTS):
    sys.exit(f"the parts are: {', '.join(PARTS)}")
if misses := [miss for name in chosen for miss in PARTS[name].report()]:
    sys.exit("\nPast the limit: " + "; ".join(misses))
