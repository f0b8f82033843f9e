"""`prices --cloud aws`, against moto for EC2, and against replies in the documented form."""

import json
import sys
from decimal import Decimal
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
from moto.server import ThreadedMotoServer

from expander.cli.cluster import Cluster
from expander.core.config.price_list import read_price_list
from expander.core.memory.memory import Memory
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.request import Node, Variant
from tests.prices.cloud import answering

TYPE, ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
USUAL = {
    "regionCode": "eu-west-1",
    "operatingSystem": "Linux",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "tenancy": "Shared",
    "productFamily": "Compute Instance",
}
CATALOGUE = [
    ("m5.large", "0.0010", {"operatingSystem": "Windows"}),
    ("m5.large", "0.0020", {"preInstalledSw": "SQL Web"}),
    ("m5.large", "0.0030", {"capacitystatus": "AllocatedCapacityReservation"}),
    ("m5.large", "0.0040", {"tenancy": "Dedicated"}),
    ("m5.large", "0.0050", {"regionCode": "us-east-1"}),
    ("c5.large", "0.0070", {"regionCode": "us-east-1"}),
    ("m5.large", "0.0060", {"marketoption": "CapacityBlock"}),
    ("c5.large", "0.0960000000", {}),
    ("m5.large", "0.1070000000", {}),
    ("m5.metal", "5.1360000000", {"tenancy": "Dedicated", "productFamily": "Compute Instance (bare metal)"}),
    ("c5.metal", "5.0690000000", {"tenancy": "Dedicated", "productFamily": "Compute Instance (bare metal)"}),
    ("c5.metal", "4.6080000000", {"productFamily": "Compute Instance (bare metal)"}),
]
SPOT_PAGES = [[("a", "0.040", "02"), ("a", "0.090", "01")], [("b", "0.035", "01")]]


def get_products(_, body):
    """One product on each page."""
    asked = json.loads(body)
    wanted = {each["Field"]: each["Value"] for each in asked["Filters"]}
    found = [(name, price) for name, price, more in CATALOGUE if wanted.items() <= (USUAL | more).items()]
    at = int(asked.get("NextToken", 0))
    if not found:
        return 200, {}, '{"PriceList": []}'
    name, price = found[at]
    terms = {
        "OnDemand": {"A.B": {"priceDimensions": {"A.B.C": {"unit": "Hrs", "pricePerUnit": {"USD": price}}}}}
    }
    page = {"PriceList": [json.dumps({"product": {"attributes": {"instanceType": name}}, "terms": terms})]}
    return 200, {}, json.dumps(page | ({"NextToken": str(at + 1)} if found[at + 1 :] else {}))


def spot_history(_, body):
    at = int(parse_qs(body).get("NextToken", [0])[0])
    items = "".join(
        f"<item><instanceType>m5.large</instanceType><spotPrice>{price}</spotPrice><availabilityZone>eu-west-1{zone}"
        f"</availabilityZone><timestamp>2026-01-{day}T00:00:00Z</timestamp></item>"
        for zone, price, day in SPOT_PAGES[at]
    )
    token = at + 1 if SPOT_PAGES[at + 1 :] else ""
    body = f"<spotPriceHistorySet>{items}</spotPriceHistorySet><nextToken>{token}</nextToken>"
    return 200, {}, f"<DescribeSpotPriceHistoryResponse>{body}</DescribeSpotPriceHistoryResponse>"


@pytest.fixture
def fetch(run):
    def fetch(pricing=get_products, ec2=spot_history, types="m5.large,m5.metal", ec2_url=None, flags=None):
        with answering(pricing) as pricing_url, answering(ec2) as url:
            env = {
                "AWS_ENDPOINT_URL_PRICING": pricing_url,
                "AWS_ENDPOINT_URL_EC2": ec2_url or url,
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_ACCESS_KEY_ID": "test",
                "AWS_SECRET_ACCESS_KEY": "test",
            }
            flags = flags or ["--region=eu-west-1", f"--instance-types={types}"]
            return run("prices", "--cloud=aws", *flags, env=env)

    return fetch


def price(text, kind="m5.large", zone="a", capacity="ON_DEMAND"):
    labels = {
        "node.kubernetes.io/instance-type": kind,
        "topology.kubernetes.io/zone": f"eu-west-1{zone}",
        "eks.amazonaws.com/capacityType": capacity,
    }
    return read_price_list({"prices": text}).hourly("group", Node(labels=labels))


def test_each_type_gets_one_price_and_spot_the_latest_of_each_zone(fetch):
    result = fetch()
    assert (result.exit_code, result.stderr) == (0, "warning: there is no spot price for m5.metal.\n")
    on_demand = [price(result.stdout, kind) for kind in ("m5.large", "m5.metal", "c5.large")]
    assert on_demand == [Decimal("0.107"), Decimal("5.136"), None]
    spot = [price(result.stdout, zone=zone, capacity="SPOT") for zone in "abc"]
    assert spot == [Decimal("0.04"), Decimal("0.035"), Decimal("0.04")]


def test_a_metal_type_has_its_shared_price(fetch):
    assert price(fetch(types="c5.metal").stdout, "c5.metal") == Decimal("4.608")


@pytest.mark.parametrize("zone", ["eu-west-1-dub-1a", "eu-west-1-wl1-dub-wlz-1"])
def test_a_local_zone_and_every_type_of_a_mixed_group_are_priced(fetch, monkeypatch, zone):
    def node(kind, zone, **more):
        """The autoscaler makes a template's region by cutting one letter off its zone."""
        return Node(labels={TYPE: kind, ZONE: zone, "topology.kubernetes.io/region": zone[:-1]}, **more)

    mixed = tuple(Variant(kind, "us-east-1a", 2, "") for kind in ("m5.large", "c5.large"))
    nodes = {"edge": node("c5.large", zone), "mixed": node("m5.large", "us-east-1a", variants=mixed)}
    state = State(Memory(templates={name: Template(1, each) for name, each in nodes.items()}))
    monkeypatch.setattr(Cluster, "stored", lambda _: SimpleNamespace(state=state))
    result = fetch(ec2=lambda *_: (200, {}, "<R><spotPriceHistorySet/></R>"), flags=["--namespace=x"])
    assert result.exit_code == 0, result.stderr
    listed = read_price_list({"prices": result.stdout})
    assert [listed.hourly(*each) for each in nodes.items()] == [Decimal("0.096"), Decimal("0.006")]


def test_motos_ec2_is_understood(fetch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        result = fetch(types="m5.large", ec2_url="http://{}:{}".format(*server.get_host_and_port()))
    finally:
        server.stop()
    assert result.exit_code == 0, result.stderr
    assert 0 < price(result.stdout, capacity="SPOT") < price(result.stdout)


def test_throttling_is_waited_out(fetch):
    refusals = [(400, {}, '{"__type": "ThrottlingException", "Message": "Rate exceeded"}')]
    assert fetch(pricing=lambda *asked: refusals.pop() if refusals else get_products(*asked)).exit_code == 0
    assert not refusals


def test_a_failure_on_a_later_page_prints_nothing_and_names_the_cause(fetch):
    denied = "<Response><Errors><Error><Code>UnauthorizedOperation</Code><Message>no</Message></Error></Errors></Response>"
    result = fetch(
        ec2=lambda path, body: (403, {}, denied) if "NextToken" in body else spot_history(path, body)
    )
    assert (result.exit_code, result.stdout) == (1, "")
    assert "ec2:DescribeSpotPriceHistory failed for eu-west-1" in result.stderr
    assert "UnauthorizedOperation" in result.stderr


def test_a_reply_in_another_form_and_a_type_that_does_not_exist_are_named(fetch):
    assert "not in the documented form" in fetch(pricing=lambda *_: (200, {}, '{"PriceList": ["{}"]}')).stderr
    assert "aws has no price for m5.larg in eu-west-1" in fetch(types="m5.larg").stderr


def test_without_the_extra_it_says_how_to_get_it(fetch, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    assert "priority-expander[aws]" in fetch().stderr
