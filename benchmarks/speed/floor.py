"""The floor: a grpcio server that receives a request over TLS and replies at once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import grpc


class Floor:
    """Runs this file in a process of its own."""

    def __init__(self, ca: Path, cert: Path, key: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, __file__, cert, key], stdout=subprocess.PIPE, text=True
        )
        self.pid = self._process.pid
        address = f"127.0.0.1:{self._process.stdout.readline().strip()}"
        credentials = grpc.ssl_channel_credentials(ca.read_bytes())
        self.channel = grpc.secure_channel(address, credentials, [("grpc.enable_http_proxy", 0)])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()
        self._process.terminate()
        self._process.wait()


def _serve(cert: Path, key: Path) -> None:
    server = grpc.server(ThreadPoolExecutor(2), options=[("grpc.max_receive_message_length", -1)])
    methods = {"BestOptions": grpc.unary_unary_rpc_method_handler(lambda request, context: b"")}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("grpcplugin.Expander", methods)])
    port = server.add_secure_port(
        "127.0.0.1:0", grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())])
    )
    server.start()
    print(port, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    _serve(*map(Path, sys.argv[1:]))
