"""Which clouds have prices, and which groups get them."""

import json
from decimal import Decimal

import pytest

from expander.core.config.price_list import read_price_list
from expander.core.model.request import Node, Taint
from expander.core.policy.ranking import Ranking
from expander.prices.clouds import CLOUDS
from tests.support import ROOT
from tests.support.deciding import policy_of

PRICES = "- {capacityType: on-demand, hourly: 0.4}\n- {capacityType: spot, hourly: 0.1}\n"
AKS_TAINT = Taint("kubernetes.azure.com/scalesetpriority", "spot", "NoSchedule")


def test_the_chart_and_the_command_take_the_same_clouds_and_no_other(run):
    schema = json.loads((ROOT / "charts/priority-expander/values.schema.json").read_text())
    assert sorted(schema["properties"]["prices"]["properties"]["cloud"]["enum"]) == ["", *CLOUDS]
    result = run("prices", "--cloud=gce", "--region=r", "--instance-types=t")
    assert (result.exit_code, "'aws', 'azure'" in result.stderr) == (2, True)


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize(
    ("group", "node", "hourly"),
    [
        ("aks-spotpool-1-vmss", Node(), None),
        ("aks-batch-1-vmss", Node(taints=(AKS_TAINT,)), None),
        ("cheap-1", Node(), None),
        ("workers-spot", Node(labels={"capacity-type": "spot"}), "0.1"),
        ("spotify-workers", Node(labels={"capacity-type": "on-demand"}), "0.4"),
        ("workers-non-spot", Node(), "0.4"),
        ("projects/hotspot/instanceGroups/workers", Node(), "0.4"),
    ],
)
def test_a_group_that_may_be_spot_never_has_the_on_demand_price(group, node, hourly, is_live):
    policy = "version: 1\nclasses: {spot: {name: ^cheap-}}\ntiers: [spot]\n"
    policy += "" if is_live else f"prices:\n{PRICES}"
    live = read_price_list({"prices": PRICES} if is_live else {})
    assert Ranking(policy_of(policy), {group: node}, live_prices=live).hourly_price(group) == (
        hourly and Decimal(hourly)
    )
