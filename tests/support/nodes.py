"""A cluster's nodes and pods in memory, for the core to look at."""

from dataclasses import replace
from itertools import count

from expander.core.formats.cluster_objects import BUDGETS, PODS, VOLUMES
from expander.core.formats.kube_json import read_node
from expander.core.model.request import Taint
from expander.core.survey.objects import ClusterNode
from expander.core.syntax.shapes import compact_json
from tests.support import listed

CANDIDATE = Taint("DeletionCandidateOfClusterAutoscaler", "1", "PreferNoSchedule")
DRAINING = Taint("ToBeDeletedByClusterAutoscaler", "1", "NoSchedule")


class Nodes:
    def __init__(self):
        self.by_name, self.groups, self.pods = {}, {}, {}
        self.all_budgets, self.all_volumes = [], []
        self.asked_for = []
        self._numbers = count(1)

    def nodes(self):
        self.asked_for.append("nodes")
        return list(self.by_name.values())

    def pods_on(self, node):
        self.asked_for.append(node)
        return list(self.pods.get(node, ()))

    def budgets(self):
        return [BUDGETS.one(compact_json(each).encode()) for each in self.all_budgets]

    def volumes(self):
        return [VOLUMES.one(compact_json(each).encode()) for each in self.all_volumes]

    def of(self, group):
        return [name for name in self.by_name if self.groups[name] == group]

    def empty(self, group):
        return [name for name in self.of(group) if all(pod.is_daemon for pod in self.pods[name])]

    def add(self, group, template, now, name=None):
        sample, name = read_node(template), name or f"{group}-{next(self._numbers):03}"
        labels = {**sample.labels, listed.HOST: name}
        node = ClusterNode(
            name, labels, sample.taints, sample.capacity, name, allocatable=sample.capacity, created=now
        )
        self.by_name[name], self.groups[name], self.pods[name] = node, group, []
        return name

    def remove(self, name):
        del self.by_name[name], self.groups[name], self.pods[name]

    def run(self, node, name=None, cpu="3", **details):
        """Adds a pod, as `listed.pod` makes it."""
        written = listed.pod(name or f"web-{next(self._numbers)}", node, cpu, **details)
        self.pods[node].append(PODS.one(compact_json(written).encode()))

    def taint(self, name, *taints):
        """In place of the autoscaler's earlier ones."""
        others = tuple(each for each in self.by_name[name].taints if each not in (CANDIDATE, DRAINING))
        self.by_name[name] = replace(self.by_name[name], taints=(*others, *taints))
