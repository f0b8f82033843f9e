"""AWS's wire formats on loopback: the query protocol for actions, and JSON for what is read by its path."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from tests.support.cluster import Json
from tests.support.server import free_port

Query = Mapping[str, str]


@contextmanager
def serving(actions: Mapping[str, Callable[[Query], Json]], read: Callable[[str], Json]) -> Iterator[str]:
    """Yields the URL. An action that raises LookupError has been asked for something that is not there."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                self._reply(200, "application/json", json.dumps(read(self.path)))
            except LookupError:
                self._reply(404, "application/json", json.dumps({"code": "ResourceNotFoundException"}))

        def do_POST(self) -> None:
            query = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            name = query.get("Action")
            try:
                status, body = 200, {f"{name}Response": {f"{name}Result": actions[name](query)}}
            except LookupError as missing:
                code = "ValidationError" if name in actions else "InvalidAction"
                error = {"Type": "Sender", "Code": code, "Message": f"{missing} not found"}
                status, body = 400, {"ErrorResponse": {"Error": error}}
            self._reply(status, "text/xml", _xml(body))

        def log_message(self, *_: object) -> None:
            pass

        def _reply(self, status: int, kind: str, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    with ThreadingHTTPServer(("127.0.0.1", free_port()), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _xml(value: object) -> str:
    if isinstance(value, dict):
        return "".join(f"<{key}>{_xml(item)}</{key}>" for key, item in value.items())
    if isinstance(value, list):
        return "".join(_xml({"member": item}) for item in value)
    return escape(str(value))
