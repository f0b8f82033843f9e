"""Live prices in the service, and the report that it keeps."""

import csv
import json
import time

import pytest

from tests.cluster.installation import GROUPS
from tests.cluster.sharing import Sharing
from tests.support import messages
from tests.support.status import Group
from tests.support.waiting import wait_for_value, wait_until

TYPE = "node.kubernetes.io/instance-type"
REQUEST = messages.request(GROUPS, nodes={name: messages.node(labels={TYPE: name}) for name in GROUPS})
POLICY = "version: 1\ntieBreakers: [cheapest]\n"


def listed(*prices):
    return "".join(
        f"- {{labels: {TYPE}={name}, hourly: {each}}}\n" for name, each in zip(GROUPS, prices, strict=True)
    )


def test_the_service_follows_the_prices_and_keeps_the_last_good_ones(installation):
    sharing = Sharing(installation, POLICY)
    installation.write("prices", prices=listed(3, 1, 2), fetchedAt="2026-01-01T00:00:00Z")
    server = sharing.serve("--prices-configmap=prices")
    assert server.best_options(REQUEST) == [GROUPS[1]]
    assert server.metric("prices_timestamp_seconds") == 1767225600
    assert server.get_json("/v1/config")["problems"] == []

    sharing.report(Group(GROUPS[1], target=2, ready=2))
    wait_for_value(lambda: server.metric("hourly_cost"), 2)
    wait_until(lambda: sharing.state().get("labels"), "the labels to be saved")
    assert "hourly cost 3 is above 1" in sharing.run("explain", "--from-cluster").stdout
    assert sharing.run("check", "--from-cluster", "--strict").returncode == 0
    replayed = server.post_json("/v1/replay", {"policy": POLICY})
    assert (replayed["total"], replayed["changed"]) == (1, 0)

    installation.write("prices", prices=listed(3, 2, 1))
    wait_for_value(lambda: server.best_options(REQUEST), [GROUPS[2]])
    installation.write("prices", prices=listed(0, "free", 9))
    installation.wait_for_event("PricesInvalid", "line 2 of prices: hourly must be a plain number")
    assert server.best_options(REQUEST) == [GROUPS[2]]

    installation.write(policy=POLICY + f"prices: [{{name: {GROUPS[0]}, hourly: 0.5}}]")
    wait_for_value(lambda: server.best_options(REQUEST), [GROUPS[0]])


def test_without_any_prices_cheapest_is_a_warning(installation):
    server = Sharing(installation, POLICY).serve()
    server.best_options(REQUEST)
    installation.wait_for_event("PriorityConfigMapSuspicious", "cheapest does nothing")


def test_the_report_outlasts_a_restart_and_two_replicas_count_nothing_twice(installation):
    sharing, running = Sharing(installation), Group("on-demand", target=10, ready=10)
    began = time.time() - 1  # The report's figures are rounded.
    sharing.report(running)
    replicas = [sharing.serve(), sharing.serve()]

    def node_seconds(report):
        return 3600 * (report["total"] or {"nodeHours": 0})["nodeHours"]

    sharing.loop_until(
        lambda: node_seconds(replicas[0].get_json("/v1/report")) > 120, "twelve seconds", running
    )
    for replica in replicas:
        replica.stop()
    report = json.loads(sharing.run("report", "--days=2", "--format=json").stdout)
    assert 120 < node_seconds(report) <= 10 * (time.time() - began)
    assert report["tiers"]["on-demand"]["cost"] == pytest.approx(node_seconds(report), abs=1)
    # The command counts on to its own time, but a new replica has only what was stored.
    restarted = sharing.serve().get_json("/v1/report?days=2")
    assert restarted["since"] == report["since"] and node_seconds(restarted) > 100
    assert sharing.run("report").stdout.startswith(f"From {report['since']}")
    rows = list(csv.DictReader(sharing.run("report", "--days=3", "--format=csv").stdout.splitlines()))
    assert rows[0]["day"] == report["since"][:10]
    assert sum(float(row["tier on-demand cost"] or 0) for row in rows) > 120
