"""Which groups could run the same pods, as far as their nodes alone tell."""

from typing import NamedTuple, Self

from expander.core.model.capacity import CAPACITY_LABELS
from expander.core.model.request import Node, is_gpu


class NodeKind(NamedTuple):
    platform: tuple[str | None, str | None]
    has_gpus: bool
    taints: frozenset[str]
    """Their keys. One that only marks spot is left out: whoever puts such a group in a tier has pods that tolerate it."""

    @classmethod
    def of(cls, node: Node) -> Self:
        return cls(
            (node.labels.get("kubernetes.io/arch"), node.labels.get("kubernetes.io/os")),
            any(amount and is_gpu(name) for name, amount in node.capacity.items()),
            frozenset(each.key for each in node.taints if each.effect != "PreferNoSchedule")
            - CAPACITY_LABELS,
        )

    def could_take(self, old: "NodeKind") -> bool:
        """Pods on tainted nodes are usually meant to be there."""
        is_alike = all(
            None in pair or pair[0] == pair[1] for pair in zip(self.platform, old.platform, strict=True)
        )
        return is_alike and self.has_gpus >= old.has_gpus and self.taints == old.taints
