"""`prices`: ask the cloud, and print the list or write it for the service."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

from expander.cli.cluster import Cluster, warn
from expander.cli.options import object_name, reader_flags, setting
from expander.core.config.price_list import FETCHED_KEY, PRICES_KEY, read_price_list
from expander.core.model.request import REGION_LABEL, Node
from expander.core.model.snapshot import Snapshot
from expander.core.syntax.durations import time_text
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural, printable, some_of
from expander.prices.clouds import CLOUDS, cloud_named
from expander.prices.quotes import Quote, price_list, quotes_in

_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,62}")


def _names(_context: click.Context, _flag: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    names = [name for text in lists for name in re.split(r"[,\s]+", text) if name]
    if wrong := [name for name in names if not _NAME.fullmatch(name)]:
        raise click.BadParameter(f"{printable(wrong[0])!r} is not the name of a region or an instance type")
    return names


@click.command()
@click.option("--cloud", type=click.Choice(CLOUDS), required=True)
@click.option(
    "--region", "regions", multiple=True, callback=_names, metavar="R", help="Else those in the state."
)
@click.option(
    "--instance-types", multiple=True, callback=_names, metavar="A,B", help="Else those in the state."
)
@click.option(
    "--write", type=object_name, metavar="NAME", help="The ConfigMap for `serve --prices-configmap`."
)
@setting("--azure-url", metavar="URL", help="Of the Retail Prices API, if it is not the public one.")
@reader_flags
def prices(
    cloud: str,
    regions: list[str],
    instance_types: list[str],
    write: str | None,
    azure_url: str | None,
    **flags: Any,
) -> None:
    """Read on-demand and spot prices from the cloud, in the format of the policy's `prices`.

    If a region's fetch fails or is incomplete, it keeps its last good prices, and the exit status is 1.
    """
    cluster, source = Cluster(**flags), cloud_named(cloud)

    def region_of(place: str) -> str:
        return found[0] if (found := source.REGION.match(place.lower())) else ""

    nodes = [] if regions and instance_types else _known_nodes(cluster)
    places = [(node, region_of(node.labels.get(REGION_LABEL) or node.zone or "")) for node in nodes]
    wanted = _or_else(
        (region_of(each) or each for each in regions), (region for _, region in places), "region", "--region"
    )
    types = _or_else(
        instance_types, (node.instance_type for node in nodes), "instance types", "--instance-types"
    )
    stored = (
        cluster.asking(f"read ConfigMap {write}", lambda: cluster.api.read_configmap(write))[0]
        if write
        else None
    )
    earlier: list[Quote] = []
    with suppress(InputError):
        earlier = list(quotes_in(read_price_list(stored.data if stored else {}), region_of))

    quotes, failures = list[Quote](), dict[str, str]()
    for region in wanted:
        try:
            if not (fetched := source.fetch(region, types, {"azure": azure_url}.get(cloud))):
                raise InputError(f"{cloud} has no price for {some_of(types)} in {region}. Check those names")
            _check_is_complete(types, fetched, [each for each in earlier if each.region in (region, "")])
            quotes += fetched
        except InputError as error:
            failures[region] = f"{str(error).rstrip('.')}."
    if quotes:
        _warn_of_missing(types, quotes)
        kept = [each for each in earlier if each.region in failures]
        zones = {
            node.zone: region
            for node, region in places
            if node.zone and node.labels.get(REGION_LABEL) != region
        }
        text = price_list([*quotes, *kept], zones, has_regions=len(wanted) > 1)
        count = len(read_price_list({PRICES_KEY: text}).prices)
        if write:  # the list is as old as its oldest prices
            _write(
                cluster,
                write,
                stored,
                {PRICES_KEY: text} | ({} if kept else {FETCHED_KEY: time_text(cluster.now())}),
            )
        click.echo(f"Wrote {plural(count, 'price')} to ConfigMap {write}." if write else text.rstrip())
    if failures:
        stay = f" The last good prices stay for {some_of(list(failures))}." if earlier else ""
        raise InputError(" ".join(failures.values()) + stay)


def _known_nodes(cluster: Cluster) -> list[Node]:
    """One for each instance type and zone that a group has shown."""
    return [
        node for each in cluster.stored().state.memory.templates.values() for node in each.node.each_variant()
    ]


def _or_else(given: Iterable[str], in_the_state: Iterable[str | None], what: str, flag: str) -> list[str]:
    if names := sorted(set(given) or {name for name in in_the_state if name and _NAME.fullmatch(name)}):
        return names
    raise InputError(
        f"the state names no {what}. It has them only after a scale-up. Until then, give {flag}."
    )


def _check_is_complete(types: Collection[str], fetched: Sequence[Quote], earlier: Sequence[Quote]) -> None:
    """A type may have no price. But if it had one before, the cloud's answer is more likely incomplete."""
    had, has = (
        {
            "any spot type" if each.capacity_type == "spot" else f"{each.instance_type} (on-demand)"
            for each in quotes
            if each.instance_type in types
        }
        for quotes in (earlier, fetched)
    )
    if lost := sorted(had - has):
        raise InputError(
            f"the answer for {fetched[0].region} is incomplete: it has no price for {some_of(lost, 20)}, as it had before"
        )


def _warn_of_missing(types: Collection[str], quotes: Sequence[Quote]) -> None:
    for kind in ("on-demand", "spot"):
        if missing := sorted(
            set(types) - {each.instance_type for each in quotes if each.capacity_type == kind}
        ):
            warn(f"there is no {kind} price for {', '.join(missing)}.")


def _write(cluster: Cluster, name: str, stored: Snapshot | None, data: Mapping[str, str]) -> None:
    api = cluster.api
    method, path = ("PATCH", f"configmaps/{name}") if stored else ("POST", "configmaps")
    body = {"metadata": {"name": name}, "data": data}
    cluster.asking(f"write ConfigMap {name}", lambda: api.call(method, api.namespaced(path), body=body))
