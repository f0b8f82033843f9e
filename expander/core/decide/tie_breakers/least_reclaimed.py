"""`least-reclaimed`: the spot pool that the cloud took the fewest nodes from in the last hour."""

from expander.core.cluster.reclaims import pool_of
from expander.core.decide.tie_breakers.context import Context
from expander.core.model.capacity import spot_label
from expander.core.model.request import Option


def least_reclaimed(options: list[Option], context: Context) -> list[Option]:
    reclaimed = context.reclaimed()

    def losses(option: Option) -> int:
        node = context.remembered_node(option.node_group_id)
        pools = set(map(pool_of, node.each_variant())) if node and spot_label(node.labels) else set()
        return sum(reclaimed.get(pool, 0) for pool in pools if pool)

    return context.keep_lowest(options, losses, "count of reclaimed nodes")
