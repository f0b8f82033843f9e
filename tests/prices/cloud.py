"""A server on loopback that answers as a test tells it to."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

assert [name for _, name in socket.if_nameindex()] == ["lo"], "test_in_isolation.py runs these"


@contextmanager
def answering(answer):
    """`answer(path, body)` gives a status, headers and text. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            status, headers, text = answer(
                self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            )
            self.send_response(status)
            for name, value in {"Content-Length": len(text.encode()), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
