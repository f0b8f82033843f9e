"""Spot capacity runs out, and on-demand takes over. `python -m tests.page.failover_story` redraws the docs' image."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from expander.core.formats.state import state_data
from expander.core.holds.changes import first_view
from expander.core.memory.state import State
from tests.page.browser import launch
from tests.page.replicas import WITH_STATE, ClusterReplica, named
from tests.support import ROOT, deciding, messages
from tests.support.cluster import Cluster
from tests.support.server import Server
from tests.support.status import Group

POLICY = """\
version: 1
classes:
  reserved:  {name: ["-reserved-"]}
  spot:      {name: ["-spot-"]}
  on-demand: {name: ["-on-demand-"]}
  gpu:       {name: ["-gpu-"]}
  old:       {name: ["-m4-"]}
never: [old]
tiers:
  - {use: reserved, upTo: 12}
  - spot
  - on-demand
workloads:
  - name: training
    pods: {requests: [nvidia.com/gpu]}
    tiers: [gpu]
    otherwise: wait
failover: {for: 30m}
tieBreakers: [smallest-group]
"""
CLOUD_ERROR = "We currently do not have sufficient m6i.2xlarge capacity in us-east-1a"
SIZES = [
    ("eks-reserved-1a", 11, 20),
    ("eks-spot-1a", 14, 40),
    ("eks-spot-1b", 17, 40),
    ("eks-on-demand-1a", 3, 30),
    ("eks-on-demand-1b", 2, 30),
    ("eks-gpu-1a", 2, 8),
    ("eks-m4-1a", 1, 10),
]


def earlier_today() -> dict[str, str]:
    """The state after some hours with one short outage, which ends with the groups at their `SIZES`."""
    earlier = deciding.Replica(POLICY)
    earlier.now = time.time() - 9 * 3600
    earlier.view = first_view(earlier.policy, earlier.now)
    earlier.sees({name: deciding.group(target=size, ready=size) for name, size, _ in SIZES})

    def grow(name: str, nodes: int, boot_minutes: int) -> None:
        earlier.resizes(name, target=nodes)
        earlier.waits(boot_minutes)
        earlier.resizes(name, ready=nodes)
        earlier.waits(10)

    def shrink(name: str, nodes: int) -> None:
        earlier.waits(45)
        earlier.resizes(name, target=-nodes, ready=-nodes)

    earlier.waits(60)
    for name in ("eks-spot-1a", "eks-spot-1b") * 2:
        grow(name, 4, 2)
    earlier.waits(60)
    earlier.fails("eks-spot-1b")
    for name in ("eks-on-demand-1a", "eks-on-demand-1b"):
        grow(name, 6, 3)
    for name, nodes in (
        ("eks-on-demand-1a", 6),
        ("eks-on-demand-1b", 6),
        ("eks-spot-1a", 8),
        ("eks-spot-1b", 8),
    ):
        shrink(name, nodes)
    return state_data(State(earlier.view.memory))


def play(replica: ClusterReplica) -> None:
    groups = {name: Group(name, target=size, ready=size, max_size=most) for name, size, most in SIZES}

    def change(name: str, **fields: object) -> None:
        groups[name] = replace(groups[name], **fields)
        replica.report(groups.values())

    def scale_up(pod: str) -> None:
        offered = [
            name for name, group in groups.items() if group.scale_up != "Backoff" and "gpu" not in name
        ]
        pods = [messages.pod(pod, namespace="shop")]
        (chosen,) = replica.server.best_options(messages.request(offered, pods=pods))
        change(chosen, target=groups[chosen].target + 1, ready=groups[chosen].target + 1)

    replica.configure(policy=POLICY)
    replica.report(groups.values())
    for pod in ("web-1", "web-2", "web-3"):
        scale_up(pod)
    change("eks-spot-1a", scale_up="Backoff", error_message=CLOUD_ERROR)
    scale_up("web-4")
    change("eks-on-demand-1b", scale_up="InProgress", target=4)


def draw_screenshot() -> None:
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(Path(stack.enter_context(TemporaryDirectory()))))
        command = named("priority-expander-6d5f7c9b8-x2k4p")
        replica = ClusterReplica(
            lambda *flags: stack.enter_context(Server(*flags, command=command)),
            cluster,
            *WITH_STATE,
            state=earlier_today(),
        )
        play(replica)
        page = stack.enter_context(launch()).new_page(viewport={"width": 1280, "height": 900})
        page.goto(replica.url)
        page.locator("#timeline summary").first.click()
        page.locator(".steps").wait_for()
        page.get_by_text("Workload training").click()
        page.locator(".workloads .tier").wait_for()
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        height = page.locator("#report").bounding_box()["y"]
        area = {"x": 0, "y": 0, "width": 1280, "height": height - 1}
        page.screenshot(path=ROOT / "docs/images/status-page.png", clip=area, full_page=True)


if __name__ == "__main__":
    draw_screenshot()
