"""The model's figures as Markdown tables, and their places in the README.md of this folder."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from . import MINUTE, ordinary
from .balancing import one_zone_out, waits_in
from .baselines import BuiltIn
from .burst import BURSTS
from .cloud import Failure
from .cluster import Run
from .contenders import AUTO, BUILT_IN, CONTENDERS, FIXED
from .moving import RECOMMENDED
from .placeholders import WithPlaceholders
from .provider_cases import HEDGING
from .settings import V1_36
from .stream import GOAL_SEEDS, HARDER_OUTAGES, NO_OUTAGE, PLAIN_OUTAGES, SEEDS, Summary, summarize


def burst_table(contenders: Sequence[str]) -> str:
    rows = [
        (name, *(_until_running(burst.median_run(contender, V1_36)) for contender in contenders))
        for name, burst in BURSTS.items()
    ]
    return markdown(("Outage of all spot", *contenders), rows)


def stream_table(cases: Iterable[str], contenders: Sequence[str], seeds: int) -> str:
    rows = [(case, *(_cell(summarize(case, each, V1_36, seeds)) for each in contenders)) for case in cases]
    return markdown(("Case", *contenders), rows)


def balancing_table() -> str:
    contenders = {BUILT_IN: BuiltIn, AUTO: CONTENDERS[AUTO], "With placeholders": HEDGING}

    def row(failure: Failure) -> list[str]:
        waits = (waits_in(one_zone_out(failure), expander) for expander in contenders.values())
        return [
            failure.value.capitalize(),
            *(f"{each.mean:.1f} min, {each.on_demand_nodes:.1f}" for each in waits),
        ]

    return markdown(("Outage", *contenders), map(row, (Failure.SILENT, Failure.REPORTED)))


def ordinary_table() -> str:
    def row(name: str, expander: Callable, seed: int) -> list[str]:
        each = ordinary.measures_of(ordinary.run_of(seed, expander))
        return [
            f"{name}, {each.pods} pods",
            f"{each.on_demand_before} to {each.on_demand_left}",
            f"{each.nodes_before} to {each.nodes_left}",
            f"{each.restarts} ({each.second_restarts})",
            str(each.never_used),
            each.long_job,
            f"{each.bill:.2f}",
        ]

    contenders = {BUILT_IN: BuiltIn, "`moveBack`": partial(WithPlaceholders, RECOMMENDED)}
    header = ("Run", "On-demand nodes", "All nodes", "Restarts (second)", "Never used", "Long Job", "Bill")
    return markdown(header, (row(*each, seed) for seed in ordinary.SEEDS for each in contenders.items()))


TABLES: dict[str, Callable[[], str]] = {
    "ordinary": ordinary_table,
    "balancing": balancing_table,
    "plain outages": partial(stream_table, PLAIN_OUTAGES, list(CONTENDERS), GOAL_SEEDS),
    "harder outages": partial(stream_table, HARDER_OUTAGES, (AUTO, BUILT_IN), SEEDS),
    "no outage": partial(stream_table, NO_OUTAGE, (AUTO, BUILT_IN), SEEDS),
    "one burst": partial(burst_table, (AUTO, BUILT_IN, FIXED)),
}


def with_table(page: str, name: str, table: str) -> str:
    """The page, with `table` in place of whatever stands between the two comments for `name`."""
    opening, closing = f"<!-- make simulate: {name} -->\n", "<!-- end -->"
    start = page.index(opening) + len(opening)
    return f"{page[:start]}\n{table}\n\n{page[page.index(closing, start) :]}"


def _until_running(run: Run) -> str:
    if run.placements:
        when = f"{run.placements[-1].started / MINUTE:.1f} min"
    else:
        when = f"not within {run.scenario.length // MINUTE} min"
    return f"{when} ({len(run.failed_attempts)})"


def _cell(summary: Summary) -> str:
    return f"{summary.wait:.1f} min, {summary.spot_share:.0%}, {summary.cost:.2f}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
