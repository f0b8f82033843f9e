"""The autoscaler's status ConfigMap: YAML from 1.30, plain text before."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from expander.core.cluster.signs import Sign, sign_of_backoff
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import shorten
from expander.core.syntax.yaml_tree import Map, Tree, descend, documents, text_at

DEFAULT_STATUS_CONFIGMAP = "cluster-autoscaler-status"

_TEXT_HEADER = "Cluster-autoscaler status at "
_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d{1,9})?) ?(Z|[-+]\d\d:?\d\d)")
_TEXT_FIELD = re.compile(r"^ *+(Name|Health|ScaleUp|ScaleDown): ++(.*)", re.MULTILINE)
_TEXT_COUNT = re.compile(r"\b(\w++)=(\d{1,9})\b")
_LIST_OF_GROUPS = "\nnodeGroups:\n- "
_MORE_THAN_GROUPS = re.compile(r"\n(?!- | |\n|$)")
_ONLY_THE_TIME = re.compile(r"\ntime: .*\n*")
_PROBE_TIME = re.compile(r"\n    lastProbeTime: .*")


class GroupStatus(NamedTuple):
    target: int = 0
    max_size: int = 0
    registered: int = 0
    scale_up: str = "NoActivity"
    healthy: bool = True
    error: str = ""
    """The cloud's own words, during a backoff."""
    long_unregistered: int = 0
    """Instances that outlasted the autoscaler's timeout without becoming nodes."""
    ready: int = 0
    unready: int = 0
    """Nodes that are not ready, and too old to be still starting."""
    min_size: int = 0
    error_code: str = ""
    suspended: int = 0
    """They count towards the target, but are not on their way."""
    candidates: int = 0
    """Nodes that scale-down could remove: they are empty, or their pods fit on other nodes."""

    @property
    def sign(self) -> Sign | None:
        if self.scale_up == "Backoff":
            return sign_of_backoff(self.error_code, self.error)
        return Sign.UNHEALTHY if self.scale_up == "Unhealthy" or not self.healthy else None

    @property
    def failure(self) -> str | None:
        """The sign in words."""
        if self.scale_up == "Backoff":
            error = ": ".join(filter(None, (self.error_code, self.error)))
            return f"Backoff ({shorten(error, 500)})" if error else "Backoff"
        return "Unhealthy" if self.sign else None

    @property
    def is_growing(self) -> bool:
        return self.scale_up == "InProgress"


@dataclass(frozen=True)
class Status:
    groups: Mapping[str, GroupStatus]
    """Empty while the autoscaler is starting."""
    time: float | None = None
    """By the autoscaler's clock."""


class StatusParser:
    """For a run of statuses. Most groups differ from the last status only in their probe times, and are not read again."""

    def __init__(self) -> None:
        self._known: dict[str, Mapping[str, GroupStatus]] = {}

    def parse(self, text: str) -> Status:
        """The same result as `parse_status`."""
        head, found, rest = text.partition(_LIST_OF_GROUPS)
        end = _MORE_THAN_GROUPS.search(rest)  # from 1.35 on the keys are sorted, so `time` comes last
        items, tail = (rest[: end.start()], rest[end.start() :]) if end else (rest, "")
        if found and (not tail or _ONLY_THE_TIME.fullmatch(tail)):
            with suppress(InputError):  # the whole text then gives the result, or the error with its line
                return self._by_group(head + tail, _PROBE_TIME.sub("", items).split("\n- "))
        return parse_status(text)

    def _by_group(self, head: str, items: list[str]) -> Status:
        status = parse_status(head)
        self._known = {
            item: self._known.get(item) or parse_status(_LIST_OF_GROUPS + item).groups for item in items
        }
        groups = dict(status.groups)
        for item in items:
            groups.update(self._known[item])
        return Status(groups, status.time)


def parse_status(text: str) -> Status:
    if text.lstrip().startswith(_TEXT_HEADER):
        return _parse_text(text.lstrip())
    groups: dict[str, GroupStatus] = {}

    def take_group(item: Tree) -> None:  # nodeGroups is the only list
        if name := text_at(item, "name"):
            groups[name] = _yaml_group(item)

    tree = next(documents(text, take_group), None)
    if not isinstance(tree, Map) or not any(map(tree.get, ("autoscalerStatus", "nodeGroups", "clusterWide"))):
        raise InputError("this is not the status of a cluster-autoscaler")
    return Status(groups, _parse_time(text_at(tree, "time")))


def _yaml_group(tree: Tree) -> GroupStatus:
    health, scale_up = descend(tree, "health"), descend(tree, "scaleUp")
    registered = descend(health, "nodeCounts", "registered")
    return GroupStatus(
        target=_count(health, "cloudProviderTarget"),
        max_size=_count(health, "maxSize"),
        registered=max(_count(registered, "total"), _count(registered, "ready")),
        scale_up=shorten(text_at(scale_up, "status"), 30) or "NoActivity",
        healthy=text_at(health, "status") != "Unhealthy",
        error=shorten(text_at(scale_up, "backoffInfo", "errorMessage"), 500),
        error_code=shorten(text_at(scale_up, "backoffInfo", "errorCode"), 500),
        long_unregistered=_count(health, "nodeCounts", "longUnregistered"),
        ready=_count(registered, "ready"),
        unready=_count(registered, "unready", "total"),
        min_size=_count(health, "minSize"),
        suspended=_count(registered, "suspended"),
        candidates=_count(tree, "scaleDown", "candidates"),
    )


def _count(tree: Tree | None, *keys: str) -> int:
    """The autoscaler leaves out what is zero."""
    text = text_at(tree, *keys)
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _parse_text(text: str) -> Status:
    groups: dict[str, GroupStatus] = {}
    name = None
    for field, value in _TEXT_FIELD.findall(text.partition("NodeGroups:")[2]):
        word = shorten(value.partition(" ")[0].strip(), 30)
        counts = {key: int(number) for key, number in _TEXT_COUNT.findall(value)}
        if field == "Name":
            name = value.strip()
            groups[name] = GroupStatus()
        elif name is not None and field == "ScaleUp":
            groups[name] = groups[name]._replace(scale_up=word)
        elif name is not None and field == "ScaleDown":
            groups[name] = groups[name]._replace(candidates=counts.get("candidates", 0))
        elif name is not None:
            groups[name] = groups[name]._replace(
                target=counts.get("cloudProviderTarget", 0),
                max_size=counts.get("maxSize", 0),
                registered=max(counts.get("registered", 0), counts.get("ready", 0)),
                healthy=word != "Unhealthy",
                long_unregistered=counts.get("longUnregistered", 0),
                ready=counts.get("ready", 0),
                unready=counts.get("unready", 0),
                min_size=counts.get("minSize", 0),
            )
    return Status(groups, _parse_time(text.removeprefix(_TEXT_HEADER)))


def _parse_time(text: str) -> float | None:
    found = _GO_TIME.match(text)
    try:
        return datetime.fromisoformat(f"{found[1]}T{found[2]}{found[3]}").timestamp() if found else None
    except ValueError:
        return None
