"""The chart and an autoscaler's Deployment in a real cluster, wired as the chart's notes say."""

import copy
import json
import time
from datetime import UTC, datetime

from click.testing import CliRunner

from expander.cli import main
from expander.core.formats.state import state_data
from expander.core.memory.memory import Memory
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.request import Node
from tests.chart.release import CONFIGMAP, Release
from tests.support.cluster import ApiError
from tests.support.status import Group, yaml_status

PRIORITIES = "50: [spot]\n10: [.*]\n"
STATUS = "cluster-autoscaler-status"
STATE = "priority-expander-state"
GROUPS = [Group("spot-a"), Group("on-demand-a")]


class Patient:
    def __init__(self, release: Release, values=None) -> None:
        release.install(values)
        self.release, self.cluster, self.namespace = release, release.cluster, release.namespace
        self._wiring = release.autoscaler_values()
        self._installed = {
            resource: self.cluster.api("GET", self.path(resource, f"priority-expander{suffix}"))
            for resource, suffix in [("deployments", ""), ("networkpolicies", ""), ("secrets", "-tls")]
        }

    def heal(self):
        self.put_ours()
        self.delete("limitranges", "limits")
        for resource in ("networkpolicies", "secrets"):
            self.put(resource, self._installed[resource])
        self.put_autoscaler()
        self.configure()
        self.put_status()
        self.put_data(STATE)
        self.start_autoscaler(time.time() + 1)

    def path(self, resource, name=""):
        group = {
            "deployments": "apis/apps",
            "roles": "apis/rbac.authorization.k8s.io",
            "networkpolicies": "apis/networking.k8s.io",
        }.get(resource, "api")
        return f"/{group}/v1/namespaces/{self.namespace}/{resource}/{name}".rstrip("/")

    def delete(self, resource, name):
        try:
            self.cluster.api("DELETE", self.path(resource, name))
        except ApiError as error:
            assert error.status == 404

    def put(self, resource, written):
        metadata = {key: written["metadata"].get(key) for key in ("name", "labels", "annotations")}
        self.delete(resource, metadata["name"])
        self.cluster.api("POST", self.path(resource), written | {"metadata": metadata})

    def put_network_policy(self, ingress, selector=None):
        spec = {"podSelector": selector or {}, "ingress": ingress}
        self.put("networkpolicies", {"metadata": {"name": "priority-expander"}, "spec": spec})

    def put_data(self, name, resource="configmaps", **data):
        self.put(
            resource, {"metadata": {"name": name}, "stringData" if resource == "secrets" else "data": data}
        )

    def configure(self, policy=None, priorities=PRIORITIES):
        data = {"priorities": priorities, "policy": policy and f"version: 1\n{policy}"}
        self.put_data(CONFIGMAP, **{key: text for key, text in data.items() if text})

    def put_status(self, age=0, name=STATUS, groups=GROUPS):
        self.put_data(name, status=yaml_status(groups, datetime.fromtimestamp(time.time() - age, UTC)))

    def put_labels(self, labels, variants=()):
        self.put_nodes({group: Node(labels=each, variants=variants) for group, each in labels.items()})

    def put_nodes(self, nodes):
        templates = {group: Template(1, node) for group, node in nodes.items()}
        self.put_data(STATE, **state_data(State(Memory(templates=templates))))

    def put_ours(self, *flags, ready=2):
        deployment = copy.deepcopy(self._installed["deployments"])
        deployment["spec"]["template"]["spec"]["containers"][0]["args"] += flags
        self.put("deployments", deployment)
        status = {"status": {"replicas": 2, "readyReplicas": ready}}
        self.cluster.api("PATCH", self.path("deployments", "priority-expander/status"), status)

    def put_autoscaler(self, *flags, without=(), name="scaler", container=None, **pod):
        wired = {"namespace": self.namespace, "cloud-provider": "aws", **self._wiring["extraArgs"]}
        (mount,) = self._wiring["extraVolumeSecrets"].values()
        words = [f"--{flag}={value}" for flag, value in wired.items() if flag not in without]
        own = {
            "name": "main",
            "image": "registry.example:5000/autoscaling/cluster-autoscaler:v1.34.1",
            "command": ["./cluster-autoscaler", *words, *flags],
            "volumeMounts": [{"name": "root", "mountPath": mount["mountPath"]}],
        }
        spec = {
            "containers": [{"name": "sidecar", "image": "proxy"}, own | (container or {})],
            "volumes": [{"name": "root", "secret": {"secretName": mount["name"], "items": mount["items"]}}],
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": spec | pod}
        self.put(
            "deployments",
            {
                "metadata": {"name": name},
                "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
            },
        )

    def start_autoscaler(self, at):
        """There is no kubelet to report it."""
        ours = self._installed["deployments"]["spec"]["template"]["spec"]
        container = {
            "name": "main",
            "image": "any",
            "securityContext": ours["containers"][0]["securityContext"],
        }
        spec = {"containers": [container], "securityContext": ours["securityContext"]}
        self.put("pods", {"metadata": {"name": "scaler-0", "labels": {"app": "scaler"}}, "spec": spec})
        state = {"running": {"startedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))}}
        status = {"status": {"containerStatuses": [{"name": "main", "state": state}]}}
        status["status"]["podIPs"] = [{"ip": "10.1.2.3"}]
        self.cluster.api("PATCH", self.path("pods", "scaler-0/status"), status)

    def doctor(self, *flags, kubeconfig=None):
        args = [
            "doctor",
            "--kubeconfig",
            kubeconfig or self.cluster.kubeconfig,
            "--namespace",
            self.namespace,
            *flags,
        ]
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)

    def complaints(self, *flags, **options):
        """Every finding but the good ones, as "check result: message fix"."""
        result = self.doctor("--format=json", *flags, **options)
        report = json.loads(result.stdout)
        findings = [each for each in report["findings"] if each["result"] != "ok"]
        assert all(each["fix"] for each in findings)
        has_error = any(each["result"] == "error" for each in findings)
        assert (result.exit_code, report["ok"]) == (int(has_error), not has_error)
        return ["{check} {result}: {message} {fix}".format(**each) for each in findings]

    def expect(self, *expected, flags=(), **options):
        """Exactly these complaints, each given as its start and then words that are in it, divided by "..."."""
        found = self.complaints(*flags, **options)
        assert len(found) == len(expected), found
        for complaint, pattern in zip(found, expected, strict=True):
            start, *words = (part.strip() for part in pattern.split("..."))
            assert complaint.startswith(start), found
            assert [each for each in words if each not in complaint] == [], complaint
