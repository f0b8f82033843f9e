"""GET /v1/summaries: what a search finds, and how a decision is marked."""

import pytest

from expander.core.cluster.status import Status
from expander.core.model.snapshot import Snapshot
from expander.observe.journal import Journal
from expander.service.expander import Expander
from expander.transport.http.decisions import summaries_json
from expander.transport.http.query import words
from tests.support.deciding import group, request_of
from tests.support.messages import pod

EKS = "eks-od-12345678-52b9-4c1d-88e3-0f6d2a9b51c7"
GROUPS = ["spot-a", "spot-b", EKS]
MORNING = 1_780_000_000 // 86400 * 86400 + 9 * 3600  # 2026-05-28


class Replica:
    def __init__(self, policy="version: 1\nfailover: auto"):
        self.now = float(MORNING)
        self.expander, self.journal = Expander(clock=lambda: self.now), Journal("one")
        data = {"priorities": "50: [spot]\n10: [.*]", "policy": policy}
        self.expander.config_changed(Snapshot("name", "1", data=data))
        self.sees()

    def sees(self, changes=None):
        self.now += 1
        self.expander.status_changed(Status(dict.fromkeys(GROUPS, group()) | (changes or {}), self.now))

    def decides(self, groups, pods=()):
        self.now += 60
        self.journal.answered(self.expander.answer(request_of(groups, pods=pods), "grpc"), 0)

    def summaries(self, find="", *, on_another_replica=False):
        records = self.journal.newest_first()
        own, name = ([], "other") if on_another_replica else (records, "one")
        memory, sought = self.expander.view().memory, words({"find": find}, "find")
        reply = summaries_json(own, [each.digest for each in records], memory, name, None, sought)
        return reply["decisions"][::-1]


def pods_of(owner, *names, namespace="shop"):
    return [pod(name, namespace=namespace, owner=owner) for name in names]


@pytest.fixture(scope="module")
def busy():
    """Decision number n is made at n minutes past nine."""
    replica = Replica()
    replica.decides(GROUPS, pods_of("StatefulSet/db", "db-1"))
    replica.decides(GROUPS, pods_of("StatefulSet/db", "db-10", "db-2"))
    replica.decides(GROUPS, pods_of("ReplicaSet/api-6c", *(f"api-6c-{n}qq7z" for n in "bcdfg")))
    replica.decides(GROUPS, pods_of("StatefulSet/db", "db-1", namespace="blog") + pods_of(None, "mongodb-1"))
    replica.sees({"spot-a": group("Backoff", error_code="SkuNotAvailable")})
    replica.decides(GROUPS)
    replica.decides([EKS])
    for _ in range(5):
        replica.decides(["spot-b"])
    return replica


@pytest.mark.parametrize(
    ("find", "numbers"),
    [
        ("db-1", [1, 4]),
        ("shop/db-1", [1]),
        ("pod/db-2", [2]),
        ("db-3", []),
        ("statefulset/db", [1, 2, 4]),
        ("api-6c-gqq7z", [3]),
        ("gqq7z", [3]),
        ("api-6c-zzzzz", []),
        ("SkuNotAvailable", [5, 6]),
        ("eks-od", [6]),
        ("eks-od-1234…", [6]),
        ("#1", [1]),
        ("#11", [11]),
        ("09:03", [3]),
        ("9:03", [3]),
        ("03:01", []),
        ("2026-05-28 09:02:01 UTC", [2]),
        ("2026-05-28T09:02:01Z", [2]),
        ("2026-05-28T09:02:01.000Z", [2]),
        ("2026-05-27", []),
    ],
)
def test_a_search_finds_the_decisions_that_match_and_no_others(busy, find, numbers):
    assert [each["id"] for each in busy.summaries(find)] == numbers


@pytest.mark.parametrize(
    ("find", "labels"),
    [
        ("db-2", [["Other replica"]]),
        ("db-3", []),
        ("api-6c-bqq7z", [["Other replica"]]),
        ("shop/api-6c-gqq7z", [["Other replica", "Perhaps this pod"]]),
        ("blog/api-6c-gqq7z", []),
    ],
)
def test_another_replica_says_when_it_cannot_tell_a_pod_from_its_siblings(busy, find, labels):
    assert [each["labels"] for each in busy.summaries(find, on_another_replica=True)] == labels


OUT = group("Backoff")


@pytest.mark.parametrize(
    ("before", "offered", "after", "labels"),
    [
        ({"spot-a": OUT, "spot-b": OUT}, [EKS], {}, ["Failover"]),
        ({}, [EKS], {"spot-a": OUT, "spot-b": OUT}, ["Failover"]),
        ({"spot-a": OUT}, GROUPS, {}, []),
        ({EKS: OUT}, GROUPS, {}, []),
        ({}, [EKS], {}, ["Lower tier"]),
        (dict.fromkeys(GROUPS[:2], group(target=50)), [EKS], {}, ["Lower tier"]),
    ],
    ids=[
        "spot is out",
        "the next status shows it",
        "one zone is out",
        "a lower tier is out",
        "no fit",
        "full",
    ],
)
def test_only_a_fallback_is_marked_as_a_failover(before, offered, after, labels):
    replica = Replica()
    replica.sees(before)
    replica.decides(offered)
    replica.sees(before | after)
    for elsewhere in (False, True):
        (summary,) = replica.summaries(on_another_replica=elsewhere)
        assert summary["labels"] == labels + ["Other replica"] * elsewhere


def test_a_held_tier_is_a_failover_though_the_autoscaler_offers_it_again():
    replica = Replica("version: 1\nfailover: {}")
    replica.sees({"spot-a": OUT})
    replica.sees()
    replica.decides(GROUPS)
    assert [each["labels"] for each in replica.summaries()] == [["Failover"]]
