"""The node cache against a plain model of the cluster, with events repeated, delayed and lost."""

from itertools import count

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from expander.core.cluster.node_cache import NodeCache, Sighting
from expander.core.cluster.reclaims import Pool
from expander.core.model.request import Node, Taint

INDEXES = {"rack": lambda node: [node.labels["rack"]], "letters": lambda node: list(node.labels["rack"])}
RACKS = ["", "a", "b", "ab"]
names = st.sampled_from(["x", "y", "z"])


class Cluster(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cache = NodeCache(INDEXES)
        self.versions = count(1)
        self.nodes = {}
        self.events = []
        self.known = {}  # by name: the highest version that the cache was told, and the node then

    @rule(name=names, rack=st.sampled_from(RACKS))
    def create_or_update(self, name, rack):
        version = next(self.versions)
        uid = self.nodes[name].uid if name in self.nodes else f"uid-{version}"
        self.nodes[name] = Sighting(Node(name, {"rack": rack}), uid, version)
        self.events.append((self.nodes[name], False))

    @rule(name=names)
    def delete(self, name):
        if name in self.nodes:
            self.events.append((self.nodes.pop(name)._replace(version=next(self.versions)), True))

    @precondition(lambda self: self.events)
    @rule(data=st.data())
    def deliver_any_event(self, data):
        sighting, is_delete = data.draw(st.sampled_from(self.events))
        (self.cache.deleted if is_delete else self.cache.changed)(sighting, 0)
        if sighting.version > self.known.get(sighting.node.name, (0,))[0]:
            self.known[sighting.node.name] = sighting.version, None if is_delete else sighting.node

    @rule()
    def list_again(self):
        version = next(self.versions)
        self.cache.listed(self.nodes.values(), version, 0)
        self.known = {
            name: (version, self.nodes[name].node if name in self.nodes else None) for name in "xyz"
        }

    @invariant()
    def cache_and_indexes_match_the_model(self):
        def by_name(nodes):
            return sorted(nodes, key=lambda node: node.name)

        view = self.cache.view(0)
        expected = by_name(node for _, node in self.known.values() if node)
        assert by_name(view.all()) == expected
        for index, keys_of in INDEXES.items():
            for key in RACKS:
                assert by_name(view.by_index(index, key)) == [
                    node for node in expected if key in keys_of(node)
                ]


TestCluster = Cluster.TestCase

POOL = {"node.kubernetes.io/instance-type": "m5", "topology.kubernetes.io/zone": "a"}


def sighting(version, lifecycle="spot", taint=None, uid="first"):
    return Sighting(
        Node("n", POOL | {"lifecycle": lifecycle}, (Taint(taint),) if taint else ()), uid, version
    )


@pytest.mark.parametrize(
    ("lifecycle", "taint", "once_tainted", "once_gone"),
    [
        ("spot", None, 0, 1),
        ("normal", None, 0, 0),
        ("spot", "ToBeDeletedByClusterAutoscaler", 0, 0),
        ("spot", "DeletionCandidateOfClusterAutoscaler", 0, 1),
        ("spot", "aws-node-termination-handler/spot-itn", 1, 1),
        ("normal", "cloud.google.com/impending-node-termination", 1, 1),
        ("spot", "aks-node-termination-handler/preempt", 1, 1),
        ("normal", "aws-node-termination-handler/scheduled-maintenance", 0, 0),
    ],
)
@pytest.mark.parametrize("ending", ["event", "list", "re-create"])
def test_what_counts_as_reclaimed_counts_once_and_for_an_hour(
    lifecycle, taint, once_tainted, once_gone, ending
):
    cache = NodeCache({})

    def losses(now):
        return cache.view(now).reclaimed(now).get(Pool("m5", "a"), 0)

    cache.listed([sighting(1, lifecycle)], 1, 0)
    cache.changed(sighting(2, lifecycle, taint), 0)
    assert losses(0) == once_tainted
    if ending == "event":
        cache.deleted(sighting(3, lifecycle, taint), 0)
    elif ending == "list":
        cache.listed([], 3, 0)
    else:
        cache.changed(sighting(4, uid="second"), 0)
    assert (losses(3599), losses(3600)) == (once_gone, 0)
