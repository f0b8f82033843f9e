"""Under each fault, no call or probe fails, and the latest ConfigMap is in force soon after it ends.

`pytest -rP` prints how soon.
"""

import json
import time
from itertools import pairwise

import pytest

from tests.cluster.installation import CONFIGMAP, GROUPS, is_watch, wait_for_answer
from tests.cluster.logins import as_pod, with_exec_plugin, with_token, with_token_file
from tests.cluster.traffic import Traffic
from tests.support import messages
from tests.support.proxy import Hang, Hold, Refuse
from tests.support.waiting import wait_until

RECOVERY_SECONDS = 30
# Left to its defaults, kopf gives up after a minute.
LONG_OUTAGE_SECONDS = 65


def assert_recovers(installation, server, expected):
    start = time.monotonic()
    wait_for_answer(server, expected, RECOVERY_SECONDS)
    print(f"recovered in {time.monotonic() - start:.1f} s")
    installation.wait_until_watched_by(server)


def connect_directly(installation):
    cluster = installation.cluster
    installation.kubeconfig = cluster.write_kubeconfig(
        {"token": installation.token()}, installation.namespace
    )


def wait_for_refusals(proxy, status, count=2):
    wait_until(lambda: len(proxy.seen(lambda exchange: exchange.status == status)) >= count, f"HTTP {status}")


def test_api_server_down_at_start(disposable):
    disposable.prefer("spot-a")
    connect_directly(disposable)
    disposable.cluster.kill_api_server()
    server = disposable.serve(wait=False)
    server.wait_healthy()

    with Traffic(server) as traffic:
        wait_until(lambda: len(traffic.answers) > 30, "calls")
        assert server.probe("/readyz") == 503
        assert traffic.answers[-1] == GROUPS
        disposable.cluster.start_api_server()
        assert_recovers(disposable, server, ["spot-a"])
        server.wait_ready()  # the watch can be back before the read is


def test_api_server_killed_for_over_a_minute(disposable):
    disposable.prefer("spot-a")
    connect_directly(disposable)
    server = disposable.serve()

    with Traffic(server) as traffic:
        disposable.cluster.kill_api_server()
        time.sleep(LONG_OUTAGE_SECONDS)
        assert server.metric("last_sync_timestamp_seconds") < time.time() - 60
        assert set(map(tuple, traffic.answers)) == {("spot-a",)}
        disposable.cluster.start_api_server()
        disposable.prefer("spot-b")
        assert_recovers(disposable, server, ["spot-b"])
    wait_until(lambda: server.metric("last_sync_timestamp_seconds") > time.time() - 60, "a new sync")
    assert "Traceback" not in server.log()


def test_a_watch_that_misses_revisions_is_started_again(installation, proxy):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()
    proxy.inject(Refuse(429, retry_after=3600), when=is_watch)  # kopf obeys that
    proxy.drop_connections()
    wait_for_refusals(proxy, 429)
    proxy.heal()
    earlier = len(proxy.exchanges)
    installation.prefer("spot-b")
    # kopf itself would try again only after 70 s.
    wait_until(lambda: any(map(is_watch, proxy.exchanges[earlier:])), "a new watch", timeout=50)
    assert_recovers(installation, server, ["spot-b"])


def test_api_server_hung_without_closing_the_socket(installation, proxy):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()

    with Traffic(server):
        proxy.inject(Hang())
        proxy.freeze_connections()
        earlier = len(proxy.exchanges)
        installation.prefer("spot-b")
        wait_until(lambda: any(map(is_watch, proxy.exchanges[earlier:])), "a new watch, which hangs too")
        earlier = len(proxy.exchanges)
        wait_until(lambda: proxy.exchanges[earlier:], "a new read, which hangs too")
        # Only new connections work from here on, so this is the worst moment.
        proxy.heal()
        assert_recovers(installation, server, ["spot-b"])


def test_watch_history_compacted(disposable):
    proxy = disposable.proxy
    disposable.prefer("spot-a")
    server = disposable.serve_and_watch()

    with Traffic(server):
        proxy.inject(Hold(), when=is_watch)
        proxy.drop_connections()
        wait_until(lambda: proxy.seen(lambda e: e.is_watch and e.status is None), "the watch to resume")
        disposable.prefer("spot-b")
        disposable.compact_history()
        proxy.heal()
        wait_until(lambda: proxy.seen(lambda exchange: exchange.expired), "410 Gone")
        assert_recovers(disposable, server, ["spot-b"])


@pytest.mark.parametrize("log_in", [with_token, with_token_file, with_exec_plugin, as_pod])
def test_token_rotated(installation, proxy, serve, tmp_path, log_in):
    old_token = installation.token()
    installation.prefer("spot-a")
    server = serve("--log-level", "debug", **log_in(installation, tmp_path, old_token))
    wait_until(installation.open_watches, "the watch to open")

    with Traffic(server):
        assert server.best_options(GROUPS) == ["spot-a"]
        installation.replace_service_account(old_token)
        proxy.drop_connections()
        wait_for_refusals(proxy, 401)
        installation.prefer("spot-b")
        new_token = installation.token()
        log_in(installation, tmp_path, new_token)
        assert_recovers(installation, server, ["spot-b"])
        installation.wait_for_event("PriorityConfigMapInvalid")
    assert old_token not in server.log()
    assert new_token not in server.log()


def test_role_removed_and_restored(installation, proxy):
    installation.prefer("spot-a")
    server = installation.serve_and_watch("--log-format", "json")

    def names_the_permission():
        lines = [json.loads(line)["message"] for line in server.log().split("\n")[:-1]]
        permission = f"get, list and watch on configmaps in namespace {installation.namespace}"
        return any(permission in line for line in lines)

    with Traffic(server):
        installation.remove("Role")
        proxy.drop_connections()
        wait_for_refusals(proxy, 403)
        wait_until(names_the_permission, "a log line with the missing permission")
        installation.prefer("spot-b")
        assert server.best_options(GROUPS) == ["spot-a"]
        installation.create("Role")
        assert_recovers(installation, server, ["spot-b"])


def test_too_many_requests(installation, proxy):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()

    def refusals():
        return proxy.seen(lambda e: e.is_watch and e.status == 429 and e.selector.endswith(CONFIGMAP))

    with Traffic(server):
        proxy.inject(Refuse(429, retry_after=4))
        proxy.drop_connections()
        wait_until(lambda: len(refusals()) >= 3, "three refusals")
        installation.prefer("spot-b")
        proxy.heal()
        assert_recovers(installation, server, ["spot-b"])
    attempts = [exchange.arrived for exchange in refusals()]
    assert min(later - earlier for earlier, later in pairwise(attempts)) >= 4


def test_storm_of_edits_never_goes_back(installation, proxy):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()
    seen = []

    with Traffic(server):
        for number in range(400):
            installation.prefer(f"spot-a|edit-{number}")
            seen.append(int(server.get_json("/v1/config")["revision"]))
            if number % 100 == 50:
                proxy.drop_connections()
        installation.prefer("spot-b")
        assert_recovers(installation, server, ["spot-b"])
    assert seen == sorted(seen)


def test_delete_while_the_watch_was_down(disposable):
    disposable.prefer("spot-a")
    server = disposable.serve_and_watch()

    with Traffic(server):
        disposable.proxy.cut()
        disposable.delete()
        # Or the watch would resume where it was, and be told of the delete after all.
        disposable.compact_history()
        assert server.best_options(GROUPS) == ["spot-a"]
        disposable.proxy.heal()
        assert_recovers(disposable, server, GROUPS)


def test_cluster_restored_to_lower_resource_versions(disposable):
    cluster = disposable.cluster
    for number in range(300):
        disposable.write("unrelated", number=str(number))
    before = disposable.prefer("spot-a")
    # The administrator's token is the only one that outlives etcd.
    disposable.kubeconfig = cluster.kubeconfig
    server = disposable.serve("--namespace", disposable.namespace, "--watch-nodes")
    wait_until(lambda: "synced: 0 nodes" in server.log(), "the first list of nodes")

    with Traffic(server):
        cluster.wipe()
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": disposable.namespace}})
        cluster.api("POST", "/api/v1/nodes", messages.node())
        assert int(disposable.prefer("spot-b")) < int(before)
        assert_recovers(disposable, server, ["spot-b"])
        wait_until(lambda: "synced: 1 node" in server.log(), "a new list of nodes")
