"""The providers, and the drills that each one has. Write durations as a real cluster would have them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .aws import Aws
from .azure import Azure
from .cloud import ON_DEMAND, SPOT, SYSTEM, Failure, Group, Outage
from .clusterapi import ClusterApi
from .drills import (
    BALANCED_DRILLS,
    BURST,
    DRILLS,
    ORDINARY_DRILLS,
    PLACEHOLDER_DRILLS,
    SPOT_GROUPS,
    Drill,
    all_spot,
    every,
    groups,
    one_zone,
)
from .gce import Gce
from .provider import Provider
from .simulated import Simulated


@dataclass(frozen=True)
class Repertoire:
    provider: type[Provider]
    short: Mapping[str, Drill]
    long: Mapping[str, Drill]
    """These run only when they are named."""

    @property
    def drills(self) -> dict[str, Drill]:
        return {**self.short, **self.long}


FAMILIES = ("spot-1", "spot-2", "spot-3")
# One spot group for each instance family, each over all zones.
BY_FAMILY = (
    *(Group(name, SPOT, zones="abc", family=family) for family, name in enumerate(FAMILIES)),
    Group(ON_DEMAND, ON_DEMAND, zones="abc"),
    Group(SYSTEM, SYSTEM, least=1, most=1),
)
FIVE = every(3, 5)

HEALTHY = Drill(
    "Two hours in which 14 pods come and 11 go; boots take 1.5 to 2.8 min",
    (0, 0, 0, 4, 5, 12, 41, 41, 44, 58, 88, 89, 90, 105),
    departures=(18, 18, 20, 23, 52, 66, 66, 68, 71, 97, 99),
    boot_times=(2, 1.6, 2.6, 1.8, 2.2, 1.5, 2.8),
    minutes=120,
    ends_early=False,
)
HEALTHY_BY_FAMILY = replace(HEALTHY, groups=BY_FAMILY)
SOLD_OUT = Drill(
    "5 pods, 2 min apart; three multi-zone spot groups, and the cheapest is sold out",
    every(2, 5),
    (Outage(FAMILIES[:1], Failure.REPORTED),),
    groups=BY_FAMILY,
    minutes=30,
    priorities=f"60: [{FAMILIES[0]}]\n50: [spot]\n10: [on-demand]\n",
    policy={
        "tieBreakers": ["cheapest"],
        "prices": [{"name": [name], "hourly": (6 + rank) / 100} for rank, name in enumerate(FAMILIES)],
    },
)


def _azure(about: str, arrivals: tuple[float, ...], failure: Failure, over_quota: bool = False) -> Drill:
    outage = Outage(FAMILIES, failure, end=30, over_quota=over_quota)
    return Drill(about, arrivals, (outage,), groups=BY_FAMILY, minutes=45)


_BALANCING_BY_CAPACITY_TYPE = (
    "--balance-similar-node-groups",
    "--balancing-label=eks.amazonaws.com/capacityType",
)
_AWS = {
    "sold-out": SOLD_OUT,
    "trickle": Drill("5 pods, 3 min apart; all spot is out", FIVE, all_spot(Failure.REPORTED), minutes=30),
    "reclaimed": Drill(
        "3 pods at once; after 4 min all spot is taken away, and stays out",
        BURST,
        (Outage(SPOT_GROUPS, Failure.REPORTED, start=4, reclaims=True),),
        minutes=30,
    ),
    # An empty group's template has other labels than a node, so by default the two would not look alike.
    **{
        name: replace(BALANCED_DRILLS[name], flags=_BALANCING_BY_CAPACITY_TYPE, minutes=30)
        for name in ("balanced-reported", "balanced-healthy")
    },
}
_AWS_RETURN = Drill(
    "4 pods at once; all spot is out for 8 min; on-demand has a minimum of 1, and may be drained",
    (0, 0, 0, 0),
    all_spot(Failure.REPORTED, end=8),
    groups=groups(threshold=1, least_on_demand=1),
    minutes=70,
    awaits_return=True,
)
_AZURE = {
    "taken-back": _azure("3 pods at once; for 30 min spot orders fail late", BURST, Failure.TAKEN_BACK),
    "refused": _azure("5 pods, 3 min apart; spot is refused as SkuNotAvailable", FIVE, Failure.REFUSED),
    "quota": _azure("5 pods, 3 min apart; spot is refused for a quota", FIVE, Failure.REFUSED, True),
}
_GCE = {
    "reported": DRILLS["reported"],
    "zone-reported": Drill("5 pods, 3 min apart; one zone is exhausted", FIVE, one_zone(Failure.REPORTED)),
    "quota": Drill(
        "5 pods, 3 min apart; all spot is over its quota",
        FIVE,
        (Outage(SPOT_GROUPS, Failure.REPORTED, end=60, over_quota=True),),
    ),
}
_CLUSTER_API = {name: DRILLS[name] for name in ("burst", "trickle", "reported")}

PROVIDERS = {
    "simulated": Repertoire(
        Simulated, DRILLS | BALANCED_DRILLS, PLACEHOLDER_DRILLS | ORDINARY_DRILLS | {"healthy": HEALTHY}
    ),
    "aws": Repertoire(Aws, _AWS, {"return": _AWS_RETURN, "healthy": HEALTHY_BY_FAMILY}),
    "clusterapi": Repertoire(ClusterApi, _CLUSTER_API, {"healthy": HEALTHY}),
    "azure": Repertoire(Azure, _AZURE, {"healthy": HEALTHY_BY_FAMILY}),
    "gce": Repertoire(Gce, _GCE, {"healthy": HEALTHY}),
}
