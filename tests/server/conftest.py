import pytest

from tests.support.files import SPOT_FIRST, write
from tests.support.server import Server


@pytest.fixture
def config(tmp_path):
    return write(tmp_path / "config.yaml", SPOT_FIRST)


@pytest.fixture(scope="session")
def spot_first(tmp_path_factory):
    """A server for tests that change nothing about it."""
    with Server("--config", write(tmp_path_factory.mktemp("shared") / "config.yaml", SPOT_FIRST)) as server:
        yield server
