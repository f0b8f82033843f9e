"""An ordinary cluster, with a seeded choice of everything that a rule of the survey is about."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import ceil
from random import Random

from benchmarks.ordinary import ALLOCATABLE_MILLICPUS, ZONES, App, draw
from tests.support import listed
from tests.support.cluster import Json

from .cloud import ON_DEMAND, SPOT, Group, Instance
from .externalgrpc import Fields
from .manifests import NAMESPACE, controller, groundwork
from .simulated import Simulated

_SPOT_NODES = 18
_FULLNESS = 0.8
EXPENDABLE = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "low"},
    "value": -20,
}
_ZONE_NAMES = {letter: f"zone-{letter}" for letter in ZONES}
_DONGLE = "example.com/dongle"
_OF_THE_CLUSTER = ("spot is tainted", "a zone has no spot", "an arm group", "a marked node", "a minimum")


def _spec(**fields: object) -> Callable[[Json, str], None]:
    return lambda template, app: template["spec"].update(fields)


def _says(value: str) -> Callable[[Json, str], None]:
    return lambda template, app: template["metadata"].update(annotations={listed.SAFE: value})


def _container(**fields: object) -> Callable[[Json, str], None]:
    return lambda template, app: template["spec"]["containers"][0].update(fields)


def _host_spread(template: Json, app: str) -> None:
    template["metadata"]["labels"]["app"] = app
    template["spec"]["topologySpreadConstraints"] = listed.spread(app, listed.HOST)


def _stays_together(template: Json, app: str) -> None:
    template["metadata"]["labels"]["app"] = app
    template["spec"]["affinity"] = listed.about_pods("podAffinity", app, listed.ZONE)


_OF_A_WORKLOAD: Mapping[str, tuple[Json, Callable[[Json, str], None]]] = {
    "bare": ({"kind": "Pod"}, _spec()),
    "bare-but-safe": ({"kind": "Pod"}, _says("true")),
    "bare-but-expendable": ({"kind": "Pod"}, _spec(priorityClassName="low")),
    "operated": ({"kind": "Pod"}, _spec()),
    "system": ({}, _spec()),
    "host-path": ({}, _spec(volumes=[{"name": "logs", "hostPath": {"path": "/var/log"}}])),
    "host-port": ({"replicas": 3}, _container(ports=[{"containerPort": 80, "hostPort": 80}])),
    "host-spread": ({"replicas": 3}, _host_spread),
    "together": ({"replicas": 2}, _stays_together),
    "dongle": ({}, _container(resources={"limits": {_DONGLE: 1}})),
    "affinity": (
        {},
        _spec(affinity={"nodeAffinity": {listed.REQUIRED: listed.terms(listed.CAPACITY, "ON_DEMAND")}}),
    ),
    "safe-but-budgeted": ({"max_unavailable": 0}, _says("true")),
    "two-budgets": ({"max_unavailable": 1}, _spec()),
    "on-completion": ({"kind": "Job"}, _says("on-completion")),
    "never-complete": ({}, _says("on-completion")),
    "local-disk": ({"kind": "StatefulSet", "volume_zones": "a"}, _spec()),
}


class Drawn:
    def __init__(self, seed: int) -> None:
        self._random = random = Random(seed)
        self._seed = seed
        self.traits = [each for each in _OF_THE_CLUSTER if random.random() < 0.25]
        self._extras = random.sample(list(_OF_A_WORKLOAD), 5)
        load = sum(app.millicpus * app.replicas for app in draw(seed))
        self.on_demand_per_zone = ceil(load / _FULLNESS / ALLOCATABLE_MILLICPUS / len(ZONES))
        spot_zones = ZONES[:2] if "a zone has no spot" in self.traits else ZONES
        least = {"b": self.on_demand_per_zone - 1} if "a minimum" in self.traits else {}
        self.groups = [
            *(Group(f"{ON_DEMAND}-{z}", ON_DEMAND, z, least=least.get(z, 0)) for z in ZONES),
            *(Group(f"{SPOT}-{z}", SPOT, z, least=_SPOT_NODES // len(spot_zones)) for z in spot_zones),
        ]

    def provider(self) -> type[Simulated]:
        traits = self.traits

        class Varied(Simulated):
            loops = 0

            def _refresh(self, fields: Fields) -> bytes:
                self.loops += 1
                return super()._refresh(fields)

            def taints(self, group: Group) -> list[Json]:
                is_tainted = group.tier == SPOT and "spot is tainted" in traits
                return [{"key": "spot", "effect": "NoSchedule"}] if is_tainted else []

            def node(self, instance: Instance) -> Json:
                node = super().node(instance)
                if instance.group.name == f"{ON_DEMAND}-c":
                    for amounts in ("capacity", "allocatable"):
                        node["status"][amounts][_DONGLE] = "1"
                    if "an arm group" in traits:
                        node["metadata"]["labels"]["kubernetes.io/arch"] = "arm64"
                if "a marked node" in traits and instance is self.cloud.instances(f"{ON_DEMAND}-a")[1]:
                    node["metadata"]["annotations"] = {
                        "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"
                    }
                return node

        return Varied

    def manifests(self, a_node: str, an_owner: Json) -> Iterator[Json]:
        """In the order of their making. Names have the seed, since volumes outlast a cluster."""
        extras = [
            App(**{"name": name, "replicas": 1, "millicpus": 250, "mebibytes": 256} | _OF_A_WORKLOAD[name][0])
            for name in self._extras
        ]
        apps = sorted((*draw(self._seed), *extras), key=lambda app: -app.millicpus)
        named = {app.name: replace(app, name=f"{app.name}-{self._seed}") for app in apps}
        for item in list(groundwork(list(named.values()), _ZONE_NAMES))[1:]:
            name = item["metadata"]["name"]
            item["spec"].pop("claimRef", None)  # with it, the binder waits for its next round
            if item["kind"] == "PersistentVolume" and "local-disk" in name:
                item["spec"]["nodeAffinity"]["required"] = listed.terms(listed.HOST, a_node)
            if item["kind"] == "DaemonSet":  # one zone shows the rule, at a third of the cost
                item["spec"]["template"]["spec"]["nodeSelector"] = {listed.ZONE: _ZONE_NAMES["a"]}
            if name.startswith("two-budgets"):
                yield item | {"metadata": item["metadata"] | {"name": "another"}}
            yield item
        for name, app in named.items():
            item = controller(app, _ZONE_NAMES)
            template = item["spec"]["template"]
            if self._random.random() < 0.9:
                template["spec"]["tolerations"] = [{"key": "spot", "operator": "Exists"}]
            if name in self._extras:
                _OF_A_WORKLOAD[name][1](template, app.name)
            if app.kind == "Pod":
                metadata = template["metadata"] | item["metadata"]
                metadata["ownerReferences"] = [an_owner] if name == "operated" else []
                item = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
            item["metadata"]["namespace"] = "kube-system" if name == "system" else NAMESPACE
            yield item
