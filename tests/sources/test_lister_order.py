"""The state is heard of first, whichever watch is the quickest."""

import pytest

from expander.core.model.snapshot import Snapshot
from expander.sources.lister import Lister


@pytest.mark.parametrize("state_arrives", [True, False])
def test_nobody_hears_anything_before_the_first_read_and_then_all_do_in_order(state_arrives):
    heard = []
    lister = Lister(dict.fromkeys(("state", "config", "status"), heard.append))
    state, config, status = Snapshot("state", "4"), Snapshot("config", "3"), Snapshot("status", "1")
    for snapshot in (status, Snapshot("config", "2"), config, *[state] * state_arrives):
        lister.observe(snapshot.name, snapshot, int(snapshot.revision))
    assert heard == []

    lister.start_telling()
    lister.observe("state", state, 5)
    assert heard == ([state, config, status] if state_arrives else [config, status, state])
