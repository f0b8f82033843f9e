"""A placeholder as a Job. All that makes it safe is in the Job itself, so it holds while we are down."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from expander.core.memory.placeholders import Placeholder
from expander.core.model.marks import PLACEHOLDER_RESOURCES, STAGE_LABEL, fingerprint, marks
from expander.core.model.request import HOSTNAME_LABEL
from expander.core.placeholders.planning import Wanted
from expander.core.plan.kinds import KINDS
from expander.core.syntax.json_values import Json, parse_json
from expander.core.syntax.shapes import compact_json, read_whole

OWNER_LABEL = "priority-expander/state"
NAME_LABEL = "priority-expander/placeholder"
_RECORD = "priority-expander/record"
# No selector says "any pod but a DaemonSet's", so these are the labels that the usual controllers set.
_MARKS_A_WORKLOAD = (
    "pod-template-hash",
    "batch.kubernetes.io/job-name",
    "statefulset.kubernetes.io/pod-name",
    "rollouts-pod-template-hash",
    "workflows.argoproj.io/workflow",
    "tekton.dev/taskRun",
    "spark-role",
    "airflow-worker",
    "ray.io/node-type",
)
_SECONDS_ON_A_NEEDED_NODE = 30
_SECONDS_TO_SEE_ITS_END = 3
# A sidecar would outlive the pod's work, and ask for room. Meshes read these from labels or from annotations.
_NO_SIDECARS = {
    "sidecar.istio.io/inject": "false",
    "linkerd.io/inject": "disabled",
    "kuma.io/sidecar-injection": "disabled",
    "consul.hashicorp.com/connect-inject": "false",
    "appmesh.k8s.aws/sidecarInjectorWebhook": "disabled",
    "openservicemesh.io/sidecar-injection": "disabled",
}
_USER = 65532


class JobSettings(NamedTuple):
    state_configmap: str
    """It tells our Jobs from those of another installation in the namespace."""
    image: str
    priority_class: str
    pull_secrets: Sequence[str] = ()
    namespace: str = ""
    """Empty for our own."""
    service_account: str = ""

    @property
    def owner(self) -> str:
        return fingerprint(self.state_configmap)[:5]

    def job_name(self, placeholder: Placeholder) -> str:
        return f"placeholder-{placeholder.name}-{self.owner}"


def command(seconds: int) -> list[str]:
    """As a container's first process, `sleep` alone would ignore SIGTERM."""
    return ["sh", "-c", f'trap "exit 0" TERM; sleep {seconds} & wait']


def job_of(wanted: Wanted, settings: JobSettings, owners: Sequence[Json] = ()) -> Json:
    placeholder = wanted.placeholder
    deadline = ceil(placeholder.until - placeholder.made) + 1
    labels = {
        "app.kubernetes.io/name": "priority-expander",
        "app.kubernetes.io/component": "placeholder",
        OWNER_LABEL: settings.owner,
        NAME_LABEL: placeholder.name,
        **marks(placeholder.purpose, placeholder.stage, placeholder.group),
    }
    kind = KINDS[placeholder.kind]
    may_go = "false" if placeholder.is_pinned else "true"
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": settings.job_name(placeholder),
            "labels": labels,
            "ownerReferences": list(owners),
            "annotations": {
                "kubernetes.io/description": placeholder.why,
                _RECORD: compact_json(placeholder),
            },
        },
        "spec": {
            "parallelism": placeholder.pods,
            "completions": placeholder.pods,
            "backoffLimit": 0,
            "activeDeadlineSeconds": deadline,
            "ttlSecondsAfterFinished": _SECONDS_TO_SEE_ITS_END,
            "template": {
                "metadata": {
                    "labels": labels | _NO_SIDECARS,
                    "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": may_go, **_NO_SIDECARS},
                },
                "spec": _pod(wanted, settings, deadline if kind.has_own_nodes else _SECONDS_ON_A_NEEDED_NODE),
            },
        },
    }


def placeholder_in(job: Json) -> Placeholder:
    """Raises InputError."""
    written = job["metadata"].get("annotations", {}).get(_RECORD, "")
    return read_whole(parse_json(written.encode(errors="replace"), _RECORD), Placeholder)


def _pod(wanted: Wanted, settings: JobSettings, seconds: int) -> Json:
    return {
        "restartPolicy": "Never",
        # The autoscaler fits pods onto nodes in order of priority. The API server refuses a class that preempts.
        "priorityClassName": settings.priority_class,
        "preemptionPolicy": "Never",
        "nodeSelector": dict(wanted.selector.labels),
        "tolerations": [{"operator": "Equal", **taint._asdict()} for taint in wanted.selector.taints],
        "affinity": _affinity(wanted.placeholder) | _drawing(wanted.pull),
        "terminationGracePeriodSeconds": 1,
        "serviceAccountName": settings.service_account or None,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": name} for name in settings.pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": "placeholder",
                "image": settings.image,
                "command": command(seconds),
                "resources": PLACEHOLDER_RESOURCES,
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    }


def _affinity(placeholder: Placeholder) -> Json:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    if not placeholder.is_pinned:
        # Its own pods have a Job's label too, so each needs a node to itself.
        shunned = [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in _MARKS_A_WORKLOAD]
        terms = [
            {"labelSelector": each, "namespaceSelector": {}, "topologyKey": HOSTNAME_LABEL}
            for each in shunned
        ]
        return {"podAntiAffinity": {required: terms}}
    # Bound to nodes by name, it can cause no scale-up. It shuns only our own pods: the scheduler then tries it
    # again as soon as the one that got the node has gone, and not five minutes later.
    nodes = [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [n]}]}
        for n in placeholder.nodes
    ]
    apart = {
        "labelSelector": {"matchExpressions": [{"key": STAGE_LABEL, "operator": "Exists"}]},
        "topologyKey": HOSTNAME_LABEL,
    }
    return {"nodeAffinity": {required: {"nodeSelectorTerms": nodes}}, "podAntiAffinity": {required: [apart]}}


def _drawing(weight: int) -> Json:
    """The scheduler also heeds the preferences of the pods that a node already has. Larger weights of a pod's own win."""
    any_pod = {"labelSelector": {}, "namespaceSelector": {}, "topologyKey": HOSTNAME_LABEL}
    preferred = [{"weight": weight, "podAffinityTerm": any_pod}]
    return {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}} if weight else {}
