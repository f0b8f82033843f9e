"""What is said when holds begin and end."""

from expander.core.cluster.status import Status
from expander.core.model.snapshot import Snapshot
from expander.observe.events.of_holds import HoldEvents
from expander.service.expander import Expander
from tests.support.deciding import group

NAMES = [f"spot-{number:03}" for number in range(900)]


def test_groups_that_fail_or_recover_together_share_one_event():
    now, events = 1_000_000.0, []
    expander = Expander(clock=lambda: now)
    data = {"priorities": "50: [spot]", "policy": "version: 1\nfailover: {}"}
    expander.config_changed(Snapshot("name", "1", data=data))
    observer = HoldEvents(expander, events.append)
    for after, failing in ((0, []), (10, NAMES[:720]), (10, []), (3600, [])):
        now += after
        groups = dict.fromkeys(NAMES, group()) | dict.fromkeys(failing, group("Backoff", error="sold out"))
        expander.status_changed(Status(groups, now))
        observer.tick()

    assert [(each.reason, each.message[:5]) for each in events] == [
        (reason, kind) for reason in ("NodeGroupFailover", "NodeGroupRestored") for kind in ("Class", "Group")
    ]
    for event in events[1::2]:
        assert '"spot-000"' in event.message and "717 more" in event.message
    assert "sold out" in events[1].message
