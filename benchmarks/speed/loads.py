"""Configurations and requests like those of a real cluster."""

from random import Random
from uuid import UUID

from tests.support.files import manifest
from tests.support.messages import Json, node, pod

ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
INSTANCE_TYPES = [f"m{number}.large" for number in range(16)]
_APPS = 20

PRIORITIES = "50:\n  - .*-spot-.*\n10:\n  - .*\n"
# Every pod is tried against both workloads, and half of the groups reach both tie-breakers.
_POLICY = """
version: 1
classes:
  gpu: {labels: accelerator}
  spot: {capacityType: spot, except: [gpu]}
  on-demand: {capacityType: on-demand, except: [gpu]}
tiers: [spot, on-demand]
workloads:
  - {name: training, pods: {requests: [nvidia.com/gpu]}, tiers: [gpu]}
  - {name: batch, pods: {namespaces: [batch], labels: tier=offline}, tiers: [spot], otherwise: wait}
tieBreakers: [preferred-affinity, least-waste]
"""
PRIORITIES_ONLY = manifest(priorities=PRIORITIES)
FULL_POLICY = manifest(priorities=PRIORITIES, policy=_POLICY)


def many_patterns(count: int) -> str:
    return manifest(priorities="".join(f"{n}:\n  - .*team{n}-.*\n" for n in range(count)))


def group_ids(count: int, seed: int = 0) -> list[str]:
    rng = Random(seed)
    return [
        f"eks-team{n}-{('spot', 'on-demand')[n % 2]}-{UUID(int=rng.getrandbits(128))}" for n in range(count)
    ]


def pending_pod(number: int, *, unique_labels: bool = False) -> Json:
    """About 3 KB, in many small fields."""
    app = number % _APPS
    name = f"service-{app}-7d9f8c6b5d-{number:05x}"
    labels = {
        f"app.kubernetes.io/{key}": f"service-{app}" for key in ("name", "instance", "component", "part-of")
    }
    labels |= {"pod-template-hash": "7d9f8c6b5d", "tier": "offline" if app % 4 == 0 else "web"}
    written = pod(
        name,
        namespace="batch" if app % 4 == 0 else f"team-{app}",
        labels=labels | ({"statefulset.kubernetes.io/pod-name": name} if unique_labels else {}),
        annotations={f"example.com/note-{n}": "a" * 50 for n in range(6)},
        env={f"SERVICE_SETTING_{n}": f"https://backend-{n}.example.com:8443" for n in range(33)},
        cpu=f"{100 + 50 * app}m",
        memory=f"{256 + 64 * app}Mi",
        prefers=[(50, "kubernetes.io/arch", "amd64"), (10 + app, ZONE, "zone-a")],
        tolerations=[
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists"} for key in ("not-ready", "unreachable")
        ],
    )
    resources = {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}}
    written["spec"]["containers"].append(
        {"name": "proxy", "image": "example.com/proxy:1", "resources": resources}
    )
    return written


def template(number: int) -> Json:
    labels = {f"example.com/label-{n}": f"value-{n}" for n in range(17)} | {
        "eks.amazonaws.com/capacityType": ("SPOT", "ON_DEMAND")[number % 2],
        "kubernetes.io/arch": "amd64",
        INSTANCE_TYPE: INSTANCE_TYPES[number % len(INSTANCE_TYPES)],
        ZONE: "zone-a",
    }
    return node(f"template-{number}", labels=labels, cpu=str(4 + number % 16), memory=f"{16 + number % 32}Gi")


def request(groups: list[str], pods: list[Json], *, share_pods: bool = True) -> Json:
    """Each option lists its pods in an order of its own, as the autoscaler's estimator does."""
    rng = Random(0)
    options = []
    for number, group in enumerate(groups):
        carried = pods if share_pods else pods[number :: len(groups)]
        options.append(
            {
                "nodeGroupId": group,
                "nodeCount": 1 + len(carried) // 4,
                "pods": rng.sample(carried, len(carried)),
            }
        )
    return {"options": options, "nodes": {group: template(number) for number, group in enumerate(groups)}}


def sized_request(groups: int, pods: int) -> Json:
    return request(group_ids(groups), [pending_pod(number) for number in range(pods)])
