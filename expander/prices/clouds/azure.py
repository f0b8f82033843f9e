"""Pay-as-you-go and spot prices of Linux machines from Azure's Retail Prices API, which needs no login."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import urlopen

import msgspec
import tenacity

from expander.core.model.capacity import CapacityType
from expander.core.syntax.problems import InputError
from expander.prices.quotes import Quote

REGION = re.compile(r"[a-z][a-z0-9]+")
_URL = "https://prices.azure.com/api/retail/prices"
_OTHER_PRODUCTS = re.compile(r"\bWin|Cloud ?Services")  # a long name has "Windows" cut short
_ATTEMPTS, _LONGEST_WAIT, _MOST_PAGES = 6, 60, 500


class _Item(msgspec.Struct, rename="camel"):
    arm_sku_name: str
    product_name: str
    sku_name: str
    meter_name: str
    retail_price: Decimal
    effective_start_date: datetime


class _Page(msgspec.Struct, rename="pascal"):
    items: list[_Item]
    next_page_link: str | None = None


def fetch(region: str, instance_types: Collection[str], url: str | None) -> list[Quote]:
    # The API minds the letter case, and a node's label need not have Azure's. So all sizes are asked for.
    wanted = {each.lower(): each for each in instance_types}
    terms = {"serviceName": "Virtual Machines", "priceType": "Consumption", "armRegionName": region.lower()}
    query = {
        "api-version": "2023-01-01-preview",
        "$filter": " and ".join(f"{k} eq '{v}'" for k, v in terms.items()),
    }
    now, latest = datetime.now(UTC).timestamp(), dict[tuple[str, CapacityType], Decimal]()
    items = _items(f"{url or _URL}?{urlencode(query, quote_via=quote)}")
    for item in sorted(items, key=lambda each: (each.effective_start_date.timestamp(), -each.retail_price)):
        name = wanted.get(item.arm_sku_name.lower())
        is_other = _OTHER_PRODUCTS.search(item.product_name) or "Low Priority" in item.meter_name
        if name and not is_other and item.retail_price > 0 and item.effective_start_date.timestamp() <= now:
            latest[name, "spot" if item.sku_name.endswith(" Spot") else "on-demand"] = item.retail_price
    return [Quote(region, name, capacity_type, hourly) for (name, capacity_type), hourly in latest.items()]


def _items(first: str) -> Iterator[_Item]:
    link = first
    for number in range(1, _MOST_PAGES + 1):
        try:
            page = msgspec.json.decode(_get(link), type=_Page)
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"page {number} of Azure's retail prices could not be read: {error}") from None
        yield from page.items
        if not page.next_page_link:
            return
        # Azure's links name the port, and have spaces in them.
        link = quote(page.next_page_link, safe="%/:?&=$'+,")
        if (urlsplit(link).scheme, urlsplit(link).hostname) != (
            urlsplit(first).scheme,
            urlsplit(first).hostname,
        ):
            raise InputError(f"page {number} of Azure's retail prices links to another host: {link[:200]}")
    raise InputError(f"Azure's retail prices did not end after {_MOST_PAGES} pages")


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.headers.get("Retry-After", "") if isinstance(error, HTTPError) else ""
    return min(_LONGEST_WAIT, int(asked) if asked.isdecimal() else 2.0**state.attempt_number)


@tenacity.retry(
    retry=tenacity.retry_if_exception(
        lambda error: getattr(error, "code", None) in (429, 500, 502, 503, 504)
    ),
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    wait=_wait,
    reraise=True,
)
def _get(url: str) -> bytes:
    with urlopen(url, timeout=60) as response:
        return bytes(response.read())
