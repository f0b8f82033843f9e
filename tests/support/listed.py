"""Nodes, pods, budgets and volumes as the API server lists them."""

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
CAPACITY = "eks.amazonaws.com/capacityType"
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(name, zone="a", cpu="4", labels=(), taints=(), annotations=(), **allocatable):
    is_spot = name.startswith("spot")
    room = {"cpu": cpu, "memory": "16Gi", "pods": "30", **allocatable}
    usual = {
        HOST: name,
        ZONE: zone,
        CAPACITY: "SPOT" if is_spot else "ON_DEMAND",
        "eks.amazonaws.com/nodegroup": name.rpartition("-")[0],
        "node.kubernetes.io/instance-type": "m6i.xlarge",
        "kubernetes.io/arch": "amd64",
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": usual | dict(labels), "annotations": dict(annotations)},
        "spec": {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]},
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def pod(name, on="od-1", cpu="1", owner="ReplicaSet", namespace="shop", annotations=(), labels=(), **spec):
    app = name.rpartition("-")[0] or name
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": app, "uid": "1", "controller": True}]
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "namespace": namespace,
            "name": name,
            "labels": {"app": app, **dict(labels)},
            "annotations": dict(annotations),
            "ownerReferences": owners if owner else [],
        },
        "spec": {"nodeName": on, "containers": [container | spec.pop("container", {})], **spec},
        "status": {"phase": "Running"},
    }


def budget(app, allowed=0, expected=2, desired=2, name=None):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"namespace": "shop", "name": name or app},
        "spec": {"selector": {"matchLabels": {"app": app}}},
        "status": {"disruptionsAllowed": allowed, "expectedPods": expected, "desiredHealthy": desired},
    }


def volume(claim, value, key="topology.ebs.csi.aws.com/zone"):
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": f"pv-{claim}"},
        "spec": {
            "claimRef": {"namespace": "shop", "name": claim},
            "nodeAffinity": {"required": terms(key, value)},
        },
        "status": {"phase": "Bound"},
    }


def terms(key, *values):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}


def claiming(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def spread(app, key, skew=1, when="DoNotSchedule"):
    selector = {"matchLabels": {"app": app}}
    return [{"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": when, "labelSelector": selector}]


def about_pods(kind, app, key=HOST):
    return {kind: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}]}}
