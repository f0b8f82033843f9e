"""Lazy validation, and the lister that feeds it."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

from expander.core.cluster.status import Status
from expander.core.model.request import Request
from expander.core.model.snapshot import Snapshot
from expander.service import expander as service
from expander.sources.lister import Lister
from tests.support.deciding import group
from tests.support.files import SPOT_FIRST

OFFER = Request.of_groups(["spot", "od"])


class Harness(service.Expander):
    def __init__(self, **options):
        self.parsed, self.announced = [], []
        self._numbers = count(1)
        ticks = count(1000)
        super().__init__(on_validated=self.announced.append, clock=lambda: next(ticks), **options)

    def validate(self, snapshot):
        self.parsed.append(snapshot.revision)
        return super().validate(snapshot)

    def edit(self, priorities, uid="first", **data):
        self.config_changed(
            Snapshot("name", str(next(self._numbers)), uid, {"priorities": priorities, **data})
        )

    def ask(self):
        answer = self.answer(OFFER, "grpc")
        return list(answer.decision.groups), answer.decision.outcome, answer.in_force.active_revision


def test_a_revision_is_validated_once_and_only_when_a_call_needs_it():
    expander = Harness()
    expander.edit("1: [od]")
    expander.edit("1: [spot]\n" + "".join(f"{n}: [x{n}]\n" for n in range(2, 500)))
    assert (expander.parsed, expander.config_state().state) == ([], "unchecked")
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda _: expander.ask(), range(32))) == [(["spot"], "matched", "2")] * 32
    assert (expander.parsed, len(expander.announced)) == (["2"], 1)


def test_eager():
    expander = Harness(eager=True)
    expander.edit("(")
    assert expander.config_state().state == "invalid"


def test_the_newest_valid_revision_outlives_any_number_of_unseen_invalid_ones():
    expander = Harness()
    expander.edit("1: [od]")
    expander.edit("1: [spot]")
    for _ in range(200):
        expander.edit("1: ['(']")
    assert expander.ask() == (["spot"], "matched", "2")
    assert len(expander.parsed) == len(set(expander.parsed))


def test_a_broken_policy_falls_back_on_its_priorities_only_if_nothing_was_valid():
    expander = Harness()
    expander.edit("1: [spot]", policy="nope")
    assert expander.ask() == (["spot"], "matched", "1")
    expander.edit("1: [od]")
    expander.edit("1: [spot]", policy="nope")
    assert expander.ask() == (["od"], "matched", "2")


def test_on_invalid_pass():
    expander = Harness(keep_last_valid=False)
    expander.edit("1: [od]")
    expander.ask()
    expander.edit("1: [spot]", policy="nope")
    assert expander.ask() == (["spot", "od"], "invalid-config", None)


def test_a_delete_forgets_the_past_even_if_it_was_missed():
    expander = Harness()
    expander.edit("1: [od]")
    expander.ask()
    expander.edit("(", uid="second")
    assert expander.ask() == (["spot", "od"], "invalid-config", None)
    expander.config_changed(None)
    assert expander.ask() == (["spot", "od"], "no-config", None)


def test_only_an_edit_of_the_failover_section_clears_holds():
    expander = Harness()
    expander.status_changed(Status({"spot": group("Backoff")}))
    for policy, chosen in [("{}", "od"), ("{for: 30m}\ntieBreakers: [random]", "od"), ("{for: 1h}", "spot")]:
        expander.edit(SPOT_FIRST, policy=f"version: 1\nfailover: {policy}")
        assert expander.ask()[0] == [chosen]


def test_an_edit_clears_holds_on_a_replica_that_has_served_no_call():
    expander = Harness()
    expander.edit(SPOT_FIRST, policy="version: 1\nfailover: {}")
    expander.status_changed(Status({"spot": group("Backoff")}))
    expander.edit(SPOT_FIRST, policy="version: 1\nfailover: {for: 1h}")
    expander.edit(SPOT_FIRST + "# note", policy="version: 1\nfailover: {for: 1h}")
    assert expander.ask()[0] == ["spot"]


def test_a_bug_in_deciding_passes_all_options(monkeypatch):
    expander = Harness()
    expander.edit("1: [od]")
    monkeypatch.setattr(service, "answer", lambda *_: 1 / 0)
    assert expander.ask() == (["spot", "od"], "error", "1")


def test_the_lister_never_goes_back():
    told = []
    lister = Lister({"name": lambda snapshot: told.append(snapshot and snapshot.revision)})
    lister.start_telling()
    for revision, version in [("9", 9), ("10", 10), ("9", 9), ("10", 15), (None, 20), ("12", 12), ("21", 21)]:
        lister.observe("name", revision and Snapshot("name", revision), version)
    assert told == ["9", "10", None, "21"]
