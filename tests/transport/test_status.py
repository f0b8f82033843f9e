"""GET /v1/status in a large cluster, in part and whole."""

import json

import pytest

from expander.core.cluster.status import Status
from expander.core.model.snapshot import Snapshot
from expander.service.expander import Expander
from expander.service.readiness import Readiness
from expander.transport.http.ladders import Extract
from expander.transport.http.status import Statuses
from tests.support import messages
from tests.support.deciding import group, request_of

PAGE = Extract(limit=12, workloads=frozenset())


class Replica:
    def __init__(self, groups, **data):
        self.now = self.synced_at = 1_000_000.0
        self.expander = Expander(clock=lambda: self.now)
        self.statuses = Statuses(self.expander, "replica", Readiness(lambda: self.synced_at), list, "")
        self.expander.config_changed(Snapshot("name", "1", data=data))
        self.expander.status_changed(Status(groups, self.now))

    def body(self, extract=PAGE):
        return b"".join(part for section in self.statuses.reply(extract) for part in section)

    def status(self, extract=PAGE):
        return json.loads(self.body(extract))


@pytest.fixture
def large():
    """1,000 groups, of which the last 800 fail with a long error, and 50 workloads."""
    groups = {f"on-demand-{n:03}": group() for n in range(200)}
    groups |= {f"spot-{n:03}": group("Backoff", error=f"{n} {'x' * 400}") for n in range(800)}
    workloads = [
        {"name": f"w{n}", "pods": {"namespaces": [f"n{n}"]}, "tiers": ["on-demand"]} for n in range(50)
    ]
    classes = {name: {"name": [name]} for name in ("spot", "on-demand")}
    policy = {
        "version": 1,
        "classes": classes,
        "tiers": list(classes),
        "workloads": workloads,
        "failover": {},
    }
    return Replica(groups, policy=json.dumps(policy))


def test_the_page_gets_a_small_part_with_the_counts_of_the_whole(large):
    status = large.status()

    assert len(large.body()) < 100_000
    assert (status["groupCount"], status["held"]["count"], status["holdCount"]) == (1000, 800, 801)
    assert [(len(tier["groups"]), tier["groupCount"]) for tier in status["ladders"][0]["tiers"]] == [
        (12, 800),
        (12, 200),
    ]
    assert {(ladder["next"]["tier"], ladder["next"]["count"]) for ladder in status["ladders"]} == {
        ("tier on-demand", 200)
    }
    assert [ladder["workload"] for ladder in status["ladders"] if ladder["tiers"]] == [None]


def test_a_group_is_found_in_the_workloads_that_are_asked_for(large):
    status = large.status(Extract(12, ("spot", "799"), frozenset({"w7"})))

    assert {
        ladder["workload"]: [
            (tier["position"], [each["id"] for each in tier["groups"]]) for tier in ladder["tiers"]
        ]
        for ladder in status["ladders"]
        if ladder["tiers"]
    } == {None: [(1, ["spot-799"])], "w7": [(2, ["spot-799"])]}


def test_readers_share_the_work_until_the_view_changes():
    replica = Replica(
        {"spot-a": group("Backoff")}, priorities="1: [spot]", policy="version: 1\nfailover: {for: 2m}"
    )
    _, first, _ = replica.statuses.reply(PAGE)

    replica.now += 31
    assert replica.statuses.reply(PAGE)[1] is first
    later = replica.status()
    assert (later["now"], later["cutOffSince"], later["held"]["ids"]) == (
        replica.now,
        replica.synced_at,
        ["spot-a"],
    )

    replica.now += 120
    assert replica.status()["held"] is None


def test_among_many_tiers_the_one_that_grows_is_always_listed():
    groups = {f"g{n}-": group("NoActivity" if n == 5 else "Backoff") for n in range(100)}
    replica = Replica(groups, priorities="".join(f"{n}: [g{n}-]\n" for n in range(100)))

    (ladder,) = replica.status(Extract(limit=2))["ladders"]
    assert ([tier["position"] for tier in ladder["tiers"]], ladder["tierCount"]) == ([1, 2, 95], 100)
    assert len(replica.status(Extract())["ladders"][0]["tiers"]) == 100


@pytest.mark.parametrize("failing", [(), ("spot-a",), ("spot-a", "od-a"), ("spot-a", "od-a", "other")])
@pytest.mark.parametrize("namespace", ["default", "batch"])
def test_the_next_scale_up_is_where_a_call_goes(failing, namespace):
    names = ["spot-a", "spot-b", "od-a", "od-b", "other"]
    policy = """
        version: 1
        classes: {spot: {name: [spot]}, od: {name: [od]}}
        tiers: [spot, od]
        workloads: [{name: batch, pods: {namespaces: [batch]}, tiers: [spot], otherwise: wait}]
        failover: {}
    """
    replica = Replica(
        {name: group("Backoff" if name in failing else "NoActivity") for name in names}, policy=policy
    )
    offer = request_of(
        [name for name in names if name not in failing], pods=[messages.pod(namespace=namespace)]
    )

    upcoming = replica.status()["ladders"][namespace == "batch"]["next"]

    decision = replica.expander.answer(offer, "http").decision
    assert upcoming["ids"] == list(decision.groups)
    assert upcoming["lastResort"] == any(step.name == "last-resort" for step in decision.steps)
