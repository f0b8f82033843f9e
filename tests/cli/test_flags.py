import socket

import pytest

from tests.support.server import free_port, run_cli


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--grpc-listen", "0.0.0.0:0"], 2, "--tls-cert"),
        (["--http-listen", ":0"], 2, "--http-token-file"),
        (["--http-listen", "8080"], 2, "HOST:PORT"),
        (["--tls-key", "key"], 2, "go together"),
        (["--watch-nodes"], 2, "needs a cluster"),
        (["--state-configmap", "state"], 2, "needs a cluster"),
        (["--configmap", "a", "--status-configmap", "a"], 2, "ConfigMap a is named twice"),
        (["--placeholders"], 2, "needs --state-configmap"),
        (["--tls-cert", "absent", "--tls-key", "absent"], 1, "cannot read absent"),
        (["--tls-cert", "config.yaml", "--tls-key", "config.yaml"], 1, "no whole certificate"),
        (["--http-token-file", "/dev/null"], 1, "is empty"),
        (["--journal", "absent/journal"], 1, "--journal"),
        (["--config", "absent/config"], 1, "no directory absent"),
    ],
)
def test_a_mistake_is_named(config, flags, status, words):
    result = run_cli("serve", "--config", config, *flags, cwd=config.parent)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False)
    assert words in result.stderr


def test_placeholders_need_a_class_that_does_not_preempt_and_an_image():
    result = run_cli("serve", "--placeholders", "--state-configmap", "state", "--placeholder-image", "x")
    assert (result.returncode, "--placeholder-priority-class" in result.stderr) == (2, True)


def test_no_cluster_to_talk_to():
    result = run_cli("serve")
    assert (result.returncode, "--kubeconfig" in result.stderr, "Traceback" in result.stderr) == (
        1,
        True,
        False,
    )


@pytest.mark.parametrize("flag", ["--grpc-listen", "--http-listen", "--health-listen"])
def test_a_port_in_use(config, flag):
    ports = {name: free_port() for name in ("--grpc-listen", "--http-listen", "--health-listen")}
    with socket.create_server(("127.0.0.1", ports[flag])):
        result = run_cli(
            "serve", "--config", config, *(f"{name}=127.0.0.1:{port}" for name, port in ports.items())
        )
    assert (result.returncode, f"({flag})" in result.stderr) == (1, True)


def test_flags_are_environment_variables_too(serve, config):
    server = serve(env={"PRIORITY_EXPANDER_CONFIG": config, "PRIORITY_EXPANDER_VALIDATE": "eager"})
    assert server.get_json("/v1/config")["state"] == "valid"


def test_a_token_file_that_is_not_text_is_named(config):
    (config.parent / "keystore").write_bytes(bytes(range(128, 256)))
    result = run_cli("serve", "--config", config, "--http-token-file", "keystore", cwd=config.parent)
    assert (result.returncode, "keystore (--http-token-file) is not text" in result.stderr) == (1, True)


def test_a_journal_that_cannot_be_written_is_named_before_any_call(serve, config, tmp_path):
    journal = tmp_path / "journal"
    journal.symlink_to("unmounted/journal")  # Permissions would not stop root.
    server = serve("--config", config, "--journal", journal)

    assert f"decisions are missing from the journal {journal}" in server.log()
    assert server.metric("journal_write_errors_total") == 1
    assert server.best_options(["od", "spot"]) == ["spot"]
