"""The journal of a large cluster: it stays small, and what it keeps still replays."""

import json
from random import Random

import pytest

from expander.core.cluster.status import Status
from expander.core.formats.inputs import MOST_UNREAD_PODS
from expander.core.formats.replay import replay
from expander.core.model.request import Pod, Request
from expander.core.model.snapshot import Snapshot
from expander.core.syntax import limits
from expander.observe.journal import Journal
from expander.observe.packing import Packer
from expander.service.expander import Expander
from tests.support.deciding import group, policy_of
from tests.support.files import SPOT_FIRST

WORKLOAD = """
version: 1
classes: {od: {name: od}}
workloads: [{name: all, pods: {namespaces: [default]}, tiers: [od]}]
"""


def recorded(pods, **data):
    expander, journal = Expander(), Journal("replica")
    expander.config_changed(Snapshot("name", "1", "uid", data))
    pending = [Pod(name=str(n)) for n in range(pods)]
    journal.answered(expander.answer(Request.of([("spot", 1, pending), ("od", 1, pending)]), "grpc"), 0)
    return journal.newest_first()[0].whole()


def test_many_pods_that_the_policy_did_not_read_are_left_out_and_the_record_says_so():
    record = recorded(MOST_UNREAD_PODS + 1, priorities=SPOT_FIRST)
    inputs = json.loads(record)["inputs"]
    assert (inputs["leftOut"], inputs["podKinds"]) == (["pods"], [])

    same, other = (replay([record], policy_of(priorities=text)) for text in (SPOT_FIRST, "1: [od]"))
    assert (same["total"], same["changes"], other["changes"][0]["after"]) == (1, [], ["od"])
    for policy in (WORKLOAD, "version: 1\ntieBreakers: [most-pods]"):
        assert "the record left them out" in replay([record], policy_of(policy))["skipped"][0]["reason"]


@pytest.mark.parametrize("group", ["spot", "spöt\u2028", "spot\ud800"], ids=ascii)
def test_a_record_is_ascii_whatever_it_names(group):
    expander, journal = Expander(), Journal("replica")
    journal.answered(expander.answer(Request.of_groups([group]), "http"), 0)
    record = json.loads(journal.newest_first()[0].whole().decode("ascii"))
    assert record["inputs"]["options"][0]["nodeGroupId"] == group


def test_pods_are_kept_if_they_are_few_or_were_read():
    few = recorded(MOST_UNREAD_PODS, priorities=SPOT_FIRST)
    assert replay([few], policy_of(WORKLOAD))["changes"][0]["after"] == ["od"]
    read = replay([recorded(MOST_UNREAD_PODS + 1, policy=WORKLOAD)], policy_of(WORKLOAD))
    assert (read["total"], read["changes"]) == (1, [])


def test_records_of_a_cluster_with_a_long_history_share_it():
    rng, now, journal = Random(0), [1e9], Journal("replica")
    expander = Expander(clock=lambda: now[0])
    expander.config_changed(
        Snapshot("name", "1", "uid", {"priorities": SPOT_FIRST, "policy": "version: 1\nfailover: auto"})
    )
    ids = [f"spot-{rng.getrandbits(128):x}" for _ in range(200)]
    for turn in range(80):
        now[0] += rng.uniform(1, 20)
        states = {name: group(rng.choice(["Backoff", "NoActivity"]), error="x" * 400) for name in ids}
        expander.status_changed(Status(states, now[0]))
        if turn >= 70:
            journal.answered(expander.answer(Request.of_groups(ids), "grpc"), 0)
    records = journal.newest_first()
    a_fifth_of_a_hundredth = 16 * limits.MIB / 500  # so 100 records of 1,000 groups fit
    assert min(record.size for record in records) > 5 * a_fifth_of_a_hundredth
    assert sum(record.bytes_kept for record in records) < len(records) * a_fifth_of_a_hundredth
    result = replay([record.whole() for record in records], expander.view().policy)
    assert (result["total"], result["changes"]) == (10, [])


def test_a_text_like_an_earlier_one_takes_little_room_and_an_unlike_one_becomes_the_base():
    packer, rng = Packer(), Random(0)
    first, unlike = rng.randbytes(300_000), rng.randbytes(300_000)
    texts = [first, b"{}", b"new" + first, unlike, unlike + b"new"]
    packed = list(map(packer.pack, texts))
    assert [each.text() for each in packed] == texts
    assert [len(each.content) < 1_000 for each in packed] == [False, True, True, False, True]
