"""1,000 groups and 50 workloads, of which 800 groups have failed 16 times, beside the same cluster in health."""

import re
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median
from threading import Event

import grpc

from benchmarks.speed.installed import CONFIGMAP, Installed, api_server, median_calls
from benchmarks.speed.large_cluster import LargeCluster
from benchmarks.speed.rig import LOOP_SECONDS, Goals, cpu_seconds, resident_mb, settle, timed_call
from benchmarks.speed.starving import starved
from tests.support.cluster import Cluster
from tests.support.server import Server

_IDLE_LOOPS, _STARVED_LOOPS, _CALLS, _DECISIONS = 15, 12, 15, 100
_PAGE = (
    "/v1/status?limit=12&find=&workload=",
    "/v1/summaries?limit=11&find=",
)  # what it asks for at each refresh
_REFRESH_SECONDS, _SCRAPE_SECONDS = 3, 15


def report() -> list[str]:
    goals = Goals("The worst week")
    with api_server() as cluster:
        with Installed(cluster, LargeCluster()) as worst:
            with Installed(cluster, LargeCluster(failures=0)) as healthy:
                _calls(worst, healthy, goals)
                _journal(worst, goals)  # meanwhile the events about 800 holds are sent
                _idle(worst, healthy, goals)
            with worst.statuses_coming():
                _at_a_tenth_of_a_core(worst, goals)
                _stalled_readers(worst.server, goals)
        _idle_after_recovery(cluster, goals)
    return goals.missed


def _idle(worst: Installed, healthy: Installed, goals: Goals) -> None:
    with worst.statuses_coming(), healthy.statuses_coming():
        time.sleep(LOOP_SECONDS / 2)
        before = [cpu_seconds(each.server) for each in (healthy, worst)]
        time.sleep(_IDLE_LOOPS * LOOP_SECONDS)
        used = [cpu_seconds(each.server) - was for each, was in zip((healthy, worst), before, strict=True)]
    usual, idle = (1000 * seconds / (_IDLE_LOOPS * LOOP_SECONDS) for seconds in used)
    goals.at_most(f"Idle CPU ({usual:.0f}m when healthy)", idle, 20, "{:.0f}m")


def _idle_after_recovery(cluster: Cluster, goals: Goals) -> None:
    with Installed(cluster, LargeCluster(groups=900, workloads=40, failures=14)) as recovered:
        recovered.is_failing = False
        with recovered.statuses_coming():
            time.sleep(3 * LOOP_SECONDS)
            before = cpu_seconds(recovered.server)
            time.sleep(_IDLE_LOOPS * LOOP_SECONDS)
            idle = 1000 * (cpu_seconds(recovered.server) - before) / (_IDLE_LOOPS * LOOP_SECONDS)
    goals.at_most("Idle CPU once 720 of 900 groups have failed 14 times and recovered", idle, 19, "{:.0f}m")


def _calls(worst: Installed, healthy: Installed, goals: Goals) -> None:
    usual, call = median_calls(_CALLS, healthy, worst)
    goals.at_most(f"A call, over a healthy cluster's {usual * 1000:.0f} ms", call / usual, 1.5, "{:.2f}")


def _journal(worst: Installed, goals: Goals) -> None:
    for _ in range(_DECISIONS):
        worst.loop()
        timed_call(worst.server, worst.request)
    settle(worst.server)
    kept = worst.server.get("/v1/decisions?brief=true").text
    goals.at_least("Decisions in the journal", len(re.findall('"durationSeconds"', kept)), _DECISIONS)


def _at_a_tenth_of_a_core(worst: Installed, goals: Goals) -> None:
    """A label changes after a third of the calls, and the policy after two thirds."""
    server, over, times = worst.server, Event(), []
    relabelled = worst.load.request(relabelled=1)

    def every(seconds: float, read: Callable[[], int]) -> int:
        sizes = [read()]
        while not over.wait(seconds):
            sizes.append(read())
        return max(sizes)

    def size_of(*paths: str) -> int:
        replies = list(map(server.get, paths))
        assert all(reply.status == 200 for reply in replies)
        return sum(len(reply.text) for reply in replies)

    with starved(server.pid) as method, ThreadPoolExecutor(2) as readers:
        page = readers.submit(every, _REFRESH_SECONDS, lambda: size_of(*_PAGE))
        scraper = readers.submit(every, _SCRAPE_SECONDS, lambda: size_of("/metrics"))
        try:
            for loop in range(_STARVED_LOOPS):
                if loop == 2 * _STARVED_LOOPS // 3:
                    worst.write(CONFIGMAP, policy=worst.load.policy() + "\n# edited")
                time.sleep(LOOP_SECONDS - 1)  # so that calls meet statuses at every distance
                times.append(
                    _within_the_deadline(server, relabelled if loop >= _STARVED_LOOPS // 3 else worst.request)
                )
        finally:
            over.set()
    scraper.result()
    answered = [seconds for seconds in times if seconds is not None]
    goals.at_most(
        f"At a tenth of a core, by {method}: calls lost, of {len(times)}", len(times) - len(answered), 0
    )
    goals.note("Their median time", f"{median(answered or [5]):.1f} s")
    goals.at_most("The slowest", max(answered or [5]), 3, "{:.1f} s")
    goals.note("Of those, decided without pods", f"{server.metric('hurried_decisions_total'):.0f}")
    goals.at_most("A refresh of the page", page.result() / 1e3, 1000, "{:,.0f} KB")


def _within_the_deadline(server: Server, data: bytes) -> float | None:
    try:
        return timed_call(server, data, timeout=5)
    except grpc.RpcError:
        return None


def _stalled_readers(server: Server, goals: Goals) -> None:
    for readers in (40, 400):
        before, readings = resident_mb(server), []
        with ExitStack() as stack:
            for _ in range(readers):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.http_port)))
                connection.sendall(b"GET /v1/decisions HTTP/1.1\r\nHost: bench\r\n\r\n")
            for _ in range(40):
                time.sleep(0.25)
                readings.append(resident_mb(server))
        settle(server)
        goals.at_most(
            f"Memory for {readers} stalled readers of the journal", max(readings) - before, 100, "{:.0f} MB"
        )
