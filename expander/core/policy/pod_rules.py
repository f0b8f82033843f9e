"""Which pods a workload selects."""

import fnmatch
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from expander.core.model.request import Pod
from expander.core.syntax.selectors import Selector


class Names(frozenset[str]):
    """Names in which `*` stands for any text."""

    def __init__(self, names: Iterable[str]) -> None:
        globs = [fnmatch.translate(name) for name in self if "*" in name]
        self._globs = re.compile("|".join(globs)) if globs else None

    def match(self, name: str) -> bool:
        return name in self or bool(self._globs and self._globs.match(name))


class PodRule(NamedTuple):
    """Conditions that must all hold. Within a list, any one item is enough."""

    namespaces: Names | None = None
    labels: Selector | None = None
    requests: Names | None = None
    priority_classes: Names | None = None
    claims_devices: bool | None = None

    @property
    def selects_all(self) -> bool:
        in_any_namespace = self.namespaces is None or any(not name.strip("*") for name in self.namespaces)
        return (
            in_any_namespace
            and self.claims_devices is None
            and not (self.labels or self.requests or self.priority_classes)
        )

    def selects(self, pod: Pod) -> bool:
        return (
            (self.namespaces is None or self.namespaces.match(pod.namespace))
            and (self.priority_classes is None or pod.priority_class in self.priority_classes)
            and (self.claims_devices is None or pod.claims_devices == self.claims_devices)
            and (self.requests is None or bool(_requested(pod, self.requests)))
            and (self.labels is None or self.labels.matches(pod.labels))
        )


def _requested(pod: Pod, resources: Names) -> frozenset[str]:
    return frozenset(name for name, amount in pod.requests.items() if amount and resources.match(name))


class PodTraits:
    """What some rules can tell pods apart by. Pods with equal traits need the rules tried only once."""

    def __init__(self, rules: Sequence[PodRule]) -> None:
        requirements = [each for rule in rules if rule.labels for each in rule.labels.requirements]
        self._namespaces = Names(name for rule in rules for name in rule.namespaces or ())
        self._priority_classes = {name for rule in rules for name in rule.priority_classes or ()}
        self._resources = Names(name for rule in rules for name in rule.requests or ())
        self._reads_claims = any(rule.claims_devices is not None for rule in rules)
        self._keys = {each.key for each in requirements}
        with_labels = [rule for rule in rules if rule.labels]
        self._labels_count_anywhere = any(rule.namespaces is None for rule in with_labels)
        self._labels_count_in = Names(name for rule in with_labels for name in rule.namespaces or ())
        self._compared = {each.key for each in requirements if each.operator in ("Gt", "Lt")}
        self._values = {value for each in requirements for value in each.values}

    def of(self, pod: Pod) -> Hashable:
        """Reads no part of the pod that no rule does, since each costs a decoding."""
        traits: list[Hashable] = []
        if self._namespaces and self._namespaces.match(pod.namespace):
            traits.append(pod.namespace)
        if self._priority_classes:
            traits.append(pod.priority_class in self._priority_classes and pod.priority_class)
        if self._reads_claims:
            traits.append(pod.claims_devices)
        if self._resources:
            traits.append(_requested(pod, self._resources))
        if self._labels_count_anywhere or (
            self._labels_count_in and self._labels_count_in.match(pod.namespace)
        ):
            for key, value in pod.labels.items():
                if key in self._keys:
                    traits.append((key, value if value in self._values or key in self._compared else None))
        return tuple(traits)
