import json
import sys
from collections import Counter

import pytest

from expander.core.syntax import limits
from tests.support.files import write
from tests.support.messages import pod, request
from tests.support.server import free_port, run_cli
from tests.support.waiting import wait_for_value


def test_explain_prints_the_http_reply(serve, config):
    reply = serve("--config", config).post_json("/v1/best-options", request(["spot", "od"]))
    assert reply["steps"] == [
        {"step": "priority", "kept": ["spot"], "dropped": {"od": "priority 10 is below 50"}}
    ]
    assert (
        json.loads(run_cli("explain", "--config", config, "--groups", "spot,od", "--format", "json").stdout)
        == reply
    )


def test_a_file_to_try_cannot_take_the_services_memory(spot_first):
    response = spot_first.post("/v1/replay", {"config": "a: [" + "1," * limits.MIB + "]"})
    assert (response.status, "limit of 1 MiB" in response.text) == (400, True)


def test_best_option_picks_evenly_among_the_ties(spot_first):
    offer = request(["spot-a", "od", "spot-b"])
    picks = Counter(
        spot_first.post_json("/v1/best-option", offer)["option"]["nodeGroupId"] for _ in range(200)
    )
    assert set(picks) == {"spot-a", "spot-b"}
    assert min(picks.values()) > 50  # seven standard deviations


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        pytest.param(b"[" * 100_000, "nested", id="deep"),
        pytest.param(b"[" + b"{}," * limits.JSON_VALUES + b"1]", "JSON values", id="wide"),
        ([], '"options"'),
        ({}, "options is missing"),
        ({"options": {}}, "options must be a list"),
        ({"options": ["a"]}, "options[0] must be an object"),
        ({"options": [{"nodeGroupID": "a"}]}, "options[0].nodeGroupId is missing"),
        ({"options": [{"nodeGroupId": "\ud800"}]}, "options[0].nodeGroupId"),
        ({"options": [{"nodeGroupId": "a", "nodeCount": True}]}, "options[0].nodeCount"),
        ({"options": [{"nodeGroupId": "a", "nodeCount": -1}]}, "options[0].nodeCount"),
        ({"options": [{"nodeGroupId": "a", "pods": [1]}]}, "options[0].pods[0]"),
        ({"options": [], "nodes": {"a": []}}, 'nodes["a"]'),
    ],
)
def test_a_malformed_request_names_the_field(spot_first, body, words):
    response = spot_first.post("/v1/best-options", body)
    assert response.status == 400
    assert words in response.json()["error"]


def test_other_refusals_are_json_too(spot_first):
    too_large = spot_first.http(
        "POST", "/v1/best-options", None, {"Content-Length": str(limits.HTTP_BODY_BYTES + 1)}
    )
    responses = [too_large, spot_first.get("/v1/best-options"), spot_first.get("/v1/nothing")]
    responses += [spot_first.post("/v1/best-options", request("a"), {"Sec-Fetch-Site": "cross-site"})]
    assert [(each.status, list(each.json())) for each in responses] == [
        (s, ["error"]) for s in (413, 405, 404, 403)
    ]


def test_a_pod_that_cannot_be_read_fails_no_call(spot_first):
    reply = spot_first.post_json("/v1/best-options", request(["spot"], pods=[pod(cpu="lots")]))
    assert reply["outcome"] == "matched"
    assert 'options[0].pods[0] ("lots" is not a quantity' in reply["steps"][-1]["note"]


def test_the_token_guards_the_api_and_follows_its_file(serve, config, tmp_path):
    token = write(tmp_path / "token", "first\r\n")
    server = serve("--config", config, "--http-token-file", token)

    def status(path, value):
        return server.get(path, {"Authorization": f"Bearer {value}"}).status

    for path in ("/", "/v1/config", "/v1/status", "/v1/decisions"):
        assert [status(path, value) for value in ("first", "", "wrong")] == [200, 401, 401]
    assert server.post("/v1/best-options", request("a")).status == 401
    token.write_text("second")
    wait_for_value(lambda: (status("/v1/config", "first"), status("/v1/config", "second")), (401, 200))


# The real command, which opens one port only once a file exists.
WITH_A_LATE_PORT = """
import pathlib, sys, time
from expander.cli import main
port, go_on = int(sys.argv.pop(1)), pathlib.Path(sys.argv.pop(1))
def hold_back(event, args):
    while event == "socket.bind" and args[1][1] == port and not go_on.exists():
        time.sleep(0.05)
sys.addaudithook(hold_back)
main()
"""


def test_it_is_not_ready_until_every_port_listens(serve, config, tmp_path):
    port, go_on = free_port(), tmp_path / "go-on"
    command = [sys.executable, "-c", WITH_A_LATE_PORT, port, go_on]
    server = serve("--config", config, "--http-listen", f"127.0.0.1:{port}", command=command, wait=False)
    server.http_port = port
    try:
        server.wait_healthy()
        assert (server.probe("/v1/config"), server.probe("/readyz")) == (None, 503)
    finally:
        go_on.touch()

    server.wait_ready()
    assert (server.probe("/v1/config"), server.best_options(["od", "spot"])) == (200, ["spot"])
