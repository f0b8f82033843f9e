"""The autoscaler's flags that decide which nodes it drains, and the values that moving back needs."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

THRESHOLD = "--scale-down-utilization-threshold"
GPU_THRESHOLD = "--scale-down-gpu-utilization-threshold"
CUSTOM_CONTROLLERS = "--skip-nodes-with-custom-controller-pods"
SYSTEM_PODS = "--skip-nodes-with-system-pods"
LOCAL_STORAGE = "--skip-nodes-with-local-storage"
LOCAL_DELAY = "--scale-down-delay-type-local"
ENABLED = "--scale-down-enabled"
_FIRST_TO_DRAIN_AT_THRESHOLD: Mapping[tuple[int, ...], tuple[int, ...]] = {
    (1, 32): (1, 32, 6),
    (1, 33): (1, 33, 4),
    (1, 34): (1, 34, 3),
}


class Flags(Protocol):
    def number(self, flag: str, default: float) -> float: ...
    def is_on(self, flag: str, default: bool = False) -> bool: ...
    def duration(self, flag: str, default: str) -> float: ...


class Advice(NamedTuple):
    value: str
    why: str
    """What happens without it, as a clause."""


class ScaleDown(NamedTuple):
    """The defaults are the autoscaler's."""

    is_enabled: bool = True
    threshold: float = 0.5
    gpu_threshold: float = 0.5
    skips_custom_controllers: bool = True
    skips_system_pods: bool = True
    skips_local_storage: bool = True
    delays_all_groups: bool = True
    ignores_daemons: bool = False
    expendable_below: float = -10
    version: tuple[int, ...] = ()
    """As in (1, 34, 2). Empty if it is not known."""

    @classmethod
    def of(cls, flags: Flags, version: tuple[int, ...] = ()) -> "ScaleDown":
        return cls(
            flags.is_on(ENABLED, default=True),
            flags.number(THRESHOLD, 0.5),
            flags.number(GPU_THRESHOLD, 0.5),
            flags.is_on(CUSTOM_CONTROLLERS, default=True),
            flags.is_on(SYSTEM_PODS, default=True),
            flags.is_on(LOCAL_STORAGE, default=True),
            not flags.is_on(LOCAL_DELAY) and flags.duration("--scale-down-delay-after-add", "10m") > 0,
            flags.is_on("--ignore-daemonsets-utilization"),
            flags.number("--expendable-pods-priority-cutoff", -10),
            version,
        )

    def is_too_busy(self, share: float, threshold: float) -> bool:
        """Older autoscalers also keep a node that is exactly at its threshold."""
        drains_it = self.version >= _FIRST_TO_DRAIN_AT_THRESHOLD.get(self.version[:2], (1, 35))
        return share > threshold or (share == threshold and not drains_it)

    def awaits(self, safe_to_evict: str) -> bool:
        """Whether it lets a pod with that annotation finish. Before 1.36 it does not know the value."""
        return safe_to_evict == "on-completion" and not () < self.version < (1, 36)

    def advice(self) -> Mapping[str, Advice]:
        """By flag, for each that could be in the way. The survey tells which of them keep a node."""
        above_full = "1.01" if self.is_too_busy(1, 1) else "1"
        rows = (
            (not self.is_enabled, ENABLED, "true", "no node is ever removed"),
            (self.delays_all_groups, LOCAL_DELAY, "true", "each scale-up postpones all scale-down"),
            (
                self.is_too_busy(1, self.threshold),
                THRESHOLD,
                above_full,
                f"a node that is over {self.threshold:.0%} full stays",
            ),
            (
                self.is_too_busy(1, self.gpu_threshold),
                GPU_THRESHOLD,
                above_full,
                f"a node with over {self.gpu_threshold:.0%} of its GPUs in use stays",
            ),
            (self.skips_custom_controllers, CUSTOM_CONTROLLERS, "false", "an operator's pod keeps its node"),
            (self.skips_system_pods, SYSTEM_PODS, "false", "a pod of kube-system keeps its node"),
            (self.skips_local_storage, LOCAL_STORAGE, "false", "an emptyDir or hostPath keeps its node"),
        )
        return {flag: Advice(value, why) for is_in_the_way, flag, value, why in rows if is_in_the_way}
