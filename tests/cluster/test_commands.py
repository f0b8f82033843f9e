"""`status`, `why`, `hold` and `release`, and what the state adds to `explain` and `check`."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.cluster.installation import CONFIGMAP, GROUPS, STATUS_CONFIGMAP
from tests.cluster.logins import as_pod, with_exec_plugin
from tests.cluster.sharing import (
    NODES,
    ON_DEMAND,
    POLICY,
    REQUEST,
    SPOT,
    ZONE,
    Sharing,
    is_state_write,
    sold_out,
    would_choose,
)
from tests.support import messages
from tests.support.proxy import Hold, Refuse
from tests.support.server import WITH_A_WRONG_CLOCK, isolated_env, run_cli
from tests.support.status import Group, yaml_status
from tests.support.waiting import wait_for_value, wait_until


@pytest.fixture
def sharing(installation):
    return Sharing(installation)


def output(sharing, *args):
    result = sharing.run(*args)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def as_json(sharing, *args):
    return json.loads(output(sharing, *args, "--format=json"))


def complaint(sharing, *args, status=1):
    result = sharing.run(*args)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False), result.stderr
    return result.stderr


def holds(sharing):
    return [(each["kind"], each["name"], each["manual"]) for each in as_json(sharing, "status")["holds"]]


def called(sharing, server, request=REQUEST):
    earlier = len(sharing.state().get("decisions", []))
    chosen = server.best_options(request)
    if not sharing.state().get("labels"):  # they are trusted once the group has grown
        sharing.report(Group(chosen[0], target=1, ready=1))
        wait_until(lambda: sharing.state().get("labels"), "the labels to be saved")
    sharing.loop_until(lambda: len(sharing.state().get("decisions", [])) > earlier, "the call to be saved")


def test_a_hold_and_its_release_reach_every_replica_and_are_events(installation):
    sharing = Sharing(installation, POLICY.replace("failover: auto\n", ""))
    replicas = sharing.serve(), sharing.serve()
    called(sharing, replicas[0])

    def wait_for_all(expected):
        wait_for_value(lambda: [would_choose(each) for each in replicas], [expected] * 2)

    said = output(sharing, "hold", "--class", "spot", "--for", "2h", "--reason", "<b>kernel bug</b>")
    assert 'skips --class "spot" (spot-a, spot-b) for 2h' in said
    assert "Tier spot is held by hand. New nodes go to tier on-demand." in said
    wait_for_all(ON_DEMAND)
    assert replicas[1].best_options(SPOT) == SPOT  # as a last resort
    installation.wait_for_event("NodeGroupFailover", 'skips class "spot" for 2h: <b>kernel bug</b>.')
    [hold] = as_json(sharing, "status")["holds"]
    assert {
        "name": "spot",
        "kind": "class",
        "manual": True,
        "cause": "<b>kernel bug</b>",
    }.items() <= hold.items()

    assert "No longer held: spot-b." in output(sharing, "release", "--labels", f"{ZONE}=b")
    wait_for_all(["spot-b"])
    installation.wait_for_event(
        "NodeGroupRestored", '"spot-b" was released by hand from the manual hold on class'
    )
    assert as_json(sharing, "release", "--group", "spot-a") == {"released": ["spot-a"], "holds": []}
    wait_for_all(SPOT)
    installation.wait_for_event(
        "NodeGroupRestored", "has ended. It was released by hand. Its reason was: <b>kernel"
    )

    output(sharing, "hold", "--group", "^spot", "--for", "3s")
    installation.wait_for_event("NodeGroupRestored", 'group "^spot" has ended. Its time is up.')
    wait_for_all(SPOT)


def test_an_outage_as_the_person_on_call_sees_it(sharing, installation):
    server = sharing.serve()
    sharing.have_an_outage(server)
    called(sharing, server)
    for group in (Group("on-demand", "InProgress", target=2), Group("on-demand", target=2, ready=2)):
        seen = [group.target, group.ready]
        sharing.loop_until(
            lambda seen=seen: sharing.state()["groups"]["on-demand"]["progress"][1][:2] == seen,
            "the nodes",
            group,
        )

    assert holds(sharing) == [
        ("class", "spot", False),
        ("group", "spot-a", False),
        ("group", "spot-b", False),
    ]
    report = as_json(sharing, "status")
    assert (report["bestTier"], report["openTier"], report["nodesBelowBestTier"]) == ("spot", "on-demand", 2)
    cost = report["fallback"]
    assert cost["nodes"] == {"on-demand": 2}
    assert 0 < cost["cost"] == pytest.approx(cost["nodeHours"] * 3600, abs=0.4)
    assert cost["extraCost"] == pytest.approx(cost["cost"] * 0.75, abs=0.01)
    text = output(sharing, "status")
    for words in (
        "2 fallback nodes still run: 2 in on-demand",
        "node-hours",
        "chose on-demand (+1) of 3 options",
    ):
        assert words in text

    explained = as_json(sharing, "explain", "--from-cluster")
    assert [each["nodeGroupId"] for each in explained["options"]] == ON_DEMAND
    assert explained["groups"]["spot-a"]["tier"] == "spot"
    story = output(sharing, "why", "shop/web-5d8f9c-x2x4k")
    assert story.index("chose on-demand") < story.index("no spot capacity") < story.index("chose spot-a")

    assert "The next scale-up goes to tier spot, as a trial." in output(sharing, "release", "--all")
    wait_for_value(lambda: would_choose(server), SPOT)
    installation.wait_for_event(
        "NodeGroupRestored", 'Class "spot" is no longer held. It was released by hand.'
    )
    server.stop()
    assert holds(sharing) == []


def test_a_release_says_when_the_autoscaler_still_keeps_the_groups_out(sharing):
    called(sharing, sharing.serve())
    sharing.loop_until(lambda: sharing.failed_groups() == SPOT, "the failures", *map(sold_out, SPOT))
    assert "does not offer" not in output(sharing, "status")

    said = output(sharing, "release", "--all")
    assert (
        "Nothing is held.\nTier spot is out: the autoscaler does not offer its groups. New nodes go" in said
    )
    assert "no spot capacity" in said


def test_why_finds_a_pod_or_its_siblings_and_nobody_else(sharing):
    long_owner = "a" * 50 + "-5d8f9c7b6d"
    owned = {
        **{f"web-5d8f9c-{n}x2x4": "ReplicaSet/web-5d8f9c" for n in range(5)},
        "db-0": "StatefulSet/db",
        "render-3-bcdfg": "Job/render",
        f"{long_owner[:58]}bcdfg": f"ReplicaSet/{long_owner}",
        "alone-bcdfg": None,
    }
    pods = [messages.pod(name, namespace="shop", owner=owner) for name, owner in owned.items()]
    server = sharing.serve()
    called(sharing, server, messages.request(GROUPS, pods=pods, nodes=NODES))
    expected = {
        **dict.fromkeys(
            ["web-5d8f9c-4x2x4", "db-12", "render-17-zzzzz", f"{long_owner[:58]}zzzzz", "alone-bcdfg"], 0
        ),
        **dict.fromkeys(["web-77777c-0x2x4", "db-proxy", "alone-zzzzz"], 1),
    }
    with ThreadPoolExecutor(2) as pool:
        statuses = pool.map(lambda name: sharing.run("why", f"shop/{name}").returncode, expected)
    assert dict(zip(expected, statuses, strict=True)) == expected

    assert [each["namesThePod"] for each in as_json(sharing, "why", "shop/db-1")["decisions"]] == [False]
    sibling = messages.pod("db-7", namespace="shop", owner="StatefulSet/db")
    called(sharing, server, messages.request(GROUPS, pods=[sibling], nodes=NODES))
    own = sharing.run("why", "shop/db-0").stdout
    assert ("this one." in own, "db-7" in own, "1 other decision" in own) == (True, False, True)
    elsewhere = sharing.run("why", "other/db-0")
    assert (elsewhere.returncode, "kubectl --namespace other describe pod db-0" in elsewhere.stdout) == (
        1,
        True,
    )
    assert not sharing.proxy.seen(lambda exchange: "/pods" in exchange.path)


def test_a_selection_that_matches_nothing_lists_what_exists(sharing):
    server = sharing.serve()
    wait_until(sharing.state, "the first write")
    assert "No labels are known yet" in complaint(sharing, "hold", "--class=spot", "--for=1h")
    assert "there are no labels until" in output(sharing, "explain", "--from-cluster")
    called(sharing, server)
    assert "The groups are: spot-a, spot-b, on-demand." in complaint(
        sharing, "hold", "--group=spto", "--for=1h"
    )
    assert "The classes are: spot, on-demand." in complaint(sharing, "release", "--class=Spot")
    assert f"The labels are: {ZONE}=a, {ZONE}=b, " in complaint(
        sharing, "hold", f"--labels={ZONE}=c", "--for=1h"
    )
    assert sharing.state()["manualHolds"] == []


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("hold --group=a", "--for"),
        ("hold --for=1h", "exactly one"),
        ("hold --group=a --group=b --for=1h", "exactly one"),
        ("hold --group=a --for=2", "such as 90s"),
        ("hold --group=a --for=-1h", "from 1s to 720h"),
        ("hold --group=*spot* --for=1h", ".*spot.*"),
        ("hold --group= --for=1h", "it is empty"),
        ("release --labels=a=b=c", "cannot be read"),
        ("release --all --class=spot", "exactly one"),
        ("why web", "NAMESPACE/POD"),
    ],
)
def test_wrong_usage_is_named_before_any_login(args, words):
    result = run_cli(*args.split())
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_people_who_hold_at_once_with_wrong_clocks_lose_nothing(sharing, installation):
    server = sharing.serve()
    called(sharing, server)

    def run(clock_error, *args):
        command = [sys.executable, "-c", WITH_A_WRONG_CLOCK, str(clock_error), *args]
        subprocess.run(
            [*command, "--kubeconfig", installation.kubeconfig], env=isolated_env(), check=True, timeout=120
        )

    sharing.proxy.inject(Hold(), is_state_write)
    earlier = len(sharing.proxy.seen(is_state_write))
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(
            lambda error, name: run(error, "hold", f"--group={name}", "--for=10m"), (3600, -3600), SPOT
        )
        wait_until(lambda: len(sharing.proxy.seen(is_state_write)) >= earlier + 2, "both to write")
        sharing.proxy.heal()
        list(runs)
    assert sharing.writes(409) >= 1
    assert [each["until"] for each in sharing.state()["manualHolds"]] == [
        pytest.approx(time.time() + 600, abs=120)
    ] * 2
    wait_for_value(lambda: would_choose(server), ON_DEMAND)
    run(-3600, "release", "--all")
    wait_for_value(lambda: would_choose(server), SPOT)


def test_thirty_people_who_hold_at_once_all_succeed(sharing):
    called(sharing, sharing.serve())
    sharing.proxy.inject(Hold(), is_state_write)
    earlier = len(sharing.proxy.seen(is_state_write))
    with ThreadPoolExecutor(30) as pool:
        runs = pool.map(lambda n: sharing.run("hold", f"--group=spot|{n}", "--for=1h"), range(30))
        wait_until(lambda: len(sharing.proxy.seen(is_state_write)) >= earlier + 15, "many to write")
        sharing.proxy.heal()
        assert [each.stderr for each in runs if each.returncode] == []
    assert len(sharing.state()["manualHolds"]) == 30


@pytest.mark.parametrize("ahead", [60, 290, 310])
@pytest.mark.parametrize("is_released", [False, True])
def test_the_later_command_wins_over_one_that_is_dated_ahead(sharing, ahead, is_released):
    server = sharing.serve()
    called(sharing, server)
    then = time.time() + ahead
    hold = {"group": "spot", "since": then, "until": then + 30 * 86400, "reason": ""}
    state = sharing.state() | {"manualHolds": [hold | ({"releasedAt": then + 1} if is_released else {})]}
    for name in SPOT if is_released else ():
        state["groups"][name]["releasedAt"] = then + 1
    sharing.edit({"state.json": json.dumps(state)})
    for command, chosen in (("hold", ON_DEMAND), ("release", SPOT), ("hold", ON_DEMAND)):
        assert sharing.run(command, "--group=spot", *["--for=1h"] * (command == "hold")).returncode == 0
        wait_for_value(lambda: would_choose(server), chosen)


def test_manual_holds_have_a_limit_and_one_can_still_be_renewed_or_released_there(sharing):
    called(sharing, sharing.serve())
    now = time.time()
    holds = [{"group": f"spot|{n}", "since": now - 9, "until": now + 3600, "reason": ""} for n in range(500)]
    sharing.edit({"state.json": json.dumps(sharing.state() | {"manualHolds": holds})})
    assert "500 manual holds already" in sharing.run("hold", "--group=demand", "--for=1h").stderr
    assert sharing.run("hold", "--group=spot|7", "--for=2h").returncode == 0
    assert "Nothing is held" in sharing.run("release", "--all").stdout


def test_where_no_service_is_installed_nobody_holds_a_failing_group(sharing, installation):
    installation.delete(sharing.name)
    sharing.report(*map(sold_out, SPOT))
    told = sharing.run("status").stdout
    assert (
        "Nothing is held." in told
        and "is held" not in told.replace("Nothing is held", "")
        and "failing" in told
    )


def test_in_quiet_minutes_the_page_status_and_report_agree_and_name_their_time(sharing):
    server = sharing.serve()
    sharing.have_an_outage(server)
    sharing.loop_until(
        lambda: server.get_json("/v1/status")["fallback"]["nodeHours"],
        "a cost",
        Group("on-demand", target=50, ready=50),
    )
    sharing.loop_until(
        lambda: sharing.state()["groups"]["on-demand"]["progress"][1][0] == 50,
        "it to be saved",
        Group("on-demand", target=50, ready=50),
    )
    sharing.proxy.inject(Refuse(500), is_state_write)
    time.sleep(3)
    sharing.report(Group("on-demand", target=50, ready=50))
    report, told = as_json(sharing, "report"), as_json(sharing, "status")["fallback"]
    page = server.get_json("/v1/status")["fallback"]
    for until, hours in (
        (report["until"], report["outages"]["nodeHours"]),
        (told["until"], told["nodeHours"]),
    ):
        seconds_later = datetime.fromisoformat(until).timestamp() - page["until"]
        assert hours * 3600 / 50 == pytest.approx(page["nodeHours"] * 3600 / 50 + seconds_later, abs=1.1)


def test_the_other_configmaps_are_found_from_the_state(sharing, installation):
    installation.delete(CONFIGMAP)
    installation.delete(STATUS_CONFIGMAP)
    installation.write("mine", policy=POLICY.replace("capacityType: spot", "labels: lifecycle=sopt"))
    installation.write("theirs", status=yaml_status(map(Group, GROUPS)))
    server = sharing.serve("--configmap=mine", "--status-configmap=theirs")
    server.best_options(REQUEST)
    installation.write("theirs", status=yaml_status(Group(name, "InProgress", 1) for name in GROUPS))
    wait_until(lambda: sharing.state().get("labels"), "the labels that the status has borne out")
    server.stop()

    assert [each["name"] for each in as_json(sharing, "status")["groups"]] == ["on-demand", *SPOT]
    assert 'no group has the label "lifecycle=sopt". Did you mean "spot"?' in output(
        sharing, "check", "--from-cluster"
    )
    assert f"no ConfigMap {CONFIGMAP}" in complaint(
        sharing, "explain", "--from-cluster", f"--configmap={CONFIGMAP}"
    )


def test_what_stands_in_the_way_is_named(sharing, installation, cluster):
    assert "no replica has written the state yet" in complaint(sharing, "status")
    sharing.proxy.inject(Refuse(403), is_state_write)
    assert "missing permission is: patch" in complaint(sharing, "hold", "--group=spot", "--for=1h")
    sharing.proxy.heal()

    installation.write(policy="version: 1\ntiers: [oops]\n")
    assert "is invalid" in complaint(sharing, "hold", "--group=spot-a", "--for=1h", status=0)
    assert 'A manual hold skips --group "spot-a"' in sharing.run("status").stdout
    installation.write(policy=POLICY)

    for text, words in (
        ('{"version": 3}', "Use that release"),
        ("{oops", "is not JSON"),
        ('{"version": 1, "savedAt": 1}', "of an older release"),
    ):
        sharing.edit({"state.json": text, "books.json": None})
        assert words in complaint(sharing, "release", "--all")
        assert sharing.data()["state.json"] == text

    result = run_cli("why", "a/b", "--kubeconfig", cluster.kubeconfig, "--namespace", cluster.namespace())
    assert (result.returncode, "give --namespace" in result.stderr) == (1, True)
    second = installation.manifests["ConfigMap"]
    cluster.api("POST", installation.configmaps, {"metadata": second["metadata"] | {"name": "second"}})
    assert "Choose with --state-configmap" in complaint(sharing, "status")
    assert "No call" in sharing.run("why", "a/b", "--state-configmap=second").stdout

    installation.delete("second")
    installation.delete(sharing.name)
    assert "holds and the groups' labels are unknown" in output(sharing, "explain", "--from-cluster")
    sharing.proxy.cut()
    assert "no answer from the API server" in complaint(sharing, "status")


def test_in_the_pod_a_command_needs_no_flag(sharing, installation, tmp_path):
    pod = as_pod(installation, tmp_path, installation.token())
    [container] = installation.manifests["Deployment"]["spec"]["template"]["spec"]["containers"]
    env = isolated_env(pod["env"] | {each["name"]: each["value"] for each in container["env"]})
    installation.kubectl("label", "configmap", sharing.name, "app.kubernetes.io/component-")
    server = sharing.serve()
    command = [*map(str, pod["command"]), "hold", "--group=spot-a", "--for=1h"]
    called(sharing, server)
    subprocess.run(command, env=env, check=True, timeout=120)
    wait_for_value(lambda: would_choose(server), ["spot-b"])


@pytest.mark.parametrize("command", ["check", "explain"])
def test_from_cluster_logs_in_once(sharing, installation, tmp_path, command):
    login = with_exec_plugin(installation, tmp_path, installation.token())
    assert run_cli(command, "--from-cluster", **login).returncode == 0
    assert (tmp_path / "runs").read_text() == "ran\n"
