"""The node that the autoscaler takes for a group's next one, and shows to the expander."""

from functools import cache
from random import Random
from typing import NamedTuple

from . import MINUTE
from .cloud import Cloud, Group, Instance
from .provider import Labels

SETTLED_AFTER = MINUTE
SAMPLE_LABEL = "cluster-autoscaler.kubernetes.io/template-node"


class Sample(NamedTuple):
    labels: Labels
    provider_id: str = ""
    """Empty for a template."""


def sample_of(cloud: Cloud, name: str, now: int) -> Sample:
    """One of the group's nodes, else the last that it had, else its template. Each loop draws anew."""
    group = cloud.groups[name]
    if not group.provider.provider_id:  # a short cut for an invented one, whose nodes are like the template
        nodes = [node for node in cloud.instances[name] if node.ready_at + SETTLED_AFTER < now]
        return _template(group, group.zone)._replace(
            provider_id=nodes[now % len(nodes)].provider_id if nodes else ""
        )
    rng = Random(f"{name} {now}")
    if nodes := _last_settled_nodes(cloud, group, now):
        node = rng.choice(nodes)
        sample = Sample(node.labels, node.provider_id)
    else:
        sample = _template(group, rng.choice(group.zones) if group.provider.shows_any_zone else group.zone)
    return sample._replace(labels={**sample.labels, SAMPLE_LABEL: "true"})


def _last_settled_nodes(cloud: Cloud, group: Group, now: int) -> list[Instance]:
    last_seen = {node: min(now, node.deleted_at) for node in cloud.history if node.group is group}
    settled = {node: time for node, time in last_seen.items() if node.ready_at + SETTLED_AFTER < time}
    latest = max(settled.values(), default=now)
    nodes = [node for node, time in settled.items() if time == latest]
    return nodes if latest == now else nodes[:1]


@cache
def _template(group: Group, zone: str) -> Sample:
    return Sample(group.fill_in({**group.provider.labels, **group.provider.template_labels}, zone))
