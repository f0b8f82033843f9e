"""Each call shows one sample of a group. Its tier and price do not follow the luck of that draw."""

from decimal import Decimal

import msgspec
import pytest

from expander.core.config.price_list import read_price_list
from expander.core.decide.answer import answer
from expander.core.formats.inputs import Inputs, StoredInputs, inputs_of, stored_inputs
from expander.core.formats.state import read_state, state_data
from expander.core.holds.changes import after_prices
from expander.core.holds.view import build_view
from expander.core.memory.state import State
from tests.support import messages
from tests.support.deciding import Replica

TYPE, CAPACITY = "node.kubernetes.io/instance-type", "eks.amazonaws.com/capacityType"
SPOT_FIRST = "version: 1\nclasses: {spot: {capacityType: spot}}\ntiers: [spot]"


def sample(instance_type="m6i.large", capacity="ON_DEMAND", *, is_real=True, cpu="2"):
    node = messages.node(labels={TYPE: instance_type} | ({CAPACITY: capacity} if capacity else {}), cpu=cpu)
    return messages.real_node(f"{instance_type}-{capacity}", node) if is_real else node


class Cluster(Replica):
    def __init__(self, policy):
        super().__init__(policy, groups=("mixed", "plain"))
        self.sees()

    def grows(self, shown):
        """A call with this sample, and its scale-up. A replay and a restart must come to the same."""
        self.now += 1
        nodes = {"mixed": shown, "plain": sample("c6i.large")}
        decided = self.answers(["mixed", "plain"], nodes=nodes)
        record = msgspec.json.encode(stored_inputs(Inputs(decided.call, decided.decided_on)))
        call, memory = inputs_of(msgspec.json.decode(record, type=StoredInputs))
        replayed = answer(build_view(memory, self.policy, call.now), call)
        assert replayed.decision.groups == decided.decision.groups
        self.resizes(decided.decision.groups[0], target=1, ready=1)
        stored = read_state(state_data(State(self.view.memory)))
        assert stored.memory.templates == self.view.memory.trusted
        return list(decided.decision.groups)


def test_a_group_with_both_kinds_is_spot_until_it_has_shown_no_spot_node_for_a_day():
    cluster = Cluster(SPOT_FIRST)
    for capacity in ("SPOT", "ON_DEMAND", "ON_DEMAND", "SPOT", "ON_DEMAND"):
        cluster.now += 20 * 3600 * (capacity == "SPOT")
        cluster.sees()
        assert cluster.grows(sample(capacity=capacity)) == ["mixed"]
    cluster.now += 24 * 3600
    cluster.sees()
    assert cluster.grows(sample()) == ["mixed", "plain"]


def test_a_spot_group_stays_spot_when_it_is_empty_and_its_template_lacks_the_label():
    cluster = Cluster(SPOT_FIRST)
    cluster.grows(sample(capacity=None, is_real=False))
    cluster.grows(sample(capacity="SPOT"))
    for _ in range(3):
        cluster.now += 24 * 3600
        cluster.sees()
        assert cluster.grows(sample(capacity=None, is_real=False)) == ["mixed"]
    assert cluster.view.ranking.nodes["mixed"].variants == ()


def test_a_template_that_is_edited_counts_at_once():
    cluster = Cluster(SPOT_FIRST)
    assert cluster.grows(sample(capacity="SPOT", is_real=False)) == ["mixed"]
    assert cluster.grows(sample(is_real=False)) == ["mixed", "plain"]


def test_a_selector_matches_any_of_the_types():
    cluster = Cluster(f"version: 1\nclasses: {{intel: {{labels: {TYPE}=m6i.large}}}}\ntiers: [intel]")
    assert [cluster.grows(sample(each)) for each in ("m6i.large", "m6a.large", "m5.large")] == [["mixed"]] * 3


@pytest.mark.parametrize("is_live", [True, False])
def test_its_price_is_the_mean_of_the_priced_types_of_its_size(is_live):
    hourly = {"m6i.large": "0.10", "m6a.large": "0.08", "c6i.large": "0.11", "m6i.2xlarge": "0.40"}
    prices = "".join(f"- {{labels: {TYPE}={name}, hourly: {price}}}\n" for name, price in hourly.items())
    cluster = Cluster("version: 1\ntieBreakers: [cheapest]\n" + ("" if is_live else f"prices:\n{prices}"))
    if is_live:
        cluster.view = after_prices(cluster.view, read_price_list({"prices": prices}), cluster.now)
    for instance_type in ("m6i.large", "m6a.large", "m7-unpriced.large", "m6i.large"):
        assert cluster.grows(sample(instance_type)) == ["mixed"]
    assert cluster.view.ranking.hourly_price("mixed") == Decimal("0.09")
    cluster.grows(sample("m6i.2xlarge", cpu="8"))
    assert cluster.view.ranking.hourly_price("mixed") == Decimal("0.40")
