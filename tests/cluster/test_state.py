"""The state ConfigMap on a real API server, with the chart's own rights."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.installation import CONFIGMAP, STATUS_CONFIGMAP
from tests.cluster.sharing import ON_DEMAND, REQUEST, SPOT, Sharing, is_state_write, sold_out, would_choose
from tests.support import messages
from tests.support.cluster import ApiError
from tests.support.proxy import Hang, Hold, Refuse
from tests.support.status import Group
from tests.support.waiting import wait_for_value, wait_until


@pytest.fixture
def sharing(installation):
    return Sharing(installation)


def warnings_about_the_state(server):
    return [line for line in server.log().splitlines() if "WARNING the state ConfigMap" in line]


def wait_for_errors(sharing, server, reason, count=3):
    sharing.loop_until(lambda: server.metric("state_errors_total", reason=reason) >= count, reason)


def test_the_role_may_write_the_state_and_nothing_else(sharing, installation, cluster):
    def may(method, name):
        body = {"metadata": {"name": name or "new"}}
        try:
            cluster.api(method, f"{installation.configmaps}/{name}", body, token=installation.token())
        except ApiError as error:
            assert error.status == 403
            return False
        return True

    assert not any(may(method, sharing.name) for method in ("PUT", "DELETE"))
    assert not may("POST", "")
    token = f"--token={installation.token()}"
    answers = [
        installation.kubectl("auth", "can-i", "patch", f"configmap/{name}", token, check=False).strip()
        for name in (sharing.name, CONFIGMAP, STATUS_CONFIGMAP)
    ]
    assert answers == ["yes", "no", "no"]


@pytest.mark.parametrize("flags", [(), ("--shadow",)], ids=["acting", "shadow"])
def test_restarting_every_replica_costs_no_failed_attempt(sharing, installation, flags):
    sharing.proxy.inject(Refuse(500), is_state_write)
    old = sharing.serve(*flags)
    old.best_options(REQUEST)
    sharing.loop_until(
        lambda: old.metric("failover_active", {"class": "spot"}), "the hold", *map(sold_out, SPOT)
    )
    sharing.report()
    wait_until(lambda: old.metric("state_errors_total", reason="failed"), "a write to fail")
    sharing.proxy.heal()
    assert old.stop() == 0

    assert 'Class "spot" is held until' in sharing.data()["SUMMARY"]
    assert installation.kubectl("get", "configmap", sharing.name, "-oyaml").startswith(
        "apiVersion: v1\ndata:\n  SUMMARY"
    )
    assert installation.serve().best_options(REQUEST) == SPOT
    assert installation.serve("--state-configmap", sharing.name).best_options(REQUEST) == ON_DEMAND


def test_two_writers_at_once_lose_nothing_and_then_a_quiet_cluster_causes_no_writes(sharing):
    one, other = sharing.serve(), sharing.serve()
    wait_until(sharing.state, "the first write")
    sharing.proxy.inject(Hold(), is_state_write)
    earlier = len(sharing.proxy.seen(is_state_write))
    for server, name in ((one, "first"), (other, "second")):
        server.best_options(messages.request(SPOT, pods=[messages.pod(name)], nodes=REQUEST["nodes"]))
    sharing.loop_until(lambda: len(sharing.proxy.seen(is_state_write)) >= earlier + 2, "both to write")
    sharing.proxy.heal()

    def pods():
        return sorted(each["pods"][0]["names"][0] for each in sharing.state()["decisions"])

    sharing.loop_until(lambda: pods() == ["first", "second"], "both decisions")
    assert sharing.writes(409) >= 1

    sharing.have_an_outage(one)
    wait_for_value(lambda: would_choose(other), ON_DEMAND)
    sharing.loop_until(lambda: sharing.state()["groups"]["spot-b"]["progress"][1][-1] is None, "the calm")

    def writes_in(loops, *groups):
        before = sharing.writes()
        for _ in range(loops):
            sharing.report(*groups)
            time.sleep(1.2)  # A slow machine makes fewer writes in this time, and never more.
        return sharing.writes() - before

    wait_until(lambda: writes_in(3) == 0, "three loops without a write")
    saved_at = sharing.state()["savedAt"]
    assert [each.metric("state_saved_timestamp_seconds") for each in (one, other)] == [saved_at] * 2
    assert warnings_about_the_state(one) == warnings_about_the_state(other) == []


def test_many_calls_in_one_loop_cause_one_write(sharing):
    server = sharing.serve()
    wait_until(lambda: sharing.state().get("groups") and sharing.writes(), "a write with the first status")
    before, started = sharing.writes(), time.monotonic()
    sharing.report()
    while time.monotonic() < started + 3 or sharing.writes() == before:
        server.best_options(REQUEST)
        time.sleep(0.05)
    assert sharing.writes() - before <= 1 + (time.monotonic() - started) // 9


def test_a_storm_of_conflicts_costs_a_few_tries_in_each_loop_and_no_call(sharing):
    sharing.proxy.inject(Refuse(409), is_state_write)
    server = sharing.serve()
    sharing.have_an_outage(server)
    wait_for_errors(sharing, server, "failed")
    tries = sharing.writes(409)
    assert tries <= 4 * (server.metric("state_errors_total", reason="failed") + 1)
    assert server.best_options(REQUEST) == ON_DEMAND
    assert len(warnings_about_the_state(server)) == 1

    sharing.proxy.heal()
    path = f"{sharing.installation.configmaps}/{sharing.name}"

    def relabel(number):
        configmap = sharing.installation.read(sharing.name)
        configmap["metadata"]["labels"]["storm"] = str(number)
        try:
            sharing.installation.cluster.api("PUT", path, configmap)
        except ApiError as error:
            assert error.status == 409

    with ThreadPoolExecutor(2) as pool:
        storm = pool.map(relabel, range(200))
        sharing.loop_until(lambda: sharing.failed_groups() == SPOT, "the failures to be saved")
        list(storm)
    assert sharing.failed_groups() == SPOT


def test_a_deleted_state_costs_one_warning_and_is_filled_again(sharing, installation):
    installation.delete(sharing.name)
    server = sharing.serve()
    sharing.have_an_outage(server)
    for _ in range(2):
        wait_for_errors(sharing, server, "missing", server.metric("state_errors_total", reason="missing") + 2)
        assert server.best_options(REQUEST) == ON_DEMAND
        installation.create("ConfigMap")
        sharing.loop_until(lambda: sharing.failed_groups() == SPOT, "the state to be filled")
        installation.delete(sharing.name)
    first, *later = warnings_about_the_state(server)
    assert "does not exist" in first
    assert len(later) in (1, 2)


def test_without_the_right_to_write_a_replica_works_from_memory(sharing, installation):
    installation.remove("Role")
    granted = installation.manifests["Role"]
    installation.manifests["Role"] = granted | {
        "rules": [r for r in granted["rules"] if "resourceNames" not in r]
    }
    installation.create("Role")
    server = sharing.serve()
    sharing.have_an_outage(server)
    wait_for_errors(sharing, server, "forbidden")

    assert (server.best_options(REQUEST), sharing.data()) == (ON_DEMAND, {})
    assert server.metric("state_saved_timestamp_seconds") is None
    [warning] = warnings_about_the_state(server)
    assert "missing permission is: patch" in warning


def test_a_replica_is_not_ready_without_the_holds_while_the_api_server_asks_it_to_wait(sharing):
    assert sharing.run("hold", "--group=spot", "--for=1h").returncode == 0

    def is_about_the_state(exchange):
        return exchange.is_watch or exchange.selector.endswith(sharing.name)

    sharing.proxy.inject(Refuse(429, retry_after=1), is_about_the_state)
    server = sharing.installation.serve("--state-configmap", sharing.name, wait=False)
    wait_until(lambda: len(sharing.proxy.seen(lambda each: each.status == 429 and not each.is_watch)) >= 3)
    assert server.probe("/readyz") == 503
    sharing.proxy.heal()
    server.wait_ready()
    assert server.best_options(REQUEST) == ON_DEMAND


def test_a_state_that_cannot_be_read_keeps_no_replica_unready_for_good(sharing):
    def fails(exchange):
        return exchange.is_watch or exchange.selector.endswith(sharing.name)

    sharing.proxy.inject(Refuse(500), fails)
    server = sharing.installation.serve("--state-configmap", sharing.name, "--log-level=debug")
    assert server.best_options(REQUEST) == SPOT
    assert f"reading ConfigMap {sharing.name} failed" in server.log()


def test_nonsense_is_written_over_and_a_newer_format_is_not(sharing):
    server = sharing.serve()
    sharing.have_an_outage(server)
    sharing.loop_until(lambda: sharing.failed_groups() == SPOT, "the failures to be saved")
    future = sharing.state()
    future["groups"]["spot-a"]["releasedAt"] = future["clearedAt"] = time.time() + 86400
    future["manualHolds"] = [{"group": "on-demand", "since": time.time(), "until": time.time() + 1e9}]

    for text in ("{oops", "[1]", json.dumps(future)):
        errors = server.metric("state_errors_total", reason="unreadable")
        sharing.edit({"state.json": text, "note": "mine"})
        sharing.loop_until(lambda text=text: sharing.data()["state.json"] != text, "the repair")
        assert server.metric("state_errors_total", reason="unreadable") > errors
        assert (sharing.failed_groups(), sharing.state()["clearedAt"], sharing.data()["note"]) == (
            SPOT,
            None,
            "mine",
        )
        assert server.best_options(REQUEST) == ON_DEMAND

    assert sharing.data()["unreadable.txt"] == "state.json:\n[1]\n"
    newer = {"state.json": '{"version": 3}', "SUMMARY": "from a later release", "note": "mine"}
    sharing.edit(newer)
    before = sharing.data()
    wait_for_errors(sharing, server, "newer")
    assert server.best_options(REQUEST) == ON_DEMAND
    assert server.stop() == 0
    assert sharing.data() == before
    assert len([line for line in warnings_about_the_state(server) if "newer release" in line]) == 1


@pytest.mark.parametrize("broken", ["state.json", "books.json"])
def test_a_broken_key_costs_a_new_replica_only_that_key(sharing, broken):
    old = sharing.serve()
    sharing.have_an_outage(old)
    sharing.loop_until(lambda: old.get_json("/v1/report")["total"], "some time to be counted")
    assert old.stop() == 0
    since, text = (
        json.loads(sharing.data()["books.json"])["series"][0]["start"],
        sharing.data()[broken].rstrip("}\n"),
    )
    sharing.edit({broken: text})
    new = sharing.serve()
    wait_until(
        lambda: sharing.data().get("unreadable.txt") == f"{broken}:\n{text}\n", "the text to be put aside"
    )
    series = json.loads(sharing.data()["books.json"]).get("series", [])
    kept = (sharing.failed_groups() == SPOT, bool(series) and series[0]["start"] == since)
    assert kept == (broken != "state.json", broken != "books.json")
    assert new.metric("placeholders_paused") == (broken == "books.json")


def test_a_kill_in_the_middle_of_a_write_leaves_a_whole_state(sharing):
    old = sharing.serve()
    sharing.have_an_outage(old)
    sharing.loop_until(lambda: sharing.failed_groups() == SPOT, "the failures to be saved")
    sharing.proxy.inject(Hold(), is_state_write)
    old.best_options(REQUEST)
    sharing.loop_until(lambda: not sharing.proxy.seen(is_state_write)[-1].finished, "a write under way")
    old.process.kill()
    killed_at = time.time()
    new = sharing.serve()
    sharing.proxy.heal()  # The dead replica's write now arrives, after the new one has read.

    assert new.best_options(REQUEST) == ON_DEMAND
    sharing.loop_until(lambda: sharing.state()["decisions"][0]["time"] > killed_at, "the new replica's write")
    assert sharing.failed_groups() == SPOT
    assert warnings_about_the_state(new) == []


def test_a_write_that_hangs_holds_up_no_call_and_no_shutdown(sharing):
    sharing.proxy.inject(Hang(), is_state_write)
    server = sharing.serve()
    wait_until(lambda: sharing.proxy.seen(is_state_write), "a write under way")
    sharing.have_an_outage(server)
    assert server.best_options(REQUEST) == ON_DEMAND
    assert server.stop() == 0


def test_a_thousand_failing_groups(sharing, installation):
    names = [f"eks-spot-{number:04}-".ljust(70, "0") for number in range(1000)]
    nodes = {
        name: messages.node(labels={"lifecycle": "spot", "eks.amazonaws.com/nodegroup": name[:63]})
        for name in names
    }
    request = messages.request([*names, "on-demand"], nodes=nodes)
    old = sharing.serve()
    assert old.best_options(request) == names
    sharing.report(*(Group(name, "Backoff", error_message=name.ljust(400, "!")) for name in names))
    wait_for_value(sharing.failed_groups, names, interval=0.5)
    old.stop()
    sharing.report(*map(Group, names))

    data = sharing.data()
    assert sum(map(len, data.values())) < 700 * 1024
    assert "the ends of long errors" in data["SUMMARY"].partition("the state leaves out: ")[2]
    assert installation.serve("--state-configmap", sharing.name).best_options(request) == ["on-demand"]
