"""Whether the live prices are there, fresh, and cover the groups."""

import time

import pytest

from expander.core.model.request import Variant
from expander.core.syntax.durations import time_text

PRICES = "- {labels: pool=a, hourly: 1}"


@pytest.mark.parametrize(
    ("prices", "days_old", "pool", "expected"),
    [
        (PRICES, 1, "a", []),
        (PRICES, 3, "a", ["prices warning ... are 72h old"]),
        (PRICES, 0, "b", ["prices warning ... no price for general-a"]),
        ("- {hourly: cheap}", 0, "a", ["prices error ... at line 1"]),
        ("- {hourly: 1e99}", 0, "a", ["prices error ... at most"]),
        (
            "- {capacityType: on-demand, hourly: 1}",
            0,
            "a",
            ["prices warning ... spot-a: each looks like spot"],
        ),
        (None, 0, "a", ["prices warning ... has no prices yet"]),
    ],
)
def test_live_prices(patient, prices, days_old, pool, expected):
    patient.put_ours("--prices-configmap=prices")
    patient.put_labels({"spot-a" if pool == "a" else "general-a": {"pool": pool}})
    data = {"prices": prices, "fetchedAt": time_text(time.time() - days_old * 86400 - 60)} if prices else {}
    patient.put_data("prices", **data)
    patient.expect(*expected)


def test_cheapest_without_any(patient):
    patient.configure("tieBreakers: [cheapest]")
    patient.expect("prices warning ... cheapest does nothing")


def test_a_group_with_both_spot_and_on_demand_nodes(patient):
    variants = (Variant("m5.large", "a", 2, "lifecycle=spot"), Variant("m5.large", "a", 2, "", 1))
    patient.put_labels({"spot-a": {"lifecycle": "spot"}}, variants)
    patient.expect("mixed-groups warning ... both spot and on-demand nodes: spot-a")


def test_the_policys_own_on_demand_price_is_not_for_an_unlabelled_spot_group(patient):
    patient.configure("prices: [{capacityType: on-demand, hourly: 1}]")
    patient.put_labels({"spot-a": {}})
    patient.expect("prices warning ... spot-a: each looks like spot")
