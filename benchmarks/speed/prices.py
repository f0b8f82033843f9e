"""A call that ends in `cheapest`, with 5,000 live prices and with only the few that it needs."""

import json

from benchmarks.speed import loads
from benchmarks.speed.installed import CONFIGMAP, PRICES, Installed, api_server, median_calls
from benchmarks.speed.large_cluster import LargeCluster
from benchmarks.speed.rig import Goals, settle, timed_call
from tests.support.waiting import wait_until

_MANY, _CALLS = 5_000, 101
_LOAD = LargeCluster(groups=100, workloads=1, failures=0)


def report() -> list[str]:
    goals, flags = Goals("Live prices"), ("--prices-configmap", PRICES)
    with (
        api_server() as cluster,
        Installed(cluster, _LOAD, *flags) as few,
        Installed(cluster, _LOAD, *flags) as many,
    ):
        _give_prices(few, 0)
        _give_prices(many, _MANY - len(loads.INSTANCE_TYPES))
        usual, call = median_calls(_CALLS, few, many)
    goals.at_most(
        f"A call with {_MANY:,} prices, over {usual * 1000:.0f} ms with a few", call / usual, 1.1, "{:.2f}"
    )
    return goals.missed


def _give_prices(installed: Installed, unused: int) -> None:
    """The ones that match come last."""
    types = [*(f"x{number}.large" for number in range(unused)), *loads.INSTANCE_TYPES]
    lines = (
        f"- {{labels: {loads.INSTANCE_TYPE}={name}, hourly: {1 + n % 7}}}\n" for n, name in enumerate(types)
    )
    installed.write(PRICES, prices="".join(lines))
    installed.write(CONFIGMAP, policy=installed.load.policy() + "\ntieBreakers: [cheapest]")

    def is_priced() -> bool:
        timed_call(installed.server, installed.request)
        settle(installed.server)
        (last,) = json.loads(installed.server.get("/v1/decisions?brief=true&limit=1").text)["decisions"]
        return any(step["step"] == "cheapest" and step["dropped"] for step in last["steps"])

    wait_until(is_priced, "the prices to decide")
