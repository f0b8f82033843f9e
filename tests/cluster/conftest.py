from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.cluster.installation import Installation
from tests.support.cluster import Cluster
from tests.support.proxy import Proxy
from tests.support.server import Server


@pytest.fixture
def proxy(cluster: Cluster) -> Iterator[Proxy]:
    with Proxy(cluster) as running:
        yield running


@pytest.fixture
def installation(cluster: Cluster, proxy: Proxy, serve: Callable[..., Server]) -> Installation:
    return Installation(cluster, proxy, serve)


@pytest.fixture
def disposable(tmp_path: Path, serve: Callable[..., Server]) -> Iterator[Installation]:
    """An installation in a cluster of its own. Without the watch cache, watches see etcd's compaction."""
    with Cluster(tmp_path / "cluster", "--watch-cache=false") as cluster, Proxy(cluster) as proxy:
        yield Installation(cluster, proxy, serve)
