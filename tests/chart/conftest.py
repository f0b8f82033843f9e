from collections.abc import Callable

import pytest

from tests.chart.pod import Pod
from tests.chart.release import Release
from tests.support.server import Server


@pytest.fixture
def release(cluster) -> Release:
    return Release(cluster)


@pytest.fixture
def start(release, serve, certs, tmp_path) -> Callable[[], tuple[Server, Pod]]:
    """Runs the installed Deployment's arguments, with its volumes and its ServiceAccount's token."""

    def start_pod() -> tuple[Server, Pod]:
        pod = Pod(release, release.get("deployment")["spec"]["template"]["spec"], tmp_path / "pod")
        command, *flags = pod.args
        assert command == "serve"
        (mount,) = release.autoscaler_values()["extraVolumeSecrets"].values()
        certs.ca.write_bytes(release.secret(mount["name"])["ca.crt"])
        token = release.cluster.token(release.namespace, pod.spec["serviceAccountName"])
        server = serve(
            *(flag for flag in flags if "-listen=" not in flag),
            *("--kubeconfig", release.cluster.write_kubeconfig({"token": token})),
        )
        return server, pod

    return start_pod
