"""The rules of `failover: auto`, one by one. A boot takes two minutes unless a test says otherwise."""

import pytest

from tests.support.deciding import MINUTE, Replica, group
from tests.support.messages import node, pod, real_node

A, A2, B, C = SPOT = ["spot-a", "spot-a2", "spot-b", "spot-c"]
ON_DEMAND = ["on-demand"]
ZONE = "topology.kubernetes.io/zone"
NODES = {name: node(labels={ZONE: name[5]}) for name in SPOT} | {"on-demand": node()}
CLASS = "50"


def running(spot=SPOT, failover="{auto: true, bootTime: 2m, provisionTimeout: 10m}"):
    replica = Replica(f"version: 1\nfailover: {failover}", "50: [spot]\n10: [.*]", [*spot, *ON_DEMAND])
    replica.sees()
    for number in range(3):  # so that their zones are known
        replica.is_shown({name: real_node(f"{name}-{number}", NODES[name]) for name in spot})
    choice(replica)
    return replica


def choice(replica):
    return replica.chooses(list(replica.status), nodes={name: NODES[name] for name in replica.status})


def minutes(hold):
    return (hold.until - hold.since) / MINUTE


def minutes_until_held(replica, name):
    replica.resizes(name, target=1)
    for minute in range(1, 60):
        replica.waits(1)
        if name in replica.holds:
            return minute
    return None


def stays_silent(replica, name):
    """Until its order is overdue, and then the autoscaler drops the order."""
    replica.resizes(name, target=1)
    replica.waits(3)
    replica.resizes(name, target=-1)


FAILS = {"error": Replica.fails, "silence": stays_silent}


@pytest.mark.parametrize(("failover", "minute"), [("auto", 5), ("{auto: true, bootTime: 10m}", 15)])
def test_an_order_is_overdue_at_one_and_a_half_boot_times(failover, minute):
    assert minutes_until_held(running(failover=failover), A) == minute


def test_later_orders_do_not_reset_the_clock_of_the_first():
    replica = running()
    for _ in range(3):
        assert not replica.holds
        replica.resizes(A, target=1)
        replica.waits(1)
    assert list(replica.holds) == [A]


def test_an_order_is_noticed_when_another_node_goes_in_the_same_status():
    replica = running()
    replica.boots(A, 2)
    replica.resizes(A, target=1)
    replica.resizes(A, ready=-1)
    replica.waits(2)
    replica.resizes(A, ready=1)
    replica.waits(2)
    assert list(replica.holds) == [A]


def test_a_node_that_only_registers_fills_no_order():
    replica = running()
    replica.resizes(A, target=1)
    replica.sees({A: group("InProgress", 1, registered=1)})
    replica.waits(3)
    assert list(replica.holds) == [A]


def test_a_node_that_recovers_from_a_hiccup_fills_no_order():
    replica = running()
    replica.boots(A, 2)
    replica.resizes(A, target=1)
    replica.sees({A: group("InProgress", 2, registered=1, unready=1)})
    replica.waits(4)
    replica.sees({A: group("InProgress", 2, ready=1)})
    assert list(replica.holds) == [A]


def test_a_broken_node_that_is_never_removed_does_not_hold_its_group_for_good():
    replica = running([A])
    replica.sees({A: group("InProgress", 1, registered=1)})
    replica.waits(15)
    replica.sees({A: group(target=1, registered=1, unready=1)})
    assert choice(replica) == ON_DEMAND
    replica.waits(15)
    assert choice(replica) == [A]


@pytest.mark.parametrize(
    ("boots", "overdue_at"),
    [
        pytest.param([14], 3, id="a first boot that waited out an outage teaches nothing"),
        pytest.param([10, 10], 16, id="a slow group is learned from two nodes"),
        pytest.param([1, 1], 3, id="two quick boots may be luck"),
        pytest.param([1, 1, 1], 2, id="three are trusted"),
        pytest.param([3, 2, 2, 2, 2, 2, 2], 5, id="the slowest usual boot counts"),
        pytest.param([2, 2, 14, 2], 4, id="an order that waited out an outage does not"),
        pytest.param([2] * 7 + [10] * 3, 16, id="a group that has become slow"),
    ],
)
def test_what_is_overdue_is_learned_from_filled_orders(boots, overdue_at):
    replica = running()
    for boot in boots:
        replica.boots(A, boot)  # and a second
    assert minutes_until_held(replica, A) == overdue_at


def test_the_boot_time_is_the_median():
    replica = running()
    for boot in (2, 3, 1):
        replica.boots(A, boot)
    assert (replica.view.timing(A).learned, replica.view.timing(B).learned) == (2 * MINUTE + 1, None)


@pytest.mark.parametrize("fails", FAILS.values(), ids=FAILS)
def test_one_failure_moves_to_another_zone_and_a_second_to_the_next_tier(fails):
    replica = running()
    fails(replica, A)
    assert choice(replica) == [B, C]
    fails(replica, B)
    assert choice(replica) == ON_DEMAND


def test_two_groups_of_one_zone_do_not_hold_the_class():
    replica = running()
    replica.fails(A)
    replica.fails(A2)
    assert choice(replica) == [B, C]


def test_a_class_is_held_when_its_only_group_fails():
    replica = running([A])
    replica.fails(A)
    assert set(replica.holds) == {CLASS, A}


def test_a_delivery_between_two_failures_keeps_the_class_open():
    replica = running()
    replica.fails(A)
    replica.boots(C, 2)
    replica.fails(B)
    assert choice(replica) == [C]


def test_a_group_with_no_open_order_goes_first():
    replica = running([A, B])
    replica.resizes(A, target=1)
    assert choice(replica) == [B]
    replica.resizes(B, target=1)
    assert choice(replica) == [A, B]


@pytest.mark.parametrize(("kind", "lengths"), [("error", [5, 10, 10]), ("silence", [15, 30, 30])])
def test_a_hold_is_longer_after_silence_and_doubles_once(kind, lengths):
    replica = running([A])
    for length in lengths:
        FAILS[kind](replica, A)
        assert (minutes(replica.holds[A]), minutes(replica.holds[CLASS])) == (length, length)
        replica.waits(length)
        assert choice(replica) == [A]


def test_a_zone_is_avoided_for_longer_than_it_is_held():
    replica = running()
    stays_silent(replica, A)
    replica.boots(B, 2)
    replica.waits(27)
    assert (replica.holds, choice(replica)) == ({}, [B, C])
    assert replica.chooses([A, *ON_DEMAND]) == [A]
    replica.waits(1)
    assert choice(replica) == SPOT


def test_after_a_hold_of_the_class_comes_one_trial_at_a_time():
    replica = running()
    replica.fails(A)
    replica.fails(B)
    replica.waits(5)
    assert choice(replica) == [C]
    replica.resizes(C, target=1)
    assert choice(replica) == ON_DEMAND
    assert "tried again" in replica.holds[CLASS].cause
    replica.waits(2)
    replica.resizes(C, ready=1)
    assert choice(replica) == [C]


def test_several_calls_in_one_loop_make_one_trial():
    replica = running()
    replica.fails(A)
    replica.fails(B)
    replica.waits(5)

    def for_pod(name):
        return replica.chooses(list(replica.status), pods=[pod(name)], nodes=NODES)

    assert [for_pod(name) for name in ("one", "one", "two", "three")] == [[C], [C], ON_DEMAND, ON_DEMAND]
    replica.waits(1)  # the status shows that the trial was never ordered
    assert for_pod("four") == [C]


def test_a_delivery_ends_the_holds_of_its_group_and_class_at_once():
    replica = running()
    replica.resizes(A, target=1)
    replica.resizes(B, target=1)
    replica.waits(3)
    assert set(replica.holds) == {CLASS, A, B}
    replica.resizes(A, ready=1)
    assert set(replica.holds) == {B}


def test_pods_that_have_waited_out_one_dead_order_go_to_the_next_tier():
    replica = running(failover="auto")
    replica.resizes(A, target=3)
    replica.waits(11)
    assert choice(replica) == [B, C]
    replica.waits(4)
    assert choice(replica) == ON_DEMAND
    assert replica.holds[CLASS].cause == "nodes that were ordered were not ready after 12m"
    replica.resizes(A, target=-3)
    assert choice(replica) == ON_DEMAND
    replica.waits(2)
    assert choice(replica) == [B, C]


def test_they_go_to_another_zone_if_that_has_delivered_meanwhile():
    replica = running(failover="auto")
    replica.resizes(A, target=3)
    replica.waits(5)
    replica.boots(B, 2)
    replica.waits(8)
    assert choice(replica) == [B, C]


def test_an_order_that_is_never_dropped_does_not_hold_the_class_for_good():
    replica = running(failover="auto")
    replica.resizes(A, target=3)
    replica.waits(24)
    assert choice(replica) == [B, C]


def test_a_hold_says_what_was_seen_and_what_ends_it():
    replica = running([A])
    replica.fails(A, "InsufficientInstanceCapacity")
    for hold in replica.holds[A], replica.holds[CLASS]:
        assert hold.cause == "Backoff (InsufficientInstanceCapacity)"
        assert "gets a node" in hold.ends
