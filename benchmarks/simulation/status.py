"""The autoscaler's status ConfigMap."""

import json
from functools import lru_cache
from typing import NamedTuple

from expander.core.cluster.status import GroupStatus, parse_status

UNREACHABLE_MAX_SIZE = 1000
TIMEOUT = ("timeout", "Scale-up timed out")


class GroupReport(NamedTuple):
    """What it says of one group."""

    name: str
    scale_up: str
    healthy: bool
    error: tuple[str, str] | None
    target: int
    ready: int
    not_started: int
    unready: int
    unregistered: int
    long_unregistered: int
    min_size: int
    candidates: int = 0

    @property
    def registered(self) -> int:
        return self.ready + self.not_started + self.unready


@lru_cache(10_000)
def group_status(report: GroupReport) -> GroupStatus:
    """Through the real parser, so that the core learns only what it would read in a cluster."""
    registered = {
        "total": report.registered,
        "ready": report.ready,
        "notStarted": report.not_started,
        "unready": {"total": report.unready},
    }
    health = {
        "status": "Healthy" if report.healthy else "Unhealthy",
        "cloudProviderTarget": report.target,
        "minSize": report.min_size,
        "maxSize": UNREACHABLE_MAX_SIZE,
        "nodeCounts": {
            "registered": registered,
            "unregistered": report.unregistered,
            "longUnregistered": report.long_unregistered,
        },
    }
    backoff = dict(zip(("errorCode", "errorMessage"), report.error or (), strict=False))
    group = {
        "name": report.name,
        "health": health,
        "scaleUp": {"status": report.scale_up, "backoffInfo": backoff},
        "scaleDown": {"candidates": report.candidates},
    }
    return parse_status(json.dumps({"nodeGroups": [group]})).groups[report.name]
