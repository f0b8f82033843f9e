"""The median time of a call, over the floor's."""

from statistics import median

from benchmarks.speed import loads
from benchmarks.speed.floor import Floor
from benchmarks.speed.rig import floor_beside, print_heading, print_row, serving, settle, timed_call
from tests.support.messages import GENERATIONS, encode_request
from tests.support.server import Server

# Groups, pods, rounds, and the highest ratio allowed with priorities only and with the full policy.
_SIZES = [(10, 10, 300, (2, 4)), (20, 200, 80, (1.25, 2)), (30, 1000, 25, (1.15, 2))]
_WARM_UP_ROUNDS = 3


def _medians(servers: list[Server | Floor], data: bytes, rounds: int) -> list[float]:
    times: dict[object, list[float]] = {server: [] for server in servers}
    for number in range(_WARM_UP_ROUNDS + rounds):
        first = number % len(servers)
        for server in servers[first:] + servers[:first]:
            times[server].append(timed_call(server, data))
            settle(server)
    return [median(times[server][_WARM_UP_ROUNDS:]) for server in servers]


def report() -> list[str]:
    misses = []
    print_heading("Request", "Generation", "Size", "Floor", "`priorities` only", "Full policy", "Limits")
    with (
        serving(loads.PRIORITIES_ONLY) as plain,
        serving(loads.FULL_POLICY) as full,
        floor_beside(plain) as floor,
    ):
        for groups, pods, rounds, allowed in _SIZES:
            request = loads.sized_request(groups, pods)
            name = f"{groups} groups x {pods:,} pods"
            for generation in GENERATIONS:
                data = encode_request(request, generation)
                base, *ours = _medians([floor, plain, full], data, rounds)
                ratios = [seconds / base for seconds in ours]
                shown = [
                    f"{len(data) / 1e6:.1f} MB",
                    f"{base * 1000:.1f} ms",
                    *(f"{ratio:.2f}" for ratio in ratios),
                ]
                print_row([name, generation, *shown, "{}, {}".format(*allowed)])
                misses += [
                    f"{name}, {generation}"
                    for ratio, most in zip(ratios, allowed, strict=True)
                    if ratio > most
                ]
        for server in (plain, full):
            if server.metric("decisions_total", outcome="matched") != server.metric("decisions_total"):
                misses.append("some calls were not decided")
            if server.metric("hurried_decisions_total") or server.metric("step_failures_total"):
                misses.append("some steps were skipped")
    return misses
