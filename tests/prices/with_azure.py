"""`prices --cloud azure` against replies in the documented form, and as the chart's CronJob runs it."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from expander.core.config.price_list import read_price_list
from expander.core.formats.state import state_data
from expander.core.memory.memory import Memory
from expander.core.memory.state import State
from expander.core.memory.templates import Template
from expander.core.model.request import Node
from tests.chart.release import Release
from tests.prices.cloud import answering
from tests.support.cluster import ApiError
from tests.support.waiting import wait_until

SIZE = "Standard_D4s_v5"
EXPECTED = [
    {"labels": f"node.kubernetes.io/instance-type={SIZE}", "capacityType": "on-demand", "hourly": 0.192},
    {"labels": f"node.kubernetes.io/instance-type={SIZE}", "capacityType": "spot", "hourly": 0.0351},
]


def item(price, kind="", product="", since="2024-01-01", size=SIZE):
    return {
        "armSkuName": size,
        "productName": f"Virtual Machines Dsv5 Series{product}",
        "skuName": f"{size}{kind}",
        "meterName": f"D4s v5{kind}",
        "retailPrice": price,
        "effectiveStartDate": f"{since}T00:00:00Z",
        "unitOfMeasure": "1 Hour",
    }


class Retail:
    def __init__(self):
        self.pages = [
            [item(0.01, product=" Windows"), item(0.02, " Low Priority"), item(0.192), item(9, size="Other")],
            [
                item(0.0351, " Spot", since="2025-06-01"),
                item(0.02, " Spot"),
                item(0.376, product=" Win", since="2025-09-01"),
                item(0.01, " Spot", since="2999-01-01"),
            ],
        ]
        self.faults, self.url, self.regions = {}, "", ["eastus"]

    def __call__(self, path, _):
        query = parse_qs(urlsplit(path).query)
        at, asked = int(query.get("$skip", [0])[0]), query["$filter"][0]
        if self.faults.get(at):
            return self.faults[at].pop()
        is_ours = (
            any(f"armRegionName eq '{each}'" in asked for each in self.regions)
            and "priceType eq 'Consumption'" in asked
        )
        link = f"{self.url}/?$filter={asked}&$skip={at + 1}" if self.pages[at + 1 :] else None
        return 200, {}, json.dumps({"Items": self.pages[at] if is_ours else [], "NextPageLink": link})


@pytest.fixture
def retail():
    with answering(retail := Retail()) as retail.url:
        yield retail


def fetch(run, retail, size=SIZE):
    return run(
        "prices", "--cloud=azure", "--region=EastUS", f"--instance-types={size}", f"--azure-url={retail.url}"
    )


def test_a_size_gets_the_linux_prices_in_force_though_azure_throttles(run, retail):
    retail.faults[1] = [(429, {"Retry-After": 0}, "")]
    assert yaml.safe_load(fetch(run, retail).stdout) == EXPECTED
    assert f"type={SIZE.lower()}" in fetch(run, retail, SIZE.lower()).stdout


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ([(429, {"Retry-After": 0}, "")] * 6, "429"),
        ([(200, {}, "<html>")], "malformed"),
        ([(200, {"Content-Length": 99}, "{")], "IncompleteRead"),
        ([(200, {}, '{"Items": [], "NextPageLink": "file:///x"}')], "another host"),
    ],
)
def test_a_later_page_that_fails_prints_nothing(run, retail, faults, words):
    retail.faults[1] = faults
    result = fetch(run, retail)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "page 2 of Azure's retail prices" in result.stderr and words in result.stderr


def test_the_cronjob_takes_its_types_from_the_state_and_writes_only_a_whole_list(cluster, run, retail):
    release = Release(cluster)
    release.install({"prices": {"cloud": "azure"}})
    pod = release.get("cronjob")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    account, maps = pod["serviceAccountName"], f"/api/v1/namespaces/{release.namespace}/configmaps"
    cluster.api(
        "POST",
        f"/api/v1/namespaces/{release.namespace}/pods?dryRun=All",
        {"metadata": {"name": "x"}, "spec": pod},
    )
    kubeconfig = cluster.service_account_kubeconfig(release.namespace, account)

    def job():
        return run(*pod["containers"][0]["args"], f"--kubeconfig={kubeconfig}", f"--azure-url={retail.url}")

    def stored():
        return cluster.api("GET", f"{maps}/priority-expander-prices")["data"]

    wait_until(lambda: "the state names no region" in job().stderr, "its rights", interval=0.2)
    node = Node(labels={"node.kubernetes.io/instance-type": SIZE, "topology.kubernetes.io/zone": "eastus-1"})
    state = state_data(State(Memory(templates={"spot": Template(1, node)})))
    cluster.api("PATCH", f"{maps}/priority-expander-state", {"data": state})
    assert job().stdout == "Wrote 2 prices to ConfigMap priority-expander-prices.\n"
    good = stored()
    assert yaml.safe_load(good["prices"]) == EXPECTED

    west = Node(
        labels={**node.labels, "topology.kubernetes.io/zone": "0", "topology.kubernetes.io/region": "westus2"}
    )
    state = State(Memory(templates={"spot": Template(1, node), "west": Template(1, west)}))
    cluster.api("PATCH", f"{maps}/priority-expander-state", {"data": state_data(state)})
    retail.regions = ["eastus", "westus2"]
    assert job().exit_code == 0
    cluster.api("PATCH", f"{maps}/priority-expander-prices", {"data": {"fetchedAt": "2026-01-01T00:00:00Z"}})
    retail.regions, retail.pages[0][2] = ["westus2"], item(0.25)
    result, good = job(), stored()
    assert (result.exit_code, "last good prices stay for eastus" in result.stderr) == (1, True)
    assert [str(read_price_list(good).hourly("group", each)) for each in (node, west)] == ["0.192", "0.25"]
    assert good["fetchedAt"] == "2026-01-01T00:00:00Z"

    retail.pages.pop()
    result = job()
    assert (
        result.exit_code == 1 and "incomplete" in result.stderr and "last good prices stay" in result.stderr
    )
    release.install({"prices": {"cloud": "azure"}, "shadow": True})
    assert stored() == good
    with pytest.raises(ApiError, match="403"):
        cluster.api(
            "PATCH",
            f"{maps}/priority-expander-state",
            {"data": {}},
            token=cluster.token(release.namespace, account),
        )
