"""What must not send a healthy cluster to on-demand, and one outage that must."""

import pytest

from tests.support.deciding import Replica, group
from tests.support.files import SPOT_FIRST
from tests.support.messages import pod

SPOT = ["spot-a", "spot-b", "spot-c"]
ALL = [*SPOT, "on-demand"]


@pytest.fixture(params=["{}", "{after: 5m}", "auto"])
def failover(request):
    return request.param


@pytest.fixture
def replica(failover):
    replica = Replica(f"version: 1\nfailover: {failover}", SPOT_FIRST, ALL)
    replica.sees({"spot-a": group(target=4, ready=4)})
    return replica


@pytest.mark.parametrize("arrivals", [[10], [7, 10], [5, 6, 10]])
def test_no_hold_outlasts_the_nodes_of_a_resize(replica, arrivals):
    for ready in [4, 4, *arrivals]:
        replica.now += 30
        is_healthy = ready >= 7
        replica.sees(
            {
                "spot-a": group(
                    "NoActivity" if is_healthy else "Unhealthy", 10, ready=ready, healthy=is_healthy
                )
            }
        )
    assert replica.holds == {}
    assert replica.chooses(ALL) == SPOT


def test_nor_the_nodes_that_an_upgrade_took_away(replica):
    replica.sees({"spot-a": group("Unhealthy", 4, registered=4, unready=4)})
    replica.now += 90
    replica.sees({"spot-a": group(target=4, ready=4)})
    assert replica.holds == {}


def test_pods_that_a_quota_left_over_hold_nothing_past_the_next_status(replica):
    pods = [pod(f"web-{n}") for n in range(5)]
    replica.chooses(ALL, pods=pods)
    replica.resizes("spot-a", target=2)
    replica.chooses(ALL[1:], pods=pods[2:])
    assert "spot-a" in replica.holds
    replica.now += 10
    replica.sees()
    assert replica.holds == {}


@pytest.mark.parametrize("state", ["Unhealthy", "Backoff"])
def test_groups_in_never_count_for_no_class(failover, state):
    policy = f"version: 1\nclasses: {{old: {{name: old}}}}\nnever: [old]\nfailover: {failover}"
    replica = Replica(policy, SPOT_FIRST, ALL)
    replica.sees({"spot-old-1": group(state), "spot-old-2": group(state)})
    assert replica.chooses(ALL) == SPOT


@pytest.mark.parametrize(
    "error",
    [
        'cloudProviderError: Operation cannot be fulfilled on machinepools "x": the object has been modified',
        "cloudProviderError: Throttling: Rate exceeded, status code: 400",
        "cloudProviderError: RequestLimitExceeded",
        "cloudProviderError: googleapi: Error 403: rateLimitExceeded",
        "cloudProviderError: Retriable: true, HTTPStatusCode: 429",
    ],
)
def test_a_conflict_or_throttling_holds_only_its_group(replica, error):
    replica.fails("spot-a", error)
    replica.fails("spot-b", error)
    assert replica.chooses(ALL) == ["spot-c"]


@pytest.mark.parametrize(
    "error",
    [
        "InsufficientInstanceCapacity",
        "MaxSpotInstanceCountExceeded",
        "QUOTA_EXCEEDED: pool-429 has none left",
    ],
)
def test_a_lack_of_capacity_still_holds_the_class(replica, error):
    replica.fails("spot-a", error)
    replica.fails("spot-b", error)
    assert replica.chooses(ALL) == ["on-demand"]


def test_nodes_that_never_become_ready_are_no_delivery(replica, failover):
    """A pod comes every 3 minutes. Its node registers after 2, and counts as unready 15 after that."""
    ordered = {name: [] for name in SPOT}
    for minute in range(60):
        if minute % 3 == 0:
            chosen = replica.chooses(ALL, pods=[pod(f"web-{minute}")])[0]
            if chosen == "on-demand":
                break
            ordered[chosen].append(minute)
        replica.now += 60
        for name, times in ordered.items():
            ready = 4 if name == "spot-a" else 0
            registered, unready = (sum(minute - time >= age for time in times) for age in (2, 17))
            state = "InProgress" if times else "NoActivity"
            replica.status[name] = group(
                state, ready + len(times), ready=ready, registered=ready + registered, unready=unready
            )
        replica.sees()
    assert sum(map(len, ordered.values())) == {"{}": 6, "{after: 5m}": 2, "auto": 3}[failover]


def test_a_scale_down_just_as_an_ordered_node_turns_ready_is_no_order_taken_back():
    replica = Replica("{version: 1, failover: auto}", "50: [spot]", ["spot"])
    for _ in range(3):
        replica.sees({"spot": group(target=5, ready=5)})
        replica.waits(1)
        replica.sees({"spot": group("InProgress", 7, ready=5)})
        replica.waits(1)
        replica.sees({"spot": group("InProgress", 7, ready=5, registered=6)})
        replica.waits(1)
        replica.sees({"spot": group("InProgress", 6, ready=5)})
        replica.now += 10
        replica.sees({"spot": group("InProgress", 6, ready=5, registered=6)})
        replica.now += 10
    assert replica.view.memory.past("spot").failures == ()
