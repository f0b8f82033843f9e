"""One drill with one expander, in a cluster of its own."""

import json
import queue
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

from tests.support.cluster import Cluster, Json
from tests.support.server import Server, run_cli
from tests.support.waiting import wait_until

from .apps import CONTROLLERS, Apps
from .buyers import Buyers
from .clock import Clock
from .cloud import ON_DEMAND, SYSTEM, Cloud, Group
from .drills import BUILD_TIME, POLICY, Drill, Expander
from .kubelets import Kubelets
from .programs import NAMESPACE, SCAN_INTERVAL, Programs
from .provider import Provider
from .report import Node, Reading, Result
from .workload import Workload

_TICK = 2 / 60
_SCHEDULER_SECONDS = 0.1
_REPORT_EVERY = 30
_SCALE_DOWN_IS_OVER_AFTER = 25  # It waits 10 after a scale-up, up to 5 to look again, and 10 for the node.
_CONFIGMAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"


@dataclass(frozen=True)
class Rig:
    autoscaler: Path
    provider: type[Provider]
    speed: float
    autoscaler_flags: Sequence[str] = ()


def run(
    rig: Rig, drill: Drill, expander: Expander, folder: Path, starting: AbstractContextManager | None = None
) -> Result:
    """`folder` gets the logs. `starting` is held during the start, which takes far more CPU than the rest."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="drill-") as state, Programs(folder) as programs:
        with starting or nullcontext():
            cluster = programs.start_control_plane(Path(state), CONTROLLERS if drill.draw else ())
            attempt = _Run(programs, cluster, drill, rig)
            attempt.prepare(rig, expander)
        result = attempt.play()
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=1))
    (folder / "status.txt").write_text(result.status)
    (folder / "statuses.jsonl").write_text("".join(json.dumps(status) + "\n" for status in attempt.statuses))
    return result


class _Run:
    def __init__(self, programs: Programs, cluster: Cluster, drill: Drill, rig: Rig) -> None:
        self.programs = programs
        self.cluster = cluster
        self.drill = drill
        self.clock = clock = Clock(rig.speed)
        self.cloud = Cloud(drill.groups, drill.outages, clock.now, rig.provider.habits, drill.boot_times)
        self.provider = rig.provider(self.cloud, clock)
        self.kubelets = Kubelets(cluster, self.provider, clock)
        self.workload = Workload(cluster, drill.arrivals, drill.departures, clock, pinned=drill.pinned)
        self.builds = Workload(
            cluster, drill.builds, [at + BUILD_TIME for at in drill.builds], clock, "build"
        )
        self.apps = Apps(cluster, drill.apps, self.provider, clock)
        self.buyers = Buyers(self.provider)
        self.has_placeholders = False
        self.outage_ended = min([drill.minutes, *(outage.end for outage in drill.outages)])
        self.readings: list[Reading] = []
        self.resizes = sorted(drill.resizes, key=lambda resize: resize.minute)
        self.reclaims = sorted((each.start, each.groups) for each in drill.outages if each.reclaims)
        self.pod_events: queue.SimpleQueue[tuple[float, Json]] = queue.SimpleQueue()
        self.steps = [0.0]
        self.statuses: list[Json] = []
        self.server: Server | None = None

    def prepare(self, rig: Rig, expander: Expander) -> None:
        for follow in (self._follow_pods, self._follow_statuses):
            threading.Thread(target=follow, daemon=True).start()
        self.kubelets.follow_cloud()
        pod_spec = {"tolerations": self.provider.tolerations, **self.drill.pod_spec}
        self.workload.create(pod_spec, has_budget=self.drill.has_budget)
        self.builds.create(pod_spec, has_budget=False)
        self.has_placeholders = "placeholders" in expander.values
        if self.drill.draw:
            self.apps.lay_groundwork()
        if expander.policy is None:
            priorities = {"name": "cluster-autoscaler-priority-expander"}
            self.cluster.api(
                "POST", _CONFIGMAPS, {"metadata": priorities, "data": {"priorities": self.drill.priorities}}
            )
        else:
            policy = {**POLICY, **self.drill.policy, **expander.policy}
            values = {"priorities": self.drill.priorities, "policy": policy}
            values |= {**self.drill.values, **expander.values}
            self.server = self.programs.start_expander(self.cluster, self.clock.shorten(values))
            self._check_policy(self.server)
        wiring = self.programs.enter_context(self.provider.attached(self.cluster))
        self.programs.start_autoscaler(
            rig.autoscaler,
            self.cluster,
            wiring,
            self.server,
            self.clock,
            (*self.drill.flags, *rig.autoscaler_flags),
        )
        wait_until(
            lambda: self._step() or (self.workload.is_created() and self.builds.is_created()),
            "the pods",
            interval=0,
        )
        old_enough = time.monotonic() + self.provider.pod_age_seconds
        wait_until(
            lambda: self._step() or (len(self.statuses) > 2 and time.monotonic() > old_enough),
            "the autoscaler's first loops",
            interval=0,
        )
        if self.drill.draw:
            self._deploy_apps()

    def _deploy_apps(self) -> None:
        """The autoscaler is held meanwhile, so that it finds all pods pending as the clock starts."""
        with self.provider.between_loops():
            self.apps.create()
            wait_until(lambda: self._step() or self.apps.are_pending(), "the workloads' pods", interval=0)
            time.sleep(self.provider.pod_age_seconds)

    def play(self) -> Result:
        self.clock.start()
        while self.steps[-1] < self.drill.minutes and not self._is_settled():
            self._disturb_the_cloud()
            self.workload.let_one_leave()
            self._let_pods_arrive()
            self.builds.let_one_leave()
            self.builds.release(self.builds.due())
            self.apps.finish_jobs()
            self._step()
            self.steps.append(self.clock.now())
            if self.steps[-1] >= self.outage_ended + _REPORT_EVERY * (len(self.readings) + 1):
                self._read_report()
        if not self.readings or self.readings[-1].minute < self.steps[-1]:
            self._read_report()
        loops = [*(status["minute"] for status in self.statuses), self.steps[-1]]
        if self.server and self.server.metric("decisions_total") == 1:  # That one checked the policy.
            raise RuntimeError("the autoscaler never called the expander")
        return Result(
            minutes=self.drill.minutes,
            late=max(_longest_gap(self.steps) - _TICK, _longest_gap(loops) - SCAN_INTERVAL, 0),
            pods=[*self.workload.pods.values(), *self.builds.pods.values(), *self.apps.pods.values()],
            nodes=[
                Node(
                    self.provider.node_name(i),
                    i.group.tier,
                    i.boots,
                    min(i.deleted, self.drill.minutes),
                    i.group.name,
                    self.buyers.purposes.get(i),
                )
                for i in self.cloud.history
                if i.boots < min(i.deleted, self.steps[-1]) and i.group.tier != SYSTEM
            ],
            least_on_demand=sum(group.least for group in self.drill.groups if group.tier == ON_DEMAND),
            pods_leave=bool(self.drill.departures or self.drill.builds),
            orders=self.cloud.log,
            outage_ended=self.outage_ended,
            events=[
                {key: event.get(key) for key in ("reason", "message", "count", "firstTimestamp")}
                for event in self.cluster.api("GET", f"/api/v1/namespaces/{NAMESPACE}/events")["items"]
            ],
            apps=self.drill.apps,
            readings=self.readings,
            status=self._status_text() if self.server else "",
        )

    def _read_report(self) -> None:
        if self.server and self.drill.draw:
            report = self.server.get_json("/v1/report")
            saved = (report["savedByMovingBack"] or {}).get("cost")
            self.readings.append(Reading(self.clock.now(), saved, report.get("restartedPods")))

    def _status_text(self) -> str:
        printed = run_cli("status", "--kubeconfig", self.cluster.kubeconfig, "--namespace", NAMESPACE, env={})
        return printed.stdout + printed.stderr

    def _disturb_the_cloud(self) -> None:
        while self.resizes and self.resizes[0].minute <= self.clock.now():
            resize = self.resizes.pop(0)
            self.cloud.order(resize.group, resize.added)
        while self.reclaims and self.reclaims[0][0] <= self.clock.now():
            for group in self.reclaims.pop(0)[1]:
                self.cloud.reclaim(group)

    def _let_pods_arrive(self) -> None:
        due = self.workload.due()
        if due < 2:
            self.workload.release(due)
            return
        # A real burst is too young for the first loop that sees it, so it is not split over several.
        with self.provider.between_loops():
            self.steps.append(self.clock.now())  # Waiting for the loop is not lateness.
            self.workload.release(due)
            time.sleep(_SCHEDULER_SECONDS)

    def _step(self) -> None:
        self.programs.check()
        self.provider.step()
        self.kubelets.follow_cloud()
        self.buyers.follow_cloud()
        try:
            minute, event = self.pod_events.get(timeout=self.clock.seconds(_TICK))
        except queue.Empty:
            return
        pod, gone = event["object"], event["type"] == "DELETED"
        for workload in (self.workload, self.builds, self.apps):
            workload.pod_changed(pod, gone, minute)
        self.buyers.pod_changed(pod, gone)
        self.kubelets.pod_changed(pod, gone)

    def _is_settled(self) -> bool:
        """Whether the rest of the drill would change nothing."""
        if not self.drill.ends_early or self.resizes or self.reclaims or not self.workload.all_run():
            return False
        on_demand = (group for group in self.drill.groups if group.tier == ON_DEMAND)
        may_move_back = self.has_placeholders if self.drill.draw else self.drill.awaits_return
        if may_move_back and any(map(self._is_above_minimum, on_demand)):
            return False
        if self.drill.draw:
            return (
                self.apps.are_at_rest() and self.clock.now() > self._last_change() + _SCALE_DOWN_IS_OVER_AFTER
            )
        busy = self.workload.busy_nodes()
        idle = [i for i in self.cloud.instances() if self.provider.node_name(i) not in busy]
        return not any(self._is_above_minimum(instance.group) for instance in idle)

    def _last_change(self) -> float:
        ends = (pod.ended or 0 for pod in self.apps.pods.values())
        return max([*ends, *(minute for minute, _ in self.cloud.log[-1:])])

    def _is_above_minimum(self, group: Group) -> bool:
        return len(self.cloud.instances(group.name)) > group.least

    def _follow_pods(self) -> None:
        for event in self.cluster.watch("/api/v1/pods"):
            self.pod_events.put((self.clock.now(), event))

    def _follow_statuses(self) -> None:
        for event in self.cluster.watch(_CONFIGMAPS):
            if status := event["object"].get("data", {}).get("status"):
                self.statuses.append({"minute": round(self.clock.now(), 2), "status": status})
                self.provider.loop_ended.set()

    @staticmethod
    def _check_policy(server: Server) -> None:
        """With a policy that it refuses, the expander would still answer."""
        server.post_json("/v1/best-options", {"options": [{"nodeGroupId": "spot-a"}]})
        config = server.get_json("/v1/config")
        if config["activeRevision"] != config["revision"]:
            raise RuntimeError(f"the expander refused the policy: {config['problems']}")


def _longest_gap(times: Sequence[float]) -> float:
    return max(later - earlier for earlier, later in pairwise(times))
