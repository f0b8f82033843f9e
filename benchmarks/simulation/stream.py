"""Pods keep arriving before, during and after an outage. How long do they wait, and at what cost?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import inf
from random import Random
from statistics import fmean
from typing import NamedTuple

from . import HOUR, MINUTE
from .cloud import ON_DEMAND_GROUP, SPOT_PRIORITY, Failure, Group, Outage, spot_groups
from .cluster import Resize, Run, Scenario, simulate
from .contenders import CONTENDERS
from .pods import Needs, Pod
from .settings import Release

ZONES = spot_groups(3)
NINE = spot_groups(9)
MEAN_GAP = 3 * MINUTE
ARRIVALS_END = 3 * HOUR
OUTAGE_START = 30 * MINUTE
OUTAGE_END = 90 * MINUTE
GOAL_SEEDS = 30
SEEDS = 10
SILENT, REPORTED, NEVER_READY = Failure.SILENT, Failure.REPORTED, Failure.NEVER_READY

Case = Callable[[Random], Scenario]


def _arrivals(rng: Random, mean_gap: float = MEAN_GAP) -> Iterator[int]:
    now = 0.0
    while (now := now + rng.expovariate(1 / mean_gap)) < ARRIVALS_END:
        yield int(now)


def _one_by_one(rng: Random) -> list[Pod]:
    return [Pod(f"pod-{number}", at) for number, at in enumerate(_arrivals(rng))]


def _in_fours(rng: Random) -> list[Pod]:
    return [Pod(f"pod-{at}-{number}", at) for at in _arrivals(rng, 2 * MEAN_GAP) for number in range(4)]


def _small_and_lasting(rng: Random) -> list[Pod]:
    """Every third stays for good."""
    return [
        Pod(f"pod-{number}", at, rng.expovariate(1 / HOUR) if number % 3 else inf, Needs(rng.randint(1, 4)))
        for number, at in enumerate(_arrivals(rng))
    ]


def _out(groups: tuple[Group, ...], failure: Failure, spared: int = 0) -> Outage:
    return Outage(groups, failure, OUTAGE_START, OUTAGE_END, spared)


def _case(
    *outages: Outage,
    groups: Sequence[Group] = ZONES,
    pods: Callable[[Random], list[Pod]] = _one_by_one,
    **rest,
) -> Case:
    return lambda rng: Scenario((*groups, ON_DEMAND_GROUP), pods(rng), outages, **rest)


def _comes_and_goes(failure: Failure) -> Case:
    """Each spot group is out for 15 minutes and back for 15, on average, regardless of the others."""

    def outages(group: Group, rng: Random) -> Iterator[Outage]:
        end = 0.0
        while (start := end + rng.expovariate(1 / (15 * MINUTE))) < ARRIVALS_END:
            end = start + rng.expovariate(1 / (15 * MINUTE))
            yield Outage((group,), failure, start, end)

    return lambda rng: replace(_case()(rng), outages=[each for zone in ZONES for each in outages(zone, rng)])


SLOW = tuple(replace(group, boot_time=10 * MINUTE) for group in ZONES)
UNEVEN = tuple(replace(group, boot_spread=0.25) for group in ZONES)
MIDDLE = tuple(Group(f"older-{zone}", zone, priority=30, price=2) for zone in "ab")
STAYING = {"pods": _small_and_lasting, "nodes_go_with_pods": False, "length": 5 * HOUR}

PLAIN_OUTAGES: dict[str, Case] = {
    "All spot, silent": _case(_out(ZONES, SILENT)),
    "All spot, reported": _case(_out(ZONES, REPORTED)),
    "One zone, silent": _case(_out(ZONES[:1], SILENT)),
    "One zone, reported": _case(_out(ZONES[:1], REPORTED)),
}
HARDER_OUTAGES: dict[str, Case] = {
    "Pods stay; all spot, silent": _case(_out(ZONES, SILENT), **STAYING),
    "Pods stay; one zone, silent": _case(_out(ZONES[:1], SILENT), **STAYING),
    "Nine groups; all, silent": _case(_out(NINE, SILENT), groups=NINE),
    "Nine groups; all, reported": _case(_out(NINE, REPORTED), groups=NINE),
    "Nine groups; one zone, silent": _case(_out(NINE[::3], SILENT), groups=NINE),
    "Orders half filled, silent": _case(_out(ZONES, SILENT, spared=2), pods=_in_fours),
    "Orders half filled, reported": _case(_out(ZONES, REPORTED, spared=2), pods=_in_fours),
    "Nodes never become ready": _case(_out(ZONES, NEVER_READY)),
    "Uneven boots; all spot, silent": _case(_out(UNEVEN, SILENT), groups=UNEVEN),
    "Comes and goes, silent": _comes_and_goes(SILENT),
    "Comes and goes, reported": _comes_and_goes(REPORTED),
    "Three tiers; the first, silent": _case(_out(ZONES, SILENT), groups=ZONES + MIDDLE),
    "Three tiers; two, silent": _case(_out(ZONES + MIDDLE, SILENT), groups=ZONES + MIDDLE),
    "Autoscaler restarts; all spot, silent": _case(
        _out(ZONES, SILENT), restarts=[OUTAGE_START + 10 * MINUTE]
    ),
}
NO_OUTAGE: dict[str, Case] = {
    "Nothing is wrong": _case(),
    "Uneven boots": _case(groups=UNEVEN),
    "A group is resized by hand": _case(pods=_in_fours, resizes=[Resize(OUTAGE_START, ZONES[0].name, 6)]),
    "One of three groups boots in 10 min": _case(groups=SLOW[:1] + ZONES[1:]),
    "All three boot in 10 min": _case(groups=SLOW),
    "The only group boots unevenly": _case(groups=UNEVEN[:1]),
    "The only group boots in 10 min": _case(groups=SLOW[:1]),
}
CASES = PLAIN_OUTAGES | HARDER_OUTAGES | NO_OUTAGE


class Summary(NamedTuple):
    wait: float
    """The mean, in minutes, of the pods that arrived between OUTAGE_START and OUTAGE_END."""
    spot_share: float
    """Of all pods."""
    cost: float


def run(case: str, contender: str, release: Release, seed: int) -> Run:
    """A seed gives every contender the same pods and outages."""
    return simulate(CASES[case](Random(f"arrivals {seed}")), CONTENDERS[contender], seed, release)


def summarize(case: str, contender: str, release: Release, seeds: int) -> Summary:
    summaries = [summary_of_one_run(case, contender, release, seed) for seed in range(seeds)]
    return Summary(*map(fmean, zip(*summaries, strict=True)))


@cache
def summary_of_one_run(case: str, contender: str, release: Release, seed: int) -> Summary:
    result = run(case, contender, release, seed)
    first = {each.pod: each for each in reversed(result.placements)}.values()
    if len(first) < len(result.scenario.pods):
        raise RuntimeError("some pods never got a node, so the waits would look shorter than they were")
    return Summary(
        wait=fmean(each.wait for each in first if OUTAGE_START <= each.pod.arrives < OUTAGE_END) / MINUTE,
        spot_share=fmean(each.node.group.priority == SPOT_PRIORITY for each in first),
        cost=result.cost,
    )
