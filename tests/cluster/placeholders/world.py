"""The chart in a namespace of a cluster with a real scheduler and Job controller. The test is the autoscaler."""

import json
import signal
import time
import uuid

import yaml

from expander.core.formats.state import BOOKS_KEY, STATE_KEY, state_data
from expander.core.memory.state import State
from tests.cluster.installation import CONFIGMAP, STATUS_CONFIGMAP
from tests.support import ROOT, listed, messages
from tests.support.cluster import ApiError
from tests.support.listed import SAFE
from tests.support.planning import GROUPS, TIERS, ZONE, Planner
from tests.support.status import Group, yaml_status
from tests.support.waiting import wait_until

# Long enough that nothing runs out while a test waits. What must have happened earlier is put into the state.
AUTO = TIERS + "failover: {auto: true, bootTime: 40s}\n"
MOVE_BACK = AUTO + "moveBack: {from: on-demand}\n"
_INSTALLED = (
    "Namespace",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "PriorityClass",
    "ConfigMap",
)
_FLAGS = ("--namespace", "--state-configmap", "--placeholder", "--shadow")


def render(cluster, namespace, values):
    rendered = cluster.helm(
        *("template", "pe", ROOT / "charts/priority-expander", "--namespace", namespace, "--skip-tests"),
        *("--set", "tls.existingSecret=unused", "--values", "-"),
        stdin=json.dumps(values),
    )
    return [item for item in yaml.safe_load_all(rendered.stdout) if item]


class World:
    def __init__(self, cluster, serve, policy, *, values=None, labels=None):
        self.cluster, self._serve, self._policy = cluster, serve, policy
        self.namespace = cluster.namespace()
        self.core = f"/api/v1/namespaces/{self.namespace}"
        objects = render(cluster, self.namespace, {"placeholders": {"enabled": True}, **(values or {})})
        self.chart = {item["kind"]: item for item in objects}
        self.jobs_namespace = (
            self.chart["Namespace"]["metadata"]["name"] if "Namespace" in self.chart else self.namespace
        )
        self.batch = f"/apis/batch/v1/namespaces/{self.jobs_namespace}/jobs"
        self.core_of_jobs = f"/api/v1/namespaces/{self.jobs_namespace}"
        self._pods = f"{self.core_of_jobs}/pods"
        self.install([item for item in objects if item["kind"] in _INSTALLED])
        # Nodes belong to no namespace, so each test's have labels of their own.
        self.labels = labels or {g: {"pool": f"{self.namespace}-{g}", ZONE: g[-1]} for g in GROUPS}
        self.taints = {}
        self.groups = {name: Group(name, max_size=500) for name in GROUPS}
        self.replicas = []
        self.edit(policy)
        self.report()

    def install(self, objects):
        ordered = sorted(objects, key=lambda item: item["kind"] != "Namespace")
        self.cluster.kubectl(
            "create", "--validate=false", "--filename", "-", stdin=yaml.safe_dump_all(ordered)
        )

    def state(self, key=STATE_KEY):
        written = self.cluster.api(
            "GET", f"{self.core}/configmaps/{self.chart['ConfigMap']['metadata']['name']}"
        )
        return json.loads(written["data"][key])

    def books(self):
        return self.state(BOOKS_KEY)

    def launch(self, *more, url=None, **options):
        """A replica that is not ready yet. `url` is that of a proxy."""
        pod = self.chart["Deployment"]["spec"]["template"]["spec"]
        flags = [flag for flag in pod["containers"][0]["args"] if flag.startswith(_FLAGS)]
        account = pod["serviceAccountName"]
        kubeconfig = self.cluster.service_account_kubeconfig(self.namespace, account, url=url)
        return self._serve(*flags, "--kubeconfig", kubeconfig, *more, wait=False, **options)

    def start(self, replicas=1, *more):
        self.replicas = [self.launch(*more) for _ in range(replicas)]
        for replica in self.replicas:
            replica.wait_ready()
        return self

    def kill(self):
        for replica in self.replicas:
            replica.process.send_signal(signal.SIGKILL)
            replica.process.wait()

    def edit(self, policy):
        self._write(CONFIGMAP, policy=policy)

    def report(self, name=None, target=0, ready=0, **details):
        """Writes the autoscaler's status, with one group changed."""
        if name:
            details.setdefault("scale_up", "InProgress" if target > ready else "NoActivity")
            self.groups[name] = Group(name, target=target, ready=ready, max_size=500, **details)
        self._write(STATUS_CONFIGMAP, status=yaml_status(self.groups.values()))

    def remembers(self, story, seconds_ago):
        """Runs the story on the core, from that long ago, and leaves what it remembers in the state."""
        planner = Planner(self._policy, nodes=self.templates(), now=time.time() - seconds_ago)
        story(planner)
        planner.now = time.time()
        planner.sees()
        memory = planner.view.memory
        data = state_data(State(memory))
        self._write(self.chart["ConfigMap"]["metadata"]["name"], **data)
        for name, group in planner.status.items():
            self.report(name, group.target, group.ready, candidates=group.candidates)
        return self

    def with_an_overdue_order(self, nodes=3):
        return self.remembers(lambda planner: planner.orders("spot-a", nodes), 62)

    def with_a_hold_that_runs_out(self):
        def story(planner):
            planner.has("on-demand", 1)
            planner.fails("spot-a")
            planner.fails("spot-b")

        return self.remembers(story, 110)

    def with_dearer_nodes(self, nodes=1):
        self.dearer = [self.add_node("on-demand") for _ in range(nodes)]
        for node in self.dearer:
            self.run_on(node, annotations={SAFE: "true"})
        return self.remembers(lambda planner: planner.has("on-demand", nodes), 5)

    def templates(self):
        return {
            g: messages.real_node(g, messages.node(labels=labels, taints=self.taints.get(g, ())))
            for g, labels in self.labels.items()
        }

    def add_node(self, group):
        name = f"{group}-{uuid.uuid4().hex[:8]}"
        labels = {"kubernetes.io/hostname": name, **self.labels[group]}
        node = messages.node(name, labels=labels, taints=self.taints.get(group, ()))
        node["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        self.cluster.api("POST", "/api/v1/nodes", node)
        return name

    def run_on(self, node, name=None, cpu="3", owner=None, **details):
        """In another namespace. `owner` must exist, or the garbage collector takes the pod."""
        pod = listed.pod(name or f"web-{uuid.uuid4().hex[:8]}", node, cpu, "", "default", **details)
        pod["metadata"]["labels"]["pod-template-hash"] = "abc"
        pod["metadata"]["ownerReferences"] = [owner] if owner else []
        pod["spec"]["terminationGracePeriodSeconds"] = 0
        return self.cluster.api("POST", "/api/v1/namespaces/default/pods", pod)["metadata"]["name"]

    def add_pod(self, name, group=None, cpu="1"):
        """As a Deployment's, in another namespace."""
        terms = (
            [{"key": key, "operator": "In", "values": [value]} for key, value in self.labels[each].items()]
            for each in ([group] if group else self.labels)
        )
        on_groups = {"nodeSelectorTerms": [{"matchExpressions": each} for each in terms]}
        container = {"name": "web", "image": "example.com/web", "resources": {"requests": {"cpu": cpu}}}
        spec = {
            "containers": [container],
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": on_groups}},
            "tolerations": [{"operator": "Exists"}],
        }
        metadata = {"name": f"{self.namespace}-{name}", "labels": {"pod-template-hash": "abc"}}
        self.cluster.api("POST", "/api/v1/namespaces/default/pods", {"metadata": metadata, "spec": spec})
        return lambda: self.cluster.api("GET", f"/api/v1/namespaces/default/pods/{metadata['name']}")

    def jobs(self):
        items = self.cluster.api("GET", self.batch)["items"]
        return {job["metadata"]["labels"]["priority-expander/placeholder"]: job for job in items}

    def pods(self, name=None):
        """Like a kubelet, it finishes off those that are being deleted."""
        pods = []
        for pod in self.cluster.api("GET", self._pods)["items"]:
            if "deletionTimestamp" in pod["metadata"]:
                self.end_pod(pod)
            if name in (None, pod["metadata"]["labels"]["priority-expander/placeholder"]):
                pods.append(pod)
        return pods

    def end_pod(self, pod):
        path = f"{self._pods}/{pod['metadata']['name']}"
        try:
            self.cluster.api("PATCH", f"{path}/status", {"status": {"phase": "Failed"}})
            self.cluster.api("DELETE", path, {"gracePeriodSeconds": 0})
        except ApiError as error:
            if error.status != 404:
                raise

    def wait_for_pods(self, name, count, *, bound=0):
        """Until the scheduler has judged each, and bound that many."""

        def judged():
            pods = self.pods(name)
            is_done = len(pods) == count and all(pod["status"].get("conditions") for pod in pods)
            return pods if is_done and sum("nodeName" in pod["spec"] for pod in pods) == bound else None

        return wait_until(judged, f"{count} pods of {name}, {bound} of them bound", interval=0.2)

    def wait_until_gone(self, name=None):
        def is_gone():
            pods, jobs = self.pods(name), self.jobs()
            return not pods and (name not in jobs if name else not jobs)

        wait_until(is_gone, f"{name or 'every placeholder'} to go", interval=0.2)

    def keeps_a_node(self):
        """Takes a first round of moving back to its second placeholder, and returns that one's pod."""
        self.wait_for_pods("move-back-1", 1)
        self.report("spot-a", 1)
        self.add_node("spot-a")
        self.report("spot-a", 1, 1)
        wait_until(lambda: "move-back-keep-1" in self.jobs(), "the room to be kept")
        return self.wait_for_pods("move-back-keep-1", 1, bound=1)[0]

    def events(self, reason):
        events = [
            event
            for core in {self.core, self.core_of_jobs}
            for event in self.cluster.api("GET", f"{core}/events?fieldSelector=reason={reason}")["items"]
        ]
        return [event["message"] for event in events for _ in range(event["count"])]

    def wait_for_event(self, reason, words=""):
        def found():
            return [message for message in self.events(reason) if words in message]

        return wait_until(found, f"a {reason} event with {words!r}", interval=0.2)[0]

    def count(self, purpose, result):
        return sum(
            each.metric("placeholders_total", purpose=purpose, result=result) for each in self.replicas
        )

    def _write(self, name, **data):
        try:
            self.cluster.api("PATCH", f"{self.core}/configmaps/{name}", {"data": data})
        except ApiError as error:
            if error.status != 404:
                raise
            self.cluster.api("POST", f"{self.core}/configmaps", {"metadata": {"name": name}, "data": data})
