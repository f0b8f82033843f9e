"""What a decision says beyond its choice: whose pods it carried, and why it left the best tier."""

import pytest

from expander.core.model.carried import Owner, carried_by
from tests.support.deciding import Replica, group, request_of
from tests.support.files import SPOT_FIRST
from tests.support.messages import pod


@pytest.mark.parametrize(
    ("spot", "offered", "why"),
    [
        (group(), ["spot", "od"], ""),
        (group(), ["od"], "spot: not offered"),
        (group(target=50), ["od"], "spot: not offered: at its maximum of 50"),
        (group("Backoff", error="none left"), ["od"], "spot: not offered: Backoff (none left)"),
        (
            group("Backoff", error="none left"),
            ["spot", "od"],
            "spot: held for another 30m: Backoff (none left)",
        ),
    ],
)
def test_why_it_left_the_best_tier(spot, offered, why):
    replica = Replica("version: 1\nfailover: {}", "90: [nothing]\n" + SPOT_FIRST)
    replica.sees({"spot": spot, "od": group()})
    assert replica.decides(offered).left_best_tier == (why and f"priority 50 was passed over. {why}")


def test_a_full_first_tier_does_not_hide_that_the_second_is_failing():
    classes = "{r: {name: reserved}, s: {name: spot}, rest: {}}"
    replica = Replica(f"version: 1\nclasses: {classes}\ntiers: [{{use: r, upTo: 2}}, s, rest]")
    replica.sees({"reserved": group(target=2), "spot": group("Backoff"), "od": group()})
    assert replica.decides(["reserved", "od"]).left_best_tier == (
        "tier r was passed over. reserved: tier r already targets 2 nodes, and upTo is 2."
        " Then tier s was passed over. spot: not offered: Backoff"
    )


def test_pods_are_counted_once_by_owner_with_a_few_names():
    web = [pod(f"web-7d-{n}", namespace="shop", owner="ReplicaSet/web-7d") for n in range(5)]
    carried = carried_by(request_of(["a", "b"], pods=[pod("lone"), *web]).options)
    assert carried["pods"] == (
        Owner("shop", "ReplicaSet/web-7d", 5, ("web-7d-0", "web-7d-1", "web-7d-2")),
        Owner("default", None, 1, ("lone",)),
    )


def test_pods_beyond_the_limits_are_still_counted():
    carried = carried_by(request_of(["a"], pods=[pod(f"p{n}", owner=f"Job/j{n}") for n in range(50)]).options)
    assert (len(carried["pods"]), carried["otherPods"]) == (20, 30)
