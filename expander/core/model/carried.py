"""Whose pods a decision carried: enough to recognise them, and nothing that could be secret."""

import re
from collections.abc import Collection
from typing import TypedDict

from expander.core.model.marks import is_placeholder
from expander.core.model.request import Option, Pod, PodsUnavailable, distinct_pods
from expander.core.syntax.shapes import Shape
from expander.core.syntax.text import shorten

_MOST_PODS_READ = 2_000
_MOST_OWNERS = 20
_MOST_NAMES = 3
_LONGEST_NAME = 253
_ORDINAL = re.compile(r"-\d{1,4}\Z")
_RANDOM_END = re.compile(r"(?:-\d{1,4})?-[a-z0-9]{5}\Z")  # an indexed Job puts a number before it
_LONGEST_STEM = 58  # of a generated name, which has at most 63 characters


class Owner(Shape, frozen=True):
    namespace: str
    owner: str | None
    """The kind and name of the pods' controller, such as "ReplicaSet/web-5d8f9c"."""
    count: int
    names: tuple[str, ...] = ()
    """The first few."""

    def has(self, name: str) -> bool:
        """That pod or a sibling of it. A controller names its pods alike, so the name tells."""
        if name in self.names or not self.owner:
            return name in self.names
        kind, _, owner = self.owner.partition("/")
        stem = _stem(name)
        of_owner = f"{owner}-#" if kind == "StatefulSet" else f"{owner}-"[:_LONGEST_STEM] + "*"
        return stem == of_owner or stem in map(_stem, self.names)

    def may_have(self, name: str) -> bool:
        """Whether that very pod is named here, or could be among those that are not."""
        return name in self.names or (self.count > len(self.names) and self.has(name))


class Carried(TypedDict):
    pods: tuple[Owner, ...]
    """The pods of the chosen groups, or all pods if no group was chosen. The largest owners come first."""
    otherPods: int
    """How many more there were."""


def carried_by(options: Collection[Option]) -> Carried:
    by_owner: dict[tuple[str, str], list[Pod]] = {}
    try:
        pods = distinct_pods(options)
        for pod in pods[:_MOST_PODS_READ]:
            by_owner.setdefault((pod.namespace, pod.owner), []).append(pod)
        ours = [key for key, its in by_owner.items() if key[1].startswith("Job/") and is_placeholder(its[0])]
        count = len(pods) - sum(len(by_owner.pop(key)) for key in ours)
        largest = sorted(by_owner.items(), key=lambda item: -len(item[1]))[:_MOST_OWNERS]
        owners = tuple(
            Owner(
                _short(namespace),
                _short(owner) or None,
                len(its),
                tuple(_short(p.name) for p in its[:_MOST_NAMES]),
            )
            for (namespace, owner), its in largest
        )
    except PodsUnavailable:
        return Carried(pods=(), otherPods=0)
    return Carried(pods=owners, otherPods=count - sum(each.count for each in owners))


def pod_names(options: Collection[Option]) -> list[str]:
    """Each as NAMESPACE/POD."""
    try:
        pods = distinct_pods(options)[:_MOST_PODS_READ]
        return [f"{_short(pod.namespace)}/{_short(pod.name)}" for pod in pods]
    except PodsUnavailable:
        return []


def _stem(name: str) -> str:
    if len(name) == _LONGEST_STEM + 5 and not _ORDINAL.search(name):
        return name[:_LONGEST_STEM] + "*"
    return _ORDINAL.sub("-#", _RANDOM_END.sub("-*", name))


def _short(name: str) -> str:
    return shorten(name, _LONGEST_NAME)
