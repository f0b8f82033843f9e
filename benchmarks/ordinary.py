"""The workloads of an ordinary cluster, drawn from a seed. Plain data, which the drills and the model share.

Spot and on-demand each have a group in every zone. All nodes are alike, and each runs one DaemonSet's pod.
"""

from dataclasses import dataclass
from random import Random
from typing import Literal

ZONES = "abc"
NODE_MILLICPUS, NODE_MEBIBYTES = 4000, 16384
ALLOCATABLE_MILLICPUS, ALLOCATABLE_MEBIBYTES = 3920, 14900
DAEMON_MILLICPUS, DAEMON_MEBIBYTES = 100, 128
SPOT_HOURLY, ON_DEMAND_HOURLY = 0.06, 0.18
OUTAGE_MINUTES = 20
"""All spot is out from the start, which is when every pod arrives."""
WATCHED_MINUTES = 120
"""After the outage."""

_DEPLOYMENTS = (
    *("web", "api", "cart", "search", "checkout", "gateway"),
    *("images", "feed", "auth", "worker", "render", "notify"),
)
_REPLICAS_BY_MILLICPUS = {250: (3, 6), 500: (2, 6), 750: (2, 5), 1000: (2, 4), 1500: (2, 3), 2000: (1, 3)}


@dataclass(frozen=True)
class App:
    """One controller, and what each of its pods asks for."""

    name: str
    replicas: int
    millicpus: int
    mebibytes: int
    kind: Literal["Deployment", "StatefulSet", "Job"] = "Deployment"
    max_unavailable: int | None = None
    """Of its disruption budget, if it has one."""
    spreads_over_zones: bool = False
    """A hard topology spread, with a skew of 1."""
    one_per_node: bool = False
    """Required anti-affinity to its own pods."""
    has_empty_dir: bool = False
    zone: str | None = None
    """The one zone that it selects."""
    volume_zones: str = ""
    """The zone of each replica's volume."""
    selects_on_demand: bool = False
    is_protected: bool = False
    """It says `safe-to-evict: "false"`."""
    minutes: float | None = None
    """How long a Job's pod must run to finish. One that is evicted starts over. None is for ever."""

    @property
    def can_move(self) -> bool:
        """Whether its pods let a node go. A Job that is not protected does, once it has finished."""
        return not (self.selects_on_demand or self.is_protected or self.max_unavailable == 0)


def draw(seed: int) -> tuple[App, ...]:
    """A dozen Deployments, two StatefulSets, a long Job, and three things that cannot move."""
    random = Random(seed)
    return (*_deployments(random), *_stateful_sets(random), _long_job(random), *_immovable(random))


def draw_immovable(seed: int) -> tuple[App, ...]:
    """Only what cannot move. Each pod takes most of a node, so each node stays for one cause."""
    return _immovable(Random(seed), sizes=(2500, 3000))


def _deployments(random: Random) -> list[App]:
    """Every draw has each constraint, and one Deployment whose pods nearly fill a node."""
    constraints = [
        *[{"spreads_over_zones": True}] * 2,
        *[{"one_per_node": True}] * 2,
        {"has_empty_dir": True},
        {"zone": random.choice(ZONES)},
    ]
    constraints += [{}] * (len(_DEPLOYMENTS) - len(constraints))
    random.shuffle(constraints)
    sizes = [*_REPLICAS_BY_MILLICPUS, *random.choices([*_REPLICAS_BY_MILLICPUS], k=5), 3000]
    apps = []
    for name, size, constraint in zip(_DEPLOYMENTS, sizes, constraints, strict=True):
        replicas = random.randint(*_REPLICAS_BY_MILLICPUS.get(size, (1, 3)))
        budget = 1 if replicas > 1 and random.random() < 0.4 else None
        apps.append(App(name, replicas, size, _memory(random, size), max_unavailable=budget, **constraint))
    return apps


def _stateful_sets(random: Random) -> list[App]:
    database, queue = random.choice((1000, 1500)), random.choice((500, 750))
    queue_zones = "".join(random.choices(ZONES, k=2))
    return [
        App("db", 3, database, 4 * database, "StatefulSet", max_unavailable=1, volume_zones=ZONES),
        App("queue", 2, queue, _memory(random, queue), "StatefulSet", volume_zones=queue_zones),
    ]


def _long_job(random: Random) -> App:
    """It still runs when moving back begins, and ends in time for its node to go."""
    size = random.choice((1000, 2000))
    return App("backfill", 1, size, _memory(random, size), "Job", minutes=random.randint(60, 75))


def _immovable(random: Random, sizes: tuple[int, ...] = (500, 750, 1000)) -> tuple[App, ...]:
    pinned, mailer, training = random.choices(sizes, k=3)
    return (
        App("ledger", 2, pinned, _memory(random, pinned), selects_on_demand=True),
        App("mailer", 1, mailer, _memory(random, mailer), max_unavailable=0),
        App("training", 1, training, _memory(random, training), "Job", is_protected=True),
    )


def _memory(random: Random, millicpus: int) -> int:
    return millicpus * random.choice((1, 2, 4))
