"""Whether a group has both spot and on-demand nodes, which no tier can tell apart."""

from collections.abc import Iterator

from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, ok, warning
from expander.core.doctor.unknown import known
from expander.core.model.capacity import mixes_capacity_types
from expander.core.syntax.text import some_of


def are_absent(facts: Facts) -> Iterator[Finding]:
    nodes = known(facts.nodes) or {}
    if mixed := [group for group in sorted(nodes) if mixes_capacity_types(nodes[group])]:
        yield warning(
            f"These groups have both spot and on-demand nodes: {some_of(mixed)}. Each counts as spot,"
            " at the mean of its prices, and the cloud decides which kind a new node is.",
            "Give spot and on-demand nodes a group each.",
        )
    else:
        yield ok("No group has shown both spot and on-demand nodes.")
