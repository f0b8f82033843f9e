"""Stands in for the kubelet: a pod's volumes become folders, and its container a process on loopback."""

import socket
import ssl
import tempfile
from pathlib import Path

from tests.chart.release import Json, Release
from tests.support.server import Server


class Pod:
    def __init__(self, release: Release, spec: Json, folder: Path) -> None:
        self.release = release
        self.spec = spec
        self.folder = folder
        (self.container,) = spec["containers"]
        self.mounts = {mount["name"]: mount["mountPath"] for mount in self.container["volumeMounts"]}
        self.sync_volumes()

    def path(self, in_container: str) -> Path:
        return self.folder / in_container.lstrip("/")

    def sync_volumes(self) -> None:
        """Writes a Secret as the kubelet does: into a new folder, to which one symlink is then switched."""
        for volume in self.spec["volumes"]:
            mount = self.path(self.mounts[volume["name"]])
            mount.mkdir(parents=True, exist_ok=True)
            if "secret" not in volume:
                continue
            data = self.release.secret(volume["secret"]["secretName"])
            version = Path(tempfile.mkdtemp(prefix="..", dir=mount))
            for item in volume["secret"]["items"]:
                (version / item["path"]).write_bytes(data[item["key"]])
                if not (mount / item["path"]).is_symlink():
                    (mount / item["path"]).symlink_to(f"..data/{item['path']}")
            (mount / "..next").symlink_to(version.name)
            (mount / "..next").replace(mount / "..data")

    @property
    def args(self) -> list[str]:
        return [arg.replace("=/", f"={self.folder}/") for arg in self.container["args"]]


def presented_certificate(server: Server, root: bytes, name: str) -> bytes:
    """Shakes hands as a client that trusts `root` alone and expects `name`."""
    context = ssl.create_default_context(cadata=root.decode())
    context.set_alpn_protocols(["h2"])
    # Python 3.13 asks more of a certificate than the autoscaler's Go does.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection(("127.0.0.1", server.grpc_port), timeout=30) as connection,
        context.wrap_socket(connection, server_hostname=name) as tls,
    ):
        return tls.getpeercert(binary_form=True)
