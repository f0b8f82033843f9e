"""The text of the autoscaler's status ConfigMap: YAML from 1.30, and plain text before."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import yaml


@dataclass(frozen=True)
class Group:
    name: str
    scale_up: str = "NoActivity"
    target: int = 0
    ready: int = 0
    min_size: int = 0
    max_size: int = 50
    healthy: bool = True
    error_code: str = ""
    error_message: str = ""
    since: datetime | None = None
    candidates: int = 0

    @property
    def scale_down(self) -> str:
        return "CandidatesPresent" if self.candidates else "NoCandidates"

    @property
    def health(self) -> str:
        return "Healthy" if self.healthy else "Unhealthy"


def _go_time(moment: datetime | None) -> str:
    if moment is None:
        return "0001-01-01 00:00:00 +0000 UTC"
    seconds = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")
    return f"{seconds} +0000 UTC"


def _rfc3339(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _overall_scale_up(groups: list[Group]) -> str:
    return "InProgress" if any(group.scale_up == "InProgress" for group in groups) else "NoActivity"


def _yaml_group(group: Group, now: datetime) -> dict[str, Any]:
    health: dict[str, Any] = {"status": group.health}
    scale_up: dict[str, Any] = {"status": group.scale_up}
    # The autoscaler leaves out zero values: a group without nodes has no counts and no times.
    if group.ready:
        registered = {"total": group.ready, "ready": group.ready, "notStarted": 0}
        unregistered = max(group.target - group.ready, 0)
        health["nodeCounts"] = {"registered": registered, "longUnregistered": 0, "unregistered": unregistered}
    health |= {"cloudProviderTarget": group.target, "minSize": group.min_size, "maxSize": group.max_size}
    if backoff := {
        k: v for k, v in [("errorCode", group.error_code), ("errorMessage", group.error_message)] if v
    }:
        scale_up["backoffInfo"] = backoff
    if group.ready:
        health["lastProbeTime"] = scale_up["lastProbeTime"] = _rfc3339(now)
    if group.since:
        scale_up["lastTransitionTime"] = _rfc3339(group.since)
    return {
        "name": group.name,
        "health": health,
        "scaleUp": scale_up,
        "scaleDown": {"status": group.scale_down}
        | ({"candidates": group.candidates} if group.candidates else {}),
    }


def yaml_status(groups: Iterable[Group], now: datetime | None = None, state: str = "Running") -> str:
    groups, now = list(groups), now or datetime.now(UTC)
    document: dict[str, Any] = {"time": _go_time(now), "autoscalerStatus": state}
    if state == "Running":
        document["clusterWide"] = {
            "health": {"status": "Healthy", "lastProbeTime": _rfc3339(now)},
            "scaleUp": {"status": _overall_scale_up(groups), "lastProbeTime": _rfc3339(now)},
            "scaleDown": {"status": "NoCandidates"},
        }
        document["nodeGroups"] = [_yaml_group(group, now) for group in groups]
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)


def _text_condition(kind: str, text: str, now: datetime, since: datetime | None = None) -> str:
    return (
        f"  {kind + ':':<13}{text}\n"
        f"               LastProbeTime:      {_go_time(now)}\n"
        f"               LastTransitionTime: {_go_time(since)}\n"
    )


def _text_counts(ready: int) -> str:
    return (
        f"ready={ready} unready=0 (resourceUnready=0) notStarted=0 longNotStarted=0 "
        f"registered={ready} longUnregistered=0"
    )


def _text_group(group: Group, now: datetime) -> str:
    target = f"cloudProviderTarget={group.target}"
    limits = f"(minSize={group.min_size}, maxSize={group.max_size})"
    return (
        f"  Name:        {group.name}\n"
        + _text_condition("Health", f"{group.health} ({_text_counts(group.ready)} {target} {limits})", now)
        + _text_condition("ScaleUp", f"{group.scale_up} (ready={group.ready} {target})", now, group.since)
        + _text_condition("ScaleDown", f"{group.scale_down} (candidates={group.candidates})", now)
        + "\n"
    )


def text_status(groups: Iterable[Group], now: datetime | None = None, state: str = "Running") -> str:
    """This format does not carry the cloud's error."""
    groups, now = list(groups), now or datetime.now(UTC)
    heading = f"Cluster-autoscaler status at {_go_time(now)}:\n"
    if state != "Running":
        return heading + state
    ready = sum(group.ready for group in groups)
    return (
        f"{heading}Cluster-wide:\n"
        + _text_condition("Health", f"Healthy ({_text_counts(ready)})", now)
        + _text_condition("ScaleUp", f"{_overall_scale_up(groups)} (ready={ready} registered={ready})", now)
        + _text_condition("ScaleDown", "NoCandidates (candidates=0)", now)
        + "\nNodeGroups:\n"
        + "".join(_text_group(group, now) for group in groups)
    )
