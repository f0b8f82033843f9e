"""What ten times the size costs."""

from collections.abc import Callable
from statistics import median

from benchmarks.speed import loads
from benchmarks.speed.rig import peak_mb, print_heading, print_row, resident_mb, serving, settle, timed_call
from tests.support import messages

_ROUNDS = 9
_ABOUT_TEN = 13

Load = tuple[str, list[bytes]]


def _groups_and_patterns(size: int) -> Load:
    """Every call has new ids, so that no match comes from a cache."""
    offers = [messages.request(loads.group_ids(size, seed)) for seed in range(_ROUNDS)]
    return loads.many_patterns(size), list(map(messages.encode_request, offers))


def _distinct_pods(size: int) -> Load:
    pods = [loads.pending_pod(number, unique_labels=True) for number in range(size)]
    request = loads.request(loads.group_ids(30), pods, share_pods=False)
    return loads.FULL_POLICY, [messages.encode_request(request)] * _ROUNDS


def _cost(load: Load) -> tuple[float, float, float]:
    config, requests = load
    with serving(config) as server:
        idle, times = resident_mb(server), []
        for data in requests:
            times.append(timed_call(server, data))
            settle(server)
        return times[0], median(times[1:]), peak_mb(server) - idle


def report() -> list[str]:
    misses = []
    print_heading(
        "Load", "First call", "Later calls", "Memory over idle", "Time, over a tenth", "Memory, over a tenth"
    )
    cases: list[tuple[str, Callable[[int], Load], int]] = [
        ("1,000 groups, 1,000 patterns", _groups_and_patterns, 1000),
        ("30,000 distinct pods, full policy", _distinct_pods, 30_000),
    ]
    for name, load, size in cases:
        (_, small_time, small_memory), (first, time, memory) = _cost(load(size // 10)), _cost(load(size))
        ratios = time / small_time, memory / small_memory
        print_row(
            [
                name,
                f"{first * 1000:.0f} ms",
                f"{time * 1000:.0f} ms",
                f"{memory:.0f} MB",
                *(f"{r:.1f}" for r in ratios),
            ]
        )
        if max(ratios) > _ABOUT_TEN:
            misses.append(name)
    return misses
