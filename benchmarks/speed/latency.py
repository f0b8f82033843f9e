"""The median time of a call, over the floor's."""

import time
from statistics import median

from benchmarks.speed import loads
from benchmarks.speed.floor import Floor
from benchmarks.speed.rig import floor_beside, print_heading, print_row, serving, settle, timed_call
from tests.support.messages import GENERATIONS, encode_request
from tests.support.server import Server

# Groups, pods, rounds, and the highest ratio allowed with priorities only and with the full policy.
_SIZES = [(10, 10, 200, (2, 4)), (20, 200, 50, (1.25, 2)), (30, 1000, 11, (1.15, 2))]
_WARM_UP_ROUNDS = 2
_SECONDS_UNTIL_COLD = 4
_COLD_ROUNDS = 7


def _ratio(floor: Floor, server: Server, data: bytes, rounds: int, pause: float = 0) -> tuple[float, float]:
    """Also returns the floor's median."""
    times: dict[object, list[float]] = {floor: [], server: []}
    for _ in range(_WARM_UP_ROUNDS + rounds):
        for each in (floor, server):
            time.sleep(pause)
            times[each].append(timed_call(each, data))
            settle(each)
    base, ours = (median(seconds[_WARM_UP_ROUNDS:]) for seconds in times.values())
    return ours / base, base


def report() -> list[str]:
    misses = []
    print_heading("Request", "Generation", "Size", "Floor", "`priorities` only", "Full policy", "Limits")
    with (
        serving(loads.PRIORITIES_ONLY) as plain,
        serving(loads.FULL_POLICY) as full,
        floor_beside(plain) as floor,
    ):

        def row(
            name: str, generation: str, data: bytes, rounds: int, limits: str, pause: float = 0
        ) -> list[float]:
            ratios, bases = zip(
                *(_ratio(floor, ours, data, rounds, pause) for ours in (plain, full)), strict=True
            )
            sizes = f"{len(data) / 1e6:.1f} MB", f"{median(bases) * 1000:.1f} ms"
            print_row([name, generation, *sizes, *(f"{ratio:.2f}" for ratio in ratios), limits])
            return list(ratios)

        for groups, pods, rounds, allowed in _SIZES:
            request = loads.sized_request(groups, pods)
            name = f"{groups} groups x {pods:,} pods"
            for generation in GENERATIONS:
                data = encode_request(request, generation)
                ratios = row(name, generation, data, rounds, "{}, {}".format(*allowed))
                if any(ratio > most for ratio, most in zip(ratios, allowed, strict=True)):
                    misses.append(f"{name}, {generation}")
        row("The same, after a pause", generation, data, _COLD_ROUNDS, "none", _SECONDS_UNTIL_COLD / 2)

        for server in (plain, full):
            if server.metric("decisions_total", outcome="matched") != server.metric("decisions_total"):
                misses.append("some calls were not decided")
            if server.metric("hurried_decisions_total") or server.metric("step_failures_total"):
                misses.append("some steps were skipped")
    return misses
