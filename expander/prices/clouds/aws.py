"""On-demand prices from the Price List API, and spot prices by zone from EC2. All are for Linux."""

import json
import re
from collections.abc import Collection
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from expander.core.syntax.problems import InputError
from expander.prices.quotes import Quote

REGION = re.compile(r"[a-z]+(?:-[a-z]+)+-[0-9]+")  # so a Local Zone or Wavelength Zone has its parent
# Without all of these, a type has many prices: for licences, reservations and other tenancies.
_FILTERS = {
    "operatingSystem": "Linux",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}
# The first that has a type counts. Some metal types are only listed as dedicated.
_TENANCIES = (
    ("Compute Instance", "Shared"),
    ("Compute Instance (bare metal)", "Shared"),
    ("Compute Instance (bare metal)", "Dedicated"),
)
_SERVED_FROM = {"ap": "ap-south-1", "cn": "cn-northwest-1", "eu": "eu-central-1"}
_ATTEMPTS = 6


def fetch(region: str, instance_types: Collection[str], url: str | None) -> list[Quote]:
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise InputError(
            "--cloud aws needs boto3. Install it with: pip install 'priority-expander[aws]'"
        ) from None

    config = Config(retries={"mode": "standard", "total_max_attempts": _ATTEMPTS}, connect_timeout=10)
    served_from, doing = _SERVED_FROM.get(region.partition("-")[0], "us-east-1"), "pricing:GetProducts"
    try:
        quotes = _on_demand(boto3.client("pricing", served_from, endpoint_url=url, config=config), region)
        doing = "ec2:DescribeSpotPriceHistory"
        quotes += _spot(boto3.client("ec2", region, config=config), region)
    except (BotoCoreError, ClientError) as error:
        raise InputError(f"{doing} failed for {region}: {error}") from None
    except (KeyError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"the reply to {doing} for {region} is not in the documented form: {error!r}"
        ) from None
    return [each for each in quotes if each.instance_type in instance_types]


def _on_demand(pricing: Any, region: str) -> list[Quote]:
    prices: dict[str, Decimal] = {}
    for family, tenancy in _TENANCIES:
        terms = _FILTERS | {"regionCode": region, "productFamily": family, "tenancy": tenancy}
        filters = [{"Type": "TERM_MATCH", "Field": field, "Value": value} for field, value in terms.items()]
        lowest: dict[str, Decimal] = {}
        for page in pricing.get_paginator("get_products").paginate(ServiceCode="AmazonEC2", Filters=filters):
            for product in map(json.loads, page["PriceList"]):
                name = product["product"]["attributes"]["instanceType"]
                for term in product["terms"].get("OnDemand", {}).values():
                    for each in term["priceDimensions"].values():
                        hourly = Decimal(each["pricePerUnit"]["CNY" if region.startswith("cn-") else "USD"])
                        if hourly > 0:  # 0 is for a host that is billed in its place
                            lowest[name] = min(hourly, lowest.get(name, hourly))
        prices = lowest | prices
    return [Quote(region, name, "on-demand", hourly) for name, hourly in prices.items()]


def _spot(ec2: Any, region: str) -> list[Quote]:
    """Asked from now on, the history has the price in force. It may have an older one too."""
    products = ["Linux/UNIX", "Linux/UNIX (Amazon VPC)"]
    pages = ec2.get_paginator("describe_spot_price_history").paginate(
        ProductDescriptions=products, StartTime=datetime.now(UTC)
    )
    history = sorted(
        (each for page in pages for each in page["SpotPriceHistory"]), key=lambda e: e["Timestamp"]
    )
    latest = {
        (each["InstanceType"], each["AvailabilityZone"]): Decimal(each["SpotPrice"]) for each in history
    }
    return [
        Quote(region, name, "spot", hourly, zone) for (name, zone), hourly in latest.items() if hourly > 0
    ]
