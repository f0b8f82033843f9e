"""Events on the ConfigMap, as the API server stores them."""

import socket

from tests.cluster.installation import BROKEN, CONFIGMAP, GROUPS, is_event, wait_until_seen
from tests.cluster.sharing import Sharing
from tests.support import messages
from tests.support.proxy import Hold, Refuse
from tests.support.waiting import wait_until

ONLY_SPOT = "10: [spot]\n"
NO_MATCH = "PriorityConfigMapNoGroupMatched"


def test_each_reason_is_reported_on_the_configmap_with_its_uid(installation):
    server = installation.serve_and_watch()
    never_anything = "version: 1\nclasses: {all: {name: ['.*']}}\nnever: [all]\n"
    cases = [
        ({"priorities": ONLY_SPOT}, "Normal", "PriorityConfigMapLoaded", ""),
        ({"priorities": ONLY_SPOT}, "Warning", "PriorityConfigMapNotMatchedGroup", "on-demand"),
        ({"priorities": "10: [console-name]\n"}, "Warning", NO_MATCH, "spot-a"),
        ({"priorities": "010: [spot]\n"}, "Warning", "PriorityConfigMapSuspicious", "010"),
        ({"priorities": BROKEN}, "Warning", "PriorityConfigMapInvalid", ".*spot.*"),
        ({"priorities": ONLY_SPOT, "policy": never_anything}, "Warning", "ScaleUpWithheld", ""),
    ]
    for data, severity, reason, detail in cases:
        wait_until_seen(server, installation.write(**data))
        server.best_options(GROUPS)
        event = installation.wait_for_event(reason, detail)

        assert event["type"] == severity
        involved = event["involvedObject"]
        assert (involved["kind"], involved["name"]) == ("ConfigMap", CONFIGMAP)
        assert involved["uid"] == installation.read()["metadata"]["uid"]
        assert socket.gethostname() in event["message"]


def test_repeats_fold_into_a_count(installation):
    installation.write(priorities=ONLY_SPOT)
    server = installation.serve()
    for _ in range(20):
        server.best_options(["on-demand"])

    wait_until(
        lambda: any(event["count"] > 1 for event in installation.events(NO_MATCH)), "a count above one"
    )
    assert len(installation.events(NO_MATCH)) == 1


def test_a_repeat_of_an_event_that_has_expired_creates_it_again(installation):
    installation.write(priorities=ONLY_SPOT)
    server = installation.serve()
    server.best_options(["on-demand"])
    installation.wait_for_event(NO_MATCH)
    installation.kubectl("delete", "events", "--all")

    server.best_options(["on-demand"])
    assert installation.wait_for_event(NO_MATCH, "on-demand")["count"] == 2


def test_a_recreated_configmap_gets_events_of_its_own(installation):
    server = installation.serve_and_watch()
    wait_until_seen(server, installation.write(priorities=ONLY_SPOT))
    server.best_options(["on-demand"])
    installation.wait_for_event(NO_MATCH)

    installation.delete()
    wait_until_seen(server, installation.write(priorities=ONLY_SPOT))
    server.best_options(["on-demand"])
    wait_until(lambda: NO_MATCH in installation.kubectl("describe", "configmap", CONFIGMAP), interval=0.5)


def test_an_event_from_before_the_first_read_of_the_configmap_is_sent_after_it(installation, proxy):
    sharing = Sharing(installation)
    assert sharing.run("hold", "--group=spot-a", "--for=1h").returncode == 0
    proxy.inject(Hold(), when=lambda exchange: exchange.selector.endswith(CONFIGMAP))
    server = installation.serve("--state-configmap", sharing.name, wait=False)
    wait_until(lambda: "A manual hold skips" in server.log(), "the hold to be announced")
    assert server.probe("/readyz") != 200

    proxy.heal()
    event = installation.wait_for_event("NodeGroupFailover", "A manual hold skips")
    assert event["involvedObject"]["uid"] == installation.read()["metadata"]["uid"]


def test_a_message_is_short_and_holds_no_secret_of_a_pod(installation):
    installation.write(priorities=ONLY_SPOT)
    server = installation.serve("--log-level", "debug")
    pod = messages.pod(env={"PASSWORD": "hunter2"}, annotations={"token": "hunter2"})
    server.best_options(messages.request([f"größe-{n}-{'ü' * 200}" for n in range(40)], pods=[pod]))

    assert len(installation.wait_for_event(NO_MATCH)["message"].encode()) <= 1024
    assert "hunter2" not in installation.kubectl("get", "events", "--output=json") + server.log()


def test_shadow_mode_says_so(installation):
    installation.write(priorities=ONLY_SPOT)
    server = installation.serve("--shadow")

    assert server.best_options(GROUPS) == GROUPS
    assert "shadow" in installation.wait_for_event("PriorityConfigMapLoaded")["message"].lower()


def test_forbidden_events_are_counted_and_logged_while_answers_go_on(installation):
    installation.remove("Role")
    role = installation.manifests["Role"]
    role["rules"] = [rule for rule in role["rules"] if "events" not in rule["resources"]]
    installation.create("Role")
    installation.write(priorities=ONLY_SPOT)
    server = installation.serve()

    assert server.best_options(GROUPS) == ["spot-a", "spot-b"]
    wait_until(lambda: server.metric("events_dropped_total"), "a dropped event")
    assert server.best_options(GROUPS) == ["spot-a", "spot-b"]
    assert f"create and patch on events in namespace {installation.namespace}" in server.log()
    assert "Traceback" not in server.log()


def test_calls_are_answered_while_an_event_is_stuck(installation, proxy):
    installation.write(priorities=ONLY_SPOT)
    proxy.inject(Hold(), when=is_event)
    server = installation.serve()
    server.best_options(GROUPS)
    wait_until(lambda: proxy.seen(is_event), "the first event")

    for number in range(100):
        assert server.best_options([f"new-{number}", "spot-a"]) == ["spot-a"]
    # A call that waited for its event would have had to give up on one attempt at least.
    assert len(proxy.seen(is_event)) < 100
    assert installation.events("PriorityConfigMapLoaded") == []

    proxy.heal()
    installation.wait_for_event("PriorityConfigMapLoaded")


def test_an_event_is_retried_after_a_server_error(installation, proxy):
    installation.write(priorities=BROKEN)
    proxy.inject(Refuse(503), when=is_event)
    server = installation.serve()
    server.best_options(GROUPS)
    wait_until(lambda: proxy.seen(lambda exchange: exchange.status == 503), "the first attempt")

    proxy.heal()
    assert installation.wait_for_event("PriorityConfigMapInvalid")["count"] == 1
