"""What can be run: the drills and the expanders. Write durations as a real cluster would have them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

from benchmarks import ordinary
from benchmarks.simulation.traces import Trace

from .cloud import BOOT_TIME, ON_DEMAND, SPOT, SYSTEM, Failure, Group, Outage

SPOT_GROUPS = ("spot-a", "spot-b", "spot-c")
_ON_DEMAND_ID = "on-?demand"  # An AKS pool's name has no hyphen.
PRIORITIES = f"50: [spot]\n10: ['{_ON_DEMAND_ID}']\n"
POLICY = {
    "version": 1,
    "classes": {SPOT: {"name": [SPOT]}, ON_DEMAND: {"name": [_ON_DEMAND_ID]}},
    "tiers": [SPOT, ON_DEMAND],
}


def groups(
    *, system_nodes: int = 1, most_spot: int = 50, least_on_demand: int = 0, threshold: float | None = None
) -> tuple[Group, ...]:
    """A spot group in each of three zones, one on-demand group, and nodes that take no workload."""
    return (
        *(Group(name, SPOT, zones=name[-1], most=most_spot) for name in SPOT_GROUPS),
        Group(ON_DEMAND, ON_DEMAND, least=least_on_demand, threshold=threshold),
        Group(SYSTEM, SYSTEM, least=system_nodes, most=system_nodes),
    )


@dataclass(frozen=True)
class Resize:
    """Someone other than the autoscaler adds nodes."""

    minute: float
    group: str
    added: int


@dataclass(frozen=True)
class Drill:
    about: str
    arrivals: tuple[float, ...]
    """When each pod becomes pending. A pod fills a node."""
    outages: tuple[Outage, ...] = ()
    departures: tuple[float, ...] = ()
    """At each, the oldest running pod leaves for good."""
    builds: tuple[float, ...] = ()
    """At each, a pod of another Deployment arrives, for a quarter of an hour."""
    pinned: int = 0
    """So many of the first pods may not be evicted."""
    flags: tuple[str, ...] = ()
    """Of the autoscaler."""
    boot_times: tuple[float, ...] = (BOOT_TIME,)
    resizes: tuple[Resize, ...] = ()
    groups: tuple[Group, ...] = groups()
    minutes: float = 75
    ends_early: bool = True
    """Whether to stop once every pod runs, no node is idle and none is on its way."""
    awaits_return: bool = False
    """Whether it also goes on while on-demand is above its minimum."""
    pod_spec: Mapping[str, Any] = field(default_factory=dict)
    has_budget: bool = False
    """A disruption budget that lets no pod be evicted."""
    priorities: str = PRIORITIES
    policy: Mapping[str, Any] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    """Of the chart. `extraArgs` holds flags for `serve`."""
    draw: Callable[[int], tuple[ordinary.App, ...]] | None = None
    """Gives mixed workloads for a seed. They all arrive at the start."""
    seed: int = 1

    @property
    def apps(self) -> tuple[ordinary.App, ...]:
        return self.draw(self.seed) if self.draw else ()


@dataclass(frozen=True)
class Expander:
    policy: Mapping[str, Any] | None
    """None for the autoscaler's own priority expander."""
    values: Mapping[str, Any] = field(default_factory=dict)


def every(gap: float, count: int, first: float = 0) -> tuple[float, ...]:
    return tuple(first + gap * number for number in range(count))


def all_spot(failure: Failure, end: float = 60) -> tuple[Outage, ...]:
    return (Outage(SPOT_GROUPS, failure, end=end),)


def one_zone(failure: Failure) -> tuple[Outage, ...]:
    return (Outage(SPOT_GROUPS[:1], failure, end=60),)


BURST = (0, 0, 0)
SPOT_ONLY = {"name": "web", "pods": {"namespaces": ["default"]}, "tiers": [SPOT], "otherwise": "wait"}
HALF_AN_HOUR = all_spot(Failure.SILENT, end=30)
DRAINABLE = groups(threshold=1)
SIX_HOURS = {"minutes": 360, "ends_early": False}
BUILD_TIME = 15
AS_RECOMMENDED = ("--scale-down-delay-type-local=true",)
BUSY = Drill(
    "30 pods at once, and a build pod every 6 min; all spot reports errors for half an hour",
    (0,) * 30,
    all_spot(Failure.REPORTED, end=30),
    builds=every(6, 21, first=6),
    flags=AS_RECOMMENDED,
    groups=DRAINABLE,
    minutes=130,
    ends_early=False,
)

DRILLS = {
    "burst": Drill("3 pods at once; all spot is silent for an hour", BURST, all_spot(Failure.SILENT)),
    "trickle": Drill("10 pods, 3 min apart; the same outage", every(3, 10), all_spot(Failure.SILENT)),
    "reported": Drill(
        "10 pods, 3 min apart; all spot reports errors", every(3, 10), all_spot(Failure.REPORTED)
    ),
    "zone-silent": Drill("15 pods, 2 min apart; one zone is silent", every(2, 15), one_zone(Failure.SILENT)),
    "zone-reported": Drill(
        "15 pods, 2 min apart; one zone reports errors", every(2, 15), one_zone(Failure.REPORTED)
    ),
    "resized": Drill(
        "A healthy group is given 5 nodes by hand; 10 pods follow",
        (*[3] * 5, *every(1, 5, first=4)),
        resizes=(Resize(0, "spot-a", 5),),
    ),
    "never-ready": Drill(
        "3 pods at once; for an hour, spot nodes register but never become ready",
        BURST,
        all_spot(Failure.NEVER_READY),
        # With more than 45% of its nodes unready, the autoscaler would stop altogether.
        groups=groups(system_nodes=12),
    ),
    "no-outage": Drill("10 pods, 1 min apart", every(1, 10)),
    "waves": Drill(
        "6 pods at once, and 6 more after 12 min; all spot reports errors, and a spot group holds 2 nodes",
        (*[0] * 6, *[12] * 6),
        all_spot(Failure.REPORTED),
        groups=groups(most_spot=2),
    ),
    "wait": Drill(
        "3 pods with `otherwise: wait`; all spot reports errors for 8 min",
        BURST,
        all_spot(Failure.REPORTED, end=8),
        policy={"workloads": [SPOT_ONLY]},
    ),
    "never": Drill(
        "3 pods, and on-demand is in `never`; all spot reports errors for 8 min",
        BURST,
        all_spot(Failure.REPORTED, end=8),
        policy={"tiers": [SPOT], "never": [ON_DEMAND]},
    ),
}

# These run only when they are named, since some take twelve minutes.
PLACEHOLDER_DRILLS = {
    "learned": Drill(
        "9 pods teach the boot times; then `burst`",
        (*every(0.5, 3), *every(0.5, 3, first=4), *every(0.5, 3, first=8), 14, 14, 14),
        (Outage(SPOT_GROUPS, Failure.SILENT, start=13),),
    ),
    "return": Drill(
        "3 pods at once; all spot is silent for half an hour; on-demand may be drained",
        BURST,
        HALF_AN_HOUR,
        groups=DRAINABLE,
        minutes=100,
        awaits_return=True,
    ),
    "late-return": Drill(
        "The same, but the outage ends just after the first probe has timed out",
        BURST,
        all_spot(Failure.SILENT, end=54),
        groups=DRAINABLE,
        minutes=125,
        awaits_return=True,
    ),
    "threshold": Drill("`return` with the default scale-down threshold", BURST, HALF_AN_HOUR, **SIX_HOURS),
    "budget": Drill(
        "`return` with a disruption budget",
        BURST,
        HALF_AN_HOUR,
        groups=DRAINABLE,
        has_budget=True,
        **SIX_HOURS,
    ),
    "pinned": Drill(
        "3 pods that select on-demand; no outage",
        BURST,
        groups=DRAINABLE,
        pod_spec={"nodeSelector": {"eks.amazonaws.com/capacityType": "ON_DEMAND"}},
        **SIX_HOURS,
    ),
    "busy": BUSY,
    "busy-pinned": replace(
        BUSY,
        about="`busy` for four hours; 10 pods may not be evicted",
        pinned=10,
        builds=every(6, 39, first=6),
        minutes=240,
    ),
}

BALANCING = ("--balance-similar-node-groups", "--balancing-ignore-label=eks.amazonaws.com/nodegroup")
IN_EVERY_ZONE = (
    *(group for group in groups() if group.tier != ON_DEMAND),
    *(Group(f"{ON_DEMAND}-{zone}", ON_DEMAND, zones=zone, threshold=1) for zone in ordinary.ZONES),
)
ORDINARY = Drill(
    "Mixed workloads that --seed draws; all spot reports errors for 20 min, and two more hours are watched",
    (),
    all_spot(Failure.REPORTED, end=ordinary.OUTAGE_MINUTES),
    flags=(*BALANCING, *AS_RECOMMENDED, "--skip-nodes-with-local-storage=false"),
    groups=IN_EVERY_ZONE,
    minutes=ordinary.OUTAGE_MINUTES + ordinary.WATCHED_MINUTES,
    policy={
        "prices": [
            {"name": [SPOT], "hourly": ordinary.SPOT_HOURLY},
            {"name": [_ON_DEMAND_ID], "hourly": ordinary.ON_DEMAND_HOURLY},
        ]
    },
    draw=ordinary.draw,
)
ORDINARY_DRILLS = {
    "ordinary": ORDINARY,
    "immovable": replace(
        ORDINARY, about="`ordinary` with only the pods that cannot move", draw=ordinary.draw_immovable
    ),
}

_THREE_AT_A_TIME = tuple(minute for minute in every(4, 5) for _ in range(3))
BALANCED_DRILLS = {
    f"balanced-{name}": Drill(
        f"3 pods every 4 min, five times, with balancing; {about}",
        _THREE_AT_A_TIME,
        outages,
        flags=BALANCING,
        groups=IN_EVERY_ZONE,
    )
    for name, about, outages in (
        ("silent", "one zone is silent", one_zone(Failure.SILENT)),
        ("reported", "one zone reports errors", one_zone(Failure.REPORTED)),
        ("healthy", "nothing is out", ()),
    )
}


def of_trace(trace: Trace) -> Drill:
    """Each pool is a spot group in a zone of its own."""
    names = [f"{SPOT}-{zone}" for zone, _ in zip(ascii_lowercase, trace.outages, strict=False)]
    outages = tuple(
        Outage((name,), Failure.REPORTED, start / 60, end / 60, reclaims=True)
        for name, spans in zip(names, trace.outages.values(), strict=False)
        for start, end in spans
    )
    others = [group for group in DRAINABLE if group.tier != SPOT]
    return Drill(
        f"20 pods that stay, on {trace.name}",
        (0,) * 20,
        outages,
        flags=AS_RECOMMENDED,
        groups=(*(Group(name, SPOT, zones=name[-1]) for name in names), *others),
        minutes=trace.length / 60,
        ends_early=False,
    )


# The defaults are written out, so that they are shortened with every other duration.
_AUTO = {"auto": True, "bootTime": "3m", "provisionTimeout": "15m"}
EXPANDERS = {
    "built-in": Expander(None),
    "failover": Expander({"failover": {"for": "30m"}}),
    "auto": Expander({"failover": _AUTO}),
    "placeholders": Expander(
        {
            "failover": _AUTO,
            "moveBack": {"from": [ON_DEMAND], "within": "40m", "atOnce": "100%", "settle": "5m"},
        },
        {"placeholders": {"enabled": True}},
    ),
}
