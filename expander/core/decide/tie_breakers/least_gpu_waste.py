"""`least-gpu-waste`: the fewest GPUs that the new nodes would have and their pods would not use."""

from decimal import Decimal
from operator import attrgetter

from expander.core.decide.tie_breakers.context import Context
from expander.core.model.request import Option, is_gpu, tally


def least_gpu_waste(options: list[Option], context: Context) -> list[Option]:
    return context.keep_lowest(options, _unused_gpus, "number of unused GPUs")


def _unused_gpus(option: Option) -> Decimal | None:
    if (node := option.node) is None:
        return None
    requests = tally(map(attrgetter("requests"), option.pods))
    unused = (
        amount * option.node_count - sum(amounts.get(resource, 0) * pods for amounts, pods in requests)
        for resource, amount in node.capacity.items()
        if is_gpu(resource)
    )
    return sum((max(Decimal(0), each) for each in unused), Decimal(0))
