"""`prices`: ask the cloud, and print the list or write it for the service."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import click

from expander.cli.cluster import Cluster
from expander.cli.options import object_name, reader_flags, setting
from expander.core.config.price_list import FETCHED_KEY, PRICES_KEY, read_price_list
from expander.core.model.request import REGION_LABEL
from expander.core.model.snapshot import Snapshot
from expander.core.policy.prices import PriceList
from expander.core.syntax.durations import time_text
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import plural, printable, some_of

_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,62}")
_REGION_OF_A_ZONE = {
    "aws": re.compile(r"[a-z]+(?:-[a-z]+)+-[0-9]+"),
    "azure": re.compile(r"[a-z][a-z0-9]+(?=-)"),
}
_KEPT = " The last good prices stay."


def _names(_context: click.Context, _flag: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    names = [name for text in lists for name in re.split(r"[,\s]+", text) if name]
    if wrong := [name for name in names if not _NAME.fullmatch(name)]:
        raise click.BadParameter(f"{printable(wrong[0])!r} is not the name of a region or an instance type")
    return names


@click.command()
@click.option("--cloud", type=click.Choice(["aws", "azure"]), required=True)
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

    If the fetch fails or is incomplete, nothing is written, and the exit status is 1.
    """
    from expander.prices import aws, azure
    from expander.prices.quotes import price_list

    cluster = Cluster(**flags)
    wanted = _wanted(cluster, cloud, regions, instance_types)
    stored = (
        cluster.asking(f"read ConfigMap {write}", lambda: cluster.api.read_configmap(write))[0]
        if write
        else None
    )
    try:
        quotes = [
            each
            for region, types in wanted.items()
            for each in (
                aws.fetch(region, types)
                if cloud == "aws"
                else azure.fetch(region, types, azure_url or azure.URL)
            )
        ]
        if not quotes:
            types = some_of(sorted(set[str]().union(*wanted.values())))
            raise InputError(
                f"{cloud} has no price for {types} in {some_of(list(wanted))}. Check those names"
            )
        listed = read_price_list({PRICES_KEY: (text := price_list(quotes))})
        _name_what_is_missing(set[str]().union(*wanted.values()), listed, stored)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}.{_KEPT if stored and stored.data else ''}") from None
    if write:
        _write(cluster, write, stored, {PRICES_KEY: text, FETCHED_KEY: time_text(cluster.now())})
        click.echo(f"Wrote {plural(len(listed.prices), 'price')} to ConfigMap {write}.")
    else:
        click.echo(text, nl=False)


def _wanted(cluster: Cluster, cloud: str, regions: list[str], types: list[str]) -> dict[str, Collection[str]]:
    """The instance types of each region."""
    if regions and types:
        return dict.fromkeys(regions, types)
    nodes = [each.node for each in cluster.stored().state.memory.templates.values()]
    of_zones = (_REGION_OF_A_ZONE[cloud].match(node.zone or "") for node in nodes)
    labelled = {node.labels[REGION_LABEL] for node in nodes if REGION_LABEL in node.labels}
    regions = regions or sorted(
        filter(_NAME.fullmatch, labelled or {found[0] for found in of_zones if found})
    )
    shown = {each.instance_type or "" for node in nodes for each in node.variants or (node,)}
    types = types or sorted(filter(_NAME.fullmatch, shown))
    if not (regions and types):
        what, flag = ("instance types", "--instance-types") if regions else ("region", "--region")
        raise InputError(
            f"the state names no {what}. It has them only after a scale-up. Until then, give {flag}."
        )
    return dict.fromkeys(regions, types)


def _name_what_is_missing(wanted: set[str], listed: PriceList, stored: Snapshot | None) -> None:
    """A type may have no price. But if it had one before, the cloud's answer is more likely incomplete."""
    try:
        had = read_price_list(stored.data).kinds() if stored else set()
    except InputError:
        had = set()
    has = listed.kinds()
    lost = [
        f"{name} ({kind})" for name, kind in sorted(had - has, key=str) if name in wanted and kind != "spot"
    ]
    if any(kind == "spot" and name in wanted for name, kind in had) and all(
        kind != "spot" for _, kind in has
    ):
        lost.append("any spot type")
    if lost:
        raise InputError(
            f"the answer is incomplete: it has no price for {some_of(lost, 20)}, as it had before"
        )
    for kind in ("on-demand", "spot"):
        if missing := sorted(name for name in wanted if (name, kind) not in has):
            warning = click.style("warning", fg="yellow", bold=True)
            click.echo(f"{warning}: there is no {kind} price for {', '.join(missing)}.", err=True)


def _write(cluster: Cluster, name: str, stored: Snapshot | None, data: Mapping[str, str]) -> None:
    api = cluster.api
    method, path = ("PATCH", f"configmaps/{name}") if stored else ("POST", "configmaps")
    body = {"metadata": {"name": name}, "data": data}
    cluster.asking(f"write ConfigMap {name}", lambda: api.call(method, api.namespaced(path), body=body))
