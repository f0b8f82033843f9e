import gc
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from expander.cli import main
from tests.support.certs import Certs
from tests.support.cluster import Cluster
from tests.support.files import SPOT_FIRST, write
from tests.support.server import COMMAND, Server

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=3_000, print_blob=True
)
settings.register_profile("brief", settings.get_profile("quick"), max_examples=20)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# Go's idle threads spin, which costs the API server and Helm a third more CPU.
os.environ.setdefault("GOMAXPROCS", "1")
os.environ.setdefault("GOGC", "300")

collect_ignore = ["test_image.py", "on_a_node"]  # `make test-image` and `make test-cluster` run these.

_SLOW = (
    "benchmarks",
    "chart",
    "cluster",
    "doctor",
    "page",
    "test_packaging.py",
    "test_plugins.py",
    "test_releasing.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "cluster" in item.fixturenames or item.nodeid.split("::")[0].split("/")[1] in _SLOW:
            item.add_marker("slow")


def pytest_collection_finish():
    """Or every collection of garbage would walk all modules and tests."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """Shared by all tests of a worker: work in a `cluster.namespace()` of your own."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def certs(tmp_path: Path) -> Certs:
    return Certs(tmp_path / "certs")


@pytest.fixture
def serve(certs: Certs) -> Iterator[Callable[..., Server]]:
    """Starts servers that use `certs`, and stops them after the test. Takes the arguments of `Server`.

    They are forks, unless they have a `command` or an `env`, which libraries read as they are imported.
    """
    servers: list[Server] = []

    def start(*args: object, **options: Any) -> Server:
        command = [COMMAND] if "env" in options else None
        servers.append(Server(*args, **{"certs": certs, "command": command, **options}))
        return servers[-1]

    yield start
    for server in servers:
        print(server.log()[-20_000:])  # pytest shows this when the test has failed.
        server.close()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *args, **options: CliRunner().invoke(
        main, list(map(str, args)), catch_exceptions=False, **options
    )


@pytest.fixture
def config(tmp_path):
    return write(tmp_path / "config.yaml", SPOT_FIRST)


@pytest.fixture(scope="session")
def spot_first(tmp_path_factory):
    """A server for tests that change nothing about it."""
    with Server("--config", write(tmp_path_factory.mktemp("shared") / "config.yaml", SPOT_FIRST)) as server:
        yield server
