"""The sources of prices. A new one is a file here that is a `Cloud`, and its name in the chart's schema."""

import re
from collections.abc import Collection
from importlib import import_module
from pkgutil import iter_modules
from typing import Protocol, cast

from expander.prices.quotes import Quote

CLOUDS = sorted(module.name for module in iter_modules(__path__))


class Cloud(Protocol):
    REGION: re.Pattern[str]
    """Finds the region at the start of a node's region or zone label."""

    def fetch(self, region: str, instance_types: Collection[str], url: str | None) -> list[Quote]:
        """`url` replaces that of the public price API. Raises InputError."""


def cloud_named(name: str) -> Cloud:
    return cast(Cloud, import_module(f"{__name__}.{name}"))
