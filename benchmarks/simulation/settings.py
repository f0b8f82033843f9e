"""What differs from one autoscaler to another: its flags and its release."""

from dataclasses import dataclass

from . import HOUR, MINUTE


@dataclass(frozen=True)
class Timings:
    """The autoscaler's flags, at their defaults."""

    scan_interval: int = 10
    max_node_provision_time: int = 15 * MINUTE
    max_node_startup_time: int = 15 * MINUTE
    initial_backoff: int = 5 * MINUTE
    max_backoff: int = 30 * MINUTE
    backoff_reset_timeout: int = 3 * HOUR
    scale_down_delay_after_add: int = 10 * MINUTE
    scale_down_delay_is_local: bool = False
    """--scale-down-delay-type-local"""
    unremovable_recheck: int = 5 * MINUTE
    scale_down_unneeded_time: int = 10 * MINUTE
    scale_down_unready_time: int = 20 * MINUTE
    max_drain_parallelism: int = 1
    scale_down_enabled: bool = True
    skips_nodes_with_local_storage: bool = True
    balances: bool = False
    """--balance-similar-node-groups"""


@dataclass(frozen=True)
class Release:
    name: str
    reverts_timeouts: bool = False
    """It asks the cloud to take back a scale-up that timed out."""
    doubts_upcoming_nodes: bool = False
    """It counts on a group's missing nodes only during a scale-up of its own, and never during a backoff."""
    ends_request_with_its_instances: bool = False
    """A scale-up whose last instances are long unregistered is over, and has not failed."""
    loops_again_after_a_scale_up: bool = False
    """So the instances' clocks run out in the same loop as the scale-up's, and silence causes no backoff."""
    obeys_empty_reply: bool = False
    drains_at_the_threshold: bool = False
    """A node's utilization may equal the threshold, and need not be below it."""


V1_31 = Release("1.31")
V1_36 = Release(
    "1.36",
    reverts_timeouts=True,
    doubts_upcoming_nodes=True,
    ends_request_with_its_instances=True,
    loops_again_after_a_scale_up=True,
    obeys_empty_reply=True,
    drains_at_the_threshold=True,
)
RELEASES = (V1_31, V1_36)
