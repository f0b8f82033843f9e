"""`assess` on a cluster as large as Kubernetes allows."""

import json
import os
import subprocess
import sys
import time

from benchmarks.speed.full_cluster import PODS_PER_NODE, filled_with, objects
from benchmarks.speed.rig import Goals

_ON_DEMAND, _SPOT = 4000, 1000
_PRICES = "- {capacityType: spot, hourly: 0.25}\n- {capacityType: on-demand, hourly: 0.75}\n"


def report() -> list[str]:
    with filled_with(objects(_ON_DEMAND, _SPOT)) as cluster:
        prices = cluster.folder / "prices.yaml"
        prices.write_text(_PRICES)
        flags = ["--kubeconfig", cluster.kubeconfig, "--prices", prices, "--format", "json"]
        started = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-m", "expander", "assess", *flags], stdout=subprocess.PIPE
        ) as child:
            printed = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
        seconds = time.monotonic() - started
    found, nodes = json.loads(printed), _ON_DEMAND + _SPOT
    goals = Goals(f"`assess`, with {nodes:,} nodes and {nodes * PODS_PER_NODE:,} pods")
    goals.at_least("On-demand nodes judged", len(found["nodes"]), _ON_DEMAND)
    goals.note(
        "Of those, movable; and the new nodes for them",
        "{canMove[nodes]}; {newNodes[nodes]}".format_map(found),
    )
    goals.at_most("Time, with the API server's", seconds, 120, "{:.0f} s")
    goals.note("Its own CPU time", f"{usage.ru_utime + usage.ru_stime:.0f} s")
    goals.at_most("Peak memory", usage.ru_maxrss * 1024 / 1e6, 500, "{:.0f} MB")
    return goals.missed
